#include "common/dwarf/unit.h"

#include <dwarf.h>
#include <errno.h>

#include "common/dwarf/scopes.h"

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

void unit_reader_deinit(struct unit_reader *reader)
{
	dwarf_handle_deinit(&reader->handle);
	dwarf_handle_deinit(&reader->shared_handle);
	intern_table_deinit(&reader->strings);
	arena_deinit(&reader->frames);
	error_destroy(reader->problem);
}

Dwarf *unit_reader_open(struct unit_reader *reader, const struct dwarf_source *source)
{
	if (!reader->handle.elf && dwarf_handle_init(&reader->handle, &source->image) &&
	    dwarf_handle_init(&reader->shared_handle, &source->shared_image))
		dwarf_setalt(reader->handle.dwarf, reader->shared_handle.dwarf);
	return reader->handle.dwarf;
}

/* A bad unit costs only its own answers. */
static struct error *note_problem(struct unit_reader *reader, struct error *err)
{
	if (err && err->errnum == ENOMEM)
		return err;
	reader->problem = error_first(reader->problem, err);
	return NULL;
}

static struct error *find_scopes(struct unit_reader *reader, const struct dwarf_source *source,
				 Dwarf_Die *unit, const struct queries *queries,
				 struct unit_facts *facts)
{
	if (split_unit_name(unit))
		TRY(note_problem(reader, split_unit_init(&facts->split, &source->split, unit)));
	if (!facts->split.handle.dwarf)
		return scopes_find(unit, 0, queries, &facts->scopes);
	Dwarf_Addr base_vaddr;
	return scopes_find(&facts->split.root, dwarf_lowpc(unit, &base_vaddr) == 0 ? base_vaddr : 0,
			   queries, &facts->scopes);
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
		file_number = scope->call_file_number;
		line = scope->call_line;
		number = scope->parent;
	}
	*ret = (struct source_chain){ frames, count };
	return NULL;
}

/* A split unit's strings go away with it. */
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

struct error *unit_reader_answer(struct unit_reader *reader, const struct dwarf_source *source,
				 const struct queries *queries, enum source_detail detail,
				 struct source_chain *ret)
{
	Dwarf_Die unit;
	if (!dwarf_offdie(unit_reader_open(reader, source), queries->items[0].unit, &unit))
		return note_problem(reader, error_new("a unit is damaged: %s", dwarf_errmsg(-1)));

	AUTO(unit_facts_deinit) struct unit_facts facts = { 0 };
	if (dwarf_hasattr(&unit, DW_AT_stmt_list))
		TRY(note_problem(reader, line_table_init(&facts.lines, &source->lines,
							 entry_number(&unit, DW_AT_stmt_list),
							 entry_text(&unit, DW_AT_comp_dir))));
	line_table_answer(&facts.lines, queries);
	if (detail == SOURCE_INLINES)
		TRY(find_scopes(reader, source, &unit, queries, &facts));
	if (facts.split.handle.dwarf)
		TRY(keep_names(reader, &facts.scopes));
	vector_for_each(query, queries)
		TRY(make_chain(reader, &facts, query, &ret[query->index]));
	return NULL;
}
