/* Folded stacks, as flamegraph.pl and speedscope read them: "comm;root;...;leaf weight". */
#include <ctype.h>
#include <inttypes.h>

#include "common/cli/escape.h"
#include "report/aggregate/sum_names.h"
#include "report/export/formats.h"

struct folded_line {
	const char *stack;
	uint64_t weight;
};

struct folder {
	const struct input *input;
	struct intern_table stacks;
	VECTOR(struct folded_line) lines;
	/* Escaping is slow and names recur, so it is done once, by the address of the name. */
	struct map escaped_names;
	struct arena storage;
	call_vector calls;
	struct buffer text;
};

static void folder_deinit(struct folder *folder)
{
	intern_table_deinit(&folder->stacks);
	vector_deinit(&folder->lines);
	map_deinit(&folder->escaped_names);
	arena_deinit(&folder->storage);
	vector_deinit(&folder->calls);
	buffer_deinit(&folder->text);
}

static struct error *put_name(struct folder *folder, const char *name)
{
	if (folder->text.size)
		buffer_put_u8(&folder->text, ';');
	uint64_t *escaped = map_slot(&folder->escaped_names, (uintptr_t)name);
	TRY_ALLOC(escaped);
	if (!*escaped) {
		AUTO_BUFFER struct buffer text = { 0 };
		escape_text(&text, *name ? name : "[unknown]", ";");
		TRY(buffer_check(&text));
		*escaped = (uintptr_t)arena_strdup(&folder->storage, buffer_text(&text));
		TRY_ALLOC(*escaped);
	}
	buffer_put_text(&folder->text, (const char *)(uintptr_t)*escaped);
	return buffer_check(&folder->text);
}

/* flamegraph.pl would take a number that ends a name for the first of two weights. */
static void protect_last_number(struct buffer *stack)
{
	const char *text = buffer_text(stack), *space = strrchr(text, ' ');
	if (!space || !isdigit((unsigned char)space[1]) ||
	    space[1 + strspn(space + 1, "0123456789.")])
		return;
	size_t position = space - text, length = strlen(space + 1);
	if (!buffer_extend(stack, 3))
		return;
	memmove(stack->data + position + 4, stack->data + position + 1, length);
	memcpy(stack->data + position, "\\x20", 4);
}

static struct error *fold(struct folder *folder, const struct sum *sum)
{
	const struct input *input = folder->input;
	TRY_ALLOC(input_expand_stack(input, sum->key.stack, input_expands_inlines(input),
				     &folder->calls));
	buffer_clear(&folder->text);
	TRY(put_name(folder, thread_comm(input->trace, sum->key.thread)));
	if (input_marks_cut(input, sum->key.flags))
		TRY(put_name(folder, CUT_STACK_NAME));
	const struct function *functions = input->symbolizer->functions.items;
	for (size_t i = folder->calls.count; i-- > 0;)
		TRY(put_name(folder, functions[folder->calls.items[i].function].name));
	protect_last_number(&folder->text);

	uint32_t id;
	TRY_ALLOC(!folder->text.failed && intern(&folder->stacks, buffer_span(&folder->text), &id));
	if (id == folder->lines.count)
		TRY_ALLOC(vector_push(&folder->lines,
				      (struct folded_line){ intern_text(&folder->stacks, id), 0 }));
	folder->lines.items[id].weight += sum->period;
	return NULL;
}

/* The format has one weight, so it holds the first event unless the user has chosen. */
static struct error *choose_events(const struct input *input, const struct sums *sums,
				   struct warnings *warnings, bool_vector *ret)
{
	TRY_ALLOC(vector_resize(ret, sums->events.count));
	const struct trace_event *first = NULL;
	bool left_out = false;
	for (size_t id = 0; id < sums->events.count; id++) {
		if (!sums->events.items[id].samples)
			continue;
		const struct trace_event *event = &input->trace->events.items[id];
		first = first ? first : event;
		ret->items[id] = event == first || input->filter.events.count;
		left_out |= !ret->items[id];
		if (ret->items[id] && event_unit(event) != event_unit(first))
			TRY(warnings_add(warnings, "events",
					 "%s and %s are added together, though only one is %s",
					 first->name, event->name,
					 event_unit(first) == UNIT_NANOSECONDS ||
							 event_unit(event) == UNIT_NANOSECONDS
						 ? "a time"
						 : "in bytes"));
	}
	if (!left_out)
		return NULL;
	return warnings_add(warnings, "events",
			    "folded stacks hold one event, and these are for %s\n"
			    "choose another with --event; several are added together",
			    first->name);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct folded_line *)a)->stack,
		      ((const struct folded_line *)b)->stack);
}

struct error *export_folded(struct export *export, FILE *out)
{
	struct input *input = export->input;
	AUTO_VECTOR bool_vector chosen = { 0 };
	TRY(choose_events(input, &export->sums, &export->warnings, &chosen));
	TRY(sums_resolve(&export->sums, input, true,
			 input_expands_inlines(input) ? NAME_INLINES : NAME_FUNCTIONS));

	AUTO(folder_deinit) struct folder folder = { .input = input };
	vector_for_each(sum, &export->sums.all)
		if (chosen.items[sum->key.event])
			TRY(fold(&folder, sum));
	vector_sort(&folder.lines, compare_lines);
	vector_for_each(line, &folder.lines)
		fprintf(out, "%s %" PRIu64 "\n", line->stack, line->weight);
	return NULL;
}
