#include "sigsafe/hotspot/known_calls.h"

#include "sigsafe/hotspot/call_cache.h"
#include "sigsafe/hotspot/code_cache.h"

enum { PREFETCH_BYTES = 1024, UNCHECKED_CALLS = 32 };

static struct call_cache cache;

void known_calls_add(uintptr_t pc, const struct code_site *site, const struct raw_frame *methods, uint32_t count) {
    struct known_call call = {site->blob, site->compile_id, (uint16_t)(site->frame_bytes / WORD), (uint16_t)count};
    if (count <= CALL_CACHE_MAX_METHODS && call.frame_words * WORD == site->frame_bytes)
        call_cache_put(&cache, pc, &call, methods);
}

/* Frames are aligned to two words, with the return address in the upper. Stale ones cost only a needless fetch. */
uintptr_t known_calls_prefetch(uintptr_t sp, uintptr_t stack_high) {
    uintptr_t end = stack_high - sp > PREFETCH_BYTES ? sp + PREFETCH_BYTES : stack_high;
    uintptr_t low = jvm_layout.code.low, size = jvm_layout.code.high - low;
    for (uintptr_t slot = sp | WORD; slot < end; slot += 2 * WORD) {
        uintptr_t pc = arch_plain_address(peek_word(slot));
        if (pc - low < size)
            call_cache_prefetch(&cache, pc);
    }
    return end;
}

struct step {
    struct known_call call;
    struct machine_frame from;
};

/* Whether a call's code is still the same is asked of several at once, so that their misses overlap. */
uint32_t known_calls_follow(struct machine_frame *at, uintptr_t stack_high, uintptr_t *prefetched,
                            struct raw_frame *frames, uint32_t room) {
    struct machine_frame frame = *at;
    struct step steps[UNCHECKED_CALLS], *end = steps + UNCHECKED_CALLS;
    uint32_t count = 0;
    while (end == steps + UNCHECKED_CALLS) {
        uint32_t written = count;
        for (end = steps; end < steps + UNCHECKED_CALLS; end++) {
            if (frame.sp + PREFETCH_BYTES / 2 > *prefetched && *prefetched < stack_high)
                *prefetched = known_calls_prefetch(frame.sp > *prefetched ? frame.sp : *prefetched, stack_high);
            if (!call_cache_get(&cache, frame.pc, &end->call, frames + written, room - written))
                break;
            uintptr_t caller_sp = frame.sp + end->call.frame_words * WORD;
            if (caller_sp >= stack_high || !code_cache_contains(frame_caller_at(caller_sp).pc))
                break;
            __builtin_prefetch((const char *)end->call.blob - jvm_layout.code.block_size);
            __builtin_prefetch((const char *)end->call.blob + jvm_layout.nmethod.compile_id);
            written += end->call.method_count;
            end->from = frame;
            frame = frame_caller_at(caller_sp);
        }
        for (const struct step *step = steps; step < end; step++) {
            if (!code_blob_is_compilation(step->call.blob, step->call.compile_id)) {
                *at = step->from;
                return count;
            }
            count += step->call.method_count;
        }
    }
    *at = frame;
    return count;
}
