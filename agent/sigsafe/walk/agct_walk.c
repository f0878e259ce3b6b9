/* AsyncGetCallTrace stops without a word at a frame that fails its checks (JDK-8178287), skips the native frames
 * between Java frames and the frozen frames of a virtual thread, and knows no method that has no id yet. Its answer is
 * kept only when it shows none of that; otherwise our own walker does the work. */
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/code_cache.h"
#include "sigsafe/hotspot/gate.h"
#include "sigsafe/hotspot/java_method.h"
#include "sigsafe/walk/walk.h"

enum { AGCT_NATIVE_METHOD = -3, AGCT_FAULTED = -101 };

struct walk_comparison walk_comparison;

/* The method in which both walkers last found this thread's stack to end. It only judges a stack, never adds to one. */
static EAGER_THREAD_LOCAL uintptr_t confirmed_root;

/* It pays for every frame anew, and our walker next to nothing for one seen before: a deep stack is left to ours. */
enum { DEEPEST_AGCT_STACK = 64 };
static EAGER_THREAD_LOCAL bool was_deep;

/* Nothing in its answer shows the native frames between a foreign downcall and an upcall. Our walker checks one stack
 * in so many, and keeps a thread on which it has met those. */
enum { ANSWERS_PER_CHECK = 16 };
static EAGER_THREAD_LOCAL uint32_t answer_count;
EAGER_THREAD_LOCAL bool walk_has_met_upcall;

struct attempt {
    struct walk *walk;
    int32_t count;
};

static void call_trace(void *context) {
    struct attempt *attempt = context;
    struct walk *walk = attempt->walk;
    struct machine_frame frame = walk->at;
    /* It takes its first pc for an instruction about to run, which at a return address belongs to the next scope. */
    frame.pc -= !walk->interrupted;
    attempt->count =
        gate_call_trace(&walk->thread, frame, walk->agct_frames, (int32_t)(walk->capacity - walk->count + 1));
}

static int32_t try_agct(struct walk *walk) {
    struct attempt attempt = {walk, AGCT_FAULTED};
    guard_run(call_trace, &attempt);
    return attempt.count;
}

static bool hides_frames(const struct agct_frame *frames, int32_t count) {
    bool hides = !frames[0].method_id;
    for (int32_t i = 1; i < count; i++)
        hides |= !frames[i].method_id || frames[i].bci == AGCT_NATIVE_METHOD;
    return hides;
}

static uint16_t raw_bci(const struct agct_frame *frame) {
    return frame->bci >= 0 ? (uint16_t)frame->bci : RAW_NO_BCI;
}

static void adopt(struct walk *walk, int32_t count) {
    uint32_t room = walk->capacity - walk->count, kept = (uint32_t)count < room ? (uint32_t)count : room;
    for (uint32_t i = 0; i < kept; i++) {
        const struct agct_frame *frame = &walk->agct_frames[i];
        walk->frames[walk->count + i] =
            (struct raw_frame){.id = frame->method_id, .bci = raw_bci(frame), .kind = RAW_METHOD_ID};
    }
    walk->count += kept;
    walk_end(walk, kept < (uint32_t)count ? TRUNCATED : NULL);
}

static bool same_bytecode(uint16_t ours, uint16_t theirs) {
    /* Either may give the method's first bytecode where there is none. */
    return (ours == RAW_NO_BCI ? 0 : ours) == (theirs == RAW_NO_BCI ? 0 : theirs);
}

static bool is_same_method(const struct agct_frame *theirs, const struct raw_frame *ours) {
    return ours->kind >= RAW_INTERPRETED && method_id_of(ours->id) == theirs->method_id;
}

/* Compares the Java frames from `position` on, if both walkers reached the same root. */
static void compare(const struct walk *walk, uint32_t position, int32_t count, bool top_was_running) {
    const struct agct_frame *theirs = walk->agct_frames, *end = theirs + count;
    if (walk->cut || !end[-1].method_id || !is_same_method(&end[-1], &walk->frames[walk->count - 1]))
        return;
    bool methods_differ = false, bytecodes_differ = false;
    for (uint32_t i = position; i < walk->count && !methods_differ; i++) {
        const struct raw_frame *ours = &walk->frames[i];
        if (ours->kind < RAW_INTERPRETED)
            continue;
        methods_differ = theirs == end || (theirs->method_id && !is_same_method(theirs, ours));
        if (methods_differ)
            break;
        /* In a running interpreted frame we read the live bytecode pointer, and it the saved one. */
        bool is_comparable = !(i == position && top_was_running && ours->kind == RAW_INTERPRETED);
        bytecodes_differ |= is_comparable && !same_bytecode(ours->bci, raw_bci(theirs));
        theirs++;
    }
    walk_comparison.compared++;
    if (methods_differ || theirs != end)
        walk_comparison.different_methods++;
    else if (bytecodes_differ)
        walk_comparison.different_bytecodes++;
}

bool walk_with_agct(struct walk *walk) {
    walk->agct_is_due = false;
    /* From the anchor of a runtime stub, it gives the compiled caller the scope of the code after the call. */
    uintptr_t anchor_sp = java_thread_anchor(&walk->thread).sp;
    if (anchor_sp && anchor_sp != walk->at.sp && !code_is_interpreter(walk->at.pc))
        return false;
    if ((was_deep || walk_has_met_upcall) && walk->mode != WALK_COMPARE) {
        walk_on(walk);
        was_deep = walk->count > DEEPEST_AGCT_STACK;
        return true;
    }
    int32_t count = try_agct(walk);
    was_deep = count > DEEPEST_AGCT_STACK;
    if (count <= 0)
        return false;
    uint32_t position = walk->count;
    uintptr_t root = walk->agct_frames[count - 1].method_id;
    if (walk->mode == WALK_COMPARE) {
        bool was_running = walk->interrupted;
        walk_on(walk);
        compare(walk, position, count, was_running);
        return true;
    }
    if (hides_frames(walk->agct_frames, count))
        return false;
    if ((root == confirmed_root && ++answer_count % ANSWERS_PER_CHECK != 0) ||
        position + (uint32_t)count > walk->capacity) {
        adopt(walk, count);
        return true;
    }
    walk_on(walk);
    if (!walk->cut && walk->count - position == (uint32_t)count)
        confirmed_root = root;
    return true;
}

void walk_with_agct_alone(struct walk *walk) {
    static const char *const reasons[] = {
        BROKEN("no-java-frame"),       BROKEN("no-class-load"), BROKEN("gc-active"),       BROKEN("unknown-not-java"),
        BROKEN("unwalkable-not-java"), BROKEN("unknown-java"),  BROKEN("unwalkable-java"), BROKEN("thread-state"),
        BROKEN("thread-exit"),         BROKEN("deoptimising")};
    int32_t count = walk->thread.address ? try_agct(walk) : 0;
    if (count > 0)
        adopt(walk, count);
    else if ((size_t)-count < sizeof reasons / sizeof reasons[0])
        walk_end(walk, reasons[-count]);
    else
        walk_end(walk, count == AGCT_FAULTED ? BROKEN("fault") : BROKEN("gate"));
}
