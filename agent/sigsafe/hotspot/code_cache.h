/* code_cache.h: what lies at an address of generated code. Use it under the guard. */
#ifndef CPROF_SIGSAFE_HOTSPOT_CODE_CACHE_H
#define CPROF_SIGSAFE_HOTSPOT_CODE_CACHE_H
#include "sigsafe/hotspot/jvm_layout.h"

static inline bool code_cache_contains(uintptr_t pc) {
    return pc >= jvm_layout.code.low && pc < jvm_layout.code.high;
}

static inline bool code_is_interpreter(uintptr_t pc) {
    return pc >= jvm_layout.code.interpreter_begin && pc < jvm_layout.code.interpreter_end;
}

static inline bool code_blob_is_live(uintptr_t blob) {
    return peek_u8(blob - jvm_layout.code.block_size + jvm_layout.code.block_used) == 1;
}

/* HotSpot never uses a compilation's id twice, so code that has been freed and replaced cannot be mistaken. */
static inline bool code_blob_is_compilation(uintptr_t blob, int32_t compile_id) {
    return code_blob_is_live(blob) && peek_i32(blob + jvm_layout.nmethod.compile_id) == compile_id;
}

/* The live blob that has this address within its code, not its header or data; or 0. */
uintptr_t code_blob_find(uintptr_t pc);
bool code_blob_name_begins(uintptr_t blob, const char *prefix);
bool code_blob_name_contains(uintptr_t blob, const char *part);
/* A compiled method, or the wrapper of a native one. */
bool code_blob_is_nmethod(uintptr_t blob);
bool code_blob_holds_continuation_stubs(uintptr_t blob);
/* With the return address; 0 if it has no frame of a fixed size. */
uint32_t code_blob_frame_bytes(uintptr_t blob);
/* Where its prologue has ended. */
uintptr_t code_blob_body(uintptr_t blob);

#endif
