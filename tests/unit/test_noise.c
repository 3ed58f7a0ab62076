/* Simulates pairs of runs, and counts how often the noise model is right about them. */
#include <math.h>

#include "report/diff/noise.h"
#include "tests/unit/unit.h"

#define TRIALS 300
#define MOST_FUNCTIONS 200
#define MOST_RUNS 5

struct world {
	/* Function N has a share in proportion to 1 / (N + 1). */
	size_t functions;
	size_t runs;
	double samples;
	/* Standard deviations, for one run, of the whole and of each function. */
	double drift, scatter;
	/* What the model is told to allow for. */
	double allowance;
	/* How much more the first `slowed` functions cost afterwards; or every other one of them.
	 */
	size_t slowed;
	double slowdown;
	bool alternate;
};

/* In percent of the trials. */
struct outcome {
	unsigned int first_found, total_found, others_flagged;
};

static double uniform(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) / (double)BIT(53);
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

static uint64_t poisson(uint64_t *seed, double mean)
{
	if (mean > 100)
		return (uint64_t)(mean + sqrt(mean) * normal(seed) + 0.5);
	uint64_t count = 0;
	while ((mean += log(uniform(seed))) > 0)
		count++;
	return count;
}

static void add_samples(struct diff_row *row, const struct world *world, enum diff_side side,
			size_t run, uint64_t samples)
{
	row->samples[side] += samples;
	row->cost[side] += 1000.0 * (double)samples / (double)world->runs;
	row->run_costs[side][run] += 1000.0 * (double)samples;
}

static void simulate_run(const struct world *world, struct diff_event *event, enum diff_side side,
			 size_t run, uint64_t *seed)
{
	double shares = 0, drift = world->drift * normal(seed);
	for (size_t i = 0; i < world->functions; i++)
		shares += 1.0 / (double)(i + 1);
	for (size_t i = 0; i < world->functions; i++) {
		double mean = world->samples / (double)(i + 1) / shares *
			      exp(drift + world->scatter * normal(seed));
		if (side == DIFF_AFTER && i < world->slowed && !(world->alternate && i % 2))
			mean *= 1 + world->slowdown;
		uint64_t samples = poisson(seed, mean);
		add_samples(&event->rows.items[i], world, side, run, samples);
		add_samples(&event->total, world, side, run, samples);
	}
}

static void try_once(const struct world *world, uint64_t *seed, struct outcome *outcome)
{
	double costs[MOST_FUNCTIONS + 1][DIFF_SIDES][MOST_RUNS] = { 0 };
	struct diff_row rows[MOST_FUNCTIONS] = { 0 };
	struct diff_event event = { .rows = { rows, world->functions, MOST_FUNCTIONS } };
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		event.total.run_costs[side] = costs[MOST_FUNCTIONS][side];
		for (size_t i = 0; i < world->functions; i++)
			rows[i].run_costs[side] = costs[i][side];
		for (size_t run = 0; run < world->runs; run++)
			simulate_run(world, &event, side, run, seed);
	}
	struct noise_model model = { { world->runs, world->runs }, world->allowance, 0.06, 0.3 };
	assert_ok(noise_judge(&model, &event));
	outcome->first_found += rows[0].verdict == VERDICT_SLOWER;
	outcome->total_found += event.total.verdict != VERDICT_NOISE;
	bool flagged = false;
	for (size_t i = world->slowed; i < world->functions; i++)
		flagged |= rows[i].verdict != VERDICT_NOISE;
	outcome->others_flagged += flagged;
}

static struct outcome try_world(struct world world)
{
	uint64_t seed = 0;
	struct outcome sum = { 0 };
	for (int trial = 0; trial < TRIALS; trial++)
		try_once(&world, &seed, &sum);
	return (struct outcome){ sum.first_found * 100 / TRIALS, sum.total_found * 100 / TRIALS,
				 sum.others_flagged * 100 / TRIALS };
}

/* Without a change nearly nothing is flagged, and with 20% more in one function, just that is. */
static void check_world(struct world world)
{
	struct outcome same = try_world(world);
	assert_in_range(same.others_flagged, 0, 2);
	assert_in_range(same.total_found, 0, 2);
	world.slowed = 1;
	world.slowdown = 0.2;
	struct outcome planted = try_world(world);
	assert_in_range(planted.first_found, 90, 100);
	assert_in_range(planted.others_flagged, 0, 2);
}

static void two_functions_on_a_quiet_machine(UNUSED void **state)
{
	check_world(
		(struct world){ 2, 1, 8000, .drift = 0.02, .scatter = 0.005, .allowance = 0.12 });
}

static void many_functions_on_a_quiet_machine(UNUSED void **state)
{
	check_world(
		(struct world){ 200, 1, 40000, .drift = 0.02, .scatter = 0.01, .allowance = 0.12 });
}

static void repeated_runs_on_a_busy_machine(UNUSED void **state)
{
	check_world(
		(struct world){ 20, 5, 8000, .drift = 0.03, .scatter = 0.02, .allowance = 0.6 });
}

static void wild_drift_and_scatter_are_not_changes(UNUSED void **state)
{
	struct outcome outcome = try_world(
		(struct world){ 50, 1, 20000, .drift = 0.1, .scatter = 0.08, .allowance = 0.6 });
	assert_in_range(outcome.others_flagged, 0, 5);
	assert_in_range(outcome.total_found, 0, 2);
}

static void a_program_that_slows_as_a_whole_is_found(UNUSED void **state)
{
	struct outcome outcome = try_world((struct world){
		3, 1, 8000, .drift = 0.01, .allowance = 0.12, .slowed = 3, .slowdown = 0.2 });
	assert_in_range(outcome.total_found, 95, 100);
}

static void changes_in_half_of_the_functions_are_no_scatter(UNUSED void **state)
{
	struct world world = { 20, 1, 40000, .drift = 0.02, .scatter = 0.01, .allowance = 0.12 };
	world.slowed = world.functions;
	world.alternate = true;
	world.slowdown = 2;
	assert_in_range(try_world(world).first_found, 95, 100);
	assert_in_range(try_world(world).total_found, 95, 100);
	world.runs = 3;
	world.slowdown = 0.3;
	assert_in_range(try_world(world).first_found, 95, 100);
}

static void a_handful_of_samples_proves_nothing(UNUSED void **state)
{
	struct outcome outcome = try_world((struct world){ 20, 1, 30, .allowance = 0.12 });
	assert_in_range(outcome.others_flagged, 0, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_functions_on_a_quiet_machine),
		cmocka_unit_test(many_functions_on_a_quiet_machine),
		cmocka_unit_test(repeated_runs_on_a_busy_machine),
		cmocka_unit_test(wild_drift_and_scatter_are_not_changes),
		cmocka_unit_test(a_program_that_slows_as_a_whole_is_found),
		cmocka_unit_test(changes_in_half_of_the_functions_are_no_scatter),
		cmocka_unit_test(a_handful_of_samples_proves_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
