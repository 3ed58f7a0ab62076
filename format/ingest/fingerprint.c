#include "format/ingest/fingerprint.h"

#include <xxhash.h>

struct fingerprint fingerprint_of_frame(uint64_t owner, const struct trace_frame *frame)
{
	const uint64_t words[] = { owner, frame->offset, map_pair(frame->slot, frame->flags),
				   frame->function };
	XXH128_hash_t hash = XXH3_128bits(words, sizeof(words));
	return (struct fingerprint){ hash.low64, hash.high64 };
}
