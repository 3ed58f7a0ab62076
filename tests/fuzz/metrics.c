/* Vendors' metrics with their formulas, a trace's list of metrics, and saved counts. */
#include <math.h>

#include "format/trace/metric_definitions.h"
#include "record/names/builtin_models.h"
#include "record/stat/saved_plan.h"
#include "record/stat/topdown.h"
#include "record/stat/vendor_recipe.h"
#include "tests/fuzz/target.h"

/* They state every constant of the seeds, so that no result depends on this machine. */
#define COUNTS "event,value\nA.B,10\nC,30\ncpu_cycles,7\n#smt_on,1\nduration_time,1e9\n"

static struct error *bind_numbered_word(void *storage, const char *word, const struct formula **ret)
{
	return formula_of_name(strtoul(word, NULL, 10), storage, ret);
}

/* A formula that has been spelled, as for a trace, has the same value when it is read again. */
static void check_spelling(const struct recipe *recipe, const struct formula *formula)
{
	AUTO_ARENA struct arena storage = { 0 };
	size_t count = NAME_OF_FIRST_EVENT + recipe->events.count;
	const char **names = arena_alloc(&storage, count * sizeof(*names));
	double *values = arena_alloc(&storage, count * sizeof(*values));
	REQUIRE(names && values);
	for (size_t i = 0; i < count; i++) {
		REQUIRE(names[i] = arena_printf(&storage, "\\%zu", i));
		values[i] = 3 + (double)i;
	}
	AUTO_BUFFER struct buffer text = { 0 };
	formula_spell(formula, names, METRIC_FORMULA_SIZE_LIMIT, &text);
	const struct formula *parsed, *bound;
	if (text.size > METRIC_FORMULA_SIZE_LIMIT || strstr(buffer_text(&text), "(0 / 0)"))
		return;
	struct error *err = formula_parse_published(buffer_text(&text), &storage, &parsed);
	REQUIRE(!err || strstr(err->message, " deep") || strstr(err->message, "too large") ||
		strstr(err->message, " parts"));
	if (error_discard(err) ||
	    error_discard(formula_bind(
		    parsed, &(struct formula_binder){ bind_numbered_word, &storage, &storage },
		    &bound)))
		return;
	double before = formula_evaluate(formula, values), after = formula_evaluate(bound, values);
	REQUIRE(before == after || (isnan(before) && isnan(after)));
}

static void work_out(const vendor_metric_vector *metrics, const struct saved_counts *counts)
{
	AUTO(count_source_deinit) struct count_source source = { .saved = counts };
	struct core_metrics core = { .cpuid = "0x410fd490", .all = *metrics };
	AUTO_METRIC_GROUP struct metric_group group = { 0 };
	struct vendor_request request = { .wants_all = true, .topdown_level = TOPDOWN_LEVEL_LIMIT };
	if (error_discard(vendor_recipe_add(&group, &core, &source, &request)) ||
	    !group.recipes.count)
		return;
	const struct recipe *recipe = &group.recipes.items[0];
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_RESULTS struct results results = { .plan = &plan };
	REQUIRE(!saved_plan_add_all_events(&plan, counts) &&
		!saved_plan_add_recipe(&plan, counts, recipe, false) &&
		!saved_plan_read(counts, &results));
	struct topdown_tree tree =
		topdown_tree_read(&plan, &plan.recipes.items[0], results.places.items[0]);
	REQUIRE(!tree.limit || topdown_is_open(&tree, tree.limit));
	vector_for_each(metric, &recipe->metrics) {
		touch_text(metric->name);
		touch_text(metric->unit);
		check_spelling(recipe, metric->formula);
	}
}

static void run_metrics(struct span input)
{
	AUTO_VECTOR metric_definition_vector definitions = { 0 };
	error_discard(metric_definitions_read(input, &definitions));
	vector_for_each(definition, &definitions)
		touch_text(definition->formula);

	AUTO_VENDOR_TABLE struct vendor_table table = { .wants_metrics = true };
	uint64_t midr;
	error_discard(vendor_file_midr(input, &midr));
	error_discard(vendor_table_parse(&table, input, NULL));
	error_discard(vendor_table_parse(&table, input, "cpu"));
	AUTO_SAVED_COUNTS struct saved_counts counts = { 0 };
	REQUIRE(!saved_counts_parse(&counts, "counts", span_of_string(COUNTS)));
	work_out(&table.metrics.all, &counts);
}

static void make_metric_seeds(seed_vector *seeds)
{
	buffer_put_text(seed_add(seeds),
			"[{\"MetricName\":\"tma_retiring\",\"ScaleUnit\":\"100%\","
			"\"MetricThreshold\":\"tma_retiring > 0.1 | x < 2\","
			"\"MetricExpr\":\"d_ratio(A.B, C - -1) if #SMT_on & has_event(C) ^ 0 else "
			"cpu@A.B\\\\,cmask\\\\=1@\"},"
			"{\"MetricName\":\"x\",\"MetricGroup\":\"G;tma_retiring_group\","
			"\"PublicDescription\":\"Sample with: C_PS;D\","
			"\"MetricExpr\":\"min(tma_retiring % 3, 1) / (duration_time * (C if C >= 2 "
			"else strcmp_cpuid_str(0x410fd493)))\"},"
			"{\"ArchStdEvent\":\"x\"}]");
	buffer_put_text(seed_add(seeds),
			"{\"Metrics\":[{\"MetricName\":\"Retiring\",\"LegacyName\":\"R(%)\","
			"\"Formula\":\"100 * a / (b if smt else c)\","
			"\"Events\":[{\"Name\":\"A.B:c1:SUP\",\"Alias\":\"a\"},{\"Name\":\"C\","
			"\"Alias\":\"b\"}],"
			"\"Constants\":[{\"Name\":\"HYPERTHREADING_ON\",\"Alias\":\"smt\"},{"
			"\"Name\":\"20\",\"Alias\":\"c\"}],"
			"\"Threshold\":{\"Formula\":\"a > = "
			"7\",\"ThresholdMetrics\":[{\"Alias\":\"a\",\"Value\":\"R(%)\"}]}},"
			"{\"MetricName\":\"Part\",\"ParentCategory\":\"Retiring\",\"Formula\":\"#"
			"NA\",\"LocateWith\":\"C;D\"}]}");
	buffer_put_text(seed_add(seeds),
			"{\"product_configuration\":{\"part_num\":\"0xd49\",\"implementer\":"
			"\"0x41\"},\"events\":{\"C\":{\"code\":\"0x11\"}},"
			"\"metrics\":{\"retiring\":{\"formula\":\"100 * C / "
			"CPU_CYCLES\",\"sample_events\":[\"C\"]}},"
			"\"groups\":{\"metrics\":{\"G\":{\"metrics\":[\"retiring\"]}}},"
			"\"methodologies\":{\"topdown_methodology\":"
			"{\"decision_tree\":{\"metrics\":[{\"name\":\"retiring\",\"next_items\":["
			"\"G\",\"retiring\"]}]}}}}");
	metric_definition_put(
		&(struct metric_definition){ "ipc", "", "cycles", "\\instructions / \\cycles" },
		seed_add(seeds));
}

const struct fuzz_target metrics_target = { "metrics", run_metrics, make_metric_seeds };

static void run_counts(struct span input)
{
	AUTO_SAVED_COUNTS struct saved_counts counts = { 0 };
	if (error_discard(saved_counts_parse(&counts, "input", input)))
		return;
	vector_for_each(event, &counts.events) {
		struct saved_event found;
		REQUIRE(!saved_counts_find(&counts, event->name, &found) &&
			found.name == event->name);
		REQUIRE(!(event->value < 0) && event->running <= 1);
	}
	AUTO_VECTOR vendor_metric_vector metrics = { 0 };
	REQUIRE(!builtin_model_add_metrics(&builtin_models[0], &metrics));
	work_out(&metrics, &counts);
}

static void make_count_seeds(seed_vector *seeds)
{
	buffer_put_text(seed_add(seeds),
			"\xef\xbb\xbf"
			"event;value;unit;running_percent;cpu;seconds;kind\r\n"
			"\"cpu/slots/\";60;;50;0;1.5;event\r\ntopdown-retiring:u;<not "
			"counted>;;0;1;1.5;event\r\n#smt_on;1;;;;;constant\r\n");
	buffer_put_text(seed_add(seeds),
			"# started\n\n0.1,CPU0,12,,cpu_core/topdown-fe-bound:u/,9,50.00,,\n"
			"0.2,S0-D0-C0,2,3.5,msec,task-clock,1.00%,9,100.00,0.5,CPUs\n,,,,,1.2,"
			"ipc\n7,,cpu/event=1,edge/k,9,100,,\n");
	buffer_put_text(seed_add(seeds), "{\"interval\":0.1,\"cpu\":\"1\",\"counter-value\":\"5."
					 "0\",\"event\":\"slots\",\"pcnt-running\":99}\n");
	buffer_put_text(
		seed_add(seeds),
		"{\"rows\":[{\"event\":\"UNC_CHA_X:one_unit:c1\",\"value\":3,\"cpuid\":\"x\"}]}");
}

const struct fuzz_target counts_target = { "counts", run_counts, make_count_seeds };
