/*
 * One thread's memory of the rules that it has used. A large program is sampled at tens of
 * thousands of addresses, but those share a few hundred rules. So an address takes only one word,
 * which points to its rule, and all of it stays in the CPU's cache beside the stacks that stream
 * through.
 */
#pragma once

#include "common/base/map.h"
#include "common/binary/unwind/machine.h"

#define RULE_CACHE_SETS 8192
#define RULE_CACHE_WAYS 4
#define RULE_CACHE_RULES 4096

/* A zeroed cache is empty. A key is a hash, whose low bits choose its set. */
struct rule_cache {
	/* The newest first. The high bits of a key, and in the low ones the index of its rule. */
	uint64_t sets[RULE_CACHE_SETS][RULE_CACHE_WAYS];
	/* Each distinct rule once, placed by its own hash. Index 0 stands for none. */
	struct rule rules[RULE_CACHE_RULES];
	bool is_used[RULE_CACHE_RULES];
	size_t rule_count;
};

/* NULL if the key is not there. A rule lasts until the next rule_cache_add(). */
static inline const struct rule *rule_cache_find(const struct rule_cache *cache, uint64_t key)
{
	const uint64_t *set = cache->sets[key % RULE_CACHE_SETS];
	for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
		if ((set[way] ^ key) < RULE_CACHE_RULES && set[way])
			return &cache->rules[set[way] % RULE_CACHE_RULES];
	}
	return NULL;
}

const struct rule *rule_cache_add(struct rule_cache *cache, uint64_t key, const struct rule *rule);
