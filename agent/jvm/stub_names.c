/* Most stubs are a blob of their own, with a name. The routines for copying, hashing and the like share a few blobs.
 * HotSpot has a list of those, of StubCodeDescs, but describes it in no table. So its head is looked for among the
 * JVM's variables: it alone leads through routines in the code cache to the one that calls Java code. */
#include "jvm/stub_names.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "jvm/jvm.h"
#include "native/imports.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/code_cache.h"

#define SHARED_BLOB "StubRoutines"
/* Words of a StubCodeDesc. JDK 8 has another before the bounds. */
enum { NEXT_AT = 0, NAME_AT = 2, BEGIN_AT = 3, MAX_ROUTINES = 4096 };
enum { MALLOC_ALIGNMENT = 8, NEAR_BITS = 40 };

struct search {
    uintptr_t address, routine; /* `routine` is the first to look at, and then the one that holds `address`, or 0 */
    bool is_guess;
};

static void search_list(void *context) {
    struct search *search = context;
    uintptr_t routine = search->routine, begin_at = (BEGIN_AT + (jvm.version == 8)) * WORD;
    search->routine = 0;
    for (int left = MAX_ROUTINES; routine && left > 0 && !search->routine; left--) {
        if (search->is_guess && !(guard_can_read(routine) && guard_can_read(routine + begin_at + WORD)))
            return;
        uintptr_t begin = peek_word(routine + begin_at), end = peek_word(routine + begin_at + WORD);
        if (!code_cache_contains(begin))
            return;
        if (search->address >= begin && search->address < end)
            search->routine = routine;
        routine = peek_word(routine + NEXT_AT * WORD);
    }
}

static uintptr_t find_routine(uintptr_t first, uintptr_t address, bool is_guess) {
    struct search search = {address, first, is_guess};
    guard_run(search_list, &search);
    return search.routine;
}

struct text {
    uintptr_t pointer; /* where the string's address is stored */
    char *out;
};

static void copy_text(void *context) {
    const struct text *text = context;
    uintptr_t from = peek_word(text->pointer);
    for (size_t i = 0; from && i < STUB_NAME_SIZE - 1 && peek_u8(from + i); i++) {
        text->out[i] = (char)peek_u8(from + i);
        text->out[i + 1] = '\0';
    }
}

struct variables {
    uintptr_t image_begin, begin, end;
};

/* Those that start as zeros, which come last in the image. */
static int find_variables(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    if (!imports_library_holds(library, jvm_address()))
        return 0;
    for (const Elf64_Phdr *header = library->dlpi_phdr; header < library->dlpi_phdr + library->dlpi_phnum; header++) {
        uintptr_t address = library->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_memsz > header->p_filesz)
            *(struct variables *)context = (struct variables){
                library->dlpi_addr, (address + header->p_filesz) & ~(WORD - 1), address + header->p_memsz};
    }
    return 1;
}

static bool is_near(uintptr_t one, uintptr_t other) {
    return (one > other ? one - other : other - one) >> NEAR_BITS == 0;
}

/* Only a word is followed that could be malloc's: near the libraries, or near another block of the JVM's. */
static bool is_first_routine(const struct variables *variables, uintptr_t word) {
    if (!word || word % MALLOC_ALIGNMENT != 0 || code_cache_contains(word) ||
        (word >= variables->image_begin && word < variables->end) ||
        !(is_near(word, variables->image_begin) || is_near(word, jvm_layout.code.heaps[0])))
        return false;
    char name[STUB_NAME_SIZE] = "";
    uintptr_t routine = find_routine(word, jvm_layout.code.call_stub_return, true);
    return routine && guard_can_read(peek_word(routine + NAME_AT * WORD)) &&
           guard_run(copy_text, &(struct text){routine + NAME_AT * WORD, name}) && strstr(name, "call_stub");
}

/* Routines are added at the head, also after start-up, so that is read anew each time. */
static uintptr_t first_routine(void) {
    static uintptr_t head;
    static bool has_searched;
    struct variables variables = {0};
    if (!has_searched)
        dl_iterate_phdr(find_variables, &variables);
    has_searched = true;
    for (uintptr_t at = variables.begin; !head && at + WORD <= variables.end; at += WORD)
        head = is_first_routine(&variables, peek_word(at)) ? at : 0;
    return head ? peek_word(head) : 0;
}

static void find_blob(void *address) {
    *(uintptr_t *)address = code_blob_find(*(uintptr_t *)address);
}

void stub_names_find(uintptr_t address, char name[STUB_NAME_SIZE]) {
    uintptr_t blob = address;
    name[0] = '\0';
    if (!jvm_layout.can[JVM_CODE_CACHE] || !guard_run(find_blob, &blob) || !blob ||
        !guard_run(copy_text, &(struct text){blob + jvm_layout.blob.name, name}) || !name[0])
        snprintf(name, STUB_NAME_SIZE, "[generated code]");
    else if (strcmp(name, "vtable chunks") == 0)
        snprintf(name, STUB_NAME_SIZE, "vtable stub");
    uintptr_t routine = text_starts_with(name, SHARED_BLOB) ? find_routine(first_routine(), address, false) : 0;
    if (routine)
        guard_run(copy_text, &(struct text){routine + NAME_AT * WORD, name});
}
