#include "record/names/vendor_metrics.h"

#include <jansson.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"

#define PARENT_SUFFIX "_group"
#define SAMPLE_HINT "Sample with: "

/* Running out of memory is sticky, and is checked for after each metric. */
struct reader {
	struct arena *storage;
	bool failed;
};

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static const char *keep_span(struct reader *reader, struct span text, const char *fallback)
{
	const char *copy = text.size ? arena_copy(reader->storage, text) : NULL;
	reader->failed |= text.size && !copy;
	return copy ?: fallback;
}

static const char *keep(struct reader *reader, const json_t *object, const char *key,
			const char *fallback)
{
	return keep_span(reader, span_of_string(text_at(object, key)), fallback);
}

static const char *keep_buffer(struct reader *reader, const struct buffer *text)
{
	reader->failed |= text->failed;
	return keep_span(reader, buffer_span(text), NULL);
}

/* From a list such as "A_PS;B. Related metrics...". _PS marks a precise event, and is no name. */
static const char *keep_first_event(struct reader *reader, const char *list)
{
	list += strspn(list, " ");
	size_t length = *list == '#' ? 0 : strcspn(list, "; ,");
	if (length && list[length - 1] == '.')
		length--;
	if (length > strlen("_PS") && text_starts_with(list + length - strlen("_PS"), "_PS"))
		length -= strlen("_PS");
	return keep_span(reader, span_of(list, length), NULL);
}

static struct error *add(vendor_metric_vector *metrics, const struct reader *reader,
			 struct vendor_metric metric)
{
	TRY_ALLOC(!reader->failed);
	if (!metric.name || !metric.formula.text)
		return NULL;
	if (metrics->count == VENDOR_METRIC_LIMIT)
		return error_new("there are more than %d metrics", VENDOR_METRIC_LIMIT);
	TRY_ALLOC(vector_push(metrics, metric));
	return NULL;
}

static struct vendor_metric blank_metric(void)
{
	return (struct vendor_metric){ .description = "", .scale = 1, .unit = "" };
}

static struct vendor_metric read_linux(struct reader *reader, const json_t *object,
				       const vendor_metric_vector *standard)
{
	struct vendor_metric metric = blank_metric();
	vector_for_each(model, standard) {
		if (strcasecmp(model->name, text_at(object, "ArchStdEvent")) == 0)
			metric = *model;
	}
	if (!metric.name && !*text_at(object, "MetricExpr"))
		return metric;
	metric.name = keep(reader, object, "MetricName", metric.name);
	metric.description = keep(reader, object, "BriefDescription", metric.description);
	metric.formula.text = keep(reader, object, "MetricExpr", metric.formula.text);
	metric.threshold.text = keep(reader, object, "MetricThreshold", metric.threshold.text);
	metric.groups = keep(reader, object, "MetricGroup", metric.groups);
	metric.never_together = strcmp(text_at(object, "MetricConstraint"), "NO_GROUP_EVENTS") == 0;
	if (text_starts_with(text_at(object, "Unit"), "cpu_"))
		metric.core_type = keep(reader, object, "Unit", NULL);
	const char *hint = strstr(text_at(object, "PublicDescription"), SAMPLE_HINT);
	if (hint)
		metric.sample_event = keep_first_event(reader, hint + strlen(SAMPLE_HINT));

	char *unit;
	double scale = strtod(text_at(object, "ScaleUnit"), &unit);
	if (scale > 0 && isfinite(scale)) {
		metric.scale = scale;
		metric.unit = keep_span(reader, span_of_string(unit + strspn(unit, " ")), "");
	}
	return metric;
}

/*
 * `names` and `constants` are arrays of objects, whose member `key` says what "Alias" stands for.
 */
static struct metric_expression read_intel_expression(struct reader *reader, const json_t *object,
						      const json_t *names, const char *key)
{
	const json_t *constants = json_object_get(object, "Constants");
	size_t name_count = json_array_size(names), count = name_count + json_array_size(constants);
	struct metric_alias *aliases = arena_alloc(reader->storage, (count + 1) * sizeof(*aliases));
	reader->failed |= !aliases;
	for (size_t i = 0; aliases && i < count; i++) {
		const json_t *item = i < name_count ? json_array_get(names, i)
						    : json_array_get(constants, i - name_count);
		aliases[i] = (struct metric_alias){ keep(reader, item, "Alias", ""),
						    keep(reader, item, key, ""), i >= name_count };
	}
	return (struct metric_expression){ keep(reader, object, "Formula", NULL), aliases, count };
}

static struct vendor_metric read_intel(struct reader *reader, const json_t *object,
				       const char *unit)
{
	struct vendor_metric metric = blank_metric();
	metric.name = keep(reader, object, "MetricName", NULL);
	metric.legacy_name = keep(reader, object, "LegacyName", NULL);
	metric.description = keep(reader, object, "BriefDescription", "");
	metric.unit = keep(reader, object, "UnitOfMeasure", "");
	metric.groups = keep(reader, object, "MetricGroup", NULL);
	metric.parent = keep(reader, object, "ParentCategory", NULL);
	metric.sample_event = keep_first_event(reader, text_at(object, "LocateWith"));
	metric.core_type = unit && text_starts_with(unit, "cpu_") ? unit : NULL;
	metric.formula =
		read_intel_expression(reader, object, json_object_get(object, "Events"), "Name");
	const json_t *threshold = json_object_get(object, "Threshold");
	metric.threshold = read_intel_expression(
		reader, threshold, json_object_get(threshold, "ThresholdMetrics"), "Value");
	return metric;
}

static bool array_has(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		if (strcmp(json_string_value(json_array_get(array, i)) ?: "", text) == 0)
			return true;
	}
	return false;
}

/* A node of Arm's decision tree leads to further metrics, which are its parts, or to groups. */
static void read_arm_tree(struct reader *reader, const json_t *root, struct vendor_metric *metric)
{
	const json_t *method =
		json_object_get(json_object_get(root, "methodologies"), "topdown_methodology");
	const json_t *nodes = json_object_get(json_object_get(method, "decision_tree"), "metrics");
	AUTO_BUFFER struct buffer next = { 0 };
	for (size_t i = 0; i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);
		const json_t *items = json_object_get(node, "next_items");
		if (array_has(items, metric->name))
			metric->parent = keep(reader, node, "name", NULL);
		if (strcmp(text_at(node, "name"), metric->name) != 0)
			continue;
		for (size_t j = 0; j < json_array_size(items); j++) {
			const char *item = json_string_value(json_array_get(items, j));
			if (item && !json_object_get(json_object_get(root, "metrics"), item))
				buffer_printf(&next, "%s%s", next.size ? "," : "", item);
		}
	}
	metric->next_groups = keep_buffer(reader, &next);
}

static struct vendor_metric read_arm(struct reader *reader, const json_t *root, const char *name,
				     const json_t *object)
{
	struct vendor_metric metric = blank_metric();
	metric.name = keep_span(reader, span_of_string(name), NULL);
	if (!metric.name)
		return metric;
	metric.description = keep(reader, object, "description", "");
	metric.formula.text = keep(reader, object, "formula", NULL);
	metric.unit = keep(reader, object, "units", "");
	const json_t *sampled = json_array_get(json_object_get(object, "sample_events"), 0);
	metric.sample_event = keep_first_event(reader, json_string_value(sampled) ?: "");

	AUTO_BUFFER struct buffer groups = { 0 };
	json_t *all_groups = json_object_get(json_object_get(root, "groups"), "metrics"), *group;
	const char *group_name;
	json_object_foreach(all_groups, group_name, group)
	{
		if (array_has(json_object_get(group, "metrics"), name))
			buffer_printf(&groups, "%s%s", groups.size ? ";" : "", group_name);
	}
	metric.groups = keep_buffer(reader, &groups);
	read_arm_tree(reader, root, &metric);
	return metric;
}

struct error *vendor_metrics_add(struct vendor_metrics *metrics, const json_t *root,
				 const char *unit, struct arena *storage)
{
	struct reader reader = { .storage = storage };
	vendor_metric_vector *list = unit ? &metrics->all : &metrics->standard;
	for (size_t i = 0; i < json_array_size(root); i++)
		TRY(add(list, &reader,
			read_linux(&reader, json_array_get(root, i), &metrics->standard)));
	const json_t *intel = json_object_get(root, "Metrics");
	for (size_t i = 0; i < json_array_size(intel); i++)
		TRY(add(list, &reader, read_intel(&reader, json_array_get(intel, i), unit)));
	json_t *arm = json_object_get(root, "metrics"), *object;
	const char *name;
	json_object_foreach(arm, name, object)
		TRY(add(list, &reader, read_arm(&reader, root, name, object)));
	return NULL;
}

static bool has_group(const struct vendor_metric *metric, const char *stem, const char *suffix)
{
	size_t stem_length = strlen(stem), suffix_length = strlen(suffix);
	for (const char *group = metric->groups; group && *group;) {
		size_t length = strcspn(group, ";");
		if (length && length == stem_length + suffix_length &&
		    strncasecmp(group, stem, stem_length) == 0 &&
		    strncasecmp(group + stem_length, suffix, suffix_length) == 0)
			return true;
		group += length + strspn(group + length, "; ");
	}
	return false;
}

bool vendor_metric_is_in_group(const struct vendor_metric *metric, const char *group)
{
	size_t length = metric->parent ? strlen(metric->parent) : 0;
	return has_group(metric, group, "") ||
	       (length && strncasecmp(group, metric->parent, length) == 0 &&
		strcasecmp(group + length, PARENT_SUFFIX) == 0);
}

bool vendor_metric_is_part_of(const struct vendor_metric *metric, const char *parent)
{
	return metric->parent ? strcasecmp(metric->parent, parent) == 0
			      : has_group(metric, parent, PARENT_SUFFIX);
}
