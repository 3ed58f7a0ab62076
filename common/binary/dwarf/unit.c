#include "common/binary/dwarf/unit.h"

#include <dwarf.h>

#include "common/binary/dwarf/line_table.h"
#include "common/binary/dwarf/scopes.h"

struct unit_facts {
	struct line_table lines;
	scope_vector scopes;
	struct split_unit split;
};

static void unit_facts_deinit(struct unit_facts *facts)
{
	line_table_deinit(&facts->lines);
	vector_deinit(&facts->scopes);
	split_unit_deinit(&facts->split);
}

void unit_reader_close(struct unit_reader *reader)
{
	dwarf_handle_deinit(&reader->handle);
	dwarf_handle_deinit(&reader->shared_handle);
	image_deinit(&reader->image);
	buffer_deinit(&reader->unit_bytes);
	buffer_deinit(&reader->line_bytes);
}

void unit_reader_deinit(struct unit_reader *reader)
{
	unit_reader_close(reader);
	intern_table_deinit(&reader->strings);
	arena_deinit(&reader->frames);
	error_destroy(reader->problem);
}

static struct error *open_handles(struct unit_reader *reader, const struct dwarf_source *source,
				  const struct image *image)
{
	if (!reader->shared_handle.elf &&
	    !dwarf_handle_init(&reader->shared_handle, &source->shared_image))
		TRY(dwarf_shortage());
	if (!dwarf_handle_init(&reader->handle, image))
		return dwarf_shortage();
	if (reader->shared_handle.dwarf)
		dwarf_setalt(reader->handle.dwarf, reader->shared_handle.dwarf);
	return NULL;
}

struct error *unit_reader_open(struct unit_reader *reader, const struct dwarf_source *source,
			       uint64_t unit, uint64_t limit, Dwarf_Die *ret)
{
	if (!source->units_are_linked) {
		dwarf_handle_deinit(&reader->handle);
		image_deinit(&reader->image);
		struct span bytes;
		TRY(dwarf_source_read_unit(source, PART_INFO, unit, limit, &reader->unit_bytes,
					   &bytes));
		TRY(dwarf_source_frame_unit(source, bytes, &reader->image));
		TRY(open_handles(reader, source, &reader->image));
		unit = 0;
	} else if (!reader->handle.elf) {
		TRY(open_handles(reader, source, &source->image));
	}
	Dwarf_Off next;
	size_t header_size;
	if (dwarf_nextcu(reader->handle.dwarf, unit, &next, &header_size, NULL, NULL, NULL) != 0 ||
	    !dwarf_offdie(reader->handle.dwarf, unit + header_size, ret))
		return damaged_unit();
	return NULL;
}

struct error *unit_reader_note(struct unit_reader *reader, struct error *err)
{
	if (error_is_shortage(err))
		return err;
	reader->problem = error_first(reader->problem, err);
	return NULL;
}

/* Points the visit at the rest of a skeleton, if its root is one and that can be found. */
static struct error *enter_split_unit(struct unit_reader *reader, const struct dwarf_source *source,
				      struct split_unit *split, struct unit_visit *visit)
{
	if (split_unit_name(visit->root))
		TRY(unit_reader_note(reader, split_unit_init(split, &source->split, visit->root)));
	if (!split->handle.dwarf)
		return NULL;
	Dwarf_Addr base_vaddr;
	visit->base_vaddr = dwarf_lowpc(visit->root, &base_vaddr) == 0 ? base_vaddr : 0;
	visit->root = &split->root;
	return NULL;
}

static struct error *find_scopes(struct unit_reader *reader, const struct dwarf_source *source,
				 Dwarf_Die *unit, const struct queries *queries,
				 struct unit_facts *facts)
{
	struct unit_visit visit = { .root = unit };
	TRY(enter_split_unit(reader, source, &facts->split, &visit));
	return scopes_find(visit.root, visit.base_vaddr, queries, &facts->scopes);
}

struct error *unit_reader_visit(struct unit_reader *reader, const struct dwarf_source *source,
				struct unit_visit visit, unit_visitor *visitor, void *context)
{
	Dwarf_Die root;
	AUTO(split_unit_deinit) struct split_unit split = { 0 };
	TRY(unit_reader_open(reader, source, visit.queries->items[0].unit, BINARY_MAX_READ, &root));
	visit.root = &root;
	TRY(enter_split_unit(reader, source, &split, &visit));
	return split_unit_name(&root) && visit.root == &root ? NULL : visitor(context, &visit);
}

static struct error *make_chain(struct unit_reader *reader, struct unit_facts *facts,
				const struct query *query, struct source_chain *ret)
{
	const struct scope *scopes = facts->scopes.items;
	size_t count = 0;
	for (uint32_t number = query->scope; number; number = scopes[number - 1].parent)
		count++;
	count = MAX(count, query->has_line);
	struct source_frame *frames = arena_alloc(&reader->frames, count * sizeof(*frames));
	TRY_ALLOC(frames);

	uint64_t file_number = query->has_line ? query->file_number : UINT64_MAX;
	uint32_t line = query->line, number = query->scope;
	for (struct source_frame *frame = frames; frame < frames + count; frame++) {
		TRY(line_table_path(&facts->lines, file_number, &reader->strings, &frame->file));
		frame->line = line;
		if (!number)
			break;
		const struct scope *scope = &scopes[number - 1];
		frame->function = scope->function;
		frame->first_line = scope->first_line;
		file_number = scope->call_file_number;
		line = scope->call_line;
		number = scope->parent;
	}
	*ret = (struct source_chain){ frames, count };
	return NULL;
}

/* A unit's strings may go away with it. */
static struct error *keep_names(struct unit_reader *reader, scope_vector *scopes)
{
	vector_for_each(scope, scopes) {
		uint32_t id;
		if (!scope->function)
			continue;
		TRY_ALLOC(intern(&reader->strings, span_of_string(scope->function), &id));
		scope->function = intern_text(&reader->strings, id);
	}
	return NULL;
}

/* libdw would check the offset against a section that it is not shown. */
static uint64_t line_table_offset(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Die root;
	uint8_t offset_size;
	uint64_t offset = 0;
	if (!dwarf_attr(unit, DW_AT_stmt_list, &attribute) ||
	    !dwarf_diecu(unit, &root, NULL, &offset_size))
		return UINT64_MAX;
	memcpy(&offset, attribute.valp, MIN(offset_size, sizeof(offset)));
	return offset;
}

static struct error *load_lines(struct unit_reader *reader, const struct dwarf_source *source,
				Dwarf_Die *unit, struct line_table *ret)
{
	const struct span *parts = source->image.contents;
	struct line_sections sections = { .line_strings = parts[PART_LINE_STRINGS],
					  .strings = parts[PART_STRINGS] };
	TRY(dwarf_source_read_unit(source, PART_LINE, line_table_offset(unit), BINARY_MAX_READ,
				   &reader->line_bytes, &sections.table));
	return line_table_init(ret, &sections, entry_text(unit, DW_AT_comp_dir));
}

/* A bad unit costs only its own answers. */
struct error *unit_reader_answer(struct unit_reader *reader, const struct dwarf_source *source,
				 const struct queries *queries, enum source_detail detail,
				 struct source_chain *ret)
{
	Dwarf_Die unit;
	struct error *err = unit_reader_open(
		reader, source, queries->items[0].unit,
		detail == SOURCE_INLINES ? BINARY_MAX_READ : UNIT_ROOT_BYTES, &unit);
	if (err)
		return unit_reader_note(reader, err);

	AUTO(unit_facts_deinit) struct unit_facts facts = { 0 };
	if (dwarf_hasattr(&unit, DW_AT_stmt_list))
		TRY(unit_reader_note(reader, load_lines(reader, source, &unit, &facts.lines)));
	line_table_answer(&facts.lines, queries);
	if (detail == SOURCE_INLINES)
		TRY(unit_reader_note(reader, find_scopes(reader, source, &unit, queries, &facts)));
	TRY(keep_names(reader, &facts.scopes));
	vector_for_each(query, queries)
		TRY(make_chain(reader, &facts, query, &ret[query->index]));
	return NULL;
}
