#include "base/node_tree.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/buffer.h"

enum { FIRST_SLOT_COUNT = 64 };

static bool is_same(struct tree_node one, struct tree_node other) {
    return one.parent == other.parent && one.key == other.key;
}

static size_t hash_node(struct tree_node node) {
    __uint128_t product = (__uint128_t)((uint64_t)node.parent << 32 | node.key) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static bool needs_index(struct tree_node node, uint32_t id) {
    return node.parent + 1 != id;
}

static void index_node(struct node_tree *tree, uint32_t id) {
    size_t at = hash_node(tree->nodes[id]);
    while (tree->slots[at & (tree->slot_count - 1)])
        at++;
    tree->slots[at & (tree->slot_count - 1)] = id + 1;
}

static bool update_index(struct node_tree *tree) {
    if (tree->branch_count >= tree->slot_count / 2) {
        size_t slot_count = FIRST_SLOT_COUNT;
        while (tree->branch_count >= slot_count / 2)
            slot_count *= 2;
        uint32_t *slots = calloc(slot_count, sizeof *slots);
        if (!slots)
            return false;
        free(tree->slots);
        tree->slots = slots;
        tree->slot_count = slot_count;
        tree->indexed_end = 0;
    }
    for (; tree->indexed_end < tree->count; tree->indexed_end++)
        if (needs_index(tree->nodes[tree->indexed_end], tree->indexed_end))
            index_node(tree, tree->indexed_end);
    return true;
}

uint32_t node_tree_find(struct node_tree *tree, struct tree_node node) {
    if (node.parent + (size_t)1 >= tree->count)
        return NODE_NONE;
    if (is_same(tree->nodes[node.parent + 1], node))
        return node.parent + 1;
    if (!update_index(tree))
        return NODE_NONE;
    for (size_t at = hash_node(node);; at++) {
        uint32_t slot = tree->slots[at & (tree->slot_count - 1)];
        if (slot == 0 || is_same(tree->nodes[slot - 1], node))
            return slot - 1;
    }
}

uint32_t node_tree_append(struct node_tree *tree, struct tree_node node) {
    uint32_t id = tree->count;
    if (id >= INT32_MAX ||
        (id == tree->capacity && array_reserve(&tree->nodes, &tree->capacity, id + 1U, sizeof node) < 0))
        return NODE_NONE;
    tree->nodes[tree->count++] = node;
    tree->branch_count += needs_index(node, id);
    return id;
}

void node_tree_release(struct node_tree *tree) {
    free(tree->nodes);
    free(tree->slots);
    *tree = (struct node_tree){0};
}
