/* From a vendor's JSON objects to terms. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"
#include "record/names/vendor.h"

/* One JSON object. A field that is not a number is sticky, and is checked for at the end. */
struct fields {
	const json_t *object;
	const char *bad_key;
};

static const char *field_text(const struct fields *fields, const char *key)
{
	const char *text = json_string_value(json_object_get(fields->object, key));
	return text ? text : "";
}

/* 0 if it is missing. Of a list such as "0xB7, 0xBB" the kernel wants the first. */
static uint64_t field_number(struct fields *fields, const char *key)
{
	const json_t *value = json_object_get(fields->object, key);
	if (!value || json_is_null(value))
		return 0;
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		return (uint64_t)json_integer_value(value);
	const char *text = field_text(fields, key);
	char first[32];
	snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, ","), text);
	uint64_t number = 0;
	if (!json_is_string(value) || (*text && !text_to_u64(text_trim(first), &number)))
		fields->bad_key = key;
	return number;
}

static void put_term(struct buffer *terms, const char *key, uint64_t value)
{
	if (value)
		buffer_printf(terms, ",%s=%#" PRIx64, key, value);
}

/*
 * Intel's files give two fixed counters made-up codes. The kernel goes by the architectural ones.
 */
static void replace_fixed_code(const char *name, uint64_t *code, uint64_t *umask)
{
	if (*code != 0)
		return;
	if (*umask == 1 && strcasecmp(name, "INST_RETIRED.ANY") == 0)
		*code = 0xc0;
	else if (*umask == 2 && strncasecmp(name, "CPU_CLK_UNHALTED.", 17) == 0)
		*code = 0x3c;
	else
		return;
	*umask = 0;
}

static void put_code(struct fields *fields, const char *name, struct buffer *terms)
{
	uint64_t code = field_number(fields, "EventCode") | field_number(fields, "ExtSel") << 8;
	uint64_t umask = field_number(fields, "UMask");
	/* Where there are port masks, the extension only repeats them. */
	if (!field_number(fields, "PortMask") && !field_number(fields, "FCMask"))
		umask |= field_number(fields, "UMaskExt") << 8;
	replace_fixed_code(name, &code, &umask);
	if (strcmp(field_text(fields, "Counter"), "FIXED") == 0) {
		code = 0xff;
		umask = 0;
	}
	if (json_object_get(fields->object, "ConfigCode"))
		buffer_printf(terms, "config=%#" PRIx64, field_number(fields, "ConfigCode"));
	else
		buffer_printf(terms, "event=%#" PRIx64, code);
	put_term(terms, "umask", umask);
}

static void put_terms(struct fields *fields, const char *name, struct buffer *terms)
{
	static const char *const plain_fields[][2] = {
		{ "CounterMask", "cmask" },
		{ "Invert", "inv" },
		{ "EdgeDetect", "edge" },
		{ "AnyThread", "any" },
		{ "Equal", "eq" },
		{ "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },
		{ "EnAllCores", "enallcores" },
		{ "SliceId", "sliceid" },
		{ "EnAllSlices", "enallslices" },
		{ "ThreadMask", "threadmask" },
		{ "RdWrMask", "rdwrmask" },
		{ "NodeType", "type" },
	};
	put_code(fields, name, terms);
	for (size_t i = 0; i < ARRAY_SIZE(plain_fields); i++)
		put_term(terms, plain_fields[i][1], field_number(fields, plain_fields[i][0]));
	if (field_number(fields, "MSRIndex"))
		put_term(terms, "config1", field_number(fields, "MSRValue"));
	const char *filter = field_text(fields, "Filter");
	if (strchr(filter, '='))
		buffer_printf(terms, ",%s", filter);
	else if (strcmp(filter, "Filter1") == 0)
		put_term(terms, "config1", field_number(fields, "FILTER_VALUE") << 32);
}

static const char *unit_family(struct arena *storage, const char *unit)
{
	static const char *const renamed[][2] = {
		{ "CBO", "cbox" },     { "SBO", "sbox" },	{ "QPI LL", "qpi" },
		{ "UPI LL", "upi" },   { "iMPH-U", "arb" },	{ "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" }, { "UMCPMC", "amd_umc" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (strcasecmp(unit, renamed[i][0]) == 0)
			return renamed[i][1];
	}
	char *family = arena_strdup(storage, unit);
	for (char *c = family; c && *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return family;
}

static const char *description_of(struct arena *storage, const struct fields *fields,
				  const char *fallback)
{
	const char *text = field_text(fields, "BriefDescription");
	if (!*text)
		text = field_text(fields, "PublicDescription");
	/* Intel's files may name a filter register and leave its value to the user. */
	const char *filter = field_text(fields, "Filter");
	return arena_printf(storage, "%s%s%s", *text ? text : fallback,
			    strchr(filter, '[') ? " Needs filter terms for " : "",
			    strchr(filter, '[') ? filter : "");
}

static struct error *read_event(struct vendor_table *table, struct fields *fields,
				struct vendor_event *event)
{
	struct arena *storage = &table->storage;
	const char *name = field_text(fields, "EventName");
	if (*name)
		TRY_ALLOC(event->alias.name = arena_strdup(storage, name));
	if (*field_text(fields, "Unit"))
		TRY_ALLOC(event->unit = unit_family(storage, field_text(fields, "Unit")));
	TRY_ALLOC(event->description = description_of(storage, fields, event->description));

	char *unit;
	double scale = strtod(field_text(fields, "ScaleUnit"), &unit);
	if (scale > 0 && isfinite(scale)) {
		event->alias.scale = scale;
		TRY_ALLOC(event->alias.unit = arena_strdup(storage, unit));
	}
	if (event->alias.terms)
		return NULL;
	if (!json_object_get(fields->object, "EventCode") &&
	    !json_object_get(fields->object, "UMask") &&
	    !json_object_get(fields->object, "ConfigCode") &&
	    !json_object_get(fields->object, "Unit"))
		return error_new("skipped the event %s: it has no EventCode", name);
	AUTO_BUFFER struct buffer terms = { 0 };
	put_terms(fields, name, &terms);
	TRY(buffer_check(&terms));
	if (fields->bad_key)
		return error_new("skipped the event %s: its %s is not a number", name,
				 fields->bad_key);
	TRY_ALLOC(event->alias.terms = arena_strdup(storage, buffer_text(&terms)));
	return NULL;
}

static struct error *add_event(struct vendor_table *table, const json_t *object, const char *unit)
{
	struct fields fields = { object, NULL };
	struct vendor_event event = { .alias = { .scale = 1, .unit = "" }, .description = "" };
	const char *standard_name = field_text(&fields, "ArchStdEvent");
	for (size_t i = 0; *standard_name && i < table->standard_events.count; i++) {
		if (strcasecmp(table->standard_events.items[i].alias.name, standard_name) == 0)
			event = table->standard_events.items[i];
	}
	/* Metrics have no EventName. Free-running counters have no code, and sysfs names them. */
	if ((!event.alias.name && !*field_text(&fields, "EventName")) ||
	    strcmp(field_text(&fields, "CounterType"), "FREERUN") == 0)
		return NULL;
	event.unit = unit;
	TRY(read_event(table, &fields, &event));
	TRY_ALLOC(unit ? vector_push(&table->events, event)
		       : vector_push(&table->standard_events, event));
	return NULL;
}

/* Arm's telemetry files have an object with a member for each event. */
static struct error *add_arm_event(struct vendor_table *table, const char *name,
				   const json_t *object)
{
	struct arena *storage = &table->storage;
	struct fields fields = { object, NULL };
	uint64_t code = field_number(&fields, "code");
	if (fields.bad_key || !json_object_get(object, "code"))
		return error_new("skipped the event %s: it has no code", name);
	struct vendor_event event = {
		.alias = { arena_strdup(storage, name),
			   arena_printf(storage, "event=%#" PRIx64, code), .unit = "", .scale = 1 },
		.unit = "cpu",
		.description = arena_strdup(storage, field_text(&fields, "title")),
	};
	TRY_ALLOC(event.alias.name && event.alias.terms && event.description &&
		  vector_push(&table->events, event));
	return NULL;
}

static struct error *load_json(struct span json, json_t **ret)
{
	struct span mark = span_of_string(BYTE_ORDER_MARK);
	if (json.size >= mark.size && memcmp(json.data, mark.data, mark.size) == 0)
		json = span_of(json.data + mark.size, json.size - mark.size);
	json_error_t problem;
	errno = 0;
	*ret = json_loadb((const char *)json.data, json.size, 0, &problem);
	if (*ret)
		return NULL;
	return error_if_errno_is_shortage("the vendor's file")
		       ?: error_new("line %d: %s", problem.line, problem.text);
}

struct error *vendor_file_midr(struct span json, uint64_t *ret)
{
	/* What the architecture field holds on every 64-bit core. */
	const uint64_t architecture = 0xf;
	json_auto_t *root = NULL;
	TRY(load_json(json, &root));
	struct fields product = { json_object_get(root, "product_configuration"), NULL };
	uint64_t part = field_number(&product, "part_num");
	*ret = !part ? 0
		     : field_number(&product, "implementer") << 24 |
			       field_number(&product, "major_revision") << 20 | architecture << 16 |
			       part << 4 | field_number(&product, "minor_revision");
	return NULL;
}

struct error *vendor_table_parse(struct vendor_table *table, struct span json, const char *unit)
{
	json_auto_t *root = NULL;
	TRY(load_json(json, &root));
	json_t *arm_events = json_object_get(root, "events"), *object;
	/* Linux's folders also hold objects that describe groups of metrics. */
	const json_t *events = json_is_array(root) ? root : json_object_get(root, "Events");
	if (json_array_size(events) + json_object_size(arm_events) + table->events.count +
		    table->standard_events.count >
	    VENDOR_EVENT_LIMIT)
		return error_new("there are more than %d events", VENDOR_EVENT_LIMIT);
	for (size_t i = 0; i < json_array_size(events); i++)
		TRY(vendor_table_note(table, add_event(table, json_array_get(events, i), unit)));
	const char *name;
	json_object_foreach(arm_events, name, object)
		TRY(vendor_table_note(table, add_arm_event(table, name, object)));
	return table->wants_metrics
		       ? vendor_metrics_add(&table->metrics, root, unit, &table->storage)
		       : NULL;
}
