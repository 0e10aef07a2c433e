/* Copy the three streams as their bytes come, and keep the start and the end of each. */

#include "tap.h"

#include <limits.h>

enum { DRAIN_LIMIT = 8 << 20 }; /* more than any pipe or socket holds: past it, a child is still writing */

struct stream streams[3];
bool lost_reader;
void (*on_chunk)(struct stream *stream);

static char tag_of(const struct stream *stream) { return "IOE"[stream - streams]; }

static bool is_pending(const struct stream *stream) { return stream->sent < stream->filled; }

static size_t smaller(size_t one, size_t other) { return one < other ? one : other; }

bool output_is_open(void) { return streams[1].source >= 0 || streams[2].source >= 0; }

/* Write the stream's last bytes. A later flush replaces them. */
void flush_stream(const struct stream *stream) {
    size_t length = smaller(stream->tail_size, stream->tail_limit);
    if (length) {
        record_frame(tag_of(stream) - 'A' + 'a', stream->tail + stream->tail_size - length, length);
        record_note("size.%c=%zu\n", tag_of(stream), stream->size);
    }
}

static void keep(struct stream *stream) {
    size_t head = stream->size < stream->head_limit ? smaller(stream->filled, stream->head_limit - stream->size) : 0;
    size_t rest = stream->filled - head, limit = stream->tail_limit;
    stream->size += stream->filled;
    if (head)
        record_frame(tag_of(stream), stream->chunk, head);
    if (!rest || !limit || !(stream->tail || (stream->tail = malloc(2 * limit + CHUNK))))
        return;
    if (stream->tail_size > 2 * limit) {
        memmove(stream->tail, stream->tail + stream->tail_size - limit, limit);
        stream->tail_size = limit;
    }
    memcpy(stream->tail + stream->tail_size, stream->chunk + head, rest);
    stream->tail_size += rest;
}

static void close_end(int *end) {
    if (*end > 2)
        close(*end);
    *end = -1;
}

static void end_stream(struct stream *stream) {
    if (stream->source < 0)
        return;
    stream->filled = 0;
    close_end(&stream->source);
    flush_stream(stream);
    close_end(&stream->sink);
}

/* Close the child's output, because its reader has stopped reading. */
static void hang_up(struct stream *stream) {
    lost_reader = true;
    record_note("hung_up=1\n");
    end_stream(stream);
}

static void read_stream(struct stream *stream) {
    ssize_t length = read(stream->source, stream->chunk, CHUNK);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (length <= 0) {
        end_stream(stream);
        return;
    }
    stream->filled = length;
    stream->sent = stream->sink < 0 ? stream->filled : 0;
    keep(stream);
    if (on_chunk)
        on_chunk(stream);
}

static void write_stream(struct stream *stream) {
    /* The agent's own descriptors may block, and take no more than PIPE_BUF for certain. */
    size_t most = smaller(stream->filled - stream->sent, stream->sink > 2 ? CHUNK : PIPE_BUF);
    ssize_t length = write(stream->sink, stream->chunk + stream->sent, most);
    if (length >= 0) {
        stream->sent += length;
    } else if (errno != EAGAIN && errno != EINTR) {
        stream->filled = 0;
        if (stream == streams)
            close_end(&stream->sink); /* the hook does not read its input, which is still worth recording */
        else
            hang_up(stream);
    }
}

/* Read and write every stream that is ready, and return whether any was. A signal ends the wait. */
bool transfer(int timeout_ms, bool watch_readers) {
    struct pollfd ends[7] = {[6] = {signal_queue, POLLIN, 0}};
    bool any = false;
    for (int index = 0; index < 3; index++) {
        struct stream *stream = &streams[index];
        bool pending = is_pending(stream), watched = watch_readers && index; /* hang-ups are reported unasked */
        ends[index] = (struct pollfd){pending ? -1 : stream->source, POLLIN, 0};
        ends[index + 3] = (struct pollfd){pending || watched ? stream->sink : -1, pending ? POLLOUT : 0, 0};
    }
    if (poll(ends, 7, timeout_ms) <= 0)
        return false;
    for (int index = 0; index < 3; index++) {
        struct stream *stream = &streams[index];
        if (ends[index].revents)
            read_stream(stream);
        else if (ends[index + 3].revents && is_pending(stream))
            write_stream(stream);
        else if (ends[index + 3].revents)
            hang_up(stream);
        any = any || ends[index].revents || ends[index + 3].revents;
    }
    return any;
}

/* Copy what the child had written when it exited. A signal ends the wait for a reader that is stuck. */
void drain(void) {
    size_t limit = streams[0].size + streams[1].size + streams[2].size + DRAIN_LIMIT;
    struct received received;
    while (streams[0].size + streams[1].size + streams[2].size < limit) {
        bool waiting = is_pending(&streams[1]) || is_pending(&streams[2]);
        if (!transfer(waiting ? -1 : 0, false) && (!waiting || take_signal(&received)))
            return;
    }
}
