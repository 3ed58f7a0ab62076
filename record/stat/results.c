#include "record/stat/results.h"

#include <math.h>

/* One run's result. */
struct value {
	enum value_status status;
	unsigned int notes;
	double number;
	double running;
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
		*series++ = (struct series){ measure->name, measure->unit, .measure = measure };
	vector_for_each(planned, &plan->recipes) {
		vector_for_each(metric, &planned->recipe->metrics)
			*series++ = (struct series){ metric->name, metric->unit,
						     .by_default = planned->by_default };
	}
}

static struct error *add_place(struct results *results, struct place_key key)
{
	const struct plan *plan = results->plan;
	results->series_count = plan->measures.count;
	vector_for_each(planned, &plan->recipes)
		results->series_count += planned->recipe->metrics.count;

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
		return (struct value){ VALUE_COUNTED, sum->notes, sum->estimate, 1 };
	if (measure->blind)
		return (struct value){ VALUE_NOT_COUNTED, .notes = NOTE_BLIND };

	struct value value = { VALUE_COUNTED, sum->notes, sum->estimate, 1 };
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

static struct value value_of_formula(const struct formula *formula, const struct value *inputs,
				     size_t count)
{
	struct value value = { .running = 1 };
	double numbers[RECIPE_LINE_LIMIT + 1];
	for (size_t i = 0; i < count; i++) {
		numbers[i] = inputs[i].number;
		if (!formula_uses(formula, i))
			continue;
		value.status = MAX(value.status, inputs[i].status);
		value.notes |= inputs[i].notes;
		value.running = MIN(value.running, inputs[i].running);
	}
	value.number = formula_evaluate(formula, numbers);
	if (value.status == VALUE_COUNTED && !isfinite(value.number))
		value.status = VALUE_UNDEFINED;
	return value;
}

static void add_metrics(const struct plan *plan, const struct planned_recipe *planned,
			const struct count_place *place, struct series *series)
{
	/* In the order of the recipe's names. */
	struct value inputs[RECIPE_LINE_LIMIT + 1];
	size_t count = 0;
	inputs[count++] = (struct value){ .number = place->seconds_in_this_run, .running = 1 };
	for (size_t i = 0; i < planned->recipe->events.count; i++) {
		uint32_t measure = planned->measures[i];
		inputs[count++] =
			value_of_sum(&plan->measures.items[measure], &place->sums[measure]);
	}
	vector_for_each(metric, &planned->recipe->metrics) {
		inputs[count] = value_of_formula(metric->formula, inputs, count);
		series_add(series++, inputs[count++]);
	}
}

static void close_place(const struct plan *plan, struct count_place *place)
{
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
		add_metrics(plan, planned, place, series);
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
		close_place(results->plan, place);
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
