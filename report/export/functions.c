#include "report/export/functions.h"

#include "report/aggregate/sum_names.h"

struct error *export_resolve_definitions(struct export *export, definition_vector *ret)
{
	TRY(sums_resolve(&export->sums, export->input, true, NAME_INLINES));
	const struct symbolizer *symbolizer = export->input->symbolizer;
	/* Boyer and Moore's vote: by how many calls each function's candidate leads. */
	AUTO_VECTOR u32_vector leads = { 0 };
	TRY_ALLOC(vector_resize(ret, symbolizer->functions.count) &&
		  vector_resize(&leads, symbolizer->functions.count));
	vector_for_each(call, &symbolizer->calls) {
		struct definition *definition = &ret->items[call->function];
		uint32_t *lead = &leads.items[call->function];
		if (!call->file)
			continue;
		if (!*lead)
			*definition = (struct definition){ call->file, call->first_line };
		*lead += call->file == definition->file ? 1 : -1;
	}
	for (size_t id = 0; id < ret->count; id++) {
		const struct function *function = &symbolizer->functions.items[id];
		if (function->flags & FUNCTION_MANAGED)
			ret->items[id] =
				(struct definition){ function->file, function->first_line };
	}
	return NULL;
}

bool export_expand_frame(const struct input *input, uint32_t frame, call_vector *ret)
{
	const struct symbolizer *symbolizer = input->symbolizer;
	if (input_expands_inlines(input))
		return symbolizer_expand(symbolizer, frame, true, ret);
	uint32_t outermost = symbolizer->frames.items[frame].call_count - 1;
	return vector_push(ret, symbolizer_innermost(symbolizer, frame)[outermost]);
}
