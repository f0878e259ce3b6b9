/* It has two caches, return address to site and scope to frame. Both go by the compilation's id. */
#include "sigsafe/hotspot/code_site.h"

#include "sigsafe/arch.h"
#include "sigsafe/guard/word_cache.h"
#include "sigsafe/hotspot/code_cache.h"
#include "sigsafe/hotspot/scope.h"

enum { MAX_INLINING = 256 };

WORD_CACHE_HOLDS(struct code_site);
WORD_CACHE_HOLDS(struct scope);
static struct word_cache sites, scopes;

static void find_scope(struct code_site *site, uintptr_t pc) {
    struct pc_descs descs = pc_descs_of(site->blob);
    uintptr_t index = pc_descs_find(&descs, pc);
    if (index < descs.count) {
        site->scope = pc_desc_scope(&descs, index);
        site->is_safepoint = site->scope && pc_desc_pc(&descs, index) == pc;
    }
}

static struct code_site describe(uintptr_t pc, uintptr_t instruction_end) {
    if (code_is_interpreter(pc))
        return (struct code_site){.kind = SITE_INTERPRETER, .can_be_returned_to = true};
    if (pc == jvm_layout.code.call_stub_return)
        return (struct code_site){.kind = SITE_ENTRY, .can_be_returned_to = true};
    struct code_site site = {.blob = code_blob_find(pc)};
    if (!site.blob)
        return site;
    site.frame_bytes = code_blob_frame_bytes(site.blob);
    site.kind = code_blob_is_nmethod(site.blob) ? SITE_NMETHOD : SITE_STUB;
    if (site.kind == SITE_STUB)
        return site;
    site.compile_id = peek_i32(site.blob + jvm_layout.nmethod.compile_id);
    site.is_native = code_blob_name_begins(site.blob, "native");
    if (site.is_native)
        return site;
    if (pc == address_field_read(site.blob, &jvm_layout.nmethod.deopt_handlers[0]) ||
        pc == address_field_read(site.blob, &jvm_layout.nmethod.deopt_handlers[1]))
        site.kind = SITE_DEOPTIMISED;
    else
        find_scope(&site, instruction_end);
    return site;
}

struct code_site code_site_of_instruction(uintptr_t pc) {
    struct code_site site = describe(pc, pc + 1);
    site.is_safepoint = false;
    return site;
}

static struct code_site describe_return(uintptr_t pc) {
    struct code_site site = describe(pc, pc);
    if (!site.blob)
        return site;
    bool follows_call = arch_follows_call(pc);
    site.can_be_returned_to = follows_call || site.is_safepoint || site.kind == SITE_DEOPTIMISED;
    if (!follows_call && code_blob_holds_continuation_stubs(site.blob)) {
        site.kind = SITE_BARRIER;
        site.can_be_returned_to = true;
    }
    if (site.kind == SITE_NMETHOD)
        word_cache_put(&sites, pc, &site);
    return site;
}

struct code_site code_site_of_return(uintptr_t pc) {
    struct code_site site;
    bool is_known = !code_is_interpreter(pc) && pc && word_cache_get(&sites, pc, &site) &&
                    code_blob_is_compilation(site.blob, site.compile_id);
    return is_known ? site : describe_return(pc);
}

uintptr_t code_site_original_pc(const struct code_site *site, uintptr_t sp) {
    return peek_word(sp + peek_i32(site->blob + jvm_layout.nmethod.original_pc));
}

uint32_t code_site_frames(const struct code_site *site, struct raw_frame *frames, uint32_t room) {
    uint32_t count = 0;
    uint64_t offset = site->scope;
    do {
        if (count == room)
            return count + 1;
        /* Native wrappers may be numbered apart from compiled methods, so the address is part of the key. */
        uint64_t key = ((uint64_t)(uint32_t)site->compile_id << 32 | offset) ^ hash_word(site->blob);
        uint64_t words[WORD_CACHE_VALUE_WORDS];
        if (!word_cache_get(&scopes, key, words)) {
            struct scope scope = scope_decode(site->blob, (uint32_t)offset);
            word_cache_put(&scopes, key, &scope);
            memcpy(words, &scope, sizeof words);
        }
        memcpy(&frames[count++], words, sizeof *frames);
        offset = words[offsetof(struct scope, caller) / WORD];
    } while (offset && count < MAX_INLINING);
    return count;
}
