#include "report/store/contents.h"

#include "report/store/row_binary.h"

#define LABEL_KEY "substring(label, 1, position(label, '=') - 1) AS label_key"

static struct error *select_from_traces(struct store *store, const struct store_query *query,
					const char *columns, const char *array_join,
					const char *rest, struct cursor *ret)
{
	AUTO_BUFFER struct buffer sql = { 0 };
	buffer_printf(&sql, "SELECT %s", columns);
	query_put_traces(query, array_join, &sql);
	buffer_printf(&sql, " %s", rest);
	const char *text = buffer_text(&sql);
	TRY(buffer_check(&sql));
	TRY(store_select(store, text));
	*ret = cursor_of(buffer_span(&store->reply));
	return NULL;
}

static struct error *list_events(struct store_contents *contents, const struct store_query *query)
{
	struct cursor cur;
	TRY(select_from_traces(&contents->store, query, "name, unit, sum(samples), sum(period)",
			       "ARRAY JOIN `events.name` AS name, `events.unit` AS unit, "
			       "`events.samples` AS samples, `events.period` AS period",
			       "GROUP BY name, unit ORDER BY name", &cur));
	while (cursor_remaining(&cur)) {
		struct listed_event *event = vector_add(&contents->events);
		TRY_ALLOC(event && (event->name = row_text(&cur, &contents->answer.storage)));
		event->unit = event_unit(&(struct trace_event){ .unit = cursor_u8(&cur) });
		event->samples = cursor_u64(&cur);
		event->period = cursor_u64(&cur);
	}
	return cursor_check(&cur, "the store's reply");
}

static struct error *list_keys(struct store_contents *contents, const struct store_query *query)
{
	struct cursor cur;
	TRY(select_from_traces(&contents->store, query, LABEL_KEY ", uniqExact(label)",
			       "ARRAY JOIN labels AS label",
			       "GROUP BY label_key ORDER BY label_key", &cur));
	while (cursor_remaining(&cur)) {
		struct listed_label *label = vector_add(&contents->labels);
		TRY_ALLOC(label && (label->key = row_text(&cur, &contents->answer.storage)));
		label->value_count = cursor_u64(&cur);
	}
	return cursor_check(&cur, "the store's reply");
}

static struct error *list_values(struct store_contents *contents, const struct store_query *query,
				 unsigned int most_values)
{
	char rest[128];
	snprintf(rest, sizeof(rest),
		 "GROUP BY label_key, value ORDER BY total DESC, value LIMIT %u BY label_key",
		 most_values);
	struct cursor cur;
	TRY(select_from_traces(&contents->store, query,
			       LABEL_KEY ", substring(label, position(label, '=') + 1) AS value, "
					 "count() AS total",
			       "ARRAY JOIN labels AS label", rest, &cur));
	while (cursor_remaining(&cur)) {
		struct span key = row_string(&cur);
		struct listed_value value = { .text = row_text(&cur, &contents->answer.storage) };
		value.traces = cursor_u64(&cur);
		TRY_ALLOC(value.text);
		vector_for_each(label, &contents->labels) {
			if (span_equal(key, span_of_string(label->key)))
				TRY_ALLOC(vector_push(&label->values, value));
		}
	}
	return cursor_check(&cur, "the store's reply");
}

struct error *store_contents_init(struct store_contents *contents, const char *url,
				  const struct store_query *query, unsigned int most_values)
{
	*contents = (struct store_contents){ 0 };
	TRY(store_init(&contents->store, url, 0));
	TRY(store_fetch(&contents->store, query, ANSWER_SUMS, &contents->answer));
	TRY(list_events(contents, query));
	TRY(list_keys(contents, query));
	return list_values(contents, query, most_values);
}

void store_contents_deinit(struct store_contents *contents)
{
	store_deinit(&contents->store);
	answer_deinit(&contents->answer);
	vector_deinit(&contents->events);
	vector_for_each(label, &contents->labels)
		vector_deinit(&label->values);
	vector_deinit(&contents->labels);
}
