/*
 * An ordered map of 64-bit keys that is copied in constant time: a persistent AVL tree. Copies
 * share their nodes, and a change replaces only the shared ones on its path, so no other copy ever
 * sees it. Any thread may search a copy, but only one may copy, change and release trees.
 */
#pragma once

#include "common/base/error.h"

struct tree_node {
	uint64_t key;
	uint64_t value;
	/* The lesser keys, then the greater. */
	struct tree_node *children[2];
	uint32_t references;
	uint32_t height;
};

/* For values that are counted references. Where they are plain numbers, pass NULL. */
struct tree_values {
	void (*hold)(uint64_t value);
	void (*release)(void *context, uint64_t value);
	void *context;
};

/* NULL is the empty tree. */
static inline struct tree_node *shared_tree_copy(struct tree_node *root)
{
	if (root)
		root->references++;
	return root;
}

void shared_tree_release(struct tree_node *root, const struct tree_values *values);

/* Both give false when memory runs out, and leave a valid tree. The tree holds the new value. */
MUST_CHECK bool shared_tree_put(struct tree_node **root, uint64_t key, uint64_t value,
				const struct tree_values *values);
MUST_CHECK bool shared_tree_remove(struct tree_node **root, uint64_t key,
				   const struct tree_values *values);

/* The node with the greatest key that is at most `key`, or NULL. */
static inline const struct tree_node *shared_tree_at_most(const struct tree_node *node,
							  uint64_t key)
{
	const struct tree_node *found = NULL;
	for (; node; node = node->children[node->key <= key])
		found = node->key <= key ? node : found;
	return found;
}

/* The node with the least key that is at least `key`, or NULL. */
static inline const struct tree_node *shared_tree_at_least(const struct tree_node *node,
							   uint64_t key)
{
	const struct tree_node *found = NULL;
	for (; node; node = node->children[node->key < key])
		found = node->key < key ? found : node;
	return found;
}

/* A key's value, or 0. */
static inline uint64_t shared_tree_get(const struct tree_node *root, uint64_t key)
{
	const struct tree_node *node = shared_tree_at_most(root, key);
	return node && node->key == key ? node->value : 0;
}
