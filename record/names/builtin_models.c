/* The formulas are those that each vendor documents for its cores. */
#include "record/names/builtin_models.h"

/* One without a description is only a part of other formulas. The others are shares of 1. */
struct builtin_metric {
	const char *name;
	const char *formula;
	const char *description;
	const char *parent;
	const char *sample_event;
};

#define FRONTEND "Slots for which no instruction had been fetched and decoded."
#define WASTED "Slots lost to work that was thrown away, and to recovering from that."
#define BACKEND "Slots that waited for data or for execution units."
#define RETIRING "Slots that did work which was kept."
#define LATENCY "Fetching stalled, as after a miss in the instruction cache or TLB."
#define BANDWIDTH "Fetching and decoding delivered less than the core can take."
#define MISPREDICTS "Branches were mispredicted."
#define CLEARS "The pipeline was restarted, as for memory ordering or self-modifying code."
#define MEMORY "The core waited for the caches and memory."
#define CORE "The core waited for execution units, or for chains of dependent instructions."
#define LIGHT "Work from simple instructions."
#define HEAVY "Work from instructions that take several operations, or microcode."

/* The tables leave out the last members where those are NULL. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
/* Intel from Ice Lake on. The kernel names these events, and counts them in slots. */
static const struct builtin_metric intel[] = {
	{ "all_slots", "topdown\\-fe\\-bound + topdown\\-bad\\-spec + topdown\\-retiring + topdown\\-be\\-bound" },
	{ "frontend_bound", "topdown\\-fe\\-bound / all_slots - dropped", FRONTEND },
	{ "bad_speculation", "max(0, 1 - frontend_bound - backend_bound - retiring)", WASTED },
	{ "backend_bound", "topdown\\-be\\-bound / all_slots", BACKEND },
	{ "retiring", "topdown\\-retiring / all_slots", RETIRING },
	{ "fetch_latency", "topdown\\-fetch\\-lat / all_slots - dropped", LATENCY, "frontend_bound" },
	{ "fetch_bandwidth", "max(0, frontend_bound - fetch_latency)", BANDWIDTH, "frontend_bound" },
	{ "branch_mispredicts", "topdown\\-br\\-mispredict / all_slots", MISPREDICTS, "bad_speculation", "branch-misses" },
	{ "machine_clears", "max(0, bad_speculation - branch_mispredicts)", CLEARS, "bad_speculation" },
	{ "memory_bound", "topdown\\-mem\\-bound / all_slots", MEMORY, "backend_bound" },
	{ "core_bound", "max(0, backend_bound - memory_bound)", CORE, "backend_bound" },
	{ "light_operations", "max(0, retiring - heavy_operations)", LIGHT, "retiring", "instructions" },
	{ "heavy_operations", "topdown\\-heavy\\-ops / all_slots", HEAVY, "retiring" },
	{ 0 },
};

/* Some cores count operations that they drop after a misprediction as the frontend's fault. */
static const struct builtin_metric with_dropping[] = {
	{ "dropped", "INT_MISC.UOP_DROPPING / slots if has_event(INT_MISC.UOP_DROPPING) else 0" }, { 0 },
};
static const struct builtin_event sunny_cove_events[] = {
	{ "INT_MISC.UOP_DROPPING", "event=0x0d,umask=0x10", "Slots in which operations were dropped" }, { 0 },
};
static const struct builtin_event golden_cove_events[] = {
	{ "INT_MISC.UOP_DROPPING", "event=0xad,umask=0x10", "Slots in which operations were dropped" }, { 0 },
};

static const struct builtin_metric atom[] = {
	{ "all_slots", "width * cycles" },
	{ "frontend_bound", "topdown\\-fe\\-bound / all_slots", FRONTEND },
	{ "bad_speculation", "max(0, 1 - frontend_bound - backend_bound - retiring)", WASTED },
	{ "backend_bound", "topdown\\-be\\-bound / all_slots", BACKEND },
	{ "retiring", "topdown\\-retiring / all_slots", RETIRING },
	{ "ifetch_latency", "TOPDOWN_FE_BOUND.FRONTEND_LATENCY / all_slots", LATENCY, "frontend_bound", "TOPDOWN_FE_BOUND.FRONTEND_LATENCY" },
	{ "ifetch_bandwidth", "max(0, frontend_bound - ifetch_latency)", BANDWIDTH, "frontend_bound" },
	{ "branch_mispredicts", "TOPDOWN_BAD_SPECULATION.MISPREDICT / all_slots", MISPREDICTS, "bad_speculation", "branch-misses" },
	{ "machine_clears", "max(0, bad_speculation - branch_mispredicts)", CLEARS, "bad_speculation" },
	{ "core_bound", "TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS / all_slots", "Operations could not be allocated together.", "backend_bound" },
	{ "resource_bound", "max(0, backend_bound - core_bound)", "A scheduler or buffer was full, as when the core waits for memory.", "backend_bound" },
	{ 0 },
};
static const struct builtin_event atom_events[] = {
	{ "TOPDOWN_FE_BOUND.FRONTEND_LATENCY", "event=0x71,umask=0x72", "Slots in which fetching stalled" },
	{ "TOPDOWN_BAD_SPECULATION.MISPREDICT", "event=0x73,umask=0x04", "Slots lost to mispredicted branches" },
	{ "TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS", "event=0x74,umask=0x01", "Slots lost to the rules of allocation" },
	{ 0 },
};

static const struct builtin_metric zen[] = {
	{ "all_slots", "width * ls_not_halted_cyc" },
	{ "mispredicted", "d_ratio(ex_ret_brn_misp, ex_ret_brn_misp + restarts)" },
	{ "for_loads", "d_ratio(ex_no_retire.load_not_complete, ex_no_retire.not_complete)" },
	{ "microcoded", "d_ratio(ex_ret_ucode_ops, ex_ret_ops)" },
	{ "frontend_bound", "de_no_dispatch_per_slot.no_ops_from_frontend / all_slots", FRONTEND },
	{ "bad_speculation", "(de_src_op_disp.all - ex_ret_ops) / all_slots", WASTED },
	{ "backend_bound", "de_no_dispatch_per_slot.backend_stalls / all_slots", BACKEND },
	{ "retiring", "ex_ret_ops / all_slots", RETIRING },
	{ "smt_contention", "de_no_dispatch_per_slot.smt_contention / all_slots", "Slots that the core's other thread took." },
	{ 0 },
};
static const struct builtin_event zen_events[] = {
	{ "ls_not_halted_cyc", "event=0x76", "Cycles" },
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01", "Slots that the frontend left empty" },
	{ "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e", "Slots that the backend could not take" },
	{ "de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60", "Slots given to the other thread" },
	{ "de_src_op_disp.all", "event=0xaa,umask=0x07", "Operations dispatched" },
	{ "ex_ret_ops", "event=0xc1", "Operations retired" },
	{ "ex_ret_ucode_ops", "event=0x1c2", "Operations retired that came from microcode" },
	{ "ex_ret_brn_misp", "event=0xc3", "Mispredicted branches retired" },
	{ "ex_no_retire.not_complete", "event=0xd6,umask=0x02", "Cycles in which the oldest operation was unfinished" },
	{ "ex_no_retire.load_not_complete", "event=0xd6,umask=0xa2", "Cycles in which the oldest operation was an unfinished load" },
	{ 0 },
};

/* AMD renamed level 2 after Zen 4, and the event for restarts in each generation. */
#define ZEN_LEVEL_2(BY, FROM, WIDTH) \
	{ "starved", "width * cpu@de_no_dispatch_per_slot.no_ops_from_frontend,cmask=" WIDTH "@ / all_slots" }, \
	{ "frontend_bound_" BY "latency", "starved", LATENCY, "frontend_bound" }, \
	{ "frontend_bound_" BY "bandwidth", "frontend_bound - starved", BANDWIDTH, "frontend_bound" }, \
	{ "bad_speculation_" FROM "mispredicts", "bad_speculation * mispredicted", MISPREDICTS, "bad_speculation", "branch-misses" }, \
	{ "bad_speculation_" FROM "pipeline_restarts", "bad_speculation * d_ratio(restarts, ex_ret_brn_misp + restarts)", CLEARS, "bad_speculation" }, \
	{ "backend_bound_" BY "memory", "backend_bound * for_loads", MEMORY, "backend_bound", "ex_no_retire.load_not_complete" }, \
	{ "backend_bound_" BY "cpu", "backend_bound * (1 - for_loads)", CORE, "backend_bound" }, \
	{ "retiring_" FROM "fastpath", "retiring * (1 - microcoded)", LIGHT, "retiring", "instructions" }, \
	{ "retiring_" FROM "microcode", "retiring * microcoded", HEAVY, "retiring", "ex_ret_ucode_ops" }, \
	{ 0 }
static const struct builtin_metric zen_4[] = { { "restarts", "resyncs_or_nc_redirects" }, ZEN_LEVEL_2("", "", "6") };
static const struct builtin_metric zen_5[] = { { "restarts", "bp_redirects.resync" }, ZEN_LEVEL_2("by_", "from_", "8") };
static const struct builtin_metric zen_6[] = { { "restarts", "bp_fe_redir.resync" }, ZEN_LEVEL_2("by_", "from_", "8") };
static const struct builtin_event zen_4_events[] = { { "resyncs_or_nc_redirects", "event=0x96", "Restarts of the pipeline" }, { 0 } };
static const struct builtin_event zen_5_events[] = { { "bp_redirects.resync", "event=0x9f,umask=0x01", "Restarts of the pipeline" }, { 0 } };
static const struct builtin_event zen_6_events[] = { { "bp_fe_redir.resync", "event=0x9f,umask=0x01", "Restarts of the pipeline" }, { 0 } };

/*
 * Arm's cores count the cycles after a flush of the pipeline as stalls, each in its own way, and
 * these move to bad speculation. Early N2 cores count one stalled slot too many in every cycle.
 */
static const struct builtin_metric arm[] = {
	{ "all_slots", "width * CPU_CYCLES" },
	{ "issuing", "1 - (STALL_SLOT - surplus) / all_slots" },
	{ "frontend_bound", "(STALL_SLOT_FRONTEND - surplus) / all_slots - frontend_flush / CPU_CYCLES", FRONTEND, NULL, "STALL_SLOT_FRONTEND" },
	{ "bad_speculation", "(1 - OP_RETIRED / OP_SPEC) * issuing + (frontend_flush + backend_flush) / CPU_CYCLES", WASTED, NULL, "branch-misses" },
	{ "backend_bound", "STALL_SLOT_BACKEND / all_slots - backend_flush / CPU_CYCLES", BACKEND, NULL, "STALL_SLOT_BACKEND" },
	{ "retiring", "OP_RETIRED / OP_SPEC * issuing", RETIRING, NULL, "instructions" },
	{ 0 },
};
#define ARM_CORRECTIONS(FRONTEND_FLUSH, BACKEND_FLUSH, SURPLUS) \
	{ { "frontend_flush", FRONTEND_FLUSH }, { "backend_flush", BACKEND_FLUSH }, { "surplus", SURPLUS }, { 0 } }
static const struct builtin_metric neoverse_v1[] = ARM_CORRECTIONS("4 * BR_MIS_PRED", "0", "0");
static const struct builtin_metric neoverse_2[] = ARM_CORRECTIONS("BR_MIS_PRED", "3 * BR_MIS_PRED", "0");
static const struct builtin_metric early_n2[] = ARM_CORRECTIONS("BR_MIS_PRED", "3 * BR_MIS_PRED", "CPU_CYCLES");
static const struct builtin_metric neoverse_3[] = ARM_CORRECTIONS("STALL_FRONTEND_FLUSH", "0", "0");
static const struct builtin_metric uncorrected[] = ARM_CORRECTIONS("0", "0", "0");
static const struct builtin_event arm_events[] = {
	{ "STALL_SLOT", "event=0x3f", "Slots that issued nothing" },
	{ "STALL_SLOT_FRONTEND", "event=0x3e", "Slots that the frontend left empty" },
	{ "STALL_SLOT_BACKEND", "event=0x3d", "Slots that the backend could not take" },
	{ "OP_SPEC", "event=0x3b", "Operations issued" },
	{ "OP_RETIRED", "event=0x3a", "Operations retired" },
	{ 0 },
};
static const struct builtin_event neoverse_3_events[] = {
	{ "STALL_FRONTEND_FLUSH", "event=0x8162", "Cycles spent recovering from a flush" }, { 0 },
};

/* Cores that count no slots, such as Neoverse N1. */
static const struct builtin_metric arm_cycles[] = {
	{ "frontend_stalled_cycles", "STALL_FRONTEND / CPU_CYCLES", "Cycles in which no instruction had been fetched and decoded.", NULL, "STALL_FRONTEND" },
	{ "backend_stalled_cycles", "STALL_BACKEND / CPU_CYCLES", "Cycles that waited for data or for execution units.", NULL, "STALL_BACKEND" },
	{ 0 },
};

#define INTEL "GenuineIntel-6-"
const struct builtin_model builtin_models[] = {
	{ "Intel Golden Cove and Redwood Cove", INTEL "(8F|CF|A[ACDE]|9[7A]|B[57AF])", "cpu_core", NULL, { golden_cove_events }, { intel, with_dropping } },
	{ "Intel Sunny Cove", INTEL "(7[DE]|6[AC]|8[CD]|A7)", "cpu", NULL, { sunny_cove_events }, { intel, with_dropping } },
	{ "Intel Gracemont", INTEL "(9[7A]|B[7AF])", "cpu_atom", "5", { atom_events }, { atom } },
	{ "Intel Gracemont", INTEL "BE", "cpu", "5", { atom_events }, { atom } },
	{ "Intel Crestmont", INTEL "(A[AC]|B5)", "cpu_atom", "6", { atom_events }, { atom } },
	{ "Intel Crestmont", INTEL "C5", "cpu_lowpower", "6", { atom_events }, { atom } },
	{ "Intel Crestmont", INTEL "(AF|B6)", "cpu", "6", { atom_events }, { atom } },
	{ "Intel Skymont", INTEL "(BD|C[56])", "cpu_atom", "8", { atom_events }, { atom } },
	{ "Intel Darkmont", INTEL "CC", "cpu_atom", "8", { atom_events }, { atom } },
	{ "Intel Darkmont", INTEL "DD", "cpu", "8", { atom_events }, { atom } },
	{ "AMD Zen 4", "AuthenticAMD-25-[1367A][0-9A-F]", "cpu", "6", { zen_events, zen_4_events }, { zen, zen_4 } },
	{ "AMD Zen 5", "AuthenticAMD-26-[12467]?[0-9A-F]", "cpu", "8", { zen_events, zen_5_events }, { zen, zen_5 } },
	{ "AMD Zen 6", "AuthenticAMD-26-[589A-C][0-9A-F]", "cpu", "8", { zen_events, zen_6_events }, { zen, zen_6 } },
	{ "Arm Neoverse V2", "0x410fd4f0", "cpu", "8", { arm_events }, { arm, neoverse_2 } },
	{ "Arm Neoverse V1", "0x410fd400", "cpu", "8", { arm_events }, { arm, neoverse_v1 } },
	{ "Arm Neoverse N2", "0x410fd493", "cpu", "5", { arm_events }, { arm, neoverse_2 } },
	{ "Arm Neoverse N2 before r0p3", "0x410fd490", "cpu", "5", { arm_events }, { arm, early_n2 } },
	{ "Microsoft Cobalt 100", "0x6d0fd490", "cpu", "5", { arm_events }, { arm, early_n2 } },
	{ "Arm Neoverse V3", "0x410fd840", "cpu", "10", { arm_events, neoverse_3_events }, { arm, neoverse_3 } },
	{ "Arm Neoverse V3AE", "0x410fd830", "cpu", "10", { arm_events, neoverse_3_events }, { arm, neoverse_3 } },
	{ "Arm Neoverse N3", "0x410fd8e0", "cpu", "5", { arm_events, neoverse_3_events }, { arm, neoverse_3 } },
	{ "Intel's top-down events", NULL, NULL, NULL, { NULL }, { intel, with_dropping } },
	{ "Arm's slot events", NULL, NULL, "#slots", { NULL }, { arm, uncorrected } },
	{ "Arm's stalled cycles", NULL, NULL, NULL, { NULL }, { arm_cycles } },
	{ 0 },
};
// clang-format on

static struct error *add_metric(struct builtin_metric metric, vendor_metric_vector *ret)
{
	TRY_ALLOC(vector_push(ret, (struct vendor_metric){ .name = metric.name,
							   .description = metric.description ?: "",
							   .formula.text = metric.formula,
							   .scale = 100,
							   .unit = "%",
							   .parent = metric.parent,
							   .sample_event = metric.sample_event,
							   .is_builtin = true,
							   .is_internal = !metric.description }));
	return NULL;
}

struct error *builtin_model_add_metrics(const struct builtin_model *model,
					vendor_metric_vector *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(model->metrics); i++) {
		for (const struct builtin_metric *metric = model->metrics[i];
		     metric && metric->name; metric++)
			TRY(add_metric(*metric, ret));
	}
	return model->width ? add_metric((struct builtin_metric){ "width", model->width }, ret)
			    : NULL;
}
