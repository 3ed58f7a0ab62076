#include "format/perfdata/events.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "format/perfdata/off_cpu.h"
#include "format/perfdata/simpleperf.h"
#include "format/perfdata/tracing_data.h"

static void read_descriptions(struct perfdata_file *file)
{
	struct cursor cur = cursor_of(file->features[FEATURE_EVENT_DESC]);
	uint32_t count = cursor_u32(&cur);
	uint32_t attr_size = cursor_u32(&cur);
	for (uint32_t i = 0; i < count && !cur.failed; i++) {
		cursor_bytes(&cur, attr_size);
		uint32_t id_count = cursor_u32(&cur);
		const char *name = perfdata_read_text(&cur);
		struct span ids = cursor_array(&cur, id_count, sizeof(uint64_t));
		struct perfdata_event *event = perfdata_file_find_event(file, span_u64_at(ids, 0));
		if (!event && count == file->events.count)
			event = &file->events.items[i];
		if (event && !event->name && *name)
			event->name = name;
	}
}

static void read_groups(struct perfdata_file *file)
{
	struct cursor cur = cursor_of(file->features[FEATURE_GROUP_DESC]);
	uint64_t next = 0;
	for (uint32_t count = cursor_u32(&cur); count && !cur.failed; count--) {
		perfdata_read_text(&cur);
		uint64_t leader = cursor_u32(&cur);
		uint64_t end = leader + cursor_u32(&cur);
		if (leader < next || end > file->events.count)
			return;
		for (next = leader + 1; next < end; next++)
			file->events.items[next].leader = leader + 1;
	}
}

static struct error *read_pmus(struct perfdata_file *file)
{
	AUTO_MAP struct map names = { 0 };
	struct cursor cur = cursor_of(file->features[FEATURE_PMU_MAPPINGS]);
	for (uint32_t count = cursor_u32(&cur); count && !cur.failed; count--) {
		uint32_t type = cursor_u32(&cur);
		TRY_ALLOC(map_put(&names, type, (uintptr_t)perfdata_read_text(&cur)));
	}
	vector_for_each(event, &file->events) {
		uint64_t type = event->attr.type;
		/* On a hybrid CPU a generic event has its PMU in the config. */
		if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
			type = event->attr.config >> 32 ?: PERF_TYPE_RAW;
		event->pmu = map_get_pointer(&names, type);
	}
	return NULL;
}

static struct error *read_tracepoints(struct perfdata_file *file)
{
	if (!file->features[FEATURE_TRACING_DATA].size)
		return NULL;
	AUTO_VECTOR tracepoint_format_vector formats = { 0 };
	file->damaged_features |=
		!TRY_OPTIONAL(tracing_data_decode(file->features[FEATURE_TRACING_DATA], &formats));
	AUTO_MAP struct map formats_by_id = { 0 };
	char name[256];
	uint64_t id;
	for (size_t i = 0; i < formats.count; i++)
		if (tracepoint_format_identify(formats.items[i].text, name, &id))
			TRY_ALLOC(map_put(&formats_by_id, id, i));

	vector_for_each(event, &file->events) {
		const uint64_t *index = map_find(&formats_by_id, event->attr.config);
		if (event->attr.type != PERF_TYPE_TRACEPOINT || !index)
			continue;
		const struct tracepoint_format *format = &formats.items[*index];
		struct span text = span_of(format->text.data, MIN(format->text.size, 64 * KIB));
		TRY_ALLOC(event->format = arena_copy(&file->storage, text));
		if (!event->name && tracepoint_format_identify(text, name, &id))
			TRY_ALLOC(event->name = arena_printf(&file->storage, "%.255s:%s",
							     format->system, name));
	}
	return NULL;
}

#define NAME_AT(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : NULL)

static const char *generic_name(const struct perf_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
	};
	if (attr->type == PERF_TYPE_HARDWARE)
		return NAME_AT(hardware, (uint32_t)attr->config);
	return attr->type == PERF_TYPE_SOFTWARE ? NAME_AT(software, attr->config) : NULL;
}

static bool put_cache_name(struct buffer *out, uint32_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[] = { "loads", "stores", "prefetches" };
	static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
	uint8_t operation = config >> 8;
	const char *cache = NAME_AT(caches, config & 0xff);
	const char *kind = config >> 16 ? NAME_AT(misses, operation) : NAME_AT(accesses, operation);
	if (cache && kind)
		buffer_printf(out, "%s-%s", cache, kind);
	return cache && kind;
}

/* perf spells out host and guest unless they are what its other modifiers would imply. */
static void put_modifiers(struct buffer *out, const struct perf_attr *attr)
{
	bool limited = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool guest_excluded_by_default = limited || attr->precise_ip;
	bool unusual = attr->exclude_host || attr->exclude_guest == guest_excluded_by_default;
	char letters[16];
	snprintf(letters, sizeof(letters), "%s%s%s%.*s%s%s",
		 limited && !attr->exclude_kernel ? "k" : "",
		 limited && !attr->exclude_user ? "u" : "", limited && !attr->exclude_hv ? "h" : "",
		 (int)attr->precise_ip, "ppp", unusual && !attr->exclude_host ? "H" : "",
		 unusual && !attr->exclude_guest ? "G" : "");
	if (*letters)
		buffer_printf(out, ":%s", letters);
}

/* Files from before Linux 3.12 list names by config alone, which is sure only for tracepoints. */
static const char *listed_name(const struct perfdata_file *file, const struct perf_attr *attr)
{
	for (size_t i = 0; i < MIN(file->event_types.count, PERFDATA_MAX_EVENTS); i++) {
		struct cursor cur = cursor_of(file->event_types.items[i]);
		if (cursor_u64(&cur) == attr->config &&
		    (attr->type == PERF_TYPE_TRACEPOINT || file->events.count == 1))
			return cursor_string(&cur);
	}
	return "";
}

static void put_name(struct buffer *out, const struct perfdata_file *file,
		     const struct perfdata_event *event)
{
	const struct perf_attr *attr = &event->attr;
	const char *generic = generic_name(attr);
	if (*listed_name(file, attr)) {
		buffer_printf(out, "%.63s", listed_name(file, attr));
		return;
	}
	if (generic) {
		buffer_put_text(out, generic);
	} else if (attr->type != PERF_TYPE_HW_CACHE || !put_cache_name(out, attr->config)) {
		struct span given = simpleperf_event_name(file, event - file->events.items);
		if (given.size) {
			buffer_put_span(out, given);
			return;
		}
		if (attr->type == PERF_TYPE_RAW)
			buffer_printf(out, "raw 0x%" PRIx64, attr->config);
		else if (attr->type == PERF_TYPE_BREAKPOINT)
			buffer_printf(out, "mem:0x%" PRIx64, attr->bp_addr);
		else
			buffer_printf(out, "type %u, config 0x%" PRIx64, attr->type, attr->config);
	}
	put_modifiers(out, attr);
}

struct error *perfdata_describe_events(struct perfdata_file *file)
{
	read_descriptions(file);
	read_groups(file);
	TRY(read_pmus(file));
	TRY(read_tracepoints(file));
	AUTO_BUFFER struct buffer name = { 0 };
	vector_for_each(event, &file->events) {
		if (event->name && *event->name)
			continue;
		buffer_clear(&name);
		put_name(&name, file, event);
		TRY(buffer_check(&name));
		TRY_ALLOC(event->name = arena_copy(&file->storage, buffer_span(&name)));
	}
	return NULL;
}

static bool writes_aux(const struct perfdata_file *file, const struct perfdata_event *event)
{
	if (!file->auxtrace_info.size || event->attr.type < PERF_TYPE_MAX)
		return false;
	if (!event->pmu)
		return true;
	static const char *const tracers[] = { "intel_pt", "intel_bts", "arm_spe",
					       "cs_etm",   "hisi_ptt",	"vpa_dtl" };
	return text_starts_with_any(event->pmu, tracers, ARRAY_SIZE(tracers)) ||
	       event == file->events.items;
}

struct trace_event perfdata_event_row(const struct perfdata_file *file,
				      const struct perfdata_event *event)
{
	bool is_dummy =
		event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
	bool is_off_cpu = perfdata_is_off_cpu(event);
	return (struct trace_event){
		.name = event->name,
		.requested = event->name,
		.pmu = event->pmu,
		.flags = (is_dummy ? EVENT_SIDE_BAND : 0) | (is_off_cpu ? EVENT_OFF_CPU : 0) |
			 (writes_aux(file, event) ? EVENT_AUX : 0),
		.leader = event->leader,
		.attr = is_off_cpu ? perfdata_off_cpu_attr(event) : event->attr,
		.requested_attr = event->attr,
		.format = event->format,
	};
}
