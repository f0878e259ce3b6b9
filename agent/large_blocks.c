/* The linker sends the agent's own calls of malloc and its kin here, and large blocks get mappings of their own.
 *
 * malloc would keep them once they are freed, in each of up to eight arenas for every core, since the agent's thread is
 * a new one each time. Freeing one would also raise the size from which it maps the application's blocks.
 *
 * A few of the smallest are kept for reuse: a recording needs some every second, and each unmapping interrupts every
 * core that runs the JVM. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

// NOLINTBEGIN: the linker chooses these names
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size), *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size), *__wrap_realloc(void *block, size_t size);
void __real_free(void *block), __wrap_free(void *block);
// NOLINTEND

enum { LARGE_BYTES = 16 << 10, SMALLEST_MAPPING_BYTES = 64 << 10, MAX_SPARES = 4, SMALLEST_PAGE_BYTES = 4096 };

struct large_block {
    LIST_ENTRY(large_block) link;
    size_t mapped_bytes;
    _Alignas(max_align_t) char bytes[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, large_block) blocks;
static struct large_block *_Atomic spares[MAX_SPARES];

static void *add(struct large_block *block, size_t mapped_bytes) {
    block->mapped_bytes = mapped_bytes;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&blocks, block, link);
    pthread_mutex_unlock(&lock);
    return block->bytes;
}

/* Returns NULL for one of malloc's, few of which lie at this place in a page. */
static struct large_block *take(const void *bytes) {
    if ((uintptr_t)bytes % SMALLEST_PAGE_BYTES != sizeof(struct large_block))
        return NULL;
    struct large_block *block;
    pthread_mutex_lock(&lock);
    for (block = LIST_FIRST(&blocks); block && block->bytes != bytes;)
        block = LIST_NEXT(block, link);
    if (block)
        LIST_REMOVE(block, link);
    pthread_mutex_unlock(&lock);
    return block;
}

static size_t mapping_bytes_for(size_t size) {
    size_t bytes = size < SIZE_MAX / 2 ? size + sizeof(struct large_block) : SIZE_MAX / 2;
    return bytes > SMALLEST_MAPPING_BYTES ? bytes : SMALLEST_MAPPING_BYTES;
}

static void *map(size_t size, bool needs_zeros) {
    size_t bytes = mapping_bytes_for(size);
    for (int i = 0; i < MAX_SPARES && bytes == SMALLEST_MAPPING_BYTES; i++) {
        struct large_block *spare = atomic_exchange(&spares[i], NULL);
        if (spare)
            return memset(add(spare, bytes), 0, needs_zeros ? size : 0);
    }
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : add(block, bytes);
}

static void unmap(struct large_block *block) {
    for (int i = 0; i < MAX_SPARES && block && block->mapped_bytes == SMALLEST_MAPPING_BYTES; i++)
        block = atomic_exchange(&spares[i], block);
    if (block)
        munmap(block, block->mapped_bytes);
}

void *__wrap_malloc(size_t size) { // NOLINT
    return size < LARGE_BYTES ? __real_malloc(size) : map(size, false);
}

void *__wrap_calloc(size_t count, size_t size) { // NOLINT
    size_t total;
    return __builtin_mul_overflow(count, size, &total) || total < LARGE_BYTES ? __real_calloc(count, size)
                                                                              : map(total, true);
}

void *__wrap_realloc(void *bytes, size_t size) { // NOLINT
    struct large_block *block = take(bytes);
    if (block) {
        size_t wanted = mapping_bytes_for(size);
        void *moved =
            wanted == block->mapped_bytes ? block : mremap(block, block->mapped_bytes, wanted, MREMAP_MAYMOVE);
        if (moved != MAP_FAILED)
            return add(moved, wanted);
        add(block, block->mapped_bytes);
        return NULL;
    }
    if (size < LARGE_BYTES)
        return __real_realloc(bytes, size);
    void *large = map(size, false);
    if (large && bytes) {
        size_t held = malloc_usable_size(bytes);
        memcpy(large, bytes, held < size ? held : size);
        __real_free(bytes);
    }
    return large;
}

void __wrap_free(void *bytes) { // NOLINT
    struct large_block *block = take(bytes);
    if (block)
        unmap(block);
    else
        __real_free(bytes);
}
