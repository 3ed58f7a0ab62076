#include "record/commands/list_encode.h"

#include <inttypes.h>

#include "common/cli/escape.h"
#include "common/cli/json.h"

static void put_cpus(struct json_writer *json, struct cpu_list cpus)
{
	AUTO_BUFFER struct buffer text = { 0 };
	cpu_list_spell(cpus, &text);
	json_put_string(json, "cpus", cpus.count ? buffer_text(&text) : NULL);
}

/* A uprobe's config1 is an address in this process, which means nothing to a reader. */
static uint64_t shown_config(const struct event *event, unsigned int word)
{
	struct perf_attr attr = event->attr;
	return word == 1 && event->probe_path ? 0 : *attr_config_word(&attr, word);
}

static const char *const config_names[CONFIG_WORDS] = { "config", "config1", "config2", "config3",
							"config4" };

struct attr_field {
	const char *name;
	uint64_t value;
	bool is_flag;
};

#define ATTR_FIELD_COUNT 17
#define FLAG(member) ((struct attr_field){ #member, attr->member, true })

static void list_attr_fields(const struct event *event, struct attr_field *ret)
{
	const struct perf_attr *attr = &event->attr;
	const struct attr_field fields[ATTR_FIELD_COUNT] = {
		/* The modifier P starts at the top, and comes down when the event is opened. */
		{ "precise_ip", event->precise_max ? 3 : attr->precise_ip, false },
		FLAG(exclude_user),
		FLAG(exclude_kernel),
		FLAG(exclude_hv),
		FLAG(exclude_idle),
		FLAG(exclude_host),
		FLAG(exclude_guest),
		FLAG(pinned),
		FLAG(exclusive),
		{ "sample_period", attr->freq ? 0 : attr->sample_period, false },
		{ "sample_freq", attr->freq ? attr->sample_freq : 0, false },
		{ "bp_type", attr->bp_type, false },
		FLAG(aux_output),
		FLAG(aux_start_paused),
		FLAG(aux_pause),
		FLAG(aux_resume),
		{ "aux_sample_size", attr->aux_sample_size, false },
	};
	memcpy(ret, fields, sizeof(fields));
}

static void put_encoding(struct json_writer *json, const struct event *event)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", event->name);
	json_put_string(json, "pmu", event->pmu_name);
	json_put_u64(json, "type", event->attr.type);
	for (unsigned int word = 0; word < CONFIG_WORDS; word++)
		json_put_hex(json, config_names[word], shown_config(event, word));
	struct attr_field fields[ATTR_FIELD_COUNT];
	list_attr_fields(event, fields);
	for (size_t i = 0; i < ATTR_FIELD_COUNT; i++) {
		if (fields[i].is_flag)
			json_put_bool(json, fields[i].name, fields[i].value);
		else
			json_put_u64(json, fields[i].name, fields[i].value);
	}
	json_put_bool(json, "precise_max", event->precise_max);
	json_put_bool(json, "sample_read", event->sample_read);
	json_put_bool(json, "weak_group", event->weak_group);
	json_put_string(json, "leader", event_is_leader(event) ? NULL : event->leader->name);
	put_cpus(json, event->cpus);
	json_put_double(json, "scale", event->scale);
	json_put_string(json, "unit", event->unit);
	json_put_string(json, "path", event->probe_path);
	json_end_object(json);
}

static struct error *print_encoding(const struct event *event)
{
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, "pmu=%s type=%" PRIu32, event->pmu_name, event->attr.type);
	for (unsigned int word = 0; word < CONFIG_WORDS; word++) {
		if (word == 0 || shown_config(event, word))
			buffer_printf(&line, " %s=0x%" PRIx64, config_names[word],
				      shown_config(event, word));
	}
	struct attr_field fields[ATTR_FIELD_COUNT];
	list_attr_fields(event, fields);
	for (size_t i = 0; i < ATTR_FIELD_COUNT; i++) {
		if (fields[i].value)
			buffer_printf(&line, " %s=%" PRIu64, fields[i].name, fields[i].value);
	}
	buffer_printf(&line, "%s%s%s", event->precise_max ? " precise_max=1" : "",
		      event->sample_read ? " sample_read=1" : "",
		      event->cpus.count ? " cpus=" : "");
	cpu_list_spell(event->cpus, &line);
	if (event->probe_path)
		buffer_printf(&line, " path=%s", event->probe_path);
	if (!event_is_leader(event))
		buffer_printf(&line, " leader=%s", event->leader->name);
	escape_print(stdout, event->name);
	fputs("\n  ", stdout);
	escape_print(stdout, buffer_text(&line));
	putchar('\n');
	return buffer_check(&line);
}

struct error *event_list_print_encodings(const struct event_list *list)
{
	vector_for_each(event, &list->events)
		TRY(print_encoding(*event));
	return NULL;
}

void event_list_put_encodings(const struct event_list *list)
{
	struct json_writer json = { .out = stdout, .line_depth = 1 };
	json_begin_array(&json, NULL);
	vector_for_each(event, &list->events)
		put_encoding(&json, *event);
	json_end_array(&json);
}
