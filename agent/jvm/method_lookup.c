/* Searches the class's methods for the one with that id. */
#include "jvm/method_lookup.h"

#include <string.h>

#include "jvm/vm_structs.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/java_method.h"

/* A collector may move the class's mirror while it is read. What is read then leads to no method with that id. */
enum { ATTEMPTS = 4 };

struct lookup {
    uintptr_t holder, id, method;
};

static uintptr_t record_of(uintptr_t reference) {
    uintptr_t class_at = vm_structs_address("java_lang_Class::_klass_offset");
    return class_at ? peek_word(peek_word(reference) + peek_i32(class_at)) : 0;
}

static void search_holder(void *context) {
    struct lookup *lookup = context;
    uintptr_t record = record_of(lookup->holder);
    int32_t methods_at = vm_structs_offset("InstanceKlass::_methods");
    int32_t items_at = vm_structs_offset("Array<Method*>::_data[0]|Array<Method*>::_data");
    if (!record || methods_at < 0 || items_at < 0)
        return;
    uintptr_t methods = peek_word(record + methods_at);
    for (int32_t i = 0; i < peek_i32(methods) && !lookup->method; i++) {
        uintptr_t method = peek_word(methods + items_at + i * WORD);
        lookup->method = method_id_of(method) == lookup->id ? method : 0;
    }
}

uintptr_t method_lookup(jclass holder, jmethodID id) {
    struct lookup lookup = {(uintptr_t)holder, (uintptr_t)id, 0};
    for (int attempt = 0; holder && id && attempt < ATTEMPTS && !lookup.method; attempt++)
        guard_run(search_holder, &lookup);
    return lookup.method;
}

struct class_search {
    uintptr_t reference, record;
    const char *name;
};

static void search_class(void *context) {
    struct class_search *search = context;
    uintptr_t record = record_of(search->reference), name = peek_word(record + jvm_layout.method.class_name);
    size_t size = strlen(search->name);
    if (peek_u16(name + jvm_layout.method.symbol_length) == size &&
        memcmp((const char *)name + jvm_layout.method.symbol_bytes, search->name, size) == 0)
        search->record = record;
}

uintptr_t class_lookup(jclass class, const char *name) {
    struct class_search search = {(uintptr_t) class, 0, name};
    if (class && jvm_layout.can[JVM_METHODS])
        guard_run(search_class, &search);
    return search.record;
}
