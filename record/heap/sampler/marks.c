#include "record/heap/sampler/marks.h"

#define ZONE_SIZE (BIT(MARK_ZONE_BITS) / MARK_GRAIN / MARKS_PER_WORD * sizeof(mark_word))

mark_word *_Atomic mark_zones[MARK_ZONES];

static mark_word *add_zone(mark_word *_Atomic *place)
{
	mark_word *zone = system_map(ZONE_SIZE), *others = NULL;
	if (!zone || atomic_compare_exchange_strong(place, &others, zone))
		return zone;
	SYSTEM_CALL(munmap, (long)zone, ZONE_SIZE);
	return others;
}

bool mark_set(const void *block)
{
	mark_word *zone = *mark_zone_of(block);
	zone = zone ?: add_zone(mark_zone_of(block));
	if (zone)
		atomic_fetch_or(&zone[mark_word_of(block)], BIT(mark_bit_of(block)));
	return zone != NULL;
}

void mark_clear(const void *block)
{
	mark_word *zone = *mark_zone_of(block);
	atomic_fetch_and(&zone[mark_word_of(block)], ~BIT(mark_bit_of(block)));
}
