/* profile.h: the one model between every source and every format. It knows no JVM, and is not thread-safe.
 *
 * A profile holds one event. Strings, mappings, frames, stacks and label sets are interned: each has a dense id, and
 * id 0 is the empty one. A stack is a node of a tree: its leaf frame on its caller's stack, which has a smaller id. A
 * sample is the sum of the values seen for one stack, label set and trace link in one slice of time. Links never
 * repeat, so they are not interned: when their room is used up, half of the traces lose theirs, and their samples stay.
 *
 * Adding never fails. What does not fit the memory limit becomes PROFILE_OVERFLOW, which spreads from a string or
 * mapping to its frame and from there to the whole stack, so that totals stay true. */
#ifndef CPROF_PROFILE_PROFILE_H
#define CPROF_PROFILE_PROFILE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "profile/event_log.h"

/* In every table, the id of "[overflow]". */
#define PROFILE_OVERFLOW 1U
#define PROFILE_MAX_VALUES 16
#define PROFILE_MAX_LABELS 64
#define PROFILE_NAME_SIZE 64
#define PROFILE_FIRST_SLICE_NS INT64_C(100000000)

/* These numbers travel over the link: add new kinds at the end. */
enum frame_kind {
    FRAME_NATIVE,      /* the bare demangled name; until it is named, only a mapping and an address */
    FRAME_KERNEL,      /* the same, without a mapping */
    FRAME_STUB,        /* code that the JVM generated and that is no Java method */
    FRAME_JAVA,        /* "java/util/HashMap.get", tier unknown */
    FRAME_INTERPRETED, /* the same, by tier */
    FRAME_C1,
    FRAME_COMPILED,
    FRAME_CLASS,  /* an allocated or locked class, spelt as in Java: "byte[]" */
    FRAME_THREAD, /* "[main tid=1234]" */
    FRAME_MARKER, /* "[broken:REASON]", "[truncated]", "[overflow]", "[lost]" */
    FRAME_KIND_COUNT
};

struct frame {
    uint64_t address; /* inside the instruction: for a caller, its return address less 1 */
    uint32_t mapping;
    uint32_t name;
    uint32_t signature;   /* a Java method's descriptor */
    uint32_t system_name; /* kept for pprof files that have one */
    uint32_t file;        /* "java/util/HashMap.java" */
    int32_t line, column, start_line;
    uint32_t kind;
    uint32_t inlined; /* 1 if its code lies inside its caller's */
};

/* The file offset of an address is address - start + file_offset. */
struct mapping {
    uint64_t start, limit, file_offset;
    uint32_t path;
    uint32_t build_id; /* in lower-case hexadecimal */
};

/* Either text, or a number with an optional unit. */
struct label {
    int64_t number;
    uint32_t key, text, unit;
    uint32_t is_number;
};
#define LABEL_THREAD "thread"
#define LABEL_TID "tid" /* a number */
#define LABEL_STATE "state"

/* --trace gives two profiles. One has the calls that were recorded, with their method in a label. The other counts all
 * calls: its only frame is the method, and a label has the middle of a bucket of lengths, in nanoseconds. */
#define PROFILE_OF_SPANS "trace"
#define PROFILE_OF_LATENCIES "latency"
#define LABEL_SPAN "span"
#define LABEL_LATENCY "latency"
enum { LATENCY_BUCKET_BITS = 7, LATENCY_BUCKETS_PER_DOUBLING = 1 << LATENCY_BUCKET_BITS };

struct stack_node {
    uint32_t caller; /* a stack */
    uint32_t frame;
};

struct sample {
    uint32_t stack, labels;
    int64_t offset_ns;      /* where its slice begins, from the profile's start */
    const int64_t *values;  /* value_count of them, lent until the profile changes */
    int64_t virtual_thread; /* its id, or 0; only a log keeps it */
    struct trace_link link;
};

/* As in pprof: "cpu" and "nanoseconds". */
struct value_type {
    char type[PROFILE_NAME_SIZE], unit[PROFILE_NAME_SIZE];
};

/* cprof's own events have samples/count first and their total, in the event's unit, last. */
struct profile_info {
    char event[PROFILE_NAME_SIZE]; /* "cpu", "alloc", "page-faults" */
    struct value_type values[PROFILE_MAX_VALUES];
    uint32_t value_count;   /* fixed when the profile is created */
    uint32_t default_value; /* the index of the total */
    struct value_type period_type;
    int64_t period;
    int64_t start_ns; /* since 1970; 0 if unknown */
    int64_t duration_ns;
    bool is_snapshot; /* what is in use at one moment: a later one replaces it instead of adding to it */
};

enum profile_table { TABLE_STRINGS, TABLE_MAPPINGS, TABLE_FRAMES, TABLE_STACKS, TABLE_LABELS, TABLE_SAMPLES };

struct profile;

static inline bool frame_is_java(uint32_t kind) {
    return kind >= FRAME_JAVA && kind <= FRAME_COMPILED;
}

static inline struct sample sample_of_event(const struct logged_event *event) {
    return (struct sample){event->stack,  event->labels,         event->offset_ns,
                           event->values, event->virtual_thread, event->link};
}
struct logged_event event_of_sample(const struct sample *sample, uint32_t value_count);

/* A limit of 0 is none. Returns 0 and the caller owns *out, or -EINVAL or -ENOMEM. */
int profile_create(const struct profile_info *info, size_t limit_bytes, struct profile **out);
void profile_destroy(struct profile *profile);

const struct profile_info *profile_info(const struct profile *profile);
void profile_set_time(struct profile *profile, int64_t start_ns, int64_t duration_ns);
/* Lines for the summary and pprof's comments, each ending in a newline: how it was sampled, what was missed. */
const char *profile_notes(const struct profile *profile);
void profile_set_notes(struct profile *profile, const char *lines);
/* Adds the lines that are not there yet. */
void profile_add_notes(struct profile *profile, const char *lines);

/* Strings are stored as valid UTF-8, whatever comes in; they may hold control characters, but no NUL. */
uint32_t profile_add_bytes(struct profile *profile, const char *bytes, size_t size);
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_mapping(struct profile *profile, const struct mapping *mapping);
uint32_t profile_add_frame(struct profile *profile, const struct frame *frame);
/* A frame that has only a name. */
uint32_t profile_add_named_frame(struct profile *profile, enum frame_kind kind, const char *name);
/* Build a stack from its root, starting with caller 0. */
uint32_t profile_add_stack(struct profile *profile, uint32_t caller, uint32_t frame);
/* The same without a search, for a stack that cannot be there yet. If it is, it is there twice, which does no harm. */
uint32_t profile_add_new_stack(struct profile *profile, uint32_t caller, uint32_t frame);
/* At most PROFILE_MAX_LABELS, kept in this order. Label sets get a quarter of the limit; the overflow set is
 * thread="[overflow]". Add their strings with profile_add_label_string, which charges them to that quarter. */
uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count);
uint32_t profile_add_label_string(struct profile *profile, const char *text);
/* Adds the values to those of its slice. Sums saturate. When memory runs short, slices merge in pairs, and then
 * new samples lose their labels. Returns false if even the stack was lost. */
bool profile_add_sample(struct profile *profile, const struct sample *sample);
/* Before the first sample: has each one kept by itself too, in that much further memory. It does nothing for a
 * snapshot, or with more than EVENT_MAX_VALUES values. */
void profile_keep_log(struct profile *profile, size_t limit_bytes);
/* Forgets the samples and keeps every other id. */
void profile_clear_samples(struct profile *profile);

/* Ids, and indexes of samples, run from 0 to below this. */
uint32_t profile_count(const struct profile *profile, enum profile_table table);
/* Strings and labels stay where they are for the life of the profile. */
const char *profile_string(const struct profile *profile, uint32_t id);
struct mapping profile_mapping(const struct profile *profile, uint32_t id);
struct frame profile_frame(const struct profile *profile, uint32_t id);
struct stack_node profile_stack(const struct profile *profile, uint32_t id);
const struct label *profile_labels(const struct profile *profile, uint32_t id, size_t *count);
/* The first label with that key in a set, or NULL. */
const struct label *profile_find_label(const struct profile *profile, uint32_t labels, const char *key);
struct sample profile_sample(const struct profile *profile, uint32_t index);
/* NULL if it keeps none. */
const struct event_log *profile_log(const struct profile *profile);
/* For a copy: with from_log, the events of the log if there is one, each with its own time; else the samples. */
uint32_t profile_entry_count(const struct profile *profile, bool from_log);
struct sample profile_entry(const struct profile *profile, bool from_log, uint32_t index);

/* The samples of one in 2^this of all traces have kept their links. */
unsigned profile_link_halvings(const struct profile *profile);

int64_t profile_slice_ns(const struct profile *profile);
/* Merges slices in pairs until they are at least this long. */
void profile_widen_slices(struct profile *profile, int64_t slice_ns);
/* The sum of one value over all samples. */
int64_t profile_total(const struct profile *profile, uint32_t value_index);
size_t profile_bytes(const struct profile *profile);
/* Whether anything has become PROFILE_OVERFLOW. */
bool profile_overflowed(const struct profile *profile);

#endif
