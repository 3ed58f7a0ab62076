/*
 * What is mapped where in one address space. The kernel never reports an munmap, so a mapping
 * lasts until a later one covers it. A copy, for a fork or for a sample that waits to be unwound,
 * costs nothing and never changes with its original, so other threads search it without a lock.
 */
#pragma once

#include "format/ingest/module.h"
#include "format/ingest/shared_tree.h"

struct mapping {
	/* Its `process` and `module` ids are filled in when it is written. */
	struct trace_mapping row;
	/* A mapping in a space holds a reference. */
	struct module *module;
	/* Anonymous memory that took the place of this module's code. */
	bool guessed;
};

/* A zeroed space is empty. */
struct address_space {
	/* By start. They never overlap. */
	struct tree_node *mappings;
	size_t mapping_count;
	/* For each module, its number of slots; for each place of a module, its slot plus 1. */
	struct tree_node *slots;
	size_t place_count;
};

void address_space_deinit(struct address_space *space, struct module_table *modules);

/* An immutable snapshot of `space`, which is itself a space that can go its own way. */
struct address_space address_space_copy(const struct address_space *space);

/*
 * Forgets the slots of mappings that are gone, if they are many. Only a new epoch may reuse them.
 */
MUST_CHECK struct error *address_space_trim_slots(struct address_space *space);

/* Gives the mapping its slot, and puts a copy of it over the others. */
MUST_CHECK struct error *address_space_map(struct address_space *space,
					   struct module_table *modules, struct mapping *mapping);

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr);
/* The highest mapping that starts at or below an address, or NULL. */
const struct mapping *address_space_below(const struct address_space *space, uint64_t runtime_addr);
/* The mapping above `previous`, or with NULL the lowest. NULL after the last. */
const struct mapping *address_space_next(const struct address_space *space,
					 const struct mapping *previous);

static inline uint64_t mapping_end(const struct mapping *mapping)
{
	return mapping->row.start + mapping->row.size;
}

static inline bool mapping_holds(const struct mapping *mapping, uint64_t runtime_addr)
{
	return runtime_addr - mapping->row.start < mapping->row.size;
}

/* Searches a space for the frames of one stack, most of which lie in very few mappings. */
struct mapping_finder {
	const struct address_space *space;
	/* The latest first. */
	const struct mapping *recent[2];
};

static inline const struct mapping *mapping_finder_find(struct mapping_finder *finder,
							uint64_t runtime_addr)
{
	const struct mapping *latest = finder->recent[0], *found = finder->recent[1];
	if (latest && mapping_holds(latest, runtime_addr))
		return latest;
	if (!found || !mapping_holds(found, runtime_addr))
		found = address_space_find(finder->space, runtime_addr);
	finder->recent[0] = found;
	finder->recent[1] = latest;
	return found;
}

static inline bool mapping_has_file_offsets(const struct mapping *mapping)
{
	return mapping->module->row.kind == MODULE_FILE || mapping->module->row.kind == MODULE_VDSO;
}

/* The offset in its module of an address in a mapping. */
static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t runtime_addr)
{
	return mapping_has_file_offsets(mapping)
		       ? runtime_addr - mapping->row.start + mapping->row.offset
		       : runtime_addr;
}

struct mapping mapping_of_change(const struct task_change *change, struct module *module);
