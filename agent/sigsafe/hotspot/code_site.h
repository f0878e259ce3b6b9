/* code_site.h: what an address in generated code means to a walk. Use it under the guard. */
#ifndef CPROF_SIGSAFE_HOTSPOT_CODE_SITE_H
#define CPROF_SIGSAFE_HOTSPOT_CODE_SITE_H
#include <stdbool.h>

#include "sigsafe/arch.h"
#include "sigsafe/record/raw_sample.h"

enum site_kind {
    SITE_NONE, /* in no live blob */
    SITE_INTERPRETER,
    SITE_ENTRY,   /* where Java code returns to the native code that called it */
    SITE_BARRIER, /* where a virtual thread returns to frames that are frozen in the heap */
    SITE_STUB,
    SITE_NMETHOD,
    SITE_DEOPTIMISED, /* the handler that has replaced a return address into an nmethod */
};

struct code_site {
    uintptr_t blob;
    int32_t compile_id;
    uint32_t scope; /* the innermost of the methods that are running here; 0 if unknown */
    uint32_t frame_bytes;
    uint8_t kind;
    bool is_safepoint; /* the JVM could walk from here, so the frame has exactly its fixed size */
    bool is_native;    /* the wrapper of a native method */
    bool can_be_returned_to;
};

struct code_site code_site_of_return(uintptr_t pc);
struct code_site code_site_of_instruction(uintptr_t pc);
/* For SITE_DEOPTIMISED: the return address that the handler replaced, in the frame at sp. */
uintptr_t code_site_original_pc(const struct code_site *site, uintptr_t sp);
/* For SITE_NMETHOD: writes its methods, innermost first, and returns how many there are, which may exceed `room`. */
uint32_t code_site_frames(const struct code_site *site, struct raw_frame *frames, uint32_t room);

#endif
