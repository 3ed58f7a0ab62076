/*
 * What tells one build of a binary from every other: its build-id, or else a hash of its content.
 */
#pragma once

#include "common/base/base.h"

enum identity_kind {
	IDENTITY_NONE,
	IDENTITY_BUILD_ID,
	IDENTITY_HASH,
};

/* Traces store this as it lies in memory. Unused bytes are zero. */
struct identity {
	uint8_t kind;
	uint8_t size;
	uint8_t bytes[32];
};

/* Keeps the first 32 bytes of a longer one. Without bytes there is no identity. */
static inline struct identity identity_of(enum identity_kind kind, struct span bytes)
{
	struct identity identity = { 0 };
	if (bytes.size) {
		identity.kind = kind;
		identity.size = MIN(bytes.size, sizeof(identity.bytes));
		memcpy(identity.bytes, bytes.data, identity.size);
	}
	return identity;
}

/* Sizes are not compared, because old perf.data files pad build-ids with zeros. */
static inline bool identity_equal(const struct identity *a, const struct identity *b)
{
	return a->kind == b->kind && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct identity_text {
	char text[65];
};

/* In lower-case hexadecimal, for use as a printf argument: identity_text(&identity).text. */
static inline struct identity_text identity_text(const struct identity *identity)
{
	struct identity_text result = { 0 };
	for (size_t i = 0; i < identity->size && i < sizeof(identity->bytes); i++)
		snprintf(result.text + 2 * i, 3, "%02x", identity->bytes[i]);
	return result;
}
