/* The files that stat reads: metric groups with their formulas, and --config. */
#include "record/stat/config_file.h"
#include "record/stat/metric_group.h"
#include "tests/fuzz/target.h"

static void evaluate_recipe(const struct recipe *recipe)
{
	REQUIRE(recipe->names.count == 1 + recipe->events.count + recipe->metrics.count);
	AUTO_VECTOR VECTOR(double) values = { 0 };
	for (size_t i = 0; i <= recipe->events.count; i++)
		REQUIRE(vector_push(&values, (double)i));
	vector_for_each(metric, &recipe->metrics) {
		vector_for_each(name, &metric->inputs)
			REQUIRE(*name < values.count);
		double value = formula_evaluate(metric->formula, values.items);
		REQUIRE(vector_push(&values, value));
		touch_text(metric->name);
		touch_text(metric->unit);
	}
}

static void run_ini(struct span input)
{
	AUTO_METRIC_GROUP struct metric_group group = { 0 };
	if (!error_discard(metric_group_parse(&group, "input", input))) {
		vector_for_each(recipe, &group.recipes)
			evaluate_recipe(recipe);
	}
	AUTO(arena_deinit) struct arena storage = { 0 };
	AUTO_VECTOR config_event_vector events = { 0 };
	if (!error_discard(config_file_parse("input", input, &storage, &events)))
		REQUIRE(events.count);
	vector_for_each(event, &events)
		touch_text(event->pmu_spelling ?: event->name);
}

static void make_ini_seeds(seed_vector *seeds)
{
	buffer_put_text(seed_add(seeds), "description = Faults\n"
					 "[events together]\n"
					 "page-faults\n"
					 "work = cpu/event=0xc0/ # counted\n"
					 "[metrics]\n"
					 "rate [K/s] = page-faults / seconds * 1e-3\n"
					 "rest [%] = max(0, min(100, -(rate - work) + 2.5))\n"
					 "[events]\n"
					 "cs\n");
	buffer_put_text(seed_add(seeds), "\xef\xbb\xbf; a comment\r\n"
					 "[other]\r\n"
					 "a b\r\n"
					 "[dynamic]\r\n"
					 "cpu.cycles\r\n"
					 " software.page-faults \r\n");
}

const struct fuzz_target ini_target = { "ini", run_ini, make_ini_seeds };
