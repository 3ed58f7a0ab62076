#include "report/script/text_cache.h"

#define MOST_BYTES (8 * MIB)

void text_cache_deinit(struct text_cache *cache)
{
	intern_table_deinit(&cache->keys);
	vector_deinit(&cache->ends);
	buffer_deinit(&cache->texts);
}

bool text_cache_recall(const struct text_cache *cache, struct span key, struct buffer *out)
{
	uint32_t id;
	if (!intern_find(&cache->keys, key, &id))
		return false;
	uint32_t start = id ? cache->ends.items[id - 1] : 0;
	if (cache->ends.items[id] > start)
		buffer_put(out, cache->texts.data + start, cache->ends.items[id] - start);
	return true;
}

void text_cache_remember(struct text_cache *cache, struct span key, struct buffer *out,
			 size_t start)
{
	if (out->failed || out->size - start > MOST_BYTES)
		return;
	if (cache->keys.storage.size + cache->texts.size > MOST_BYTES)
		text_cache_deinit(cache);
	if (out->size > start)
		buffer_put(&cache->texts, out->data + start, out->size - start);
	uint32_t id;
	out->failed = cache->texts.failed || !vector_push(&cache->ends, cache->texts.size) ||
		      !intern(&cache->keys, key, &id);
	if (out->failed)
		text_cache_deinit(cache);
}
