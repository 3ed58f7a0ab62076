#include "format/perfdata/export_features.h"

#include "common/base/text.h"
#include "format/perfdata/properties.h"
#include "format/perfdata/tracing_data.h"

/* perf pads text to this. */
#define TEXT_ALIGNMENT 64
#define MAX_PATH_LENGTH 4095

static void put_padded(struct buffer *out, struct span text)
{
	buffer_put_span(out, text);
	buffer_put_zeros(out, align_up(text.size + 1, TEXT_ALIGNMENT) - text.size);
}

static void put_text(struct buffer *out, const char *text)
{
	buffer_put_u32(out, align_up(strlen(text) + 1, TEXT_ALIGNMENT));
	put_padded(out, span_of_string(text));
}

static bool has_format(const struct trace_event *event)
{
	char name[256];
	uint64_t id;
	return event->attr.type == PERF_TYPE_TRACEPOINT &&
	       tracepoint_format_identify(span_of_string(event->format), name, &id);
}

void features_put_attr(const struct replay *replay, uint32_t event, struct buffer *out)
{
	struct perf_attr attr = replay->attrs.items[event];
	attr.size = WRITTEN_ATTR_SIZE;
	/* perf refuses a whole file in which a tracepoint lacks its format. */
	if (attr.type == PERF_TYPE_TRACEPOINT && !has_format(&replay->trace->events.items[event]))
		attr.type = PERF_TYPE_RAW;
	buffer_put(out, &attr, attr.size);
}

void features_put_ids(const struct replay *replay, uint32_t event, struct buffer *out)
{
	for (uint32_t i = 0; i < replay->ids_per_event; i++)
		buffer_put_u64(out, replay_id(replay, event, TRACE_NONE) + i);
}

static struct error *put_tracing_data(const struct trace *trace, struct buffer *out)
{
	AUTO_VECTOR tracepoint_format_vector formats = { 0 };
	vector_for_each(event, &trace->events) {
		struct tracepoint_format format = { event->name, span_of_string(event->format) };
		if (has_format(event))
			TRY_ALLOC(vector_push(&formats, format));
	}
	if (formats.count)
		tracing_data_encode(&formats, out);
	return NULL;
}

static void put_build_ids(const struct trace *trace, struct buffer *out)
{
	vector_for_each(module, &trace->modules) {
		/*
		 * perf looks for a vdso of this list only in its cache. One that is not listed it
		 * copies from its own process, and checks against the build-id in the mapping.
		 */
		if (!perfdata_holds(&module->identity) || module->kind == MODULE_VDSO)
			continue;
		struct span path = span_of_string(
			module->kind == MODULE_KERNEL ? PERFDATA_KERNEL_NAME : module->path);
		path.size = MIN(path.size, MAX_PATH_LENGTH);
		struct perfdata_build_id body = { .pid = KERNEL_PID,
						  .size = module->identity.size };
		memcpy(body.bytes, module->identity.bytes, sizeof(body.bytes));
		/* Four more bytes keep a pipe's records aligned. */
		struct perf_event_header header = {
			.type = PERFDATA_BUILD_ID,
			.misc = BUILD_ID_HAS_SIZE |
				(module_is_kernel(module) ? PERF_RECORD_MISC_KERNEL
							  : PERF_RECORD_MISC_USER),
			.size = sizeof(header) + sizeof(body) +
				align_up(path.size + 1, TEXT_ALIGNMENT) + 4,
		};
		buffer_put(out, &header, sizeof(header));
		buffer_put(out, &body, sizeof(body));
		put_padded(out, path);
		buffer_put_zeros(out, 4);
	}
}

static uint64_t number_property(const struct trace *trace, const char *key)
{
	const char *text = trace_property(trace, 0, key);
	uint64_t value;
	return text && text_to_u64(text, &value) ? value : 0;
}

static void put_cpus(const struct replay *replay, struct buffer *out)
{
	uint32_t online = number_property(replay->trace, PROPERTY_CPUS);
	uint32_t possible = number_property(replay->trace, PROPERTY_CPUS_POSSIBLE);
	buffer_put_u32(out, MAX(MAX(possible, online), MAX(replay->cpu_count, 1)));
	buffer_put_u32(out, online ? online : MAX(replay->cpu_count, 1));
}

static void put_descriptions(const struct replay *replay, struct buffer *out)
{
	buffer_put_u32(out, replay->trace->events.count - 1);
	buffer_put_u32(out, WRITTEN_ATTR_SIZE);
	for (uint32_t event = 1; event < replay->trace->events.count; event++) {
		features_put_attr(replay, event, out);
		buffer_put_u32(out, replay->ids_per_event);
		put_text(out, replay->trace->events.items[event].name);
		features_put_ids(replay, event, out);
	}
}

/* Both features below are a count and then that many items. */
static struct error *put_list(struct buffer *out, uint32_t count, const struct buffer *items)
{
	if (count) {
		buffer_put_u32(out, count);
		buffer_put_span(out, buffer_span(items));
	}
	return buffer_check(items);
}

static struct error *put_pmus(const struct trace *trace, struct buffer *out)
{
	AUTO_BUFFER struct buffer items = { 0 };
	uint32_t count = 0;
	vector_for_each(property, &trace->properties) {
		uint64_t type;
		if (!text_starts_with(property->key, PROPERTY_PMU_PREFIX) ||
		    !text_to_u64((const char *)property->value.data, &type))
			continue;
		buffer_put_u32(&items, type);
		put_text(&items, property->key + strlen(PROPERTY_PMU_PREFIX));
		count++;
	}
	return put_list(out, count, &items);
}

static struct error *put_groups(const struct trace *trace, struct buffer *out)
{
	AUTO_BUFFER struct buffer items = { 0 };
	uint32_t count = 0;
	for (uint32_t leader = 1, end; leader < trace->events.count; leader = end) {
		for (end = leader + 1; end < trace->events.count; end++)
			if (trace->events.items[end].leader != leader)
				break;
		if (end == leader + 1)
			continue;
		put_text(&items, "{anon_group}");
		buffer_put_u32(&items, leader - 1);
		buffer_put_u32(&items, end - leader);
		count++;
	}
	return put_list(out, count, &items);
}

static void put_clock(const struct trace *trace, struct buffer *out)
{
	const struct perf_attr *attr = &trace->events.items[1].attr;
	if (!attr->use_clockid || !number_property(trace, PROPERTY_CLOCK_WALL))
		return;
	buffer_put_u32(out, 1);
	buffer_put_u32(out, attr->clockid);
	buffer_put_u64(out, number_property(trace, PROPERTY_CLOCK_WALL));
	buffer_put_u64(out, number_property(trace, PROPERTY_CLOCK_TIME));
}

static void put_property(const struct trace *trace, const char *key, struct buffer *out)
{
	const char *value = trace_property(trace, 0, key);
	if (value)
		put_text(out, value);
}

bool features_is_flagged(const struct replay *replay, enum perfdata_feature feature)
{
	bool has_branches = false;
	vector_for_each(attr, &replay->attrs)
		has_branches |= !!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK);
	return feature == FEATURE_BRANCH_STACK && has_branches;
}

struct error *features_put(const struct replay *replay, enum perfdata_feature feature,
			   struct buffer *out)
{
	const struct trace *trace = replay->trace;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return put_tracing_data(trace, out);
	case FEATURE_PMU_MAPPINGS:
		return put_pmus(trace, out);
	case FEATURE_GROUP_DESC:
		return put_groups(trace, out);
	case FEATURE_BUILD_ID:
		put_build_ids(trace, out);
		break;
	case FEATURE_NRCPUS:
		put_cpus(replay, out);
		break;
	case FEATURE_CMDLINE:
		buffer_put_u32(out, 1);
		put_text(out, trace_property(trace, 0, PROPERTY_COMMAND) ?: "pmrec");
		break;
	case FEATURE_EVENT_DESC:
		put_descriptions(replay, out);
		break;
	case FEATURE_CLOCK_DATA:
		put_clock(trace, out);
		break;
	default:
		for (const struct text_feature *text = perfdata_text_features; text->property;
		     text++)
			if (text->feature == feature)
				put_property(trace, text->property, out);
	}
	return NULL;
}
