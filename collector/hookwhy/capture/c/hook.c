/* Run one hook and record it. Whatever is rare is handed to tap.py before any input has been read. */

#include "tap.h"

#include <sys/file.h>
#include <sys/socket.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { FOLDER, HOME, PYTHON, AGENT, VARIABLES, PAYLOAD_VARIABLE, AGENT_PID, OPTIONS, LOCALE, COMMAND, PROGRAM, ARGV };

enum { PAYLOAD_WAIT_MS = 500 };

static char **given;
static pid_t hook;
static bool may_be_server;

static _Noreturn void run_unrecorded(void) {
    if (given[PROGRAM] && given[ARGV])
        execvp(given[PROGRAM], given + ARGV);
    _exit(!given[PROGRAM] ? 0 : errno == ENOENT ? 127 : 126);
}

static _Noreturn void hand_to_python(void) {
    static char boot[4096];
    size_t count = 0;
    while (given[count])
        count++;
    char **words = calloc(count + 6, sizeof *words);
    int file = open(path_in(given[FOLDER], "boot.txt"), O_RDONLY | O_CLOEXEC);
    record_discard();
    if (words && file >= 0 && read(file, boot, sizeof boot - 1) > 0) {
        memcpy(words, (char *[]){given[PYTHON], "-I", "-S", "-c", boot}, 5 * sizeof *words);
        memcpy(words + 5, given, count * sizeof *words);
        execv(words[0], words);
    }
    run_unrecorded();
}

/* Whether it is known, without reading config.toml, that text may be written to the spool. */
static bool bodies_allowed(void) {
    struct stat config, checked;
    if (stat(path_in(given[HOME], "config.toml"), &config))
        return errno == ENOENT;
    return !stat(path_in(given[HOME], "config.checked"), &checked) &&
           config.st_mtim.tv_sec == checked.st_mtim.tv_sec && config.st_mtim.tv_nsec == checked.st_mtim.tv_nsec;
}

static bool contains(const char *data, size_t length, const char *text) {
    size_t size = strlen(text);
    for (const char *at = data; (at = memchr(at, text[0], data + length - at)); at++)
        if ((size_t)(data + length - at) >= size && !memcmp(at, text, size))
            return true;
    return false;
}

static bool is_json_rpc(const char *data, size_t length) {
    return length && data[0] == '{' && contains(data, length, "\"jsonrpc\"") && contains(data, length, "\"method\"") &&
           !contains(data, length, "\"session_id\"");
}

/* An MCP server comes through a shell prefix too. Its client's first message, sent at once, gives it away. */
static bool is_server(void) {
    char *start = streams[0].chunk;
    ssize_t length = poll(&(struct pollfd){0, POLLIN, 0}, 1, PAYLOAD_WAIT_MS) > 0 ? recv(0, start, CHUNK, MSG_PEEK) : 0;
    return length > 0 && is_json_rpc(start, length);
}

/* Return the length of the warning that bash prints on starting in a missing locale, if the agent has had it already:
 * behind a prefix, a prelude or BASH_ENV, the same shell started the tap. */
static size_t repeated_warning(const struct stream *stream) {
    const char *locale = getenv("LC_ALL"), *end = memchr(stream->chunk, '\n', stream->filled);
    char start[512];
    if (!locale || !end || !(strstr(given[OPTIONS], "via=pre") || strstr(given[OPTIONS], "via=bash_env")))
        return 0;
    snprintf(start, sizeof start, "%s: warning: setlocale: LC_ALL: cannot change locale (%s)", given[ARGV], locale);
    return strncmp(stream->chunk, start, strlen(start)) ? 0 : end + 1 - stream->chunk;
}

static void check_first_chunk(struct stream *stream) {
    if (stream->size > stream->filled)
        return;
    if (stream == streams && may_be_server && is_json_rpc(stream->chunk, stream->filled))
        record_discard(); /* on a pipe there is no looking ahead */
    if (stream == &streams[2])
        stream->sent = repeated_warning(stream);
}

static void start_record(void) {
    char *fields, *names = strdup(given[VARIABLES]), *folder = getcwd(NULL, 0);
    size_t length;
    FILE *text = names ? open_memstream(&fields, &length) : NULL;
    if (!text)
        run_unrecorded();
    fprintf(text, "%ckind=run%cagent=%s%cagent_pid=%s%c", 0, 0, given[AGENT], 0, given[AGENT_PID], 0);
    fprintf(text, "command=%s%c", given[COMMAND], 0);
    for (const char *each = given[OPTIONS]; *each; each++)
        fputc(*each == '\n' ? 0 : *each, text);
    fputc(0, text);
    for (int index = 0; !*given[COMMAND] && given[ARGV + index]; index++)
        fprintf(text, "argv.%d=%s%c", index, given[ARGV + index], 0);
    for (char *name = strtok(names, ","); name; name = strtok(NULL, ","))
        if (getenv(name))
            fprintf(text, "env.%s=%s%c", name, getenv(name), 0);
    if (folder)
        fprintf(text, "cwd=%s%c", folder, 0);
    if (fclose(text))
        run_unrecorded();
    record_start(given[HOME], fields, length);
}

/* The hook gets the same kind of stdio as the tap did. */
static bool make_channel(bool is_socket, int ends[2]) {
    if (!is_socket)
        return make_pipe(ends);
    return !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !fcntl(ends[0], F_SETFD, FD_CLOEXEC) &&
           !fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

static bool start_hook(const bool is_socket[3]) {
    int theirs[3], failure[2], ends[2];
    char byte;
    for (int number = 0; number < 3; number++) {
        if (!make_channel(is_socket[number], ends))
            return false;
        theirs[number] = ends[number > 0];
        streams[number].source = number ? ends[0] : 0;
        streams[number].sink = number ? number : ends[1];
        streams[number].head_limit = streams[number].tail_limit = number ? 1 << 19 : 2 << 20;
    }
    if (fcntl(streams[0].sink, F_SETFL, O_NONBLOCK) || !make_pipe(failure) || (hook = fork_quietly()) < 0)
        return false;
    if (!hook) {
        for (int number = 0; number < 3; number++)
            dup2(theirs[number], number);
        execvp(given[PROGRAM], given + ARGV);
        _exit(write(failure[1], "!", 1));
    }
    for (int number = 0; number < 3; number++)
        close(theirs[number]);
    close(failure[1]);
    bool failed = read(failure[0], &byte, 1) > 0;
    close(failure[0]);
    if (failed)
        waitpid(hook, NULL, 0);
    return !failed;
}

/* The collector is left to init, so that it survives an agent that kills a hook's whole process tree. Its environment
 * is empty, because hooks inherit API keys. */
static void wake_collector(void) {
    int lock = open(path_in(given[HOME], "collector.lock"), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return;
    bool is_running = flock(lock, LOCK_SH | LOCK_NB);
    close(lock);
    pid_t starter = is_running ? -1 : fork_quietly();
    if (!starter) {
        char *words[] = {given[PYTHON], "-I", path_in(given[FOLDER], "enter.py"), "hookwhy.ingest", given[HOME], NULL};
        int quiet = open("/dev/null", O_RDWR | O_CLOEXEC);
        for (int number = 0; number < 3; number++)
            dup2(quiet, number);
        if (setsid() > 0 && !chdir("/") && !fork())
            execve(words[0], words, (char *[]){NULL});
        _exit(0);
    }
    if (starter > 0)
        waitpid(starter, NULL, 0);
}

/* Note that the hook is still running: after a SIGKILL, the last note shows whether it had timed out.
 * Return the milliseconds until the next note. */
static int heartbeat(void) {
    static double next = 100;
    double now = elapsed_ms();
    if (now >= next) {
        next = now + (now > 2000 ? now / 20 : 100);
        record_note("alive=%.2f\nage=%s\n", now, own_age());
    }
    return (int)(next - now) + 1;
}

static int supervise(void) {
    struct received received;
    int status = 0;
    for (bool ended = false; !ended;) {
        transfer(heartbeat(), false);
        while (take_signal(&received)) {
            if (descends_from(received.sender, hook)) /* `kill 0` in the hook has reached it already */
                continue;
            record_note("told=%d\ntold_at=%.2f\nage=%s\n", received.number, elapsed_ms(), own_age());
            kill(hook, received.number);
        }
        ended = waitpid(hook, &status, WNOHANG) != 0;
    }
    return status;
}

/* A hook can end before a busy agent has begun to write its payload, without which the run has no session or event. */
static void await_payload(void) {
    if (streams[0].source >= 0 && !streams[0].size && !isatty(0))
        poll(&(struct pollfd){0, POLLIN, 0}, 1, PAYLOAD_WAIT_MS);
}

static void finish(const char *ending) {
    char fields[160];
    for (int number = 0; number < 3; number++)
        if (streams[number].source >= 0)
            flush_stream(&streams[number]);
    snprintf(fields, sizeof fields, "%sinput_open=%d\n", ending, streams[0].source >= 0);
    record_finish(fields);
}

/* Copy the output that a child of the hook still holds, in a process that outlives the tap. */
static _Noreturn void linger(void) {
    double last_output = elapsed_ms(), longest = 50;
    struct received received;
    int queue = signal_queue;
    char ending[48];
    signal_queue = -1;
    for (int number = 1; number < 3; number++)
        if (streams[number].source < 0)
            close(number);
    while (output_is_open()) {
        size_t out = streams[1].size, err = streams[2].size;
        transfer(heartbeat(), true);
        if (out == streams[1].size && err == streams[2].size)
            continue;
        double silence = elapsed_ms() - last_output;
        last_output += silence;
        if (silence > longest) /* some agents stop listening after a silence */
            record_note("silence.%.0f=%zu %zu\n", longest = silence, out, err);
    }
    signal_queue = queue; /* at its timeout, an agent may end the child by a signal to the whole group */
    snprintf(ending, sizeof ending, "released=%.2f\n%s", elapsed_ms(), take_signal(&received) ? "hung_up=1\n" : "");
    finish(ending);
    _exit(0);
}

void run_hook(char **arguments) {
    static const int stops[] = {SIGTERM, SIGINT, SIGHUP};
    bool is_socket[3];
    char ending[80];
    given = arguments;
    for (int number = 0; number < 3; number++) {
        struct stat status;
        if (fstat(number, &status))
            run_unrecorded();
        is_socket[number] = S_ISSOCK(status.st_mode);
    }
    elapsed_ms();
    may_be_server = strstr(given[OPTIONS], "via=prefix");
    if (!given[PROGRAM] || !given[ARGV] || getenv(given[PAYLOAD_VARIABLE]) || !bodies_allowed() ||
        (may_be_server && is_socket[0] && is_server()))
        hand_to_python();
    on_chunk = check_first_chunk;
    if (!catch_signals(stops, sizeof stops / sizeof *stops))
        hand_to_python();
    start_record();
    if (!start_hook(is_socket))
        hand_to_python(); /* which words the failure as a shell would */
    wake_collector();
    int status = supervise();
    snprintf(ending, sizeof ending, "wait_status=%d\nexited=%.2f\n", status, elapsed_ms());
    await_payload();
    drain();
    if (!output_is_open()) {
        finish(ending);
    } else {
        record_note("%sholding=1\n", ending);
        if (!fork())
            linger();
    }
    exit_like(status);
}
