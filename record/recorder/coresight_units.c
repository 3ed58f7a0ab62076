#include "record/recorder/coresight_units.h"

#include <limits.h>

#include "common/base/text.h"

/* TRCDEVARCH ends with the architecture's version and part. */
#define ARCHITECTURE_MASK 0xffff
#define ARCHITECTURE_OF_ETE 0x5a13
/* The ids that Linux gave before 6.3. Since then, a record tells each. */
#define FIRST_TRACE_ID 0x10
#define FIXED_TRACE_ID_COUNT 48

static uint64_t configuration_of(const struct event *tracer)
{
	static const struct {
		const char *term;
		uint64_t bits;
	} terms[] = {
		{ "branch_broadcast", TRACES_ALL_TARGETS }, { "cycacc", TRACES_CYCLES },
		{ "contextid1", TRACES_EL1_CONTEXT },	    { "contextid2", TRACES_EL2_CONTEXT },
		{ "timestamp", TRACES_TIMESTAMPS },	    { "retstack", USES_RETURN_STACK },
	};
	uint64_t bits = 0;
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		const struct pmu_format *format = pmu_find_format(tracer->pmu, terms[i].term);
		/* Before Linux 5.12, this was the term's only name. */
		if (!format && terms[i].bits == TRACES_EL1_CONTEXT)
			format = pmu_find_format(tracer->pmu, "contextid");
		if (format && pmu_format_get(format, &tracer->attr))
			bits |= terms[i].bits;
	}
	return bits;
}

static struct trace_unit read_unit(const struct event *tracer, uint32_t cpu)
{
	static const char *const files[UNIT_REGISTER_COUNT] = {
		[TRCIDR0] = "trcidr/trcidr0",		[TRCIDR1] = "trcidr/trcidr1",
		[TRCIDR2] = "trcidr/trcidr2",		[TRCIDR8] = "trcidr/trcidr8",
		[TRCAUTHSTATUS] = "mgmt/trcauthstatus", [TRCDEVARCH] = "mgmt/trcdevarch",
		[TIMESTAMP_SOURCE] = "ts_source",
	};
	struct trace_unit unit = { .cpu = cpu };
	for (enum unit_register which = TRCIDR0; which < UNIT_REGISTER_COUNT; which++) {
		char path[NAME_MAX];
		snprintf(path, sizeof(path), "cpu%u/%s", cpu, files[which]);
		unit.registers[which] = pmu_read_number(tracer->pmu, path, 16, 0);
	}
	unit.registers[TRCCONFIGR] = configuration_of(tracer);
	unit.registers[TRCTRACEIDR] = FIRST_TRACE_ID + cpu % FIXED_TRACE_ID_COUNT * 2;
	unit.is_ete = (unit.registers[TRCDEVARCH] & ARCHITECTURE_MASK) == ARCHITECTURE_OF_ETE;
	return unit;
}

static int compare_cpus(const void *left, const void *right)
{
	const struct trace_unit *a = left, *b = right;
	return COMPARE(a->cpu, b->cpu);
}

struct error *coresight_describe(const struct event *tracer, struct coresight_info *ret)
{
	*ret = (struct coresight_info){ .pmu_type = tracer->attr.type };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(pmu_list_folder(tracer->pmu, ".", &names));
	vector_for_each(name, &names) {
		if (!text_starts_with(*name, "cpu"))
			continue;
		char *end;
		const char *digits = *name + strlen("cpu");
		struct trace_unit unit = read_unit(tracer, strtoul(digits, &end, 10));
		if (end != digits && !*end && unit.registers[TRCIDR0])
			TRY_ALLOC(vector_push(&ret->units, unit));
	}
	vector_sort(&ret->units, compare_cpus);
	return pmu_set_check(tracer->pmu->set, NULL);
}
