/* node_tree.h: gives each distinct pair of a parent and a key a dense id, counting from 0. Not thread-safe.
 *
 * Stacks arrive as long chains of new nodes, each straight after its parent. Such a node is found by its place, so only
 * the first of a chain costs a lookup and room in the index. That is made only as lookups need it. */
#ifndef CPROF_BASE_NODE_TREE_H
#define CPROF_BASE_NODE_TREE_H
#include <stddef.h>
#include <stdint.h>

#define NODE_NONE UINT32_MAX

struct tree_node {
    uint32_t parent, key;
};

/* Starts as {0}. Callers may read `nodes` and `count`. The first node is the root; the parent of any other is a node
 * that is there already. */
struct node_tree {
    struct tree_node *nodes;
    uint32_t count;
    uint32_t branch_count, indexed_end; /* the nodes that need the index; where those that are not in it begin */
    size_t capacity;
    uint32_t *slots; /* id + 1 */
    size_t slot_count;
};

/* Returns the node's id, or NODE_NONE; that also if memory has run out. */
uint32_t node_tree_find(struct node_tree *tree, struct tree_node node);
/* Adds a node that is not there yet. Returns its id, or NODE_NONE if memory has run out. */
uint32_t node_tree_append(struct node_tree *tree, struct tree_node node);
void node_tree_release(struct node_tree *tree);

/* With what the index would take, at a quarter to half full. */
static inline size_t node_tree_bytes(const struct node_tree *tree) {
    return tree->count * sizeof *tree->nodes + tree->branch_count * (size_t)3 * sizeof *tree->slots;
}

#endif
