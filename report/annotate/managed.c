#include "report/annotate/managed.h"

#include "report/aggregate/sum_names.h"

/* How many lines are shown before and after each one that has samples. */
#define CONTEXT_LINES 12

static uint32_t function_of(const struct input *input, uint32_t frame)
{
	bool is_managed = frame_is_managed(&input->trace->frames.items[frame]) &&
			  frame != input->frame_choice.empty_frame;
	return is_managed ? input->symbolizer->frames.items[frame].function : 0;
}

static struct error *credit_functions(const struct input *input, const struct sum *sum,
				      struct map *indices, u64_vector *last_sums,
				      code_range_vector *ret)
{
	const struct trace_stack *stacks = input->trace->stacks.items;
	for (uint32_t stack = sum->key.stack; stack; stack = stacks[stack].caller) {
		struct sampled_range range = {
			.function = function_of(input, stacks[stack].frame),
			.module = input->trace->frames.items[stacks[stack].frame].module,
		};
		if (!range.function)
			continue;
		uint64_t *number = map_slot(indices, range.function);
		TRY_ALLOC(number);
		if (!*number) {
			TRY_ALLOC(vector_push(ret, range) && vector_resize(last_sums, ret->count));
			*number = ret->count;
		}
		if (last_sums->items[*number - 1] == (uintptr_t)sum)
			continue;
		last_sums->items[*number - 1] = (uintptr_t)sum;
		ret->items[*number - 1].samples += sum->samples;
		ret->items[*number - 1].period += sum->period;
	}
	return NULL;
}

/* Empties the managed functions' ranges, and takes out the one for samples without such frames. */
static struct error *restart_ranges(const struct input *input, code_range_vector *ranges,
				    struct map *indices)
{
	size_t kept = 0;
	vector_for_each(range, ranges) {
		const struct function *function =
			&input->symbolizer->functions.items[range->function];
		if (function->flags & FUNCTION_MANAGED) {
			if (!function->file || map_get(indices, range->function))
				continue;
			range->samples = range->period = 0;
			TRY_ALLOC(map_put(indices, range->function, kept + 1));
		}
		ranges->items[kept++] = *range;
	}
	ranges->count = kept;
	return NULL;
}

struct error *all_ranges_find(struct input *input, const struct sums *sums,
			      const struct selection *selection, code_range_vector *ret)
{
	TRY(code_ranges_find(input, sums, selection, ret));
	if (!trace_has_managed_frames(input->trace))
		return NULL;
	TRY(sums_resolve(sums, input, true, NAME_FUNCTIONS));
	/* From a function to 1 + the index of its range; and by that index, the last sum it got. */
	AUTO_MAP struct map indices = { 0 };
	AUTO_VECTOR u64_vector last_sums = { 0 };
	TRY(restart_ranges(input, ret, &indices));
	TRY_ALLOC(vector_resize(&last_sums, ret->count));
	vector_for_each(sum, &sums->all) {
		if (!selection || selection_keeps(selection, sum))
			TRY(credit_functions(input, sum, &indices, &last_sums, ret));
	}
	return NULL;
}

static struct error *find_line(struct map *indices, managed_line_vector *lines, uint32_t number,
			       struct managed_line **ret)
{
	uint64_t *position = map_slot(indices, number);
	TRY_ALLOC(position);
	if (!*position) {
		TRY_ALLOC(vector_push(lines, (struct managed_line){ .number = number }));
		*position = lines->count;
	}
	*ret = &lines->items[*position - 1];
	return NULL;
}

static struct error *credit_line(const struct input *input, const struct sum *sum,
				 uint32_t function, struct map *indices, managed_line_vector *ret)
{
	const struct trace_stack *stacks = input->trace->stacks.items;
	uint32_t stack = sum->key.stack;
	while (stack && function_of(input, stacks[stack].frame) != function)
		stack = stacks[stack].caller;
	if (!stack)
		return NULL;
	struct managed_line *line;
	uint64_t number = input->trace->frames.items[stacks[stack].frame].offset;
	TRY(find_line(indices, ret, MIN(number, INT32_MAX), &line));
	line->samples += sum->samples;
	line->period += sum->period;
	return NULL;
}

static size_t indentation(const char *text)
{
	return strspn(text, " ");
}

/* A function ends before the first line that is indented no further than its beginning. */
static bool is_beyond_function(const struct source_file *file, const struct function *function,
			       uint32_t number)
{
	const char *first = source_file_line(file, function->first_line);
	const char *text = source_file_line(file, number);
	bool is_whole_file = strcmp(function->short_name, "<module>") == 0;
	return !first || !text ||
	       (!is_whole_file && *text && indentation(text) <= indentation(first));
}

static struct error *add_context(const struct source_file *file, const struct function *function,
				 struct map *indices, managed_line_vector *lines)
{
	struct managed_line *added;
	if (source_file_line(file, function->first_line))
		TRY(find_line(indices, lines, function->first_line, &added));
	for (size_t i = 0, sampled = lines->count; i < sampled; i++) {
		uint32_t number = lines->items[i].number;
		if (!number || !lines->items[i].samples)
			continue;
		uint32_t start = MAX(number - MIN(number, CONTEXT_LINES), function->first_line);
		for (uint32_t before = start; before < number && source_file_line(file, before);
		     before++)
			TRY(find_line(indices, lines, before, &added));
		for (uint32_t after = number + 1;
		     after <= number + CONTEXT_LINES && !is_beyond_function(file, function, after);
		     after++)
			TRY(find_line(indices, lines, after, &added));
	}
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct managed_line *a = left, *b = right;
	return COMPARE(a->number, b->number);
}

struct error *managed_lines_find(struct sources *sources, const struct sums *sums,
				 const struct selection *selection,
				 const struct sampled_range *range, managed_line_vector *ret)
{
	struct input *input = sources->input;
	TRY(sums_resolve(sums, input, true, NAME_FUNCTIONS));
	/* From a line's number to 1 + its index. */
	AUTO_MAP struct map indices = { 0 };
	vector_for_each(sum, &sums->all) {
		if (selection_keeps(selection, sum))
			TRY(credit_line(input, sum, range->function, &indices, ret));
	}
	const struct function *function = &input->symbolizer->functions.items[range->function];
	const struct source_file *file = NULL;
	if (function->file) {
		TRY(sources_find(sources, range->module, NULL, function->file, &file));
		TRY(add_context(file, function, &indices, ret));
	}
	vector_sort(ret, compare_lines);
	vector_for_each(line, ret)
		line->text = file ? source_file_line(file, line->number) : NULL;
	while (ret->count && !vector_last(ret)->samples && !*(vector_last(ret)->text ?: ""))
		ret->count--;
	return NULL;
}
