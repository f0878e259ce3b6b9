/* jvm_layout.h: where this JVM keeps what the walkers read. The jvm module fills it in from VMStructs before any sample
 * is taken; here it is only read. Plain numbers are offsets in bytes. */
#ifndef CPROF_SIGSAFE_HOTSPOT_JVM_LAYOUT_H
#define CPROF_SIGSAFE_HOTSPOT_JVM_LAYOUT_H
#include <pthread.h>
#include <stdbool.h>

#include "sigsafe/guard/memory.h"

enum { MAX_CODE_HEAPS = 8 };

/* An address that some JDKs store as a pointer, and others as a distance from something else. */
struct address_field {
    int32_t pointer;  /* where the base is stored; -1 if the base is the structure itself */
    int32_t distance; /* where a 32-bit distance to add is stored; -1 for none */
};

struct agct_frame {
    int32_t bci; /* -3 in a native method */
    uintptr_t method_id;
};

struct agct_trace {
    uintptr_t jni_env;
    int32_t frame_count; /* or a negative reason */
    struct agct_frame *frames;
};

/* What cprof can do in this JVM. Each is probed by itself, and the summary names those that are missing. */
enum jvm_capability {
    JVM_CODE_CACHE,    /* find threads and blobs; without that there are no Java frames */
    JVM_METHODS,       /* read a Method's names and its id */
    JVM_METHOD_OF_ID,  /* a jmethodID points to its Method, as it does before JDK 26 (JDK-8268406) */
    JVM_FRAMES,        /* walk Java frames without AsyncGetCallTrace */
    JVM_CONTINUATIONS, /* read the frozen frames of a virtual thread */
    JVM_THREAD_STATES, /* tell whether another thread waits for a monitor */
    JVM_CAPABILITY_COUNT
};

struct jvm_layout {
    int version;
    _Atomic bool can[JVM_CAPABILITY_COUNT]; /* each is set after what it stands for, perhaps while samples are taken */
    void (*async_get_call_trace)(struct agct_trace *trace, int32_t depth, void *context);

    struct {
        pthread_key_t key;
        uintptr_t jni_functions;
        int32_t jni_env, anchor, stack_base, stack_size, saved_exception_pc, vframe_array, pending_monitor;
    } thread;
    struct {
        int32_t sp, pc, fp, in_call_wrapper;
    } anchor;
    struct {
        uintptr_t low, high, heaps[MAX_CODE_HEAPS];
        int32_t heap_count, memory, segment_map, segment_shift, space_low, space_high, block_used, block_size;
        uintptr_t interpreter_begin, interpreter_end, call_stub_return;
    } code;
    struct {
        struct address_field code_begin, code_end;
        int32_t name, frame_words, frame_complete;
        bool frame_complete_is_short;
    } blob;
    struct {
        struct address_field stubs, deopt_handlers[2], pcs_begin, pcs_end, scopes, metadata;
        int32_t metadata_addend; /* where JDK 23 and 24 keep a further 16-bit distance for `metadata`; else 0 */
        int32_t method, compile_id, level, original_pc;
        int32_t pc_desc_size, pc_desc_pc, pc_desc_scope;
        /* Code up to this compilation was made without DebugNonSafepoints. */
        int32_t last_imprecise_id;
    } nmethod;
    struct {
        int32_t body, pool, code_size, name_index, signature_index, flags, bytecodes;
        int32_t pool_holder, pool_entries, class_name, symbol_length, symbol_bytes;
        int32_t holder_pool, holder_ids, id_number, source_index;
        bool source_index_is_in_pool;
        int32_t bytecode_pointer_slot; /* words below an interpreted frame's fp; the locals' is the one above */
        uint32_t excluded_bytes;       /* UNSIGNED5's X */
    } method;
    struct {
        int32_t frame_count, first_frame, frame_size, method, bci; /* in vframeArray, then in one of its elements */
    } deopt;
    struct {
        uintptr_t enter_method, enter_special_method;
        int32_t entry_bytes;
        _Atomic int32_t innermost_entry; /* in JavaThread. Before JDK 25 it is 0 until a walk has found it. */
        int32_t tail, parent, size, sp, bottom, frames; /* in Continuation, then in StackChunk */
        bool bottom_is_argsize; /* in some JDKs, the field tells how far the bottom lies from the end */
        bool narrow, coloured;  /* how the heap stores a reference */
        /* Under ZGC alone: where it keeps the colours that are bad just now; the bits of an address that are no
         * colour; and a chunk's reference to its Continuation. */
        uintptr_t bad_mask, offset_mask;
        int32_t owner;
        uintptr_t narrow_base;
        int32_t narrow_shift;
    } continuation;
};

extern struct jvm_layout jvm_layout;

static inline uintptr_t address_field_read(uintptr_t structure, const struct address_field *field) {
    uintptr_t address = field->pointer < 0 ? structure : peek_word(structure + field->pointer);
    return field->distance < 0 ? address : address + (uintptr_t)(intptr_t)peek_i32(structure + field->distance);
}

#endif
