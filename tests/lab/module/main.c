// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module's parameters, loading and unloading. */
#include "lab.h"

struct settings settings = {
	.core = true,
	.counting = true,
	.sampling = true,
	.interrupts = true,
	.precise_interrupts = true,
	.counters = 4,
	.max_precise = 2,
	.exact_percent = 100,
	.branches = 16,
	.aux = true,
	.aux_name = "lab_trace",
	.aux_chunk = 1000,
	.aux_sample = true,
	.aux_pause = true,
	.aux_output = true,
};

#define SETTING(name, type, mode) module_param_named(name, settings.name, type, mode)

SETTING(core, bool, 0444);
SETTING(hybrid, bool, 0444);
SETTING(counting, bool, 0444);
SETTING(sampling, bool, 0444);
SETTING(interrupts, bool, 0644);
SETTING(precise_interrupts, bool, 0444);
SETTING(acr, bool, 0444);
SETTING(topdown, bool, 0444);
SETTING(load_aux, bool, 0444);
SETTING(batch, uint, 0444);
SETTING(counters, uint, 0444);
SETTING(max_precise, uint, 0444);
SETTING(exact_percent, uint, 0444);
SETTING(branches, uint, 0444);
SETTING(branch_from, ulong, 0644);
SETTING(branch_to, ulong, 0644);
SETTING(data_address, ulong, 0644);
SETTING(contended, bool, 0444);
SETTING(contended_stride, uint, 0444);
SETTING(precise_address, ulong, 0644);
SETTING(aux, bool, 0444);
SETTING(aux_name, charp, 0444);
SETTING(aux_chunk, uint, 0444);
SETTING(aux_flags, uint, 0444);
SETTING(aux_wrap_head, bool, 0444);
SETTING(aux_sample, bool, 0444);
SETTING(aux_pause, bool, 0444);
SETTING(aux_output, bool, 0444);
SETTING(perf_event_overflow, ulong, 0);
SETTING(perf_event_output, ulong, 0);
SETTING(perf_output_copy_aux, ulong, 0);

static bool settings_are_valid(void)
{
	return settings.perf_event_overflow && settings.perf_event_output &&
	       settings.perf_output_copy_aux && settings.counters <= MAX_COUNTERS &&
	       settings.branches <= MAX_BRANCHES && settings.batch <= MAX_BATCH &&
	       settings.max_precise <= 3 && settings.exact_percent <= 100 &&
	       (!settings.hybrid || num_online_cpus() >= 2);
}

static void lab_exit(void)
{
	aux_pmu_unregister();
	core_pmus_unregister();
	batches_destroy();
	journal_destroy();
}

static int __init lab_init(void)
{
	if (!settings_are_valid())
		return -EINVAL;
	int result = journal_create() ?: batches_create();
	if (!result && settings.core)
		result = core_pmus_register();
	if (!result && settings.aux)
		result = aux_pmu_register();
	if (result)
		lab_exit();
	return result;
}

module_init(lab_init);
module_exit(lab_exit);
MODULE_DESCRIPTION("Virtual PMUs for pmrec's tests");
MODULE_LICENSE("Dual MIT/GPL");
