/* The stacks that ended in one row of a table, as `-g flat` and `-g folded` list them. */
#include "common/cli/escape.h"
#include "common/cli/name_fold.h"
#include "report/profile/report.h"

/* Stands among the functions of a stack for the callers that were cut off. */
#define CUT_CALLERS UINT32_MAX
#define FLAT_VALUE_COLUMNS 16

struct listed_stack {
	/* Function ids, the sampled one first. */
	struct span functions;
	uint64_t samples;
	uint64_t period;
};

struct stack_list {
	const struct input *input;
	struct intern_table known;
	VECTOR(struct listed_stack) stacks;
	call_vector calls;
	struct buffer bytes;
};

static void stack_list_deinit(struct stack_list *list)
{
	intern_table_deinit(&list->known);
	vector_deinit(&list->stacks);
	vector_deinit(&list->calls);
	buffer_deinit(&list->bytes);
}

static struct error *add_sum(struct stack_list *list, const struct sum *sum)
{
	const struct input *input = list->input;
	TRY_ALLOC(input_expand_stack(input, sum->key.stack, input_expands_inlines(input),
				     &list->calls));
	buffer_clear(&list->bytes);
	vector_for_each(call, &list->calls)
		buffer_put_u32(&list->bytes, call->function);
	if (input_marks_cut(input, sum->key.flags))
		buffer_put_u32(&list->bytes, CUT_CALLERS);
	uint32_t id;
	TRY_ALLOC(!list->bytes.failed && intern(&list->known, buffer_span(&list->bytes), &id));
	TRY_ALLOC(vector_resize(&list->stacks, list->known.keys.count));
	list->stacks.items[id].functions = list->known.keys.items[id];
	list->stacks.items[id].samples += sum->samples;
	list->stacks.items[id].period += sum->period;
	return NULL;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct listed_stack *a = left, *b = right;
	return COMPARE(b->period, a->period) ?: COMPARE(a->functions.size, b->functions.size) ?:
	       memcmp(a->functions.data, b->functions.data, a->functions.size);
}

static void put_stack(struct stack_list *list, const struct graph_choice *graph,
		      struct span functions, const struct terminal *terminal)
{
	const size_t indent = FLAT_VALUE_COLUMNS, count = functions.size / sizeof(uint32_t);
	for (size_t i = 0; i < count; i++) {
		uint32_t id;
		size_t index = graph->order == TREE_CALLEE ? i : count - 1 - i;
		memcpy(&id, functions.data + index * sizeof(id), sizeof(id));
		const char *name = id == CUT_CALLERS
					   ? CUT_STACK_NAME
					   : list->input->symbolizer->functions.items[id].name;
		if (graph->style == GRAPH_FOLDED) {
			buffer_put_text(&list->bytes, i ? ";" : " ");
			escape_text(&list->bytes, name, ";");
		} else {
			buffer_printf(&list->bytes, "\n%*s", (int)indent, "");
			name_fit(&list->bytes, name,
				 terminal->width > 2 * indent ? terminal->width - indent
							      : SIZE_MAX);
		}
	}
	buffer_put_text(&list->bytes, graph->style == GRAPH_FOLDED ? "\n" : "\n\n");
}

struct error *report_print_stacks(const struct report *report, const struct event_report *section,
				  const struct histogram_row *row, const struct terminal *terminal)
{
	const struct graph_choice *graph = &report->options->graph;
	AUTO(stack_list_deinit) struct stack_list list = { .input = report->input };
	histogram_for_each_sum(sum, &section->histogram, row, &report->sums)
		TRY(add_sum(&list, sum));
	vector_sort(&list.stacks, compare_stacks);
	if (graph->number_count > 1 && graph->numbers[1] >= 1)
		list.stacks.count = (size_t)MIN((double)list.stacks.count, graph->numbers[1]);
	vector_for_each(stack, &list.stacks) {
		if (!report_shows(report, section, stack->period))
			break;
		buffer_clear(&list.bytes);
		buffer_printf(&list.bytes, "%*s",
			      graph->style == GRAPH_FLAT ? FLAT_VALUE_COLUMNS : 0,
			      graph_value_text(graph, stack->samples, stack->period, section->whole)
				      .text);
		put_stack(&list, graph, stack->functions, terminal);
		TRY(buffer_check(&list.bytes));
		fputs(buffer_text(&list.bytes), terminal->out);
	}
	return NULL;
}
