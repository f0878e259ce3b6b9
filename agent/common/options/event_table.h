/* event_table.h: every event, once. The parser, --help, `list`, the agent's sources, /metrics and serve's pages
 * all come from this table. */
#ifndef CPROF_OPTIONS_EVENT_TABLE_H
#define CPROF_OPTIONS_EVENT_TABLE_H
#include <stdbool.h>

/* A build for scripts/soak --dense leaves a program next to no time of its own. */
#ifdef CPROF_DENSE
#define SHORTEST_CPU_INTERVAL "20us"
#else
#define SHORTEST_CPU_INTERVAL "100us"
#endif

/* Each row gives one profile. Its number travels over the link, so a new one goes at the end.
 *
 * EVENT(kind, name, unit, usual interval, shortest interval, scope, flag, meaning): its source is NAME_source. The
 * value of its flag --NAME is NEEDED or OPTIONAL, or there is NONE of that name.
 * LIVE(kind, of): what is still in use of another event's samples, with --live. It uses OF_source and OF_tokens. */
// clang-format off
#define EVENT_TABLE(EVENT, LIVE) \
    EVENT(EVENT_CPU, cpu, TIME, "10ms", SHORTEST_CPU_INTERVAL, WINDOW, NONE, "CPU time") \
    EVENT(EVENT_WALL, wall, TIME, "50ms", "1ms", WINDOW, NEEDED, "elapsed time of every thread, running or not") \
    EVENT(EVENT_ALLOC, alloc, BYTES, "512k", "1k", CUMULATIVE, NEEDED, "bytes allocated on the Java heap") \
    EVENT(EVENT_LOCK, lock, TIME, "10us", "0", CUMULATIVE, NEEDED, "time spent waiting for Java locks") \
    EVENT(EVENT_NATIVEMEM, nativemem, BYTES, "512k", "1k", CUMULATIVE, NEEDED, "bytes from malloc and its kin") \
    LIVE(EVENT_LIVE_HEAP, alloc) \
    LIVE(EVENT_LIVE_NATIVE, nativemem) \
    EVENT(EVENT_HOLDER, holder, TIME, "10ms", "1ms", WINDOW, OPTIONAL, "what holds the Java locks that others wait for") \
    EVENT(EVENT_PAUSE, pause, TIME, "0", "0", WINDOW, OPTIONAL, "each stop of the whole JVM, and its cause") \
    EVENT(EVENT_TTSP, ttsp, TIME, "1ms", "100us", WINDOW, OPTIONAL, "what the threads that delay a safepoint run") \
    EVENT(EVENT_NATIVELOCK, nativelock, TIME, "10us", "0", WINDOW, NEEDED, "time spent waiting for pthread locks") \
    EVENT(EVENT_CALLS, calls, COUNT, "1", "1", METHODS, NONE, "who calls that method") \
    EVENT(EVENT_TRACE, trace, TIME, "0", "0", METHODS, NONE, "how long the calls of a method take") \
    EVENT(EVENT_LATENCY, latency, TIME, "0", "0", METHODS, NONE, "the histogram of those calls")
// clang-format on

#define EVENT_SKIP(...)
#define EVENT_ENUMERATOR(kind, ...) kind,
/* EVENT_CPU also stands for ctimer, itimer and every perf event. */
enum event_kind { EVENT_TABLE(EVENT_ENUMERATOR, EVENT_ENUMERATOR) EVENT_KIND_COUNT };

enum event_unit { EVENT_IN_TIME, EVENT_IN_BYTES, EVENT_IN_COUNT };
/* What serve gives for a request without `seconds`: the next 30, or all since the first request. It has no page for
 * an event of the methods that the user names. */
enum event_scope { EVENT_WINDOW, EVENT_CUMULATIVE, EVENT_METHODS };

struct event_type {
    const char *name; /* NULL for a live kind */
    enum event_unit unit;
    const char *usual_interval, *shortest_interval;
    enum event_scope scope;
    const char *meaning;
    const char *live_of;
};

extern const struct event_type event_types[EVENT_KIND_COUNT];

/* Each returns EVENT_KIND_COUNT if there is none. */
enum event_kind event_kind_named(const char *name);
enum event_kind event_live_kind_of(enum event_kind kind);

#endif
