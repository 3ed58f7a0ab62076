#include "format/labels.h"

struct error *label_check(const char *label)
{
	struct span key = label_key(label);
	if (!key.size || !label[key.size] || !label[key.size + 1])
		return error_usage("'%s' is not a label: write KEY=VALUE, such as service=api",
				   label);
	if (key.size > LABEL_KEY_LIMIT || memchr(key.data, ',', key.size))
		return error_usage("a label's key has no comma and at most %d bytes, unlike '%.*s'",
				   LABEL_KEY_LIMIT, (int)key.size, label);
	if (strlen(label + key.size + 1) > LABEL_VALUE_LIMIT)
		return error_usage("the label %.*s has more than %d bytes", (int)key.size, label,
				   LABEL_VALUE_LIMIT);
	return NULL;
}

struct error *labels_put_typed(const string_vector *labels, struct buffer *out)
{
	vector_for_each(label, labels) {
		TRY(label_check(*label));
		buffer_put_string(out, *label);
	}
	return buffer_check(out);
}

const char *labels_next(struct cursor *list)
{
	while (cursor_remaining(list)) {
		const char *label = cursor_string(list);
		if (strchr(label, '='))
			return label;
	}
	return NULL;
}

struct label_sources labels_of_recording(const struct trace *trace, uint32_t recording)
{
	return (struct label_sources){
		.recording = trace_property_bytes(trace, recording, PROPERTY_LABELS),
		.host = trace_property(trace, recording, PROPERTY_HOST),
	};
}

struct label_sources labels_of_thread(const struct trace *trace, uint32_t thread)
{
	const struct trace_thread *row = &trace->threads.items[thread];
	struct label_sources sources = { 0 };
	if (row->process)
		sources =
			labels_of_recording(trace, trace->processes.items[row->process].recording);
	sources.thread = row->labels;
	return sources;
}

static const char *find_in_list(struct span list, struct span key)
{
	const char *value = NULL;
	struct cursor cur = cursor_of(list);
	for (const char *label; (label = labels_next(&cur));) {
		if (span_equal(label_key(label), key))
			value = label + key.size + 1;
	}
	return value;
}

const char *labels_find(const struct label_sources *sources, struct span key)
{
	const char *value =
		find_in_list(sources->recording, key) ?: find_in_list(sources->thread, key);
	if (value || !span_equal(key, span_of_string(LABEL_HOST)))
		return value;
	return sources->host && *sources->host ? sources->host : NULL;
}

static bool is_wanted(const string_vector *wanted, struct span key, const char *value)
{
	vector_for_each(label, wanted) {
		if (span_equal(label_key(*label), key) && strcmp(*label + key.size + 1, value) == 0)
			return true;
	}
	return false;
}

bool labels_match(const struct label_sources *sources, const string_vector *wanted)
{
	vector_for_each(label, wanted) {
		const char *value = labels_find(sources, label_key(*label));
		if (!value || !is_wanted(wanted, label_key(*label), value))
			return false;
	}
	return true;
}

void labels_flatten(const struct label_sources *sources, struct buffer *out)
{
	const char *host = labels_find(sources, span_of_string(LABEL_HOST));
	if (host && host == sources->host)
		buffer_printf(out, LABEL_HOST "=%s%c", host, 0);
	const struct span lists[] = { sources->recording, sources->thread };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct cursor cur = cursor_of(lists[i]);
		for (const char *label; (label = labels_next(&cur));) {
			struct span key = label_key(label);
			if (labels_find(sources, key) == label + key.size + 1)
				buffer_put_string(out, label);
		}
	}
}
