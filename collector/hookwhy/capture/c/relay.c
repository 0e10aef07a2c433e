/* Relay an MCP server that is ready, in place of the Python process that started it and is its parent.
 *
 *     --relay SERVER_PID STDIN STDOUT STDERR NOTES FINISHER...
 *
 * The numbers after the pid are descriptors: this end of each of the server's streams, and a file. When the server has
 * ended, a line of how it did so, the first stray line of its stdout and the end of its stderr are appended to that
 * file, and FINISHER is run to complete the record. */

#include "tap.h"

enum { SERVER, STDIN, STDOUT, STDERR, NOTES, FINISHER };
enum { STOP_WINDOW_MS = 10000 }; /* an exit this soon after a request to stop counts as caused by it */

static char stray[4096];
static size_t stray_length;

/* Keep the first line of stdout that does not start like a message. */
static void look_for_stray(struct stream *stream) {
    static enum { LINE_START, MESSAGE, STRAY, DONE } state;
    if (stream != &streams[1])
        return;
    for (const char *at = stream->chunk, *end = at + stream->filled; at < end && state != DONE; at++) {
        if (state == LINE_START && !strchr(" \t\r\n", *at))
            state = *at == '{' || (*at == '[' && (at + 1 == end || at[1] == '{')) ? MESSAGE : STRAY;
        if (*at == '\n')
            state = state == STRAY ? DONE : LINE_START;
        else if (state == STRAY && stray_length < sizeof stray)
            stray[stray_length++] = *at;
    }
}

/* The finisher has a session of its own, so that an agent which now kills this process loses no record. */
static void finish_record(char **given, int status, bool stopped, bool hung_up) {
    FILE *notes = fdopen(atoi(given[NOTES]), "a");
    if (!notes)
        return;
    fprintf(notes, "%d %d %d\n", status, stopped || lost_reader, hung_up);
    fwrite(stray, 1, stray_length, notes);
    fputc('\n', notes);
    if (streams[2].tail)
        fwrite(streams[2].tail, 1, streams[2].tail_size, notes);
    fflush(notes);
    pid_t finisher = fork_quietly();
    if (!finisher) {
        setsid();
        execv(given[FINISHER], given + FINISHER);
        _exit(0);
    }
    if (finisher > 0)
        waitpid(finisher, NULL, 0);
}

void run_relay(char **given) {
    static const int passed_on[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
    pid_t server = atoi(given[SERVER]);
    struct received received;
    double asked_at = -STOP_WINDOW_MS;
    sigset_t none;
    int status = 0;
    for (int number = 0; number < 3; number++) {
        int end = atoi(given[STDIN + number]);
        fcntl(end, F_SETFD, FD_CLOEXEC);
        streams[number].source = number ? end : 0;
        streams[number].sink = number ? number : end;
    }
    fcntl(streams[0].sink, F_SETFL, O_NONBLOCK);
    streams[2].tail_limit = CHUNK;
    on_chunk = look_for_stray;
    catch_signals(passed_on, sizeof passed_on / sizeof *passed_on);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (bool ended = false; !ended;) {
        while (take_signal(&received)) {
            if (received.number != SIGUSR1 && received.number != SIGUSR2 && received.number != SIGALRM)
                asked_at = elapsed_ms();
            if (!received.by_terminal) /* or else the server has it already */
                kill(server, received.number);
        }
        if (!(ended = waitpid(server, &status, WNOHANG) != 0))
            transfer(signal_queue < 0 ? 100 : -1, false);
    }
    /* A signal to the whole group can end the server before this process has taken its own copy. */
    bool stopped = take_signal(&received) || elapsed_ms() - asked_at < STOP_WINDOW_MS;
    bool hung_up = streams[0].source < 0;
    streams[0].source = streams[0].sink = -1;
    drain();
    if (output_is_open() && !fork()) { /* a child of the server still holds it */
        signal_queue = -1;
        for (int number = 3; number < 256; number++) /* among them the record, whose lock shows that it is in use */
            if (number != streams[1].source && number != streams[2].source)
                close(number);
        while (output_is_open())
            transfer(-1, true);
        _exit(0);
    }
    for (int number = 0, quiet = open("/dev/null", O_RDWR | O_CLOEXEC); number < 3; number++)
        dup2(quiet, number); /* the client sees the end now, and not once the record is finished */
    finish_record(given, status, stopped, hung_up);
    exit_like(status);
}
