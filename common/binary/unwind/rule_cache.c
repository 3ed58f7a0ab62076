#include "common/binary/unwind/rule_cache.h"

#include <xxhash.h>

_Static_assert(RULE_CACHE_SETS % RULE_CACHE_RULES == 0,
	       "the set must stand for the bits of a key that the index replaces");

static bool are_same(const struct rule *a, const struct rule *b)
{
	// NOLINTNEXTLINE(*-memory-comparison,cert-*): stray padding would only store a rule twice
	return memcmp(a, b, sizeof(*a)) == 0;
}

const struct rule *rule_cache_add(struct rule_cache *cache, uint64_t key, const struct rule *rule)
{
	if (cache->rule_count >= RULE_CACHE_RULES / 4 * 3)
		memset(cache, 0, sizeof(*cache));
	size_t index = XXH3_64bits(rule, sizeof(*rule)) % RULE_CACHE_RULES;
	while (!index || (cache->is_used[index] && !are_same(&cache->rules[index], rule)))
		index = (index + 1) % RULE_CACHE_RULES;
	cache->rule_count += !cache->is_used[index];
	cache->is_used[index] = true;
	cache->rules[index] = *rule;

	uint64_t *set = cache->sets[key % RULE_CACHE_SETS];
	memmove(set + 1, set, (RULE_CACHE_WAYS - 1) * sizeof(*set));
	set[0] = key - key % RULE_CACHE_RULES + index;
	return &cache->rules[index];
}
