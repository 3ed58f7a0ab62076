#include "format/perfdata/deferred.h"

void deferred_chains_deinit(struct deferred_chains *deferred)
{
	map_deinit(&deferred->by_cookie);
	intern_table_deinit(&deferred->chains);
	buffer_deinit(&deferred->joined);
}

static uint64_t cookie_key(const struct kernel_record *record, uint64_t cookie)
{
	return hash_word(cookie) + record->origin.tid;
}

static struct error *add_chain(struct deferred_chains *deferred, const struct kernel_record *record)
{
	struct cursor cur = cursor_of(record->body);
	uint64_t cookie = cursor_u64(&cur);
	struct span chain = cursor_array(&cur, cursor_u64(&cur), sizeof(uint64_t));
	if (!chain.size)
		return NULL;
	uint32_t id;
	TRY_ALLOC(intern(&deferred->chains, chain, &id) &&
		  map_put(&deferred->by_cookie, cookie_key(record, cookie), id + 1));
	return NULL;
}

struct error *deferred_chains_collect(struct deferred_chains *deferred,
				      const struct perfdata_file *file, struct span records)
{
	bool is_used = false;
	vector_for_each(event, &file->events)
		is_used |= event->attr.defer_callchain;
	AUTO_PERFDATA_STREAM struct perfdata_stream stream;
	perfdata_stream_init(&stream, records);
	struct perfdata_record record;
	while (is_used && perfdata_stream_next(&stream, &record)) {
		struct kernel_record decoded;
		if (record.type == ABI_RECORD_CALLCHAIN_DEFERRED &&
		    perfdata_file_decode(file, record.bytes, &decoded))
			TRY(add_chain(deferred, &decoded));
	}
	return perfdata_stream_check(&stream);
}

bool deferred_chains_complete(struct deferred_chains *deferred, struct kernel_record *record)
{
	struct span chain = record->sample.callchain;
	size_t count = chain.size / sizeof(uint64_t);
	if (count < 2 || span_u64_at(chain, count - 2) != ABI_CONTEXT_USER_DEFERRED)
		return false;
	uint64_t number =
		map_get(&deferred->by_cookie, cookie_key(record, span_u64_at(chain, count - 1)));
	if (!number)
		return false;
	buffer_clear(&deferred->joined);
	buffer_put(&deferred->joined, chain.data, (count - 2) * sizeof(uint64_t));
	buffer_put_u64(&deferred->joined, PERF_CONTEXT_USER);
	buffer_put_span(&deferred->joined, deferred->chains.keys.items[number - 1]);
	record->sample.callchain = buffer_span(&deferred->joined);
	record->body = span_of("", 0);
	return !deferred->joined.failed;
}
