#include "record/recorder/options.h"

#include <ctype.h>

#include "common/base/store_url.h"
#include "common/base/text.h"
#include "format/labels.h"
#include "record/commands/record_sample_fields.h"
#include "record/heap/source.h"
#include "record/pmu/machine.h"
#include "record/ring/ring.h"

#define DEFAULT_HISTORY_NS (10 * NS_PER_SECOND)
#define DEFAULT_AUX_SAMPLE_SIZE (4 * KIB)
/* These two must fit in a record, whose size is a 16-bit number. */
#define AUX_SAMPLE_LIMIT (60 * KIB)
#define STACK_SNAPSHOT_LIMIT (64 * KIB)
#define BUFFER_LIMIT (2048 * MIB)
#define DEFAULT_SPOOL_SIZE (256 * MIB)
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

static struct error *parse_frequency(void *field, const char *value)
{
	uint64_t *frequency = field;
	if (strcmp(value, "max") == 0) {
		int64_t limit;
		TRY(machine_read_setting("perf_event_max_sample_rate", &limit));
		*frequency = MAX(limit, 1);
		return NULL;
	}
	if (!text_to_u64(value, frequency) || *frequency == 0)
		return error_usage("'%s' is neither a whole number from 1 up nor 'max'", value);
	return NULL;
}

static struct error *want_stacks(void *field, UNUSED const char *value)
{
	struct stack_options *stacks = field;
	stacks->method = stacks->method ?: CALL_GRAPH_DWARF;
	return NULL;
}

static struct error *parse_call_graph(void *field, const char *value)
{
	static const char *const methods[] = { "none", "dwarf", "fp", "lbr", NULL };
	const char *comma = strchrnul(value, ',');
	AUTO_FREE char *name = strndup(value, comma - value);
	TRY_ALLOC(name);
	int method;
	TRY(text_choose(name, methods, "method", &method));
	struct stack_options *stacks = field;
	*stacks = (struct stack_options){ .method = (enum call_graph)method };
	if (!*comma)
		return NULL;
	if (method != CALL_GRAPH_DWARF && method != CALL_GRAPH_FP)
		return error_usage("%s takes no size", name);
	uint64_t limit = method == CALL_GRAPH_DWARF ? STACK_SNAPSHOT_LIMIT : UINT16_MAX;
	if (!text_to_size(comma + 1, &stacks->size) || stacks->size == 0 || stacks->size > limit)
		return error_usage("'%s' is not a size from 1 to %s", comma + 1,
				   text_of_count(limit).text);
	return NULL;
}

/* Pages, or bytes if it has a unit; rounded up to what the kernel takes. */
static struct error *parse_buffer_size(const char *text, size_t *ret)
{
	uint64_t pages, size;
	if (!*text)
		return NULL;
	if (text_to_u64(text, &pages))
		size = MIN(pages, BUFFER_LIMIT) * page_size();
	else if (!text_to_size(text, &size))
		size = 0;
	if (size == 0 || size > BUFFER_LIMIT)
		return error_usage("'%s' is not a number of pages, or a size such as 4M, up to %s",
				   text, text_of_size(BUFFER_LIMIT).text);
	for (*ret = page_size(); *ret < size;)
		*ret *= 2;
	return NULL;
}

static struct error *parse_buffers(void *field, const char *value)
{
	struct buffer_options *buffers = field;
	const char *comma = strchrnul(value, ',');
	AUTO_FREE char *ring = strndup(value, comma - value);
	TRY_ALLOC(ring);
	TRY(parse_buffer_size(ring, &buffers->ring));
	return parse_buffer_size(*comma ? comma + 1 : "", &buffers->aux);
}

static struct error *parse_delay(void *field, const char *value)
{
	if (!value || strcmp(value, "-1") == 0)
		*(uint64_t *)field = DELAY_UNTIL_TOLD;
	else if (!text_to_duration(value, NS_PER_MS, field))
		return error_usage("'%s' is not a time such as 100 (milliseconds) or 2s", value);
	return NULL;
}

static struct error *parse_duration(void *field, const char *value)
{
	if (!text_to_duration(value, NS_PER_SECOND, field) || *(uint64_t *)field == 0)
		return error_usage("'%s' is not a time above 0, such as 2.5 (seconds), 100ms or 5m",
				   value);
	return NULL;
}

/* As in perf, 5m is five minutes and 5M is five megabytes. */
static struct error *parse_rotation_trigger(struct rotation_options *rotation, const char *word)
{
	if (strcmp(word, "signal") == 0)
		return NULL;
	bool has_unit = *word && isalpha((unsigned char)word[strlen(word) - 1]);
	bool is_size = strpbrk(word, "BKMGbkg");
	if (is_size ? text_to_size(word, &rotation->size) && rotation->size
		    : has_unit && text_to_duration(word, 1, &rotation->interval_ns) &&
			      rotation->interval_ns >= SHORTEST_INTERVAL_NS)
		return NULL;
	return error_usage("'%s' is not 'signal', a size such as 100M, or a time such as 30s or 5m",
			   word);
}

static struct error *parse_rotation(void *field, const char *value)
{
	struct rotation_options *rotation = field;
	rotation->enabled = true;
	AUTO_FREE char *copy = strdup(value ?: "signal");
	TRY_ALLOC(copy);
	for (char *rest = copy, *word; (word = strsep(&rest, ","));)
		TRY(parse_rotation_trigger(rotation, word));
	return NULL;
}

/* So `--switch-output 1m` is a time, and `--switch-output 7z` still runs a command. */
static bool is_rotation(const char *word)
{
	return isdigit((unsigned char)*word) &&
	       !error_discard(parse_rotation(&(struct rotation_options){ 0 }, word));
}

/* perf's `e` asks for a snapshot at the end, which pmrec always takes. */
static struct error *parse_aux_snapshot(void *field, const char *value)
{
	uint64_t *size = field;
	const char *text = !value ? "" : value + (*value == 'e');
	*size = BUFFER_LIMIT;
	if (*text && (!text_to_size(text, size) || *size == 0))
		return error_usage("'%s' is not a size such as 4096 or 64K", text);
	return NULL;
}

static struct error *parse_aux_sample(void *field, const char *value)
{
	uint64_t *size = field;
	*size = DEFAULT_AUX_SAMPLE_SIZE;
	if (value && (!text_to_size(value, size) || *size == 0 || *size > AUX_SAMPLE_LIMIT))
		return error_usage("'%s' is not a size from 1 to 60K", value);
	return NULL;
}

static struct error *parse_heap(void *field, const char *value)
{
	uint64_t *interval = field;
	*interval = HEAP_DEFAULT_INTERVAL;
	if (value &&
	    (!text_to_size(value, interval) || *interval == 0 || *interval > HEAP_INTERVAL_LIMIT))
		return error_usage("'%s' is not a size from 1, for every call, to 1G", value);
	return NULL;
}

/* The instructions of JITs say to give perf -k mono. */
static struct error *parse_clock(UNUSED void *field, const char *value)
{
	static const char *const names[] = { "1", "mono", "monotonic", "CLOCK_MONOTONIC" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(value, names[i]) == 0)
			return NULL;
	}
	return error_usage("pmrec records on CLOCK_MONOTONIC, not '%s'\n"
			   "pmrec info relates that to the wall clock",
			   value);
}

static struct error *ignore(UNUSED void *field, UNUSED const char *value)
{
	return NULL;
}

#define AT(kind, member) OPTION_AT(kind, struct record_options, member)
#define PARSED(member, function) AT(CALLBACK, member), .parse = (function)
#define MAYBE_PARSED(member, function) PARSED(member, function), .value_optional = true
/* One of perf's options that asks for what pmrec does anyway. */
#define IMPLIED(letter, name) letter, name, NULL, NULL, PARSED(quiet, ignore)

static const char *const python_modes[] = { "auto", "bpf", "stop", "off", NULL };

static const struct option_spec event_specs[] = {
	{ 'e', "event", "EVENTS", "what to sample (default cycles:P); see pmrec list",
	  AT(LIST, events) },
	{ 'M', "metrics", "GROUPS",
	  "read these metrics' counts with each sample, for report --metrics", AT(LIST, metrics) },
	{ 'F', "freq", "HZ", "samples a second, or max (default 3907; 953 with stacks)",
	  PARSED(frequency, parse_frequency) },
	{ 'c', "count", "PERIOD", "take a sample after every PERIOD events", AT(NUMBER, period) },
	{ 0, "mem", NULL, "sample memory accesses, as this machine can; implies -d and -W",
	  AT(FLAG, memory) },
	{ 0, "all-user", NULL, "sample user mode only", AT(FLAG, all_user) },
	{ 0, "all-kernel", NULL, "sample the kernel only", AT(FLAG, all_kernel) },
	{ 0, "own-tasks-only", NULL, "never sample whole CPUs to catch the target's short tasks",
	  AT(FLAG, own_tasks_only) },
	{ 0, "strict", NULL, "fail rather than record anything else than was asked for",
	  AT(FLAG, strict) },
	{ 0 },
};

static const struct option_spec sample_specs[] = {
	{ 'g', "stacks", NULL, "call stacks; they need no frame pointers",
	  PARSED(stacks, want_stacks) },
	{ 0, "call-graph", "METHOD", "call stacks by dwarf[,SIZE] (as -g), fp[,DEPTH] or lbr",
	  PARSED(stacks, parse_call_graph) },
	{ 0, "user-callchains", NULL, "leave the kernel's callers out of stacks",
	  AT(FLAG, user_stacks) },
	{ 0, "keep-stacks", NULL, "store the stack memory too, to unwind it again later",
	  AT(FLAG, keep_stacks) },
	{ 0, "python", "MODE",
	  "how Python frames are read: auto, bpf (never stop a thread), stop (also with -p), or "
	  "off",
	  AT(CHOICE, python), .choices = python_modes },
	{ 0, "off-cpu", NULL, "where threads wait, for how long, and who wakes them",
	  AT(FLAG, off_cpu) },
	{ 0, "heap", "BYTES",
	  "who allocates and what leaks, with a sample every BYTES (default 512K; 1 for every "
	  "call)",
	  MAYBE_PARSED(heap_interval, parse_heap) },
	{ 0, "switch-events", NULL, "a record of every context switch", AT(FLAG, switch_events) },
	{ 0, "all-cgroups", NULL, "the labels cgroup, unit and container (--push implies it)",
	  AT(FLAG, all_cgroups) },
	{ 'd', "data", NULL, "the data's address and source", PARSED(sample_type, want_data) },
	{ 'W', "weight", NULL, "the latency or other cost", PARSED(sample_type, want_weight) },
	{ 0, "phys-data", NULL, "the data's physical address",
	  PARSED(sample_type, want_physical_address) },
	{ 0, "data-page-size", NULL, "the size of the data's page",
	  PARSED(sample_type, want_data_page_size) },
	{ 0, "code-page-size", NULL, "the size of the code's page",
	  PARSED(sample_type, want_code_page_size) },
	{ 0, "transaction", NULL, "why a hardware transaction aborted",
	  PARSED(sample_type, want_transaction) },
	{ 'b', "branch-any", NULL, "the last branches taken",
	  PARSED(branch_sample_type, parse_branch_filter) },
	{ 'j', "branch-filter", "KINDS", "the last branches of some kinds, such as any_call,u",
	  PARSED(branch_sample_type, parse_branch_filter) },
	{ 0, "user-regs", "NAMES", "user-mode registers (default all)",
	  MAYBE_PARSED(user_registers, parse_registers) },
	{ 'I', "intr-regs", "NAMES", "the registers at the interrupt (default all)",
	  MAYBE_PARSED(interrupt_registers, parse_registers) },
	{ 0, "kcore", NULL, "a copy of the kernel's code, by which its hardware trace is decoded",
	  AT(FLAG, copies_kernel) },
	{ 0, "aux-sample", "SIZE", "the newest AUX data of the group's leader (default 4K)",
	  MAYBE_PARSED(aux_sample_size, parse_aux_sample) },
	{ 'k', "clockid", "CLOCK", NULL, PARSED(quiet, parse_clock) },
	{ IMPLIED('T', "timestamp") },
	{ IMPLIED('P', "period") },
	{ IMPLIED('R', "raw-samples") },
	{ IMPLIED(0, "sample-cpu") },
	{ IMPLIED(0, "sample-identifier") },
	{ 0 },
};

static const struct option_spec timing_specs[] = {
	{ 0, "duration", "SECONDS", "stop after this long", PARSED(duration_ns, parse_duration) },
	{ 'D', "delay", "MS", "start after this long", PARSED(delay_ns, parse_delay) },
	{ 0, "paused", NULL, "start at SIGUSR1, which also pauses again, or by --control",
	  PARSED(delay_ns, parse_delay) },
	{ 0, "start-paused", NULL, NULL, PARSED(delay_ns, parse_delay) },
	{ 0, "control", "fifo:PATH[,ACK]", "obey enable, disable, snapshot, stop and ping",
	  AT(TEXT, control) },
	{ 0 },
};

static const struct option_spec output_specs[] = {
	{ 'o', "output", "FILE",
	  "the trace (default trace.pmr; - is a pipe); %h is the host, %p the pid, %t the time "
	  "and %r the MPI rank",
	  AT(TEXT, output) },
	{ 'm', "mmap-pages", "PAGES[,AUXPAGES]", "the size of each CPU's ring and AUX buffer",
	  PARSED(buffers, parse_buffers) },
	{ 0, "overwrite", NULL, "keep only the recent past, and write it at SIGUSR2 and the end",
	  AT(FLAG, overwrite) },
	{ 0, "history", "SECONDS", "how much of the past to keep (with -g, the default is 10)",
	  PARSED(history_ns, parse_duration) },
	{ 'S', "snapshot", "SIZE", "take AUX data only at SIGUSR2 and the end",
	  MAYBE_PARSED(aux_snapshot_size, parse_aux_snapshot) },
	{ 0, "trigger", "FUNCTION", "with -S: take it whenever that function is reached",
	  AT(TEXT, trigger) },
	{ 0, "switch-output", "WHEN", "start a new trace at SIGUSR2, a size (100M) or a time (5m)",
	  MAYBE_PARSED(rotation, parse_rotation), .is_value = is_rotation },
	{ 0, "switch-max-files", "N", "keep only the newest N traces", AT(NUMBER, max_files) },
	{ 0, "jobs", "N", "unwind on at most N threads (default: half of the CPUs, up to 16)",
	  AT(NUMBER, jobs) },
	{ 0, "flush-interval", "MS", "write at least this often (default 1000)",
	  AT(MILLISECONDS, flush_interval_ns) },
	{ 0, "arguments", NULL, "keep the arguments of processes that pmrec did not start, too",
	  AT(FLAG, arguments) },
	{ 0, "no-arguments", NULL, "keep no arguments, which may hold secrets",
	  AT(FLAG, no_arguments) },
	{ 'N', "no-buildid-cache", NULL, "keep no copies of the sampled binaries in ~/.cache",
	  AT(FLAG, no_build_cache) },
	{ 0, "no-jvm-attach", NULL, "ask no JVM for the names of its code",
	  AT(FLAG, no_jvm_attach) },
	{ 0, "pack", NULL, "add lines, source and code at the end, as pmrec pack does",
	  AT(FLAG, pack) },
	{ 'q', "quiet", NULL, "print only warnings and errors", AT(FLAG, quiet) },
	{ 'z', "compression-level", "LEVEL", NULL, MAYBE_PARSED(quiet, ignore) },
	{ IMPLIED('N', "no-buildid-cache") },
	{ IMPLIED('B', "no-buildid") },
	{ IMPLIED(0, "no-bpf-event") },
	{ IMPLIED(0, "buildid-mmap") },
	{ 0 },
};

static const struct option_spec fleet_specs[] = {
	{ 0, "label", "KEY=VALUE", "a label to choose and sort traces by, such as service=api",
	  AT(LIST, labels) },
	{ 0, "push", "URL",
	  "store each finished trace in clickhouse://HOST:PORT/DATABASE; with --switch-output "
	  "the default rate is 19",
	  AT(TEXT, push.url) },
	{ 0, "spool-size", "SIZE", "how much may wait for the store (default 256M)",
	  AT(SIZE, push.spool_size) },
	{ 0 },
};

static void apply_implications(struct record_options *options)
{
	if (options->keep_stacks || options->off_cpu || options->heap_interval)
		options->stacks.method = options->stacks.method ?: CALL_GRAPH_DWARF;
	if (options->memory)
		options->sample_type |=
			PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	options->overwrite |= options->history_ns > 0;
	/* A ring holds only milliseconds of stack snapshots, and no switch from before those. */
	if (options->overwrite && (options->stacks.method == CALL_GRAPH_DWARF || options->off_cpu ||
				   options->heap_interval))
		options->history_ns = options->history_ns ?: DEFAULT_HISTORY_NS;
	options->flush_interval_ns = MAX(options->flush_interval_ns, SHORTEST_INTERVAL_NS);
}

static struct error *check_combinations(const struct record_options *options)
{
	if (options->frequency && options->period)
		return error_usage("-F and -c both set the rate: give one");
	if (options->period > INT64_MAX)
		return error_usage("-c: the kernel takes no period of 2^63 or more");
	if (options->arguments && options->no_arguments)
		return error_usage("--arguments and --no-arguments contradict each other");
	if (options->all_user && options->all_kernel)
		return error_usage("--all-user and --all-kernel leave nothing to sample");
	if (options->keep_stacks && options->stacks.method != CALL_GRAPH_DWARF)
		return error_usage("--keep-stacks needs --call-graph dwarf");
	if (options->stacks.method == CALL_GRAPH_LBR && options->branch_sample_type)
		return error_usage("--call-graph lbr takes the branch records that -b and -j need");
	if (options->trigger && !options->aux_snapshot_size)
		return error_usage(
			"--trigger takes the snapshots of a hardware trace, so it needs -S\n"
			"for example: pmrec record -e intel_pt//u -S --trigger %s COMMAND",
			options->trigger);
	if (options->copies_kernel && options->overwrite)
		return error_usage("--kcore does not go with --overwrite\nto keep only the recent "
				   "past of a hardware trace, use -S");
	if (options->max_files && !options->rotation.enabled && !options->overwrite)
		return error_usage("--switch-max-files needs --switch-output or --overwrite");
	if (options->overwrite && options->rotation.size)
		return error_usage("--overwrite writes nothing that could reach a size\n"
				   "give --switch-output a time instead");
	if (options->pack && options->rotation.enabled)
		return error_usage("--pack works on one trace, not with --switch-output\n"
				   "run pmrec pack on the traces that you want to keep");
	return NULL;
}

/* The URL is checked before anything is written, since the trace holds the command line. */
static struct error *complete_pushing(struct record_options *options)
{
	vector_for_each(label, &options->labels)
		TRY(label_check(*label));
	struct push_options *push = &options->push;
	struct store_url url;
	if (push->url)
		TRY(store_url_parse(push->url, &url));
	if (push->url && strcmp(options->output, "-") == 0)
		return error_usage("--push needs a file, and not -o -");
	if (!records_as_agent(options))
		return push->spool_size
			       ? error_usage("--spool-size needs --push and --switch-output")
			       : NULL;
	if (options->pack)
		return error_usage("--push adds the lines itself, and needs no --pack");
	push->spool_size = push->spool_size ?: DEFAULT_SPOOL_SIZE;
	/* The agent deletes the traces, since it knows which are stored. */
	push->spool_files = options->max_files;
	options->max_files = 0;
	return NULL;
}

/* The command's arguments are the end of pmrec's command line, and are quoted alike. */
static struct error *cut_command_line(struct record_options *options)
{
	AUTO_BUFFER struct buffer tail = { 0 };
	spell_command(options->command + 1, &tail);
	TRY(buffer_check(&tail));
	if (tail.size)
		options->command_line[strlen(options->command_line) - tail.size - strlen(" ")] =
			'\0';
	return NULL;
}

struct error *record_options_parse(struct record_options *options, int argc, char **argv)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_put_text(&text, "pmrec ");
	spell_command(argv, &text);
	TRY_ALLOC(options->command_line = buffer_take_text(&text));
	options->output = "trace.pmr";
	options->flush_interval_ns = NS_PER_SECOND;

	const struct option_group groups[] = {
		{ "Events", event_specs, options },
		{ "Targets (default: the command)", target_option_specs, &options->target },
		{ "What to add to samples", sample_specs, options },
		{ "When to record", timing_specs, options },
		{ "Output", output_specs, options },
		{ "Many machines", fleet_specs, options },
		{ "Finding symbols", locator_option_specs, &options->locator },
	};
	const struct command_line line = {
		.name = "record",
		.synopsis = "[OPTIONS] [--] [COMMAND...]",
		.description = "Samples a command, running processes or the whole machine into a "
			       "trace\nthat can be reported anywhere.\n",
		COMMON_OPTIONS("stacks", "event", "freq", "pid", "all-cpus", "duration", "off-cpu",
			       "heap", "mem", "output"),
		.examples = "  pmrec record ./app                    where does the time go?\n"
			    "  pmrec record -g ./app                 the same, with call stacks\n"
			    "  pmrec record -e r003c:upp ./app       a raw event, precisely\n"
			    "  pmrec record -p 1234 --duration 10    a running process\n"
			    "  pmrec record --off-cpu ./app          blocked time too\n"
			    "  pmrec record --heap ./app             allocations and leaks too\n"
			    "  pmrec record -a --overwrite           a flight recorder\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
		.operands_are_command = true,
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	options->command = operands.items;
	options->helped = operands.helped;
	apply_implications(options);
	if (options->no_arguments && options->command[0])
		TRY(cut_command_line(options));
	return options->helped ? NULL : check_combinations(options) ?: complete_pushing(options);
}

void record_options_deinit(struct record_options *options)
{
	vector_deinit(&options->events);
	vector_deinit(&options->metrics);
	vector_deinit(&options->labels);
	target_options_deinit(&options->target);
	locator_options_deinit(&options->locator);
	free(options->command_line);
}
