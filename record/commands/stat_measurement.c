#include "record/commands/stat_measurement.h"

#include <inttypes.h>
#include <poll.h>

#include "common/base/clock.h"
#include "record/commands/stat_topdown.h"
#include "record/pmu/machine.h"
#include "record/stat/regions.h"
#include "record/stat/saved_plan.h"
#include "record/target/breakpoints.h"

#define POLL_NS (10 * NS_PER_MS)

struct run {
	struct measurement *measurement;
	struct results *results;
	struct launch launch;
	struct counters counters;
	struct regions regions;
	uint64_t start_ns;
	uint64_t last_read_ns;
	uint64_t intervals;
};

static void run_deinit(struct run *run)
{
	launch_deinit(&run->launch);
	counters_deinit(&run->counters);
	regions_deinit(&run->regions);
}

static double seconds_between(uint64_t start_ns, uint64_t end_ns)
{
	return (double)(end_ns - start_ns) / NS_PER_SECOND;
}

static struct error *warn(struct measurement *measurement, const char *text)
{
	/* Repeated runs have the same faults. */
	vector_for_each(earlier, &measurement->warnings) {
		if (strcmp(*earlier, text) == 0)
			return NULL;
	}
	TRY_ALLOC(vector_push(&measurement->warnings, text));
	return NULL;
}

static struct error *run_start(struct run *run)
{
	struct measurement *measurement = run->measurement;
	const struct stat_printer *printer = &measurement->printer;
	if (printer->has_regions)
		TRY(regions_init(&run->regions, measurement->plan));
	if (measurement->command[0])
		TRY(launch_init(
			&run->launch, measurement->supervisor,
			&(struct launch_options){ .argv = measurement->command,
						  .divert_stdout = measurement->divert_stdout }));
	/* Counting the whole command as well would take counters from its regions. */
	if (!printer->has_regions)
		TRY(counters_init(&run->counters, measurement->plan, measurement->target,
				  printer->breakdown, run->launch.pid));
	if (run->counters.set.uncertain_threads)
		TRY(warn(measurement,
			 "threads that began while pmrec attached may not be counted"));
	event_set_start(&run->counters.set);
	run->start_ns = run->last_read_ns = clock_now_ns(CLOCK_MONOTONIC);
	struct error *err = breakpoints_release(&run->launch, &run->counters.set);
	if (err)
		measurement->status = run->launch.status;
	return err;
}

static struct error *print_interval(struct run *run, uint64_t now_ns)
{
	struct stat_printer *printer = &run->measurement->printer;
	TRY(counters_read(&run->counters, run->results));
	results_close_run(run->results, seconds_between(run->last_read_ns, now_ns));
	TRY(printer_put_results(printer, run->results, seconds_between(run->start_ns, now_ns)));
	results_deinit(run->results);
	run->last_read_ns = now_ns;
	run->intervals++;
	return fflush(printer->out) ? error_from_errno("cannot write the results") : NULL;
}

static bool has_all_intervals(const struct run *run)
{
	return run->intervals && run->intervals == run->measurement->interval_limit;
}

/* Intervals end at multiples of their length, so that a late one does not delay the rest. */
static uint64_t interval_end_ns(const struct run *run)
{
	uint64_t length = run->measurement->interval_ns;
	if (!length)
		return UINT64_MAX;
	return run->last_read_ns + length - (run->last_read_ns - run->start_ns) % length;
}

/* Returns whether to go on measuring. */
static bool wait_until(struct run *run, uint64_t deadline_ns)
{
	struct measurement *measurement = run->measurement;
	uint64_t wait_ns = growth(deadline_ns, clock_now_ns(CLOCK_MONOTONIC));
	/* Nothing announces a full thread log, or the end of a target that is not a child. */
	const struct target *target = measurement->target;
	if (run->counters.threads.rings.count || target->ids.count || target->cgroups.count)
		wait_ns = MIN(wait_ns, POLL_NS);
	struct pollfd signals = { .fd = measurement->supervisor->signal_fd, .events = POLLIN };
	struct timespec timeout = { (time_t)(wait_ns / NS_PER_SECOND),
				    (long)(wait_ns % NS_PER_SECOND) };
	ppoll(&signals, 1, &timeout, NULL);

	struct received_signal received = supervisor_next_signal(measurement->supervisor, 0);
	if (launch_must_stop_at(&run->launch, received)) {
		measurement->interrupted = true;
		launch_forward(&run->launch, received);
		/* What the command does on its way out is part of its counts. */
		if (run->launch.pid)
			launch_wait(&run->launch, -1);
		return false;
	}
	return !(run->launch.pid && launch_has_ended(&run->launch)) && !target_has_ended(target);
}

static struct error *run_wait(struct run *run)
{
	uint64_t duration_ns = run->measurement->duration_ns;
	uint64_t end_ns = duration_ns ? run->start_ns + duration_ns : UINT64_MAX;
	while (!has_all_intervals(run) && wait_until(run, MIN(end_ns, interval_end_ns(run)))) {
		uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
		TRY(thread_log_drain(&run->counters.threads));
		if (now_ns >= end_ns)
			break;
		if (now_ns >= interval_end_ns(run))
			TRY(print_interval(run, now_ns));
	}
	return NULL;
}

/* Whether the one total is of the command and all its children, as getrusage() is. */
static bool counts_whole_command(const struct measurement *measurement)
{
	const struct target *target = measurement->target;
	const struct stat_printer *printer = &measurement->printer;
	return target->kind == TARGET_COMMAND && target->inherit && !target->cpus_chosen &&
	       printer->breakdown == BREAKDOWN_NONE && !printer->has_intervals &&
	       !printer->has_regions;
}

static struct error *check_timers(const struct measurement *measurement)
{
	vector_for_each(measure, &measurement->plan->measures) {
		bool is_cpu_time = measure->timer == TIMER_USER || measure->timer == TIMER_SYSTEM;
		if (is_cpu_time && !counts_whole_command(measurement))
			return error_usage("%s is known only as a total for a command and its "
					   "children\ntask-clock counts CPU time anywhere",
					   measure->name);
	}
	return NULL;
}

static double seconds_of_timeval(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* The kernel tells any parent its children's CPU time, and how often they were switched out. */
static void take_from_usage(const struct run *run)
{
	const struct measurement *measurement = run->measurement;
	if (!counts_whole_command(measurement))
		return;
	const struct rusage *usage = &run->launch.usage;
	for (size_t i = 0; i < measurement->plan->measures.count; i++) {
		const struct measure *measure = &measurement->plan->measures.items[i];
		struct count_sum *sum = &run->results->places.items[0]->sums[i];
		if (measure->timer == TIMER_USER)
			*sum = count_sum_of_time(seconds_of_timeval(usage->ru_utime));
		if (measure->timer == TIMER_SYSTEM)
			*sum = count_sum_of_time(seconds_of_timeval(usage->ru_stime));
		if (measure->blind && measure->is_context_switches)
			*sum = (struct count_sum){
				.present = true,
				.notes = NOTE_FROM_RUSAGE,
				.estimate = (double)(usage->ru_nvcsw + usage->ru_nivcsw),
			};
	}
}

static struct error *read_counters(struct run *run)
{
	TRY(counters_read(&run->counters, run->results));
	take_from_usage(run);
	const struct thread_log *log = &run->counters.threads;
	if (!log->lost && log->running <= 0)
		return NULL;
	return warn(
		run->measurement,
		log->lost ? "threads came and went too fast to follow: the first thread's counts "
			    "include some of theirs"
			  : "the first thread's counts include those of threads and children that "
			    "were still running");
}

static struct error *read_regions(struct run *run)
{
	struct measurement *measurement = run->measurement;
	TRY(regions_read(&run->regions, measurement->printer.breakdown == BREAKDOWN_THREAD,
			 run->results));
	/* Every run of a program tends to have the same faults. */
	if (measurement->warnings.count)
		return NULL;
	TRY(collector_warnings(&run->regions.collector, true, &measurement->storage,
			       &measurement->warnings));
	if (!measurement->warnings.count && !run->results->places.count)
		TRY(warn(measurement,
			 "the command marked no region\nit must call libpmrec, and keep "
			 "pmrec's user and the variable " CHANNEL_VARIABLE));
	return NULL;
}

static void end_command(struct run *run)
{
	struct measurement *measurement = run->measurement;
	struct launch *launch = &run->launch;
	if (!launch->pid)
		return;
	if (!launch_has_ended(launch))
		launch_dismiss(launch);
	launch_wait(launch, -1);
	if (!measurement->status) {
		measurement->status = launch->status;
		measurement->fatal_signal = launch->status ? launch->fatal_signal : 0;
	}
	measurement->times.has_cpu_times = measurement->target->kind == TARGET_COMMAND;
	measurement->times.user_seconds += seconds_of_timeval(launch->usage.ru_utime);
	measurement->times.system_seconds += seconds_of_timeval(launch->usage.ru_stime);
}

static struct error *run_once(struct measurement *measurement, struct results *results)
{
	AUTO(run_deinit) struct run run = { .measurement = measurement, .results = results };
	TRY(run_start(&run));
	TRY(run_wait(&run));
	event_set_enable(&run.counters.set, false);
	uint64_t end_ns = clock_now_ns(CLOCK_MONOTONIC);
	series_add_number(&measurement->times.elapsed, seconds_between(run.start_ns, end_ns));
	end_command(&run);

	if (measurement->interval_ns)
		return has_all_intervals(&run) ? NULL : print_interval(&run, end_ns);
	TRY(measurement->printer.has_regions ? read_regions(&run) : read_counters(&run));
	results_close_run(results, seconds_between(run.start_ns, end_ns));
	return NULL;
}

/* Runs --pre or --post, which may be NULL, while nothing is being counted. */
static struct error *run_hook(const struct measurement *measurement, const char *script,
			      int *ret_status)
{
	*ret_status = 0;
	if (!script)
		return NULL;
	const char *argv[] = { "/bin/sh", "-c", script, NULL };
	AUTO_LAUNCH struct launch launch = { 0 };
	TRY(launch_init(&launch, measurement->supervisor,
			&(struct launch_options){ .argv = (char **)argv,
						  .divert_stdout = measurement->divert_stdout }));
	TRY(launch_release(&launch));
	launch_wait(&launch, -1);
	*ret_status = launch.status;
	return NULL;
}

/* A hook that fails ends the series, and the runs that were made are still shown. */
static struct error *run_series(struct measurement *measurement, struct results *results)
{
	int status = 0;
	const char *hook = NULL;
	for (uint64_t i = 0; i < measurement->repeats && !measurement->interrupted && !status;
	     i++) {
		hook = "--pre";
		TRY(run_hook(measurement, measurement->pre, &status));
		if (status)
			break;
		TRY(run_once(measurement, results));
		hook = "--post";
		TRY(run_hook(measurement, measurement->post, &status));
	}
	if (!status)
		return NULL;
	uint64_t runs = measurement->times.elapsed.runs;
	if (!runs)
		return error_new("the command of --pre ended with status %d, so nothing was run",
				 status);
	measurement->status = measurement->status ?: status;
	const char *text = arena_printf(&measurement->storage,
					"the command of %s ended with status %d, after %" PRIu64
					" of %" PRIu64 " runs",
					hook, status, runs, measurement->repeats);
	TRY_ALLOC(text);
	return warn(measurement, text);
}

#define LACK_OF_COUNTERS \
	"some events never got a counter\ncount fewer at once or for longer, or split their group"

static struct error *warn_of_lack_of_counters(struct measurement *measurement)
{
	if (machine_setting("nmi_watchdog") <= 0)
		return warn(measurement, LACK_OF_COUNTERS);
	return warn(measurement, LACK_OF_COUNTERS "\nthe NMI watchdog holds one; free it with: "
						  "sudo sysctl kernel.nmi_watchdog=0");
}

/* A region's mean is over the runs that entered it. */
static struct error *warn_of_rare_regions(struct measurement *measurement,
					  const struct results *results)
{
	vector_for_each(place, &results->places) {
		if ((*place)->key.region && (*place)->key.tid == NO_NUMBER &&
		    (*place)->runs < measurement->times.elapsed.runs)
			return warn(measurement, "some regions were not entered in every run, and "
						 "their means are over the runs that did");
	}
	return NULL;
}

struct error *measurement_run(struct measurement *measurement)
{
	AUTO_RESULTS struct results results = { .plan = measurement->plan };
	TRY(check_timers(measurement));
	TRY(measurement->saved ? saved_plan_read(measurement->saved, &results)
			       : run_series(measurement, &results));
	if (measurement->interrupted && measurement->repeats > 1)
		TRY(warn(measurement, "the last run was interrupted, and is part of the mean"));
	TRY(warn_of_rare_regions(measurement, &results));
	if (topdown_results_are_inconsistent(&results))
		TRY(warn(measurement, "top-down level 1 does not add up to 100%, so its shares "
				      "cannot be trusted\n"
				      "the events took turns during a short or uneven run, or the "
				      "formulas are another CPU's"));
	if (!measurement->saved && results_lack_counters(&results))
		TRY(warn_of_lack_of_counters(measurement));
	if (!measurement->interval_ns)
		TRY(printer_put_results(&measurement->printer, &results, 0));
	printer_finish(&measurement->printer, &measurement->times);
	return NULL;
}

void measurement_deinit(struct measurement *measurement)
{
	vector_deinit(&measurement->warnings);
	arena_deinit(&measurement->storage);
}
