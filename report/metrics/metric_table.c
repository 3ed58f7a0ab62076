#include "report/metrics/metric_table.h"

#include <math.h>

#include "common/formula/formula.h"
#include "report/metrics/mixing.h"

#define NO_EVENT UINT32_MAX

struct bound_metric {
	const struct formula *formula;
	uint32_t sampler;
};

/* The events that were requested by one name are one of the formulas' names. */
struct builder {
	struct metric_table *table;
	const struct trace *trace;
	struct intern_table names;
	/* The events that are used, and the name of each. */
	u32_vector events;
	u32_vector names_of_events;
	/* Those of them that take samples. */
	u32_vector samplers;
	VECTOR(struct bound_metric) metrics;
	/* By name: in the present row, and in all. */
	VECTOR(struct amount {
		double period;
		uint64_t samples;
	}) row,
		whole;
	VECTOR(double) values;
};

static void builder_deinit(struct builder *builder)
{
	intern_table_deinit(&builder->names);
	vector_deinit(&builder->events);
	vector_deinit(&builder->names_of_events);
	vector_deinit(&builder->samplers);
	vector_deinit(&builder->metrics);
	vector_deinit(&builder->row);
	vector_deinit(&builder->whole);
	vector_deinit(&builder->values);
}

void metric_table_deinit(struct metric_table *table)
{
	vector_deinit(&table->metrics);
	vector_deinit(&table->rows);
	histogram_deinit(&table->histogram);
	arena_deinit(&table->storage);
}

bool trace_has_metrics(const struct trace *trace)
{
	for (uint32_t i = 0; i < trace->recordings.count; i++) {
		if (trace_property_bytes(trace, i, PROPERTY_METRICS).size)
			return true;
	}
	return false;
}

struct error *metric_keys_check(const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		struct sort_keys one = { { keys->items[i] }, .count = 1 };
		if (sort_keys_sum_by(&one) & ~(SUM_BY_CPU | SUM_BY_REGION | SUM_BY_SLICE))
			return error_usage("'%s' describes one access, branch or wait, so the "
					   "counts between two samples have none",
					   sort_key_name(keys, i));
	}
	return NULL;
}

static struct error *find_name(struct builder *builder, const char *requested, uint32_t *ret)
{
	if (intern_find(&builder->names, span_of_string(requested), ret))
		return NULL;
	size_t before = builder->events.count;
	for (uint32_t id = 1; id < builder->trace->events.count; id++) {
		if (strcmp(builder->trace->events.items[id].requested, requested) == 0)
			TRY_ALLOC(
				vector_push(&builder->events, id) &&
				vector_push(&builder->names_of_events, builder->names.keys.count));
	}
	if (builder->events.count == before)
		return error_new("the trace has no event %s", requested);
	TRY_ALLOC(intern(&builder->names, span_of_string(requested), ret));
	return NULL;
}

static struct error *bind_event(void *context, const char *word, const struct formula **ret)
{
	struct builder *builder = context;
	uint32_t name = 0;
	TRY(find_name(builder, word, &name));
	return formula_of_name(name, &builder->table->storage, ret);
}

static struct error *add_metric(struct builder *builder, const struct metric_definition *definition)
{
	struct metric_table *table = builder->table;
	/* Groups overlap, as default and ipc do. */
	vector_for_each(earlier, &table->metrics) {
		if (strcmp(earlier->name, definition->name) == 0 &&
		    strcmp(earlier->formula, definition->formula) == 0)
			return NULL;
	}
	struct bound_metric metric = { 0 };
	const struct formula *parsed;
	TRY(find_name(builder, definition->sampler, &metric.sampler));
	TRY(formula_parse_published(definition->formula, &table->storage, &parsed));
	TRY(formula_bind(parsed, &(struct formula_binder){ bind_event, builder, &table->storage },
			 &metric.formula));
	TRY_ALLOC(vector_push(&builder->metrics, metric) &&
		  vector_push(&table->metrics, *definition));
	return NULL;
}

/* Counts from traces with other groups would be added to the same events. */
static struct error *add_metrics(struct builder *builder)
{
	const struct trace *trace = builder->trace;
	struct span property = trace_property_bytes(trace, 0, PROPERTY_METRICS);
	for (uint32_t i = 1; i < trace->recordings.count; i++) {
		if (!span_equal(property, trace_property_bytes(trace, i, PROPERTY_METRICS)))
			return error_new("%s and %s were not recorded with the same "
					 "metrics\nreport on them one by one",
					 trace->recordings.items[0].path,
					 trace->recordings.items[i].path);
	}
	AUTO_VECTOR metric_definition_vector definitions = { 0 };
	TRY(metric_definitions_read(property, &definitions));
	vector_for_each(definition, &definitions)
		TRY(add_metric(builder, definition));
	return NULL;
}

static bool is_sampler(const struct builder *builder, uint32_t name)
{
	vector_for_each(metric, &builder->metrics) {
		if (metric->sampler == name)
			return true;
	}
	return false;
}

/* Each group's samples are an estimate of the row's share, and count by their number. */
static struct error *complete_row(struct builder *builder, const struct amount *amounts,
				  struct metric_row *row)
{
	row->cells =
		arena_alloc(&builder->table->storage, builder->metrics.count * sizeof(*row->cells));
	TRY_ALLOC(row->cells);
	double weighted = 0, weights = 0;
	for (uint32_t name = 0; name < builder->values.count; name++) {
		const struct amount *whole = &builder->whole.items[name];
		builder->values.items[name] = amounts[name].period;
		if (!whole->period || !is_sampler(builder, name))
			continue;
		row->samples += amounts[name].samples;
		weighted += amounts[name].period / whole->period * (double)whole->samples;
		weights += (double)whole->samples;
	}
	row->percent = weights ? 100 * weighted / weights : 0;
	for (size_t i = 0; i < builder->metrics.count; i++) {
		const struct bound_metric *metric = &builder->metrics.items[i];
		uint64_t samples = amounts[metric->sampler].samples;
		double value = formula_evaluate(metric->formula, builder->values.items);
		row->cells[i] =
			(struct metric_cell){ samples && isfinite(value) ? value : NAN, samples };
	}
	return NULL;
}

static struct error *add_total(struct builder *builder, const struct sums *sums,
			       struct selection selection)
{
	size_t name_count = builder->names.keys.count;
	TRY_ALLOC(vector_resize(&builder->row, name_count) &&
		  vector_resize(&builder->whole, name_count) &&
		  vector_resize(&builder->values, name_count));
	for (size_t i = 0; i < builder->events.count; i++) {
		uint32_t name = builder->names_of_events.items[i];
		selection.event = builder->events.items[i];
		TRY_ALLOC(!is_sampler(builder, name) ||
			  vector_push(&builder->samplers, selection.event));
		/* As in other views, --dso and --symbol hide rows and change no share. */
		builder->whole.items[name].period +=
			(double)sums->events.items[selection.event].context_period;
		builder->whole.items[name].samples +=
			sums->events.items[selection.event].all_samples;
		vector_for_each(sum, &sums->all) {
			if (!selection_keeps(&selection, sum))
				continue;
			builder->row.items[name].period += (double)sum->period;
			builder->row.items[name].samples += sum->samples;
		}
	}
	return complete_row(builder, builder->row.items, &builder->table->total);
}

static struct error *add_row(struct builder *builder, const struct histogram_row *source)
{
	struct amount *amounts =
		memset(builder->row.items, 0, builder->row.count * sizeof(*amounts));
	for (size_t i = 0; i < builder->events.count; i++) {
		amounts[builder->names_of_events.items[i]].period +=
			(double)source->member_periods[i];
		amounts[builder->names_of_events.items[i]].samples += source->member_samples[i];
	}
	struct metric_row row = { .values = source->values, .call = source->call };
	TRY(complete_row(builder, amounts, &row));
	TRY_ALLOC(vector_push(&builder->table->rows, row));
	return NULL;
}

static int compare_rows(const void *left, const void *right)
{
	const struct metric_row *a = left, *b = right;
	return COMPARE(b->percent, a->percent) ?: sort_values_compare(a->values, b->values);
}

static int compare_rows_by_first_key(const void *left, const void *right)
{
	const struct metric_row *a = left, *b = right;
	return strverscmp(a->values[0], b->values[0]) ?: compare_rows(left, right);
}

bool metric_keys_split_functions(const struct sort_keys *keys)
{
	return sort_keys_have(keys, SORT_SRCLINE) || sort_keys_have(keys, SORT_ADDRESS);
}

static struct error *mark_mixed_rows(struct builder *builder, const struct input *input)
{
	AUTO_VECTOR function_stays stays = { 0 };
	TRY(mixing_measure(input, &builder->samplers, &stays));
	vector_for_each(row, &builder->table->rows)
		row->is_mixed = function_stay_is_short(
			&stays.items[input->symbolizer->frames.items[row->call.frame].function]);
	return NULL;
}

struct error *metric_table_init(struct metric_table *table, struct input *input,
				const struct sums *sums, const struct metric_table_options *options,
				struct warnings *warnings)
{
	*table = (struct metric_table){ .keys = options->keys };
	AUTO(builder_deinit) struct builder builder = { .table = table, .trace = input->trace };
	/*
	 * A view that joins a hybrid CPU's events may have renamed some, and then no name is safe.
	 */
	AUTO_DESTROY(error) struct error *err = add_metrics(&builder);
	if (error_is_shortage(err))
		return take_ptr(&err);
	if (err) {
		table->metrics.count = 0;
		return warnings_add(warnings, "metrics", "no metrics are shown: %s", err->message);
	}
	if (!table->metrics.count)
		return NULL;
	TRY(add_total(&builder, sums, options->selection));
	struct histogram_options rows = { options->selection, options->keys, options->children,
					  options->inlines, .members = &builder.events };
	rows.selection.event = NO_EVENT;
	TRY(histogram_init(&table->histogram, input, sums, &rows));
	vector_for_each(row, &table->histogram.rows)
		TRY(add_row(&builder, row));
	bool is_timeline = options->keys.count && options->keys.items[0] == SORT_TIME;
	vector_sort(&table->rows, is_timeline ? compare_rows_by_first_key : compare_rows);
	bool is_by_function = sort_keys_have(&options->keys, SORT_SYMBOL) ||
			      metric_keys_split_functions(&options->keys);
	return is_by_function && !options->children ? mark_mixed_rows(&builder, input) : NULL;
}
