#include "report/aggregate/data_source.h"

#include "common/base/perf_abi.h"

/* Where the fields lie. Most begin with a bit that means "not available". */
enum {
	OPERATION_SHIFT = 0,
	LEVEL_SHIFT = 5,
	SNOOP_SHIFT = 19,
	LOCK_SHIFT = 24,
	TLB_SHIFT = 26,
	LEVEL_NUMBER_SHIFT = 33,
	REMOTE_SHIFT = 37,
	MORE_SNOOP_SHIFT = 38,
};

/* In the level and TLB fields; the places follow. */
enum {
	NOT_AVAILABLE = 1,
	HIT = 2,
	MISS = 4,
	PLACES_SHIFT = 3
};

/* Appends the name of each bit that is set. */
static void put_names(uint64_t bits, const char *const *names, struct buffer *out)
{
	const char *separator = "";
	for (; *names; names++, bits >>= 1) {
		if (bits & 1) {
			buffer_printf(out, "%s%s", separator, *names);
			separator = " or ";
		}
	}
	if (!*separator)
		buffer_put_text(out, "N/A");
}

static void put_outcome(uint64_t field, struct buffer *out)
{
	if (field & (HIT | MISS))
		buffer_put_text(out, field & HIT ? " hit" : " miss");
}

void data_source_put_level(uint64_t source, struct buffer *out)
{
	static const char *const numbered[16] = {
		[1] = "L1",	[2] = "L2",	      [3] = "L3",	[4] = "L4",
		[5] = "L2 MHB", [6] = "memory cache", [8] = "uncached", [9] = "CXL",
		[10] = "I/O",	[11] = "any cache",   [12] = "LFB",	[13] = "RAM",
		[14] = "PMEM",
	};
	static const char *const places[] = {
		"L1",
		"LFB",
		"L2",
		"L3",
		"RAM",
		"remote RAM (1 hop)",
		"remote RAM (2 hops)",
		"remote cache (1 hop)",
		"remote cache (2 hops)",
		"I/O",
		"uncached",
		NULL,
	};
	uint64_t field = source >> LEVEL_SHIFT;
	/* Newer kernels give the level as a number, and keep the bits for older readers. */
	const char *level = numbered[source >> LEVEL_NUMBER_SHIFT & 15];
	if (level)
		buffer_printf(out, "%s%s", source >> REMOTE_SHIFT & 1 ? "remote " : "", level);
	else
		put_names(field >> PLACES_SHIFT, places, out);
	put_outcome(field, out);
}

void data_source_put_tlb(uint64_t source, struct buffer *out)
{
	static const char *const places[] = { "L1", "L2", "walker", "fault", NULL };
	put_names(source >> TLB_SHIFT >> PLACES_SHIFT, places, out);
	put_outcome(source >> TLB_SHIFT, out);
}

void data_source_put_snoop(uint64_t source, struct buffer *out)
{
	static const char *const results[] = { "none",	  "hit",  "miss", "hit modified",
					       "forward", "peer", NULL };
	put_names((source >> SNOOP_SHIFT >> 1 & 15) | (source >> MORE_SNOOP_SHIFT & 3) << 4,
		  results, out);
}

void data_source_put_locked(uint64_t source, struct buffer *out)
{
	uint64_t field = source >> LOCK_SHIFT & 3;
	buffer_put_text(out, field & 2 ? "yes" : field & NOT_AVAILABLE || !source ? "N/A" : "no");
}

void data_source_put_operation(uint64_t source, struct buffer *out)
{
	static const char *const operations[] = { "load", "store", "prefetch", "execute", NULL };
	put_names(source >> OPERATION_SHIFT >> 1, operations, out);
}

bool data_source_is_access(uint64_t source)
{
	return source & (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE));
}

bool data_source_writes(uint64_t source)
{
	return source & (PERF_MEM_S(OP, STORE) | PERF_MEM_S(LOCK, LOCKED));
}

bool data_source_has_level(uint64_t source)
{
	uint64_t number = source >> LEVEL_NUMBER_SHIFT & 15;
	uint64_t places = source % BIT(SNOOP_SHIFT) >> LEVEL_SHIFT >> PLACES_SHIFT;
	return places || (number && number != PERF_MEM_LVLNUM_NA);
}

enum snoop_result data_source_snoop_result(uint64_t source)
{
	const uint64_t from_peer = BIT(MORE_SNOOP_SHIFT + 1);
	const uint64_t clean = PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(SNOOP, HIT) |
			       PERF_MEM_S(SNOOP, MISS) | BIT(MORE_SNOOP_SHIFT);
	if (source & PERF_MEM_S(SNOOP, HITM))
		return SNOOP_MODIFIED;
	return source & from_peer ? SNOOP_PEER : source & clean ? SNOOP_CLEAN : SNOOP_UNKNOWN;
}
