/* Packs the types and members that one module's sampled functions access. */
#include "common/binary/instructions/routine.h"
#include "report/pack/packer.h"
#include "report/symbolize/accesses.h"

typedef VECTOR(struct access_query) query_vector;

/* Every instruction that has an access is asked about, for the listings of annotate. */
static struct error *add_instructions(struct module_packer *packer, query_vector *queries)
{
	AUTO_ROUTINE struct routine routine = { 0 };
	vector_for_each(range, packer->ranges) {
		struct machine_code code;
		if (!TRY_OPTIONAL(code_reader_read(&packer->reader, range, &code)))
			continue;
		if (!TRY_OPTIONAL(routine_decode(&routine, code.arch, code.bytes, code.elf_vaddr)))
			return NULL;
		vector_for_each(step, &routine.steps) {
			uint64_t offset =
				range->offset + step->operation.elf_vaddr - code.elf_vaddr;
			struct access_query query = { offset, range->offset,
						      .function_size = range->size };
			if (operation_accesses_memory(&step->operation))
				TRY_ALLOC(vector_push(queries, query));
		}
	}
	return NULL;
}

/* So is every sampled address, and what an earlier packing has stored. */
static struct error *add_places(const struct module_packer *packer, query_vector *queries)
{
	const struct input *input = packer->reader.input;
	vector_for_each(id, packer->frames) {
		if (!input->trace->frames.items[*id].flags)
			TRY_ALLOC(vector_push(queries, accesses_query_for(input->symbolizer, *id)));
	}
	vector_for_each(row, &input->trace->accesses) {
		if (row->module == packer->reader.module)
			TRY_ALLOC(vector_push(queries,
					      (struct access_query){ .offset = row->offset }));
	}
	return NULL;
}

static int compare_queries(const void *left, const void *right)
{
	const struct access_query *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

struct error *pack_accesses(struct module_packer *packer)
{
	AUTO_VECTOR query_vector queries = { 0 };
	TRY(add_instructions(packer, &queries));
	TRY(add_places(packer, &queries));
	vector_sort(&queries, compare_queries);
	TRY_OPTIONAL(accesses_resolve_in_module(packer->reader.input->symbolizer,
						packer->reader.module, packer->reader.vmlinux_path,
						queries.items, queries.count));
	vector_for_each(query, &queries) {
		bool is_repeat = query > queries.items && query[-1].offset == query->offset;
		if (is_repeat || query->own.outcome == ACCESS_UNDESCRIBED)
			continue;
		struct trace_access row = {
			.module = packer->written_id,
			.offset = query->offset,
			.outcome = query->own.outcome,
			.type = query->own.type,
			.field = query->own.field,
			.charged_outcome = query->charged.outcome,
			.charged_type = query->charged.type,
			.charged_field = query->charged.field,
		};
		TRY(trace_writer_add(packer->writer, TRACE_ACCESSES, &row, NULL));
	}
	return NULL;
}
