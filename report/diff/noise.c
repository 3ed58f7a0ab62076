#include "report/diff/noise.h"

#include <math.h>

/* How many standard deviations make a change real, when only one thing is tested. */
#define SIGMAS 3.0
/* Functions with this many samples on each side tell how the machine behaved. */
#define CONTROL_MIN_SAMPLES 30
#define ENOUGH_CONTROLS 5
/* With this many runs in all, scatter is at most so many times what they show among themselves. */
#define ENOUGH_RUNS 4
#define SCATTER_MARGIN 1.5
/* An allowance counts for as much as this many repeated runs. */
#define ALLOWANCE_WEIGHT 1.0
/* Squared distances, in standard deviations, are capped; by chance they then have this mean. */
#define OUTLIER_CAP 4.0
#define CAPPED_MEAN 0.92
/* Machines that scatter functions this much drift by about this many times more. */
#define DRIFT_PER_SCATTER 2.0
/* Interrupts and page faults come and go: a change must be this part of the drift to count. */
#define SMALLEST_CHANGE_PER_DRIFT 0.04
/* In the kernel, a program also pays for what its neighbours do. */
#define SMALLEST_KERNEL_CHANGE_PER_DRIFT 0.25

/* How far the scheduler and the timers move a wait. */
#define WAIT_GRAIN_NS 1e6

/* A logarithm of after over before, and its variance. */
struct estimate {
	double value;
	double variance;
};

typedef VECTOR(double) double_vector;

struct judge {
	const struct noise_model *model;
	const struct diff_row *total;
	/* Variances between two single runs. */
	double drift, scatter;
	/* What averaging the runs leaves of those. */
	double averaging;
	/* The drift that the controls show, if there are enough. */
	bool has_consensus;
	struct estimate consensus;
};

static double square(double value)
{
	return value * value;
}

/* From the largest change to expect. */
static double variance_of(double allowance)
{
	return square(log1p(allowance) / SIGMAS);
}

/*
 * How many samples a row's cost rests on. Waits are measured, not sampled: one long wait is known
 * as well as a function that was sampled once in each grain of its time.
 */
static double evidence_of(const struct diff_row *row, enum diff_side side)
{
	return row->blocked_ns[side] ? (double)row->blocked_ns[side] / WAIT_GRAIN_NS
				     : (double)row->samples[side];
}

/* Half a sample is added to each side, so that a side with none still has a logarithm. */
static struct estimate change_of(const struct diff_row *row, const struct diff_row *total)
{
	struct estimate change = { 0 };
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const struct diff_row *weighed = row->cost[side] > 0 ? row : total;
		double samples = evidence_of(row, side) + 0.5;
		double weight = weighed->cost[side] / (evidence_of(weighed, side) ?: 1);
		change.value += (side == DIFF_AFTER ? 1 : -1) * log(samples * fmax(weight, 1e-9));
		change.variance += 1 / samples;
	}
	/*
	 * Far from no change, a score test is the better guide: it gives new functions their due.
	 */
	double before = evidence_of(row, DIFF_BEFORE), after = evidence_of(row, DIFF_AFTER);
	double odds = (after + 0.5) / (before + 0.5) / exp(change.value);
	double deviation = square(after - before * odds) / (odds * (before + after));
	if (deviation > square(SIGMAS))
		change.variance = fmin(change.variance, square(change.value) / deviation);
	return change;
}

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static double median(double_vector *values)
{
	vector_sort(values, compare_doubles);
	return (values->items[(values->count - 1) / 2] + values->items[values->count / 2]) / 2;
}

static bool is_control(const struct diff_row *row)
{
	return fmin(evidence_of(row, DIFF_BEFORE), evidence_of(row, DIFF_AFTER)) >=
	       CONTROL_MIN_SAMPLES;
}

/*
 * Whether the controls lie further apart than this scatter explains. The surest of them count
 * the most; but outliers are capped and the strongest is left out, for they may be real changes.
 */
static bool exceeds_scatter(const struct judge *judge, const struct diff_event *event,
			    double scatter)
{
	double excess = 0, strongest = 0, weights = 0;
	vector_for_each(row, &event->rows) {
		if (!is_control(row))
			continue;
		struct estimate change = change_of(row, judge->total);
		double weight = 1 / (change.variance + scatter * judge->averaging);
		double distance = square(change.value - judge->consensus.value) * weight;
		double evidence = (fmin(distance, OUTLIER_CAP) - CAPPED_MEAN) * weight;
		excess += evidence;
		strongest = fmax(strongest, evidence);
		weights += square(weight);
	}
	return excess - strongest > sqrt(weights) / 4;
}

/* Real changes in many functions look just like scatter, hence the limit. */
static double fit_scatter(const struct judge *judge, const struct diff_event *event, double limit)
{
	double scatter = judge->scatter;
	while (scatter < limit && exceeds_scatter(judge, event, scatter))
		scatter = fmin(fmax(scatter * 1.25, 1e-5), limit);
	return scatter;
}

/*
 * Blends an allowed variance with what repeated runs show beyond their sampling noise. With a
 * `whole`, the row is measured against the rest of that, which leaves drift out.
 */
static double learn_from_runs(const struct judge *judge, const struct diff_row *row,
			      const struct diff_row *whole, double allowed)
{
	double excess = 0, freedom = 0;
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		double runs = (double)judge->model->runs[side], sum = 0, squares = 0;
		double samples = evidence_of(row, side);
		double rest_samples = whole ? evidence_of(whole, side) - samples : INFINITY;
		if (samples < runs || rest_samples < runs)
			continue;
		double least = row->cost[side] / samples;
		for (size_t run = 0; run < judge->model->runs[side]; run++) {
			double cost = row->run_costs[side][run];
			double rest = whole ? whole->run_costs[side][run] - cost + least : 1;
			double value = log((cost + least) / rest);
			sum += value;
			squares += square(value);
		}
		excess += squares - square(sum) / runs -
			  (runs - 1) * (runs / samples + runs / rest_samples);
		freedom += runs - 1;
	}
	if (!(excess > 0))
		excess = 0;
	/* A difference of two runs has twice the variance of one. */
	return (2 * excess + ALLOWANCE_WEIGHT * allowed) / (freedom + ALLOWANCE_WEIGHT);
}

/* Repeated runs show the machine's scatter apart from any change. */
static double scatter_limit(const struct judge *judge, const struct diff_event *event,
			    double_vector *scratch)
{
	const size_t *runs = judge->model->runs;
	if (runs[DIFF_BEFORE] + runs[DIFF_AFTER] < ENOUGH_RUNS)
		return variance_of(judge->model->most_scatter);
	scratch->count = 0;
	vector_for_each(row, &event->rows) {
		if (is_control(row))
			scratch->items[scratch->count++] =
				learn_from_runs(judge, row, judge->total, judge->scatter);
	}
	return square(SCATTER_MARGIN) * median(scratch);
}

static struct error *measure_drift(struct judge *judge, const struct diff_event *event)
{
	AUTO_VECTOR double_vector changes = { 0 };
	double sampling = 0;
	vector_for_each(row, &event->rows) {
		if (!is_control(row))
			continue;
		struct estimate change = change_of(row, judge->total);
		TRY_ALLOC(vector_push(&changes, change.value));
		sampling += change.variance;
	}
	double count = (double)changes.count;
	judge->has_consensus = count >= ENOUGH_CONTROLS;
	if (!judge->has_consensus)
		return NULL;
	judge->consensus.value = median(&changes);
	judge->scatter = fit_scatter(judge, event, scatter_limit(judge, event, &changes));
	judge->drift = fmax(judge->drift, square(DRIFT_PER_SCATTER) * judge->scatter);
	/* A median has pi/2 times the variance of a mean. */
	judge->consensus.variance =
		M_PI / 2 * (sampling / count + judge->scatter * judge->averaging) / count;
	return NULL;
}

static enum verdict test(double value, double variance, double threshold)
{
	if (!(square(value) > square(threshold) * variance))
		return VERDICT_NOISE;
	return value > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* How much a function's cost varies against the rest of the program. */
static double scatter_of(const struct judge *judge, const struct diff_row *row)
{
	return fmax(learn_from_runs(judge, row, judge->total, judge->scatter), judge->scatter) *
	       judge->averaging;
}

/* The drift that the other functions show. */
static struct estimate drift_beside(const struct judge *judge, const struct diff_row *row)
{
	struct estimate seen = judge->consensus;
	if (!judge->has_consensus) {
		struct diff_row rest = *judge->total;
		for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
			rest.samples[side] -= row->samples[side];
			rest.blocked_ns[side] -= row->blocked_ns[side];
			rest.cost[side] -= row->cost[side];
		}
		seen = change_of(&rest, judge->total);
		seen.variance += scatter_of(judge, row);
	}
	return seen;
}

/* As far as the others are unsure of the drift, none is the better guess. */
static double trust_in(const struct judge *judge, struct estimate drift)
{
	double allowed = judge->drift * judge->averaging;
	return allowed > 0 ? allowed / (allowed + drift.variance) : 0;
}

/* Whether the function moved in absolute terms, and against the others as well. */
static enum verdict test_against_others(const struct judge *judge, struct estimate change,
					struct estimate drift, double threshold)
{
	/* Drift that is plainly there has not hit all code alike. */
	change.variance +=
		fmax(square(drift.value) - drift.variance, 0) / square(DRIFT_PER_SCATTER);
	double trust = trust_in(judge, drift);
	enum verdict absolute = test(change.value, change.variance, threshold);
	enum verdict relative = test(change.value - trust * drift.value,
				     change.variance + trust * drift.variance, threshold);
	return absolute == relative ? absolute : VERDICT_NOISE;
}

/* The chance of a false alarm is shared out by size, so a small function must stand out further. */
static double threshold_for(const struct diff_row *row, const struct diff_row *total)
{
	double own = evidence_of(row, DIFF_BEFORE) + evidence_of(row, DIFF_AFTER);
	double all = evidence_of(total, DIFF_BEFORE) + evidence_of(total, DIFF_AFTER);
	return sqrt(square(SIGMAS) + 2 * log(fmax(all / own / 2, 1)));
}

static enum verdict judge_row(const struct judge *judge, const struct diff_row *row)
{
	double smallest =
		row->in_kernel ? SMALLEST_KERNEL_CHANGE_PER_DRIFT : SMALLEST_CHANGE_PER_DRIFT;
	if (fabs(diff_row_change(row)) <
	    judge->total->cost[DIFF_BEFORE] * judge->model->drift * smallest * judge->averaging)
		return VERDICT_NOISE;
	struct estimate change = change_of(row, judge->total), drift = drift_beside(judge, row);
	double threshold = threshold_for(row, judge->total);

	/* On its own, a function must move further than both drift and scatter would take it. */
	double own = fmax(learn_from_runs(judge, row, NULL, judge->drift + judge->scatter),
			  judge->scatter);
	bool with_whole = test(change.value, 0, 0) == judge->total->verdict;
	enum verdict alone = test(change.value, change.variance + own * judge->averaging,
				  with_whole ? SIGMAS : threshold);
	if (alone != VERDICT_NOISE &&
	    (with_whole || trust_in(judge, drift) * drift.value / change.value < 0.5))
		return alone;

	change.variance += scatter_of(judge, row);
	return test_against_others(judge, change, drift, threshold);
}

/* Of the mean over a side's runs: what sampling explains, or what the runs show if that is more. */
static double heap_variance(const struct diff_row *row, enum diff_side side, size_t runs)
{
	double squares = 0, count = (double)runs;
	for (size_t run = 0; run < runs; run++)
		squares += square(row->run_costs[side][run] - row->cost[side]);
	return fmax(row->variance[side] / count, squares / fmax(count - 1, 1)) / count;
}

/* No machine makes a program allocate more, so a heap's amounts know neither drift nor scatter. */
static void judge_heap_row(const struct noise_model *model, const struct diff_row *total,
			   struct diff_row *row)
{
	double variance = 0;
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		variance += heap_variance(row, side, model->runs[side]);
	row->verdict = test(diff_row_change(row), variance, threshold_for(row, total));
}

struct error *noise_judge(const struct noise_model *model, struct diff_event *event)
{
	struct diff_row *total = &event->total;
	if (event->is_heaps) {
		judge_heap_row(model, total, total);
		vector_for_each(row, &event->rows)
			judge_heap_row(model, total, row);
		return NULL;
	}
	struct judge judge = {
		.model = model,
		.total = total,
		.drift = variance_of(model->drift),
		.scatter = variance_of(model->scatter),
		.averaging = (1.0 / (double)model->runs[DIFF_BEFORE] +
			      1.0 / (double)model->runs[DIFF_AFTER]) /
			     2,
	};
	TRY(measure_drift(&judge, event));
	event->is_uneven = judge.scatter > square(SCATTER_MARGIN) * variance_of(model->scatter) &&
			   model->runs[DIFF_BEFORE] + model->runs[DIFF_AFTER] < ENOUGH_RUNS;
	judge.drift = learn_from_runs(&judge, total, NULL, judge.drift);
	struct estimate change = change_of(total, total);
	total->verdict =
		test(change.value, change.variance + judge.drift * judge.averaging, SIGMAS);

	enum verdict leaning = test(change.value, change.variance, SIGMAS);
	double explained = 0;
	vector_for_each(row, &event->rows) {
		row->verdict = judge_row(&judge, row);
		if (row->verdict != VERDICT_NOISE)
			explained += diff_row_change(row);
	}
	/* A small change in the whole is real if real changes account for most of it. */
	if (total->verdict == VERDICT_NOISE && leaning != VERDICT_NOISE &&
	    explained / diff_row_change(total) > 0.5)
		total->verdict = leaning;
	event->may_be_drift = total->verdict == VERDICT_NOISE && leaning != VERDICT_NOISE;
	return NULL;
}
