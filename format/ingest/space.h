/*
 * What is mapped where in one address space. The kernel never reports an munmap, so a mapping
 * lasts until a later one covers it.
 */
#pragma once

#include "format/ingest/module.h"

struct mapping {
	/* Its `process` and `module` ids are filled in when it is written. */
	struct trace_mapping row;
	/* The mapping holds a reference. */
	struct module *module;
	/* Anonymous memory that took the place of this module's code. */
	bool guessed;
};

/* A zeroed space is empty. */
struct address_space {
	/* Sorted, and never overlapping. */
	VECTOR(struct mapping) mappings;
	/* For each module, its number of slots; for each place of a module, its slot plus 1. */
	struct map slots;
};

void address_space_deinit(struct address_space *space, struct module_table *modules);

/* Fills an empty space as a fork does. */
MUST_CHECK struct error *address_space_copy(struct address_space *space,
					    const struct address_space *parent);
/* Forgets the slots of mappings that are gone. Only a new epoch may reuse those. */
MUST_CHECK struct error *address_space_reset_slots(struct address_space *space);

/* Gives the mapping its slot, takes a reference to its module, and puts it over the others. */
MUST_CHECK struct error *address_space_map(struct address_space *space,
					   struct module_table *modules, struct mapping *mapping);

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr);

static inline uint64_t mapping_end(const struct mapping *mapping)
{
	return mapping->row.start + mapping->row.size;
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

/* The mapping that an MMAP or MMAP2 record tells of. */
struct mapping mapping_of_record(const struct kernel_record *record, struct module *module);
