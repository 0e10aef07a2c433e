/* The native tap. It does what tap.py does for an ordinary hook, and relays an MCP server that is ready.
 * docs/spool.md specifies its arguments and what it writes. It needs only libc. */

#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, format_at + 1)))

enum { CHUNK = 65536 };

/* record.c: one spool file. A failure to write never affects the hook. */
void record_start(const char *home, const char *fields, size_t length);
void record_frame(char tag, const char *data, size_t length);
void record_note(const char *format, ...) PRINTF_LIKE(1); /* each field ends with a newline */
void record_finish(const char *fields);
void record_discard(void);
double elapsed_ms(void);
char *path_in(const char *folder, const char *name);

/* streams.c: the three streams, copied whole. */
struct stream {
    int source, sink;            /* -1 once closed */
    size_t size;                 /* read so far */
    size_t head_limit;           /* how much of its start goes into the record as it comes */
    size_t tail_limit, tail_size; /* and how much of its end is kept in `tail` */
    char *tail;
    size_t sent, filled;         /* in `chunk` */
    char chunk[CHUNK];
};
extern struct stream streams[3];
extern bool lost_reader; /* whoever read an output has gone */
extern void (*on_chunk)(struct stream *stream);
bool transfer(int timeout_ms, bool watch_readers);
void drain(void);
bool output_is_open(void);
void flush_stream(const struct stream *stream);

/* signals.c: the signals meant for the child, and exiting as it did. */
struct received {
    int number;
    pid_t sender;
    bool by_terminal;
};
extern int signal_queue;
bool catch_signals(const int *numbers, size_t count);
bool take_signal(struct received *received);
pid_t fork_quietly(void);
bool make_pipe(int ends[2]);
_Noreturn void exit_like(int status);

/* process.c: what /proc says. */
bool descends_from(pid_t pid, pid_t ancestor);
const char *own_age(void);

_Noreturn void run_hook(char **arguments);
_Noreturn void run_relay(char **arguments);
