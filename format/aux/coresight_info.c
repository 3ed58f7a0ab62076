#include "format/aux/coresight_info.h"

#include "common/base/cursor.h"

#define MAGIC_ETM3 0x3030303030303030
#define MAGIC_ETM4 0x4040404040404040
#define MAGIC_ETE 0x5050505050505050
/* From version 1 on, a unit says how many registers follow. Version 2 has the same layout. */
#define WRITTEN_VERSION 1
#define FIRST_VERSION_REGISTERS 7

struct info_header {
	uint64_t version;
	uint32_t unit_count;
	uint32_t pmu_type;
	uint64_t has_snapshots;
};

void coresight_info_deinit(struct coresight_info *info)
{
	vector_deinit(&info->units);
}

static bool is_stored(const struct trace_unit *unit, enum unit_register which)
{
	return which != TRCDEVARCH || unit->is_ete;
}

static struct error *read_unit(struct cursor *cur, uint64_t version, struct trace_unit *ret)
{
	uint64_t magic = cursor_u64(cur);
	if (magic == MAGIC_ETM3)
		return error_new(
			"it is of an ETMv3 or a PTM, and pmrec decodes only ETMv4 and ETE\n"
			"'pmrec export -o perf.data' makes a file that perf can decode");
	*ret = (struct trace_unit){ .cpu = cursor_u64(cur), .is_ete = magic == MAGIC_ETE };
	uint64_t count = version ? cursor_u64(cur) : FIRST_VERSION_REGISTERS;
	struct span words = cursor_array(cur, count, sizeof(uint64_t));
	if (cur->failed || (magic != MAGIC_ETM4 && magic != MAGIC_ETE))
		return error_new(
			"the description of its CoreSight units is damaged, or of a new kind");
	size_t word = 0;
	for (enum unit_register which = 0; which < UNIT_REGISTER_COUNT; which++)
		ret->registers[which] = is_stored(ret, which) ? span_u64_at(words, word++) : 0;
	return NULL;
}

struct error *coresight_info_read(struct span words, struct coresight_info *ret)
{
	struct cursor cur = cursor_of(words);
	struct info_header header = CURSOR_READ(&cur, struct info_header);
	*ret = (struct coresight_info){ .pmu_type = header.pmu_type,
					.has_snapshots = header.has_snapshots };
	do {
		TRY_ALLOC(vector_add(&ret->units));
		TRY(read_unit(&cur, header.version, vector_last(&ret->units)));
	} while (ret->units.count < header.unit_count);
	return NULL;
}

void coresight_info_put(const struct coresight_info *info, struct buffer *out)
{
	struct info_header header = { WRITTEN_VERSION, info->units.count, info->pmu_type,
				      info->has_snapshots };
	buffer_put(out, &header, sizeof(header));
	vector_for_each(unit, &info->units) {
		buffer_put_u64(out, unit->is_ete ? MAGIC_ETE : MAGIC_ETM4);
		buffer_put_u64(out, unit->cpu);
		buffer_put_u64(out, UNIT_REGISTER_COUNT - !unit->is_ete);
		for (enum unit_register which = 0; which < UNIT_REGISTER_COUNT; which++) {
			if (is_stored(unit, which))
				buffer_put_u64(out, unit->registers[which]);
		}
	}
}

bool coresight_info_has_snapshots(struct span words)
{
	struct cursor cur = cursor_of(words);
	return CURSOR_READ(&cur, struct info_header).has_snapshots;
}

const struct trace_unit *coresight_unit_of(const struct coresight_info *info, uint32_t cpu)
{
	vector_for_each(unit, &info->units) {
		if (unit->cpu == cpu)
			return unit;
	}
	return info->units.items;
}
