#include "jvm/layout.h"

#include <string.h>
#include <unistd.h>

#include "jvm/jvm.h"
#include "jvm/method_lookup.h"
#include "jvm/method_names.h"
#include "jvm/vm_structs.h"
#include "sigsafe/arch.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/java_method.h"

enum { FIRST_WITH_EXCLUDED_BYTES = 20 /* JDK-8292758 */ };

enum { ENTRY_BYTES_BEFORE_JDK_25 = 64 };

static const char *missing;
static jfieldID eetop; /* Thread.eetop holds the JavaThread* */
static jfieldID name_field, id_field;
static int32_t os_thread_offset = -1, thread_id_offset = -1;

static void require(bool is_there, const char *what) {
    if (!is_there && !missing)
        missing = what;
}

/* Ends the probing of one capability. */
static void conclude(enum jvm_capability capability) {
    jvm_layout.can[capability] = !missing;
    jvm.missing[capability] = missing;
    missing = NULL;
}

static void require_capability(enum jvm_capability capability) {
    require(jvm_layout.can[capability], jvm.missing[capability]);
}

static int32_t offset(const char *names) {
    int32_t found = vm_structs_offset(names);
    require(found >= 0, names);
    return found;
}

static int32_t size(const char *type) {
    int32_t found = vm_structs_size(type);
    require(found >= 0, type);
    return found;
}

static uintptr_t static_word(const char *names) {
    uintptr_t address = vm_structs_address(names);
    require(address, names);
    return address ? peek_word(address) : 0;
}

static bool has(const char *names) {
    return vm_structs_offset(names) >= 0;
}

/* A pointer field, if this JDK has one of these names, and a distance to add to it or to the structure. */
static struct address_field address_from(const char *pointer, const char *distance) {
    return (struct address_field){pointer ? vm_structs_offset(pointer) : -1, offset(distance)};
}

static struct address_field pointer_or_distance(const char *pointer, const char *distance) {
    return has(pointer) ? (struct address_field){offset(pointer), -1} : address_from(NULL, distance);
}

static bool succeeded(JNIEnv *jni, const void *result) {
    (*jni)->ExceptionClear(jni);
    return result != NULL;
}

/* The class of the current thread's object that is `depth` steps below Object. FindClass would need room on the heap.
 */
static jclass root_class_of_thread(JNIEnv *jni, jthread current, int depth) {
    jclass classes[2] = {current ? (*jni)->GetObjectClass(jni, current) : NULL, NULL};
    for (jclass super; classes[0] && (super = (*jni)->GetSuperclass(jni, classes[0]));) {
        classes[1] = classes[0];
        classes[0] = super;
    }
    return classes[depth];
}

static jfieldID find_field(JNIEnv *jni, jclass holder, const char *name, const char *type) {
    jfieldID id = holder ? (*jni)->GetFieldID(jni, holder, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return id;
}

static void discover_threads(JNIEnv *jni, jthread current) {
    jvm_layout.thread.anchor = offset("JavaThread::_anchor");
    jvm_layout.thread.stack_base = offset("JavaThread::_stack_base|Thread::_stack_base");
    jvm_layout.thread.stack_size = offset("JavaThread::_stack_size|Thread::_stack_size");
    jvm_layout.anchor.sp = offset("JavaFrameAnchor::_last_Java_sp");
    jvm_layout.anchor.pc = offset("JavaFrameAnchor::_last_Java_pc");
    jvm_layout.anchor.fp = offset("JavaFrameAnchor::_last_Java_fp");
    os_thread_offset = vm_structs_offset("JavaThread::_osthread|Thread::_osthread");
    thread_id_offset = vm_structs_offset("OSThread::_thread_id");

    jclass thread_class = root_class_of_thread(jni, current, 1);
    eetop = find_field(jni, thread_class, "eetop", "J");
    name_field = find_field(jni, thread_class, "name", "Ljava/lang/String;");
    id_field = find_field(jni, thread_class, "tid", "J");
    uintptr_t thread = eetop ? (uintptr_t)(*jni)->GetLongField(jni, current, eetop) : 0;
    require(thread, "Thread.eetop");
    jvm_layout.thread.jni_env = (int32_t)((uintptr_t)jni - thread);
    jvm_layout.thread.jni_functions = (uintptr_t)*jni;

    pthread_key_t key = 0, key_count = (pthread_key_t)sysconf(_SC_THREAD_KEYS_MAX);
    while (key < key_count && (uintptr_t)pthread_getspecific(key) != thread)
        key++;
    require(key < key_count, "a thread-specific key for the current thread");
    jvm_layout.thread.key = key;
}

static void discover_heaps(void) {
    if (vm_structs_address("CodeCache::_heap")) {
        jvm_layout.code.heaps[jvm_layout.code.heap_count++] = static_word("CodeCache::_heap");
    } else {
        uintptr_t array = static_word("CodeCache::_heaps");
        int32_t length_at = offset("GrowableArrayBase::_len|GenericGrowableArray::_len");
        int32_t items_at = offset("GrowableArray<int>::_data");
        for (int i = 0; !missing && i < peek_i32(array + length_at) && i < MAX_CODE_HEAPS; i++)
            jvm_layout.code.heaps[jvm_layout.code.heap_count++] = peek_word(peek_word(array + items_at) + i * WORD);
    }
    int32_t low_at = offset("VirtualSpace::_low_boundary"), high_at = offset("VirtualSpace::_high_boundary");
    for (int i = 0; !missing && i < jvm_layout.code.heap_count; i++) {
        uintptr_t space = jvm_layout.code.heaps[i] + jvm_layout.code.memory;
        if (i == 0 || peek_word(space + low_at) < jvm_layout.code.low)
            jvm_layout.code.low = peek_word(space + low_at);
        if (peek_word(space + high_at) > jvm_layout.code.high)
            jvm_layout.code.high = peek_word(space + high_at);
    }
}

static void discover_code_cache(void) {
    jvm_layout.code.memory = offset("CodeHeap::_memory");
    jvm_layout.code.segment_map = offset("CodeHeap::_segmap");
    jvm_layout.code.segment_shift = offset("CodeHeap::_log2_segment_size");
    jvm_layout.code.space_low = offset("VirtualSpace::_low");
    jvm_layout.code.space_high = offset("VirtualSpace::_high");
    jvm_layout.code.block_used = offset("HeapBlock::Header::_used");
    jvm_layout.code.block_size = size("HeapBlock");
    discover_heaps();

    uintptr_t interpreter = static_word("AbstractInterpreter::_code");
    int32_t begin_at = offset("StubQueue::_stub_buffer"), size_at = offset("StubQueue::_buffer_limit");
    if (!missing) {
        jvm_layout.code.interpreter_begin = peek_word(interpreter + begin_at);
        jvm_layout.code.interpreter_end = jvm_layout.code.interpreter_begin + peek_i32(interpreter + size_at);
    }
    jvm_layout.blob.name = offset("CodeBlob::_name");
    jvm_layout.blob.code_begin = pointer_or_distance("CodeBlob::_code_begin", "CodeBlob::_code_offset");
    jvm_layout.blob.code_end = pointer_or_distance("CodeBlob::_code_end", "CodeBlob::_data_offset");
}

static void discover_frames(void) {
    jvm_layout.thread.saved_exception_pc = offset("JavaThread::_saved_exception_pc");
    jvm_layout.thread.vframe_array = offset("JavaThread::_vframe_array_head");
    jvm_layout.deopt.frame_count = offset("vframeArray::_frames");
    jvm_layout.deopt.frame_size = size("vframeArrayElement");
    jvm_layout.deopt.first_frame = size("vframeArray") - jvm_layout.deopt.frame_size; /* it ends with the first */
    jvm_layout.deopt.method = offset("vframeArrayElement::_method");
    jvm_layout.deopt.bci = offset("vframeArrayElement::_bci");
    jvm_layout.anchor.in_call_wrapper = offset("JavaCallWrapper::_anchor");
    jvm_layout.code.call_stub_return = static_word("StubRoutines::_call_stub_return_address");
    jvm_layout.blob.frame_words = offset("CodeBlob::_frame_size");
    jvm_layout.blob.frame_complete = offset("CodeBlob::_frame_complete_offset");
    jvm_layout.blob.frame_complete_is_short = !strcmp(vm_structs_type("CodeBlob::_frame_complete_offset"), "int16_t");
    jvm_layout.method.bytecode_pointer_slot = jvm.version == 8 ? JDK8_BCP_SLOT : BCP_SLOT;
}

static void discover_nmethods(void) {
    jvm_layout.nmethod.method = offset("nmethod::_method|CompiledMethod::_method");
    jvm_layout.nmethod.compile_id = offset("nmethod::_compile_id");
    jvm_layout.nmethod.level = offset("nmethod::_comp_level");
    jvm_layout.nmethod.original_pc = offset("nmethod::_orig_pc_offset");
    jvm_layout.nmethod.stubs = address_from(NULL, "nmethod::_stub_offset");
    /* JDK 26 renamed the first (JDK-8371458) and dropped the second (JDK-8366461). */
    jvm_layout.nmethod.deopt_handlers[0] = pointer_or_distance(
        "CompiledMethod::_deopt_handler_begin",
        "nmethod::_deopt_handler_entry_offset|nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset");
    static const char pointer[] = "CompiledMethod::_deopt_mh_handler_begin",
                      distance[] = "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset";
    jvm_layout.nmethod.deopt_handlers[1] =
        has(pointer) || has(distance) ? pointer_or_distance(pointer, distance) : jvm_layout.nmethod.deopt_handlers[0];
    jvm_layout.nmethod.pcs_begin = address_from("nmethod::_immutable_data", "nmethod::_scopes_pcs_offset");
    if (has("nmethod::_immutable_data")) {
        jvm_layout.nmethod.scopes = address_from("nmethod::_immutable_data", "nmethod::_scopes_data_offset");
        jvm_layout.nmethod.pcs_end = jvm_layout.nmethod.scopes;
        bool is_mutable = has("CodeBlob::_mutable_data");
        jvm_layout.nmethod.metadata = is_mutable ? address_from("CodeBlob::_mutable_data", "CodeBlob::_relocation_size")
                                                 : address_from(NULL, "CodeBlob::_data_offset");
        jvm_layout.nmethod.metadata_addend = is_mutable ? 0 : offset("nmethod::_metadata_offset");
    } else {
        jvm_layout.nmethod.scopes =
            pointer_or_distance("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
        jvm_layout.nmethod.pcs_end = address_from(NULL, "nmethod::_dependencies_offset");
        jvm_layout.nmethod.metadata = address_from(NULL, "nmethod::_metadata_offset");
    }
    jvm_layout.nmethod.pc_desc_size = size("PcDesc");
    jvm_layout.nmethod.pc_desc_pc = offset("PcDesc::_pc_offset");
    jvm_layout.nmethod.pc_desc_scope = offset("PcDesc::_scope_decode_offset");
}

static void discover_methods(void) {
    jvm_layout.method.body = offset("Method::_constMethod");
    jvm_layout.method.pool = offset("ConstMethod::_constants");
    jvm_layout.method.code_size = offset("ConstMethod::_code_size");
    jvm_layout.method.name_index = offset("ConstMethod::_name_index");
    jvm_layout.method.signature_index = offset("ConstMethod::_signature_index");
    jvm_layout.method.flags = offset("ConstMethod::_flags|ConstMethod::_flags._flags");
    jvm_layout.method.bytecodes = size("ConstMethod");
    jvm_layout.method.pool_holder = offset("ConstantPool::_pool_holder");
    jvm_layout.method.pool_entries = size("ConstantPool");
    jvm_layout.method.holder_pool = offset("InstanceKlass::_constants");
    jvm_layout.method.holder_ids = offset("InstanceKlass::_methods_jmethod_ids");
    jvm_layout.method.id_number = offset("ConstMethod::_method_idnum");
    jvm_layout.method.class_name = offset("Klass::_name");
    jvm_layout.method.symbol_length = offset("Symbol::_length");
    jvm_layout.method.symbol_bytes = offset("Symbol::_body");
    jvm_layout.method.source_index_is_in_pool = has("ConstantPool::_source_file_name_index");
    jvm_layout.method.source_index =
        offset("ConstantPool::_source_file_name_index|InstanceKlass::_source_file_name_index");
    jvm_layout.method.excluded_bytes = jvm.version >= FIRST_WITH_EXCLUDED_BYTES;
}

static bool is_named_to_string(struct raw_frame frame) {
    struct method_name name = {0};
    bool is_right = method_names_read(&frame, METHOD_NAMES_AND_LINES, &name) &&
                    !strcmp(buffer_text(&name.name), "java/lang/Object.toString");
    method_name_release(&name);
    return is_right;
}

/* Tries the layout on a method whose name we know. */
static void probe_methods(JNIEnv *jni, jthread current) {
    discover_methods();
    jclass object = root_class_of_thread(jni, current, 0);
    jmethodID id = succeeded(jni, object) ? (*jni)->GetMethodID(jni, object, "toString", "()Ljava/lang/String;") : NULL;
    uintptr_t method = succeeded(jni, id) && !missing ? method_lookup(object, id) : 0;
    require(method && is_named_to_string(method_frame(method, RAW_COMPILED, 0)), "a readable Object.toString");
    conclude(JVM_METHODS);
    require_capability(JVM_METHODS);
    require(!missing && guard_can_read((uintptr_t)id) &&
                is_named_to_string((struct raw_frame){.id = (uintptr_t)id, .kind = RAW_METHOD_ID}),
            "a jmethodID that points to its Method");
    conclude(JVM_METHOD_OF_ID);
}

static int32_t field_offset(JNIEnv *jni, jclass holder, const char *name, const char *type) {
    jfieldID id = (*jni)->GetFieldID(jni, holder, name, type);
    require(succeeded(jni, id), name);
    return (int32_t)((uintptr_t)id >> 2); /* an instance field's id is its offset over two tag bits */
}

static uintptr_t static_method(JNIEnv *jni, jclass holder, const char *name, const char *signature) {
    jmethodID id = (*jni)->GetStaticMethodID(jni, holder, name, signature);
    uintptr_t method = succeeded(jni, id) ? method_lookup(holder, id) : 0;
    require(method, name);
    return method;
}

static bool flag_is_on(const char *name, bool if_absent) {
    const bool *value = vm_structs_flag(name, NULL);
    return value ? *value : if_absent;
}

/* Up to JDK 23 there were two ZGCs, and the older had its names begin with X. */
static void discover_colours(void) {
    bool is_older = !jvm_layout.continuation.coloured && has("XGlobalsForVMStructs::_XAddressBadMask");
    uintptr_t globals =
        static_word(is_older ? "XGlobalsForVMStructs::_instance_p" : "ZGlobalsForVMStructs::_instance_p");
    int32_t bad_at =
        offset(is_older ? "XGlobalsForVMStructs::_XAddressBadMask"
                        : "ZGlobalsForVMStructs::_ZPointerLoadBadMask|ZGlobalsForVMStructs::_ZAddressBadMask");
    int32_t offset_at =
        offset(is_older ? "XGlobalsForVMStructs::_XAddressOffsetMask" : "ZGlobalsForVMStructs::_ZAddressOffsetMask");
    if (missing)
        return;
    jvm_layout.continuation.bad_mask = peek_word(globals + bad_at);
    jvm_layout.continuation.offset_mask = peek_word(peek_word(globals + offset_at));
    jvm_layout.continuation.owner = jvm_layout.continuation.parent + (int32_t)WORD; /* the JVM adds that field */
}

static void discover_continuations(JNIEnv *jni) {
    static const char chunk_type[] = "Ljdk/internal/vm/StackChunk;";
    jclass chunk = (*jni)->FindClass(jni, "jdk/internal/vm/StackChunk");
    jclass continuation = succeeded(jni, chunk) ? (*jni)->FindClass(jni, "jdk/internal/vm/Continuation") : NULL;
    require(succeeded(jni, continuation), "jdk.internal.vm.Continuation");
    if (missing)
        return;
    jvm_layout.continuation.enter_method =
        static_method(jni, continuation, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
    jvm_layout.continuation.enter_special_method =
        static_method(jni, continuation, "enterSpecial", "(Ljdk/internal/vm/Continuation;ZZ)V");
    jvm_layout.continuation.innermost_entry = has("JavaThread::_cont_entry") ? offset("JavaThread::_cont_entry") : 0;
    int32_t entry_bytes = vm_structs_size("ContinuationEntry");
    jvm_layout.continuation.entry_bytes = entry_bytes < 0 ? ENTRY_BYTES_BEFORE_JDK_25 : (entry_bytes + 15) & ~15;
    jvm_layout.continuation.tail = field_offset(jni, continuation, "tail", chunk_type);
    jvm_layout.continuation.parent = field_offset(jni, chunk, "parent", chunk_type);
    jvm_layout.continuation.size = field_offset(jni, chunk, "size", "I");
    jvm_layout.continuation.sp = field_offset(jni, chunk, "sp", "I");
    jvm_layout.continuation.bottom_is_argsize = !find_field(jni, chunk, "bottom", "I");
    jvm_layout.continuation.bottom =
        field_offset(jni, chunk, jvm_layout.continuation.bottom_is_argsize ? "argsize" : "bottom", "I");
    jvm_layout.continuation.narrow = flag_is_on("UseCompressedOops", false);
    jvm_layout.continuation.coloured =
        flag_is_on("UseZGC", false) && (jvm.version > 23 || flag_is_on("ZGenerational", false));
    if (flag_is_on("UseZGC", false))
        discover_colours();
    jvm_layout.continuation.narrow_base = static_word("CompressedOops::_base|CompressedOops::_narrow_oop._base");
    jvm_layout.continuation.narrow_shift =
        (int32_t)static_word("CompressedOops::_shift|CompressedOops::_narrow_oop._shift");

    /* A chunk's frames follow its fields, whose size is in its class. */
    int32_t instance_size_at = offset("Klass::_layout_helper");
    jmethodID of_chunk = (*jni)->GetMethodID(jni, chunk, "isEmpty", "()Z");
    uintptr_t method = succeeded(jni, of_chunk) ? method_lookup(chunk, of_chunk) : 0;
    require(method, "StackChunk.isEmpty");
    if (!missing)
        jvm_layout.continuation.frames = peek_i32(method_parts(method).holder + instance_size_at) & ~7;
}

void layout_discover(JNIEnv *jni) {
    jvm_layout.version = jvm.version;
    jvm_layout.async_get_call_trace = vm_structs_symbol("AsyncGetCallTrace");
    require(jvm_layout.async_get_call_trace, "AsyncGetCallTrace");
    discover_code_cache();
    jthread current = jvm_current_thread(jni);
    discover_threads(jni, current);
    conclude(JVM_CODE_CACHE);
    probe_methods(jni, current);

    require_capability(JVM_CODE_CACHE);
    require_capability(JVM_METHODS);
    discover_frames();
    discover_nmethods();
    conclude(JVM_FRAMES);

    jvm_layout.thread.pending_monitor = offset("JavaThread::_current_pending_monitor|Thread::_current_pending_monitor");
    conclude(JVM_THREAD_STATES);
}

/* While they were a preview, Continuation failed to initialise without --enable-preview. */
static bool may_have_virtual_threads(void) {
    if (jvm.version != FIRST_JDK_WITH_VIRTUAL_THREADS)
        return jvm.version > FIRST_JDK_WITH_VIRTUAL_THREADS;
    jboolean (*is_preview_enabled)(void) = (jboolean(*)(void))vm_structs_symbol("JVM_IsPreviewEnabled");
    return is_preview_enabled && is_preview_enabled();
}

void layout_discover_continuations(JNIEnv *jni) {
    if (!may_have_virtual_threads())
        return;
    require_capability(JVM_FRAMES);
    if (!missing)
        discover_continuations(jni);
    conclude(JVM_CONTINUATIONS);
}

jstring layout_thread_name(JNIEnv *jni, jobject thread) {
    return name_field ? (*jni)->GetObjectField(jni, thread, name_field) : NULL;
}

uintptr_t layout_java_thread(JNIEnv *jni, jobject thread) {
    return eetop ? (uintptr_t)(*jni)->GetLongField(jni, thread, eetop) : 0;
}

int64_t layout_virtual_thread_id(JNIEnv *jni, jobject thread) {
    bool is_virtual = thread && eetop && id_field && !(*jni)->GetLongField(jni, thread, eetop);
    return is_virtual ? (*jni)->GetLongField(jni, thread, id_field) : 0;
}

bool layout_is_current_thread(JNIEnv *jni, jobject thread) {
    return eetop && (uintptr_t)(*jni)->GetLongField(jni, thread, eetop) + jvm_layout.thread.jni_env == (uintptr_t)jni;
}

int32_t layout_thread_id(JNIEnv *jni, jobject thread) {
    uintptr_t record = layout_java_thread(jni, thread), os_thread, id;
    bool found = record && os_thread_offset >= 0 && thread_id_offset >= 0 &&
                 guard_read_word(record + os_thread_offset, &os_thread) &&
                 guard_read_word(os_thread + thread_id_offset, &id);
    /* The record is freed only after eetop has been cleared. */
    return found && (*jni)->GetLongField(jni, thread, eetop) ? (int32_t)id : 0;
}
