#include "format/ingest/space.h"

/* A mapping as the nodes of trees share it. */
struct shared_mapping {
	struct mapping mapping;
	size_t references;
};

static struct shared_mapping *shared_of(uint64_t value)
{
	return (struct shared_mapping *)(uintptr_t)value;
}

static void hold_mapping(uint64_t value)
{
	shared_of(value)->references++;
}

static void release_mapping(void *modules, uint64_t value)
{
	struct shared_mapping *shared = shared_of(value);
	if (--shared->references)
		return;
	module_release(modules, shared->mapping.module);
	free(shared);
}

static const struct mapping *mapping_of_node(const struct tree_node *node)
{
	return node ? &shared_of(node->value)->mapping : NULL;
}

void address_space_deinit(struct address_space *space, struct module_table *modules)
{
	shared_tree_release(space->mappings,
			    &(struct tree_values){ hold_mapping, release_mapping, modules });
	shared_tree_release(space->slots, NULL);
	*space = (struct address_space){ 0 };
}

struct address_space address_space_copy(const struct address_space *space)
{
	shared_tree_copy(space->mappings);
	shared_tree_copy(space->slots);
	return *space;
}

/* Serial numbers are small and these hashes are not, so one tree can hold both kinds of key. */
static uint64_t place_key(const struct mapping *mapping)
{
	return hash_word(hash_word(mapping->module->row.serial) + mapping->row.start -
			 mapping->row.offset);
}

static struct error *remember_slot(struct address_space *space, const struct mapping *mapping)
{
	uint64_t serial = mapping->module->row.serial, slot_count = mapping->row.slot + 1;
	TRY_ALLOC(shared_tree_put(&space->slots, place_key(mapping), slot_count, NULL));
	space->place_count++;
	if (shared_tree_get(space->slots, serial) < slot_count)
		TRY_ALLOC(shared_tree_put(&space->slots, serial, slot_count, NULL));
	return NULL;
}

struct error *address_space_trim_slots(struct address_space *space)
{
	if (space->place_count <= 2 * space->mapping_count)
		return NULL;
	shared_tree_release(take_ptr(&space->slots), NULL);
	space->place_count = 0;
	for (const struct mapping *mapping = NULL;
	     (mapping = address_space_next(space, mapping));) {
		if (mapping_has_file_offsets(mapping))
			TRY(remember_slot(space, mapping));
	}
	return NULL;
}

static struct error *assign_slot(struct address_space *space, struct mapping *mapping)
{
	uint64_t known = shared_tree_get(space->slots, place_key(mapping));
	mapping->row.slot =
		known ? known - 1 : shared_tree_get(space->slots, mapping->module->row.serial);
	return known ? NULL : remember_slot(space, mapping);
}

/* Adds the part of a mapping from `start` to `end`, in place of any other that starts there. */
static struct error *put_part(struct address_space *space, const struct tree_values *values,
			      const struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct shared_mapping *part = malloc(sizeof(*part));
	TRY_ALLOC(part);
	*part = (struct shared_mapping){ *mapping, .references = 1 };
	part->mapping.row.offset += start - mapping->row.start;
	part->mapping.row.start = start;
	part->mapping.row.size = end - start;
	module_hold(mapping->module);
	space->mapping_count += !shared_tree_get(space->mappings, start);
	bool added = shared_tree_put(&space->mappings, start, (uintptr_t)part, values);
	release_mapping(values->context, (uintptr_t)part);
	return added ? NULL : error_no_memory();
}

struct error *address_space_map(struct address_space *space, struct module_table *modules,
				struct mapping *mapping)
{
	if (mapping_has_file_offsets(mapping))
		TRY(assign_slot(space, mapping));
	uint64_t start = mapping->row.start, end = mapping_end(mapping);
	if (start == end)
		return NULL;
	/* Older mappings keep the parts that stick out above and below. */
	const struct tree_values values = { hold_mapping, release_mapping, modules };
	const struct mapping *above = address_space_find(space, end);
	if (above && above->row.start < end)
		TRY(put_part(space, &values, above, end, mapping_end(above)));
	const struct mapping *below = address_space_find(space, start);
	if (below && below->row.start < start)
		TRY(put_part(space, &values, below, below->row.start, start));
	const struct tree_node *covered;
	while ((covered = shared_tree_at_least(space->mappings, start + 1)) && covered->key < end) {
		TRY_ALLOC(shared_tree_remove(&space->mappings, covered->key, &values));
		space->mapping_count--;
	}
	return put_part(space, &values, mapping, start, end);
}

const struct mapping *address_space_below(const struct address_space *space, uint64_t runtime_addr)
{
	return mapping_of_node(shared_tree_at_most(space->mappings, runtime_addr));
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr)
{
	const struct mapping *mapping = address_space_below(space, runtime_addr);
	return mapping && mapping_holds(mapping, runtime_addr) ? mapping : NULL;
}

const struct mapping *address_space_next(const struct address_space *space,
					 const struct mapping *previous)
{
	return mapping_of_node(
		shared_tree_at_least(space->mappings, previous ? mapping_end(previous) : 0));
}

struct mapping mapping_of_change(const struct task_change *change, struct module *module)
{
	const struct mapped_range *range = &change->mapping;
	return (struct mapping){
		.module = module,
		.row = {
			.time_ns = change->time_ns,
			.start = range->start,
			.size = MIN(range->size, UINT64_MAX - range->start),
			.offset = range->offset - (module ? module->archive_offset : 0),
			.protection = range->protection,
			.flags = range->flags,
			.device = map_pair(range->major, range->minor),
			.inode = range->inode,
			.inode_generation = range->inode_generation,
		},
	};
}
