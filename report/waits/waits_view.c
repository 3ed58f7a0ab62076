/* report --waits: how often and how long threads were blocked, by any sort keys. */
#include "common/cli/name_fold.h"
#include "report/aggregate/wait_keys.h"
#include "report/text/duration_output.h"
#include "report/waits/key_warnings.h"
#include "report/waits/task_timeline.h"
#include "report/waits/views.h"
#include "report/waits/wait_walk.h"

#define LOCK_KEYS "lock,origin,waker,waker_origin"
#define LOCK_CANDIDATES 50

struct waits_view {
	const struct view_request *request;
	struct duration_table table;
	/* The waits that outlasted the trace. */
	uint64_t unfinished;
	struct warnings warnings;
};

static void waits_view_deinit(struct waits_view *view)
{
	duration_table_deinit(&view->table);
	warnings_deinit(&view->warnings);
}

static struct error *add_wait(void *context, const struct trace_sample *sample,
			      const struct duration *duration)
{
	struct waits_view *view = context;
	view->unfinished += sample->wake_cause == CAUSE_NOT_WOKEN;
	struct sum_key key = wait_sum_key(&view->table.sums, sample, duration->start_ns);
	return duration_table_add(&view->table, &key, duration);
}

static struct error *add_waits(struct waits_view *view)
{
	struct input *input = view->request->input;
	TRY(sort_keys_plan_sums(&view->table.keys, input, view->request->time_quantum_ns,
				&view->table.sums));
	TRY(waits_walk(input, add_wait, view));
	return duration_table_finish(&view->table, input);
}

/* A long wait on a busy machine may have ended long before its thread ran again. */
static struct error *warn_of_wake_ups(struct warnings *warnings, const struct trace *trace)
{
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (!recording_has_wake_ups(trace, recording))
			return warnings_add(warnings, "not-recorded",
					    "the trace has no wake-ups, so each wait includes the "
					    "time until its thread got a CPU");
	}
	return NULL;
}

/* What is doubtful about the other events does not concern this view. The filter stays as it is. */
static struct error *sum_waits_only(struct sums *sums, const struct input *input)
{
	struct input narrowed = *input;
	AUTO_VECTOR bool_vector events = { 0 };
	for (size_t id = 0; id < input->filter.waits.count; id++) {
		bool is_kept = !input->filter.events.count || input->filter.events.items[id];
		TRY_ALLOC(vector_push(&events, is_kept && input->filter.waits.items[id]));
	}
	narrowed.filter.events = events;
	narrowed.filter.columns |= BIT(COLUMN_EVENT);
	return sums_add(sums, &narrowed);
}

static struct error *collect_warnings(struct waits_view *view)
{
	struct input *input = view->request->input;
	if (!filter_has_waits(&input->filter)) {
		TRY(warnings_collect_recorded(&view->warnings, input->trace));
		return warnings_add(&view->warnings, "not-recorded",
				    "the trace has no waits\nrecord with --off-cpu");
	}
	AUTO_SUMS struct sums sums = { .by = view->table.sums.by & (SUM_BY_WAIT | SUM_BY_WAKER) };
	TRY(sum_waits_only(&sums, input));
	TRY(warnings_collect(&view->warnings, input, &sums));
	vector_for_each(event, &input->trace->events) {
		if (event_is_summed_by_perf(event))
			TRY(warnings_add(&view->warnings, "summed",
					 "perf adds up the waits of a stack before it writes them, "
					 "so only the totals are right\n"
					 "for counts, percentiles and times, record with 'pmrec "
					 "record --off-cpu'"));
	}
	TRY(warn_of_wake_ups(&view->warnings, input->trace));
	return warnings_collect_wait_keys(&view->warnings, input, &sums);
}

static struct error *print_summary(const struct waits_view *view)
{
	const struct terminal *terminal = view->request->terminal;
	TRY(header_print(terminal, view->request->input));
	TRY(header_print_warnings(terminal, &view->warnings));
	fprintf(terminal->out, "\n%s, %s blocked", count_of(view->table.count, "wait").text,
		text_of_duration(view->table.total_ns).text);
	if (view->unfinished)
		fprintf(terminal->out, "; %s had not ended with the trace",
			text_of_count(view->unfinished).text);
	return print_filter_and_newline(view->request->input, terminal->out);
}

struct error *waits_view_print(const struct view_request *request)
{
	AUTO(waits_view_deinit)
	struct waits_view view = { .request = request, .table.keys = request->keys };
	TRY(add_waits(&view));
	TRY(collect_warnings(&view));
	struct duration_output output = {
		.table = &view.table,
		.trace = request->input->trace,
		.terminal = request->terminal,
		.subject = "waits",
		.percent_limit = request->percent_limit,
		.hides_empty_keys = request->has_default_keys,
	};
	if (request->format != FORMAT_TEXT)
		return duration_print_data(&output, request->format, &view.warnings);
	TRY(print_summary(&view));
	return duration_print_text(&output);
}

/* Appends a value of a row, unless it is one in brackets, which names nothing. */
static void put_clause(struct buffer *out, const char *before, const char *value)
{
	if (*value == '[')
		return;
	buffer_put_text(out, before);
	name_fit(out, value, NAME_COLUMNS_IN_FINDING);
}

/* The first row, as a sentence. */
static void describe_waits(const struct duration_table *table, struct buffer *out)
{
	/* By DEFAULT_WAIT_KEYS. */
	static const char *const words[] = { " of ",  " in ",	     ", calling ",
					     ", on ", ", woken by ", " from " };
	const struct duration_row *first = table->rows.items;
	buffer_printf(out, "%.0f%% of the blocked time is %s",
		      percent_of(first->distribution.total_ns, table->total_ns),
		      count_of(first->distribution.count, "wait").text);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put_clause(out, words[i], first->values[i]);
}

/*
 * The lock with the most time among those of the first rows, by LOCK_KEYS. A futex with a single
 * wait is passed over, since it stands for the end of a thread or the like.
 */
static void describe_locks(const struct duration_table *table, struct buffer *out)
{
	const struct duration_row *worst = NULL;
	struct distribution most = { 0 };
	for (size_t i = 0; i < MIN(table->rows.count, LOCK_CANDIDATES); i++) {
		const struct duration_row *candidate = &table->rows.items[i];
		struct distribution sum = { 0 };
		vector_for_each(row, &table->rows) {
			bool is_same = strcmp(row->values[0], candidate->values[0]) == 0;
			sum.count += is_same ? row->distribution.count : 0;
			sum.total_ns += is_same ? row->distribution.total_ns : 0;
		}
		if (sum.count > 1 && sum.total_ns > most.total_ns) {
			worst = candidate;
			most = sum;
		}
	}
	if (!worst || percent_of(most.total_ns, table->total_ns) < NOTABLE_PERCENT)
		return;
	buffer_printf(out, "%s in %s", text_of_duration(most.total_ns).text,
		      count_of(most.count, "wait").text);
	put_clause(out, " on ", worst->values[0]);
	put_clause(out, ", most in ", worst->values[1]);
}

/* The lock is the first key. The total stays that of all waits. */
static void keep_locks(struct duration_table *table)
{
	size_t kept = 0;
	vector_for_each(row, &table->rows) {
		if (wait_value_is_known(row->values[0]))
			table->rows.items[kept++] = *row;
		else
			distribution_deinit(&row->distribution);
	}
	table->rows.count = kept;
}

static struct error *tabulate(struct input *input, const char *keys, struct view_table *ret,
			      struct view_table *ret_longest)
{
	struct view_request request = { .input = input };
	AUTO(waits_view_deinit) struct waits_view view = { .request = &request };
	if (!input_has_waits(input))
		return NULL;
	TRY(sort_keys_parse(keys, &view.table.keys));
	TRY(add_waits(&view));
	bool are_locks = view.table.keys.items[0] == SORT_LOCK;
	if (are_locks)
		keep_locks(&view.table);
	if (!view.table.rows.count)
		return NULL;
	TRY(collect_warnings(&view));
	struct duration_output output = { .table = &view.table,
					  .trace = input->trace,
					  .hides_empty_keys = true };
	duration_tabulate(&output, ret);
	if (ret_longest)
		TRY(duration_tabulate_longest(&output, ret_longest));
	ret->warnings = view.warnings;
	view.warnings = (struct warnings){ 0 };
	AUTO_BUFFER struct buffer finding = { 0 };
	(are_locks ? describe_locks : describe_waits)(&view.table, &finding);
	ret->finding = finding.size ? view_table_printf(ret, "%s", buffer_text(&finding)) : NULL;
	return buffer_check(&finding);
}

struct error *waits_tabulate(struct input *input, struct view_table *ret,
			     struct view_table *ret_longest)
{
	*ret = (struct view_table){
		.name = "waits",
		.title = "Waits",
		.options = "--waits",
		.note = "Shares are of all the time that threads were blocked"
	};
	*ret_longest =
		(struct view_table){ .name = "longest",
				     .title = "Longest waits",
				     .options = "--waits",
				     .note = "The longest single waits, a few of each kind" };
	return tabulate(input, DEFAULT_WAIT_KEYS, ret, ret_longest);
}

struct error *locks_tabulate(struct input *input, struct view_table *ret)
{
	*ret = (struct view_table){
		.name = "locks",
		.title = "Locks",
		.options = "--waits --sort " LOCK_KEYS,
		.note = "Waits on futexes. For a mutex, the waker held it, and let go where it "
			"woke "
			"the thread",
	};
	return tabulate(input, LOCK_KEYS, ret, NULL);
}
