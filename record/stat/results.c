#include "record/stat/results.h"

#include <math.h>

/* One run's result. */
struct value {
	enum value_status status;
	unsigned int notes;
	double number;
	double running;
	/* The name of the measure that it is, or that it lacks. */
	const char *lacking;
};

void results_deinit(struct results *results)
{
	vector_deinit(&results->places);
	intern_table_deinit(&results->keys);
	arena_deinit(&results->storage);
	*results = (struct results){ .plan = results->plan };
}

static void name_series(const struct plan *plan, struct series *series)
{
	vector_for_each(measure, &plan->measures)
		*series++ = (struct series){ measure->name, measure->unit, .measure = measure,
					     .recipe = measure->recipe };
	vector_for_each(planned, &plan->recipes) {
		vector_for_each(metric, &planned->recipe->metrics)
			*series++ = (struct series){ metric->name, metric->unit, .metric = metric,
						     .recipe = planned->recipe,
						     .by_default = planned->by_default };
	}
}

static struct error *make_room(struct results *results)
{
	size_t names = NAME_OF_FIRST_EVENT;
	results->series_count = results->plan->measures.count;
	vector_for_each(planned, &results->plan->recipes) {
		results->series_count += planned->recipe->metrics.count;
		names += planned->recipe->events.count + planned->recipe->metrics.count;
	}
	results->numbers = arena_alloc(&results->storage, names * sizeof(*results->numbers));
	results->values = arena_alloc(&results->storage, names * sizeof(*results->values));
	TRY_ALLOC(results->numbers && results->values);
	return NULL;
}

static struct error *add_place(struct results *results, struct place_key key)
{
	const struct plan *plan = results->plan;
	if (!results->places.count)
		TRY(make_room(results));

	struct arena *storage = &results->storage;
	TRY_ALLOC(!key.cgroup || (key.cgroup = arena_strdup(storage, key.cgroup)));
	TRY_ALLOC(!key.region || (key.region = arena_strdup(storage, key.region)));
	struct count_place *place = arena_alloc(storage, sizeof(*place));
	TRY_ALLOC(place);
	place->key = key;
	place->sums = arena_alloc(storage, plan->measures.count * sizeof(*place->sums));
	place->series = arena_alloc(storage, results->series_count * sizeof(*place->series));
	TRY_ALLOC(place->sums && place->series && vector_push(&results->places, place));
	name_series(plan, place->series);
	return NULL;
}

struct error *results_place(struct results *results, struct place_key key, struct count_place **ret)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	buffer_put(&bytes, &key, offsetof(struct place_key, cgroup));
	buffer_put_text(&bytes, key.cgroup ?: key.region ?: "");
	uint32_t id;
	TRY_ALLOC(!bytes.failed && intern(&results->keys, buffer_span(&bytes), &id));
	if (id == results->places.count)
		TRY(add_place(results, key));
	*ret = results->places.items[id];
	(*ret)->in_this_run = true;
	return NULL;
}

void count_sum_add(struct count_sum *sum, struct reading reading, double scale)
{
	sum->present = true;
	sum->estimate += reading_estimate(reading) * scale;
	sum->enabled_ns += (double)reading.enabled_ns;
	sum->running_ns += (double)MIN(reading.running_ns, reading.enabled_ns);
	sum->covered_ns += reading_missed(reading) ? 0 : (double)reading.enabled_ns;
}

struct count_sum count_sum_of_time(double seconds)
{
	double time_ns = round(seconds * NS_PER_SECOND);
	return (struct count_sum){ true, 0, time_ns, time_ns, time_ns, time_ns };
}

static struct value value_of_sum(const struct measure *measure, const struct count_sum *sum)
{
	if (!measure->supported)
		return (struct value){ .status = VALUE_NOT_SUPPORTED };
	if (!sum->present)
		return (struct value){ .status = VALUE_ELSEWHERE };
	if (sum->notes & NOTE_FROM_RUSAGE)
		return (struct value){ VALUE_COUNTED, sum->notes, sum->estimate, .running = 1 };
	if (measure->blind)
		return (struct value){ VALUE_NOT_COUNTED, .notes = NOTE_BLIND };

	struct value value = { VALUE_COUNTED, sum->notes, sum->estimate, .running = 1 };
	value.notes |= (measure->forced_user_only ? NOTE_USER_ONLY : 0) |
		       (measure->misses_core_type ? NOTE_SOME_CORES : 0) |
		       (measure->refusal && !measure->misses_core_type ? NOTE_INCOMPLETE : 0);
	if (sum->enabled_ns == 0)
		return value;
	value.running = sum->running_ns / sum->enabled_ns;
	if (sum->covered_ns == 0)
		value.status = VALUE_NOT_COUNTED;
	else /* The threads or CPUs that never got a counter are taken to be like the rest. */
		value.number *= sum->enabled_ns / sum->covered_ns;
	return value;
}

/* Welford's method. */
void series_add_number(struct series *series, double number)
{
	double deviation = number - series->mean;
	series->mean += deviation / (double)++series->runs;
	series->squared_deviations += deviation * (number - series->mean);
}

static void series_add(struct series *series, struct value value)
{
	series->notes |= value.notes;
	if (value.status != VALUE_COUNTED) {
		series->status = series->runs ? VALUE_COUNTED : value.status;
		return;
	}
	series->status = VALUE_COUNTED;
	series_add_number(series, value.number);
	series->running += (value.running - series->running) / (double)series->runs;
}

double series_deviation(const struct series *series)
{
	return series->runs < 2 ? NAN
				: sqrt(series->squared_deviations / (double)(series->runs - 1));
}

/* The values of a recipe's names at one place. */
struct recipe_values {
	const struct plan *plan;
	const struct planned_recipe *planned;
	const struct count_place *place;
	/* By name. Those of events are set for each metric, since it may have its own counts. */
	double *numbers;
	struct value *metrics;
};

/* `position` is among the metric's inputs. */
static struct value value_of_input(const struct recipe_values *values, size_t metric,
				   size_t position)
{
	const struct planned_recipe *planned = values->planned;
	uint32_t name = planned->recipe->metrics.items[metric].inputs.items[position];
	double seconds = values->place->seconds_in_this_run;
	if (name == NAME_OF_SECONDS && isnan(seconds))
		return (struct value){ VALUE_NOT_COUNTED, NOTE_NOT_SAVED,
				       .lacking = "duration_time" };
	if (name == NAME_OF_SECONDS)
		return (struct value){ .number = seconds, .running = 1 };
	size_t event = name - NAME_OF_FIRST_EVENT;
	if (event >= planned->recipe->events.count)
		return values->metrics[event - planned->recipe->events.count];
	uint32_t index = planned->measures ? planned->measures[event]
					   : planned->measures_by_input[metric][position];
	const struct measure *measure = &values->plan->measures.items[index];
	struct value value = value_of_sum(measure, &values->place->sums[index]);
	value.lacking = measure->name;
	return value;
}

/* An input that is missing does no harm if it is in a branch that a condition rules out. */
static struct value value_of_metric(const struct recipe_values *values, size_t index)
{
	const struct recipe_metric *metric = &values->planned->recipe->metrics.items[index];
	struct value value = { .notes = metric->assumes_constants ? NOTE_OWN_CONSTANTS : 0,
			       .running = 1 };
	struct value missing = { .status =
					 metric->refusal ? VALUE_NOT_SUPPORTED : VALUE_UNDEFINED };
	for (size_t i = 0; i < metric->inputs.count; i++) {
		struct value input = value_of_input(values, index, i);
		bool is_counted = input.status == VALUE_COUNTED;
		values->numbers[metric->inputs.items[i]] = is_counted ? input.number : NAN;
		missing.notes |= input.notes;
		if (input.status > missing.status) {
			missing.status = input.status;
			missing.lacking = input.lacking;
		}
		value.notes |= is_counted ? input.notes : 0;
		value.running = is_counted ? MIN(value.running, input.running) : value.running;
	}
	value.number = formula_evaluate(metric->formula, values->numbers);
	return isfinite(value.number) ? value : missing;
}

/* The thresholds of Intel's method, for the vendors that publish none. */
static double usual_threshold(const struct recipe_metric *node)
{
	if (node->level > 1)
		return strstr(node->name, "light") || strstr(node->name, "fastpath") ? 60 : 10;
	return strcasestr(node->name, "retiring")  ? 70
	       : strcasestr(node->name, "backend") ? 20
						   : 15;
}

/* They are applied to the means so far. `means` is room for those. */
static void apply_thresholds(const struct recipe *recipe, struct series *series, double *means)
{
	for (size_t i = 0; i < recipe->metrics.count; i++)
		means[i] = series[i].status == VALUE_COUNTED ? series[i].mean : NAN;
	for (size_t i = 0; i < recipe->metrics.count; i++) {
		const struct recipe_metric *metric = &recipe->metrics.items[i];
		if (metric->threshold)
			series[i].is_above_threshold =
				!isnan(means[i]) && formula_evaluate(metric->threshold, means) > 0;
		else if (metric->level)
			series[i].is_above_threshold =
				means[i] > usual_threshold(metric) &&
				(!metric->parent || series[metric->parent - 1].is_above_threshold);
	}
}

static void add_metrics(const struct recipe_values *values, struct series *series)
{
	const struct recipe *recipe = values->planned->recipe;
	for (size_t i = 0; i < recipe->metrics.count; i++) {
		values->metrics[i] = value_of_metric(values, i);
		series_add(&series[i], values->metrics[i]);
		series[i].lacking = values->metrics[i].lacking;
	}
	apply_thresholds(recipe, series, values->numbers);
}

static void close_place(const struct results *results, struct count_place *place)
{
	const struct plan *plan = results->plan;
	struct series *series = place->series;
	for (size_t i = 0; i < plan->measures.count; i++, series++) {
		struct count_sum *sum = &place->sums[i];
		if (plan->measures.items[i].timer == TIMER_DURATION)
			*sum = count_sum_of_time(place->seconds_in_this_run);
		series_add(series, value_of_sum(&plan->measures.items[i], sum));
		series->running_ns +=
			(sum->running_ns - series->running_ns) / (double)(place->runs + 1);
	}
	vector_for_each(planned, &plan->recipes) {
		add_metrics(&(struct recipe_values){ plan, planned, place, results->numbers,
						     results->values },
			    series);
		series += planned->recipe->metrics.count;
	}
	place->runs++;
	place->seconds += place->seconds_in_this_run;
	place->in_this_run = false;
	place->seconds_in_this_run = 0;
	memset(place->sums, 0, plan->measures.count * sizeof(*place->sums));
}

void results_close_run(struct results *results, double seconds)
{
	vector_for_each(item, &results->places) {
		struct count_place *place = *item;
		if (!place->in_this_run)
			continue;
		if (!place->key.region && place->seconds_in_this_run == 0)
			place->seconds_in_this_run = seconds;
		close_place(results, place);
	}
}

bool results_lack_counters(const struct results *results)
{
	vector_for_each(place, &results->places) {
		for (size_t i = 0; i < results->plan->measures.count; i++) {
			const struct series *series = &(*place)->series[i];
			if (series->status == VALUE_NOT_COUNTED &&
			    !(series->notes & (NOTE_BLIND | NOTE_INCOMPLETE | NOTE_SOME_CORES)))
				return true;
		}
	}
	return false;
}
