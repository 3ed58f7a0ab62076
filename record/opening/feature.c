#include "record/opening/feature.h"

#define SAMPLE(flag) .sample_type = PERF_SAMPLE_##flag

const struct attr_feature attr_features[] = {
	{ "config1", "this config1 (ldlat, offcore_rsp, frontend...)", { .config1 = UINT64_MAX } },
	{ "config2", "this config2 (acr_mask, min_latency...)", { .config2 = UINT64_MAX } },
	{ "config3", "this config3", { .config3 = UINT64_MAX } },
	{ "config4", "this config4", { .config4 = UINT64_MAX } },
	{ "exclude_idle", "the modifier I", { .exclude_idle = 1 } },
	{ "exclude_host", "the modifier G", { .exclude_host = 1 } },
	{ "freq", "a frequency: give a period with -c", { .freq = 1 } },
	{ "pinned", "the modifier D", { .pinned = 1 } },
	{ "exclusive", "the modifier e", { .exclusive = 1 } },
	{ "inherit", "following threads and children", { .inherit = 1 } },
	{ "write_backward", "an overwritten ring (--overwrite)", { .write_backward = 1 } },
	{ "format_lost", "a count of lost records", { .read_format = ABI_FORMAT_LOST } },
	{ "clockid", "this clock", { .use_clockid = 1 } },
	{ "context_switch", "records of context switches", { .context_switch = 1 } },
	{ "namespaces", "records of namespaces", { .namespaces = 1 } },
	{ "ip", "addresses in samples", { SAMPLE(IP) } },
	{ "tid", "thread ids in samples", { SAMPLE(TID) } },
	{ "time", "times in samples", { SAMPLE(TIME) } },
	{ "cpu", "CPU numbers in samples", { SAMPLE(CPU) } },
	{ "period", "periods in samples", { SAMPLE(PERIOD) } },
	{ "id", "event ids in samples", { SAMPLE(ID) } },
	{ "identifier", "event ids in samples", { SAMPLE(IDENTIFIER) } },
	{ "stream_id", "stream ids in samples", { SAMPLE(STREAM_ID) } },
	{ "read", "counts in samples (the modifier S)", { SAMPLE(READ) } },
	{ "callchain", "call chains (-g)", { SAMPLE(CALLCHAIN) } },
	{ "raw", "raw data in samples", { SAMPLE(RAW) } },
	{ "branch_stack",
	  "this branch stack (-b, -j, --call-graph lbr)",
	  { SAMPLE(BRANCH_STACK) } },
	{ "regs_user", "these user registers", { SAMPLE(REGS_USER) } },
	{ "stack_user", "stack snapshots (--call-graph dwarf)", { SAMPLE(STACK_USER) } },
	{ "regs_intr", "these interrupt registers", { SAMPLE(REGS_INTR) } },
	{ "addr", "data addresses (-d)", { SAMPLE(ADDR) } },
	{ "data_src", "data sources (-d)", { SAMPLE(DATA_SRC) } },
	{ "weight", "latencies (-W)", { SAMPLE(WEIGHT) } },
	{ "weight_struct", "latencies (-W)", { SAMPLE(WEIGHT_STRUCT) } },
	{ "transaction", "transaction flags", { SAMPLE(TRANSACTION) } },
	{ "phys_addr", "physical addresses", { SAMPLE(PHYS_ADDR) } },
	{ "cgroup", "cgroups in samples", { SAMPLE(CGROUP) } },
	{ "data_page_size", "data page sizes", { SAMPLE(DATA_PAGE_SIZE) } },
	{ "code_page_size", "code page sizes", { SAMPLE(CODE_PAGE_SIZE) } },
	{ "aux_start_paused",
	  "aux-action=start-paused, which needs an AUX PMU that can pause",
	  { .aux_start_paused = 1 } },
	{ "aux_pause",
	  "aux-action=pause, which needs a group led by an AUX event that can pause",
	  { .aux_pause = 1 } },
	{ "aux_resume",
	  "aux-action=resume, which needs a group led by an AUX event that can pause",
	  { .aux_resume = 1 } },
	{ "aux_sample",
	  "AUX data in samples, which needs a group led by an AUX event that can be sampled",
	  { SAMPLE(AUX), .aux_sample_size = UINT32_MAX } },
	{ "aux_output",
	  "aux-output, which needs a precise event in a group led by Intel PT",
	  { .aux_output = 1 } },
	{ 0 },
};

const struct attr_feature *attr_feature_find(const char *key)
{
	const struct attr_feature *feature = attr_features;
	while (strcmp(feature->key, key) != 0)
		feature++;
	return feature;
}

bool attr_has_any(const struct perf_attr *attr, const struct perf_attr *bits)
{
	for (size_t i = 0; i < sizeof(*attr); i++) {
		if (((const uint8_t *)attr)[i] & ((const uint8_t *)bits)[i])
			return true;
	}
	return false;
}

void attr_add(struct perf_attr *attr, const struct perf_attr *bits)
{
	for (size_t i = 0; i < sizeof(*attr); i++)
		((uint8_t *)attr)[i] |= ((const uint8_t *)bits)[i];
}

void attr_remove(struct perf_attr *attr, const struct perf_attr *bits)
{
	for (size_t i = 0; i < sizeof(*attr); i++)
		((uint8_t *)attr)[i] &= ~((const uint8_t *)bits)[i];
}

/* Makes `attr` agree with `model` in the given bits. */
static void attr_restore(struct perf_attr *attr, const struct perf_attr *model,
			 const struct perf_attr *bits)
{
	struct perf_attr others = *model, wanted = *model;
	attr_remove(&others, bits);
	attr_remove(&wanted, &others);
	attr_add(attr, &wanted);
}

struct perf_attr attr_without_features(const struct perf_attr *attr)
{
	struct perf_attr bare = *attr;
	for (const struct attr_feature *feature = attr_features; feature->key; feature++)
		attr_remove(&bare, &feature->bits);
	bare.precise_ip = 0;
	if (attr->freq)
		bare.sample_period = TRIAL_PERIOD;
	/* For these the config words are the event itself. */
	if (attr->type == PERF_TYPE_BREAKPOINT) {
		bare.bp_addr = attr->bp_addr;
		bare.bp_len = attr->bp_len;
	}
	return bare;
}

static bool opens_with_period(struct perf_attr attr, uint64_t period, struct event_scope scope)
{
	attr.sample_period = period;
	return trial_errno(&attr, scope, -1) == 0;
}

static struct fault find_basic_fault(const struct perf_attr *bare, struct event_scope scope)
{
	struct perf_attr unfiltered = *bare;
	unfiltered.exclude_user = unfiltered.exclude_kernel = 0;
	unfiltered.exclude_hv = unfiltered.exclude_guest = 0;
	if (opens_with_period(unfiltered, bare->sample_period, scope))
		return (struct fault){ .kind = FAULT_EXCLUSIONS };
	/* The other way to use it: IBS, for one, only samples. */
	uint64_t period = bare->sample_period ? 0 : TRIAL_PERIOD;
	if (opens_with_period(*bare, period, scope) || opens_with_period(unfiltered, period, scope))
		return (struct fault){ .kind = period ? FAULT_COUNTING : FAULT_SAMPLING };
	return (struct fault){ .kind = FAULT_EVENT };
}

static bool needs_group(const struct perf_attr *attr)
{
	return attr->aux_pause || attr->aux_resume || attr->aux_output || attr->aux_sample_size;
}

struct fault attr_find_fault(const struct perf_attr *attr, const struct perf_attr *leader,
			     struct event_scope scope)
{
	if (!trial_errno(attr, scope, -1))
		return (struct fault){ .kind = leader ? FAULT_GROUP : FAULT_UNKNOWN };
	struct perf_attr working = attr_without_features(attr);
	if (trial_errno(&working, scope, -1))
		return find_basic_fault(&working, scope);

	while (working.precise_ip < attr->precise_ip) {
		working.precise_ip++;
		if (trial_errno(&working, scope, -1))
			return (struct fault){ .kind = FAULT_PRECISION,
					       .precise_level = working.precise_ip - 1 };
	}
	AUTO_CLOSE int leader_fd = leader && needs_group(attr) ? trial_open(leader, scope, -1) : -1;
	for (const struct attr_feature *feature = attr_features; feature->key; feature++) {
		if (!attr_has_any(attr, &feature->bits))
			continue;
		attr_restore(&working, attr, &feature->bits);
		if (working.freq)
			working.sample_freq = attr->sample_freq;
		/* A member must share its leader's clock and inheritance, so it joins last. */
		if (trial_errno(&working, scope, needs_group(&working) ? leader_fd : -1))
			return (struct fault){ .kind = FAULT_FEATURE, .feature = feature };
	}
	return (struct fault){ .kind = leader ? FAULT_GROUP : FAULT_UNKNOWN };
}
