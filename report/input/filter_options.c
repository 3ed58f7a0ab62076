#include "report/input/filter_options.h"

#include "common/base/clock.h"
#include "common/cli/moment.h"
#include "format/labels.h"

/* The first rows are in the order of enum filter_kind. */
const struct option_spec filter_option_specs[] = {
	{ 'e', "event", "EVENTS", "only these events", FILTER_AT(FILTER_EVENT) },
	{ 'c', "comm", "NAMES", "only threads with these names", FILTER_AT(FILTER_COMM) },
	{ 0, "pid", "PIDS", "only these processes", FILTER_AT(FILTER_PID) },
	{ 0, "tid", "TIDS", "only these threads", FILTER_AT(FILTER_TID) },
	{ 'C', "cpu", "CPUS", "only these CPUs, such as 0-3,8", FILTER_AT(FILTER_CPU) },
	{ 0, "time", "START,END",
	  "only this time: in seconds as script shows them, from the start (+1.5,+3), or in "
	  "percent (10%-20%)",
	  FILTER_AT(FILTER_TIME) },
	{ 0, "region", "NAMES", "only inside these marked regions", FILTER_AT(FILTER_REGION) },
	{ 'd', "dso", "NAMES", "only these binaries", FILTER_AT(FILTER_DSO) },
	{ 'S', "symbol", "NAMES", "only these functions; * and ? match any text",
	  FILTER_AT(FILTER_SYMBOL) },
	CHOICE_OPTIONS,
	{ 0, "events", "EVENTS", NULL, FILTER_AT(FILTER_EVENT) },
	{ 0, "comms", "NAMES", NULL, FILTER_AT(FILTER_COMM) },
	{ 0, "pids", "PIDS", NULL, FILTER_AT(FILTER_PID) },
	{ 0, "tids", "TIDS", NULL, FILTER_AT(FILTER_TID) },
	{ 0, "cpus", "CPUS", NULL, FILTER_AT(FILTER_CPU) },
	{ 0, "regions", "NAMES", NULL, FILTER_AT(FILTER_REGION) },
	{ 0, "dsos", "NAMES", NULL, FILTER_AT(FILTER_DSO) },
	{ 0, "symbols", "NAMES", NULL, FILTER_AT(FILTER_SYMBOL) },
	{ 0 },
};

void filter_options_deinit(struct filter_options *options)
{
	for (size_t kind = 0; kind < FILTER_KIND_COUNT; kind++)
		vector_deinit(&options->values[kind]);
}

/* As with other options of one value, the last that is given counts. */
static struct error *parse_moment(const struct filter_options *options, enum filter_kind kind,
				  uint64_t *ret)
{
	const string_vector *values = &options->values[kind];
	*ret = 0;
	if (!values->count)
		return NULL;
	if (options->values[FILTER_TIME].count)
		return error_usage("--time cannot go with --since or --until");
	return error_wrap(moment_parse(*vector_last(values), clock_now_ns(CLOCK_REALTIME), ret),
			  "--%s", filter_option_specs[kind].name);
}

struct error *filter_options_query(const struct filter_options *options, struct store_query *query)
{
	query->labels = &options->values[FILTER_LABEL];
	vector_for_each(label, query->labels)
		TRY(label_check(*label));
	struct wall_range *range = &query->range;
	TRY(parse_moment(options, FILTER_SINCE, &range->since_ns));
	TRY(parse_moment(options, FILTER_UNTIL, &range->until_ns));
	if (range->until_ns && range->until_ns <= range->since_ns)
		return error_usage("--until, %s, is not after --since, %s",
				   text_of_moment(range->until_ns).text,
				   text_of_moment(range->since_ns).text);
	return NULL;
}
