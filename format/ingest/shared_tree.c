#include "format/ingest/shared_tree.h"

/* The functions here recurse, but no deeper than a balanced tree is high. */
// NOLINTBEGIN(misc-no-recursion)

static void hold_value(const struct tree_values *values, uint64_t value)
{
	if (values)
		values->hold(value);
}

static void set_value(struct tree_node *node, uint64_t value, const struct tree_values *values)
{
	hold_value(values, value);
	if (values)
		values->release(values->context, node->value);
	node->value = value;
}

void shared_tree_release(struct tree_node *root, const struct tree_values *values)
{
	if (!root || --root->references)
		return;
	shared_tree_release(root->children[0], values);
	shared_tree_release(root->children[1], values);
	if (values)
		values->release(values->context, root->value);
	free(root);
}

/* Makes the node this tree's alone, so that it may be changed. Its parent must be so already. */
static bool unshare(struct tree_node **link, const struct tree_values *values)
{
	struct tree_node *shared = *link;
	if (shared->references == 1)
		return true;
	struct tree_node *own = malloc(sizeof(*own));
	if (!own)
		return false;
	*own = *shared;
	own->references = 1;
	shared_tree_copy(own->children[0]);
	shared_tree_copy(own->children[1]);
	hold_value(values, own->value);
	shared->references--;
	*link = own;
	return true;
}

static uint32_t height_of(const struct tree_node *node, bool side)
{
	return node->children[side] ? node->children[side]->height : 0;
}

static void update_height(struct tree_node *node)
{
	node->height = 1 + MAX(height_of(node, false), height_of(node, true));
}

/* Puts the child on one side in its parent's place. */
static bool rotate(struct tree_node **link, bool side, const struct tree_values *values)
{
	if (!unshare(link, values) || !unshare(&(*link)->children[side], values))
		return false;
	struct tree_node *parent = *link, *child = parent->children[side];
	parent->children[side] = child->children[!side];
	child->children[!side] = parent;
	update_height(parent);
	update_height(child);
	*link = child;
	return true;
}

static bool rebalance(struct tree_node **link, const struct tree_values *values)
{
	struct tree_node *node = *link;
	update_height(node);
	bool taller = height_of(node, true) > height_of(node, false);
	if (height_of(node, taller) < height_of(node, !taller) + 2)
		return true;
	struct tree_node **child = &node->children[taller];
	if (height_of(*child, !taller) > height_of(*child, taller) &&
	    !rotate(child, !taller, values))
		return false;
	return rotate(link, taller, values);
}

bool shared_tree_put(struct tree_node **root, uint64_t key, uint64_t value,
		     const struct tree_values *values)
{
	if (!*root) {
		*root = malloc(sizeof(**root));
		if (!*root)
			return false;
		**root = (struct tree_node){ key, value, .references = 1, .height = 1 };
		hold_value(values, value);
		return true;
	}
	if (!unshare(root, values))
		return false;
	struct tree_node *node = *root;
	if (node->key == key) {
		set_value(node, value, values);
		return true;
	}
	return shared_tree_put(&node->children[key > node->key], key, value, values) &&
	       rebalance(root, values);
}

bool shared_tree_remove(struct tree_node **root, uint64_t key, const struct tree_values *values)
{
	if (!*root)
		return true;
	if (!unshare(root, values))
		return false;
	struct tree_node *node = *root;
	if (node->key == key && !(node->children[0] && node->children[1])) {
		*root = shared_tree_copy(node->children[0] ?: node->children[1]);
		shared_tree_release(node, values);
		return true;
	}
	/* A node with two children takes over its successor, which is removed instead. */
	if (node->key == key) {
		const struct tree_node *next = shared_tree_at_least(node->children[1], key);
		key = node->key = next->key;
		set_value(node, next->value, values);
	}
	return shared_tree_remove(&node->children[key >= node->key], key, values) &&
	       rebalance(root, values);
}

// NOLINTEND(misc-no-recursion)
