#include "format/ingest/space.h"

#include <sys/mman.h>

void address_space_deinit(struct address_space *space, struct module_table *modules)
{
	vector_for_each(mapping, &space->mappings)
		module_release(modules, mapping->module);
	vector_deinit(&space->mappings);
	map_deinit(&space->slots);
}

/* Serial numbers are small and these hashes are not, so one map can hold both kinds of key. */
static uint64_t place_key(const struct mapping *mapping)
{
	return hash_word(hash_word(mapping->module->row.serial) + mapping->row.start -
			 mapping->row.offset);
}

static struct error *remember_slot(struct address_space *space, const struct mapping *mapping)
{
	TRY_ALLOC(map_put(&space->slots, place_key(mapping), mapping->row.slot + 1));
	uint64_t *count = map_slot(&space->slots, mapping->module->row.serial);
	TRY_ALLOC(count);
	*count = MAX(*count, mapping->row.slot + 1);
	return NULL;
}

struct error *address_space_reset_slots(struct address_space *space)
{
	map_deinit(&space->slots);
	vector_for_each(mapping, &space->mappings) {
		if (mapping_has_file_offsets(mapping))
			TRY(remember_slot(space, mapping));
	}
	return NULL;
}

struct error *address_space_copy(struct address_space *space, const struct address_space *parent)
{
	vector_for_each(mapping, &parent->mappings) {
		TRY_ALLOC(vector_push(&space->mappings, *mapping));
		module_hold(mapping->module);
	}
	return address_space_reset_slots(space);
}

/* The part of a mapping from `start` to `end`, with a reference of its own. */
static struct mapping part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct mapping part = *mapping;
	part.row.offset += start - mapping->row.start;
	part.row.start = start;
	part.row.size = end - start;
	module_hold(part.module);
	return part;
}

struct error *address_space_map(struct address_space *space, struct module_table *modules,
				struct mapping *mapping)
{
	if (mapping_has_file_offsets(mapping)) {
		uint64_t known = map_get(&space->slots, place_key(mapping));
		mapping->row.slot =
			known ? known - 1 : map_get(&space->slots, mapping->module->row.serial);
		TRY(remember_slot(space, mapping));
	}
	uint64_t start = mapping->row.start, end = mapping_end(mapping);
	if (start == end)
		return NULL;
	TRY_ALLOC(vector_reserve(&space->mappings, space->mappings.count + 4));
	struct mapping *all = space->mappings.items;
	size_t first = vector_upper_bound(&space->mappings, row.start, start);
	first -= first && mapping_end(&all[first - 1]) > start;
	size_t after = vector_upper_bound(&space->mappings, row.start, end - 1);

	struct mapping parts[3];
	size_t count = 0;
	if (first < after && all[first].row.start < start)
		parts[count++] = part_of(&all[first], all[first].row.start, start);
	parts[count++] = part_of(mapping, start, end);
	if (first < after && mapping_end(&all[after - 1]) > end)
		parts[count++] = part_of(&all[after - 1], end, mapping_end(&all[after - 1]));
	for (size_t i = first; i < after; i++)
		module_release(modules, all[i].module);
	TRY_ALLOC(vector_splice(&space->mappings, first, after - first, count));
	memcpy(space->mappings.items + first, parts, count * sizeof(*parts));
	return NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr)
{
	size_t after = vector_upper_bound(&space->mappings, row.start, runtime_addr);
	const struct mapping *mapping = after ? &space->mappings.items[after - 1] : NULL;
	return mapping && runtime_addr < mapping_end(mapping) ? mapping : NULL;
}

struct mapping mapping_of_record(const struct kernel_record *record, struct module *module)
{
	const struct kernel_mmap *mmap = &record->mmap;
	/* The older record has no protection, but says whether it maps data. */
	uint32_t implied = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ | PROT_WRITE
								     : PROT_READ | PROT_EXEC;
	return (struct mapping){
		.module = module,
		.row = {
			.time_ns = record->origin.time_ns,
			.start = mmap->start,
			.size = MIN(mmap->size, UINT64_MAX - mmap->start),
			.offset = mmap->offset,
			.protection = record->type == PERF_RECORD_MMAP2 ? mmap->protection : implied,
			.flags = mmap->flags,
			.device = map_pair(mmap->major, mmap->minor),
			.inode = mmap->inode,
			.inode_generation = mmap->inode_generation,
		},
	};
}
