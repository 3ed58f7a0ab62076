#include "format/trace/packing.h"

/* The index of a number that the dictionary lacks, and so also the dictionary's largest size. */
#define ESCAPE 255
/* A rarer number costs more in the dictionary than it saves. */
#define DICTIONARY_MIN_USES 3
/* A zstd frame's own bytes outweigh what it saves on less. */
#define SMALLEST_COMPRESSED 24
/* Bulk such as AUX data must keep up with the kernel; the rest is small and worth more effort. */
#define BULK_SIZE (256 * KIB)
#define BULK_LEVEL 1
#define LEVEL 6

void packer_deinit(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	map_deinit(&packer->frequencies);
	vector_deinit(&packer->dictionary);
	vector_deinit(&packer->escapes);
	buffer_deinit(&packer->plane);
	buffer_deinit(&packer->compressed);
	buffer_deinit(&packer->alternative);
}

/* The bytes as a zstd frame if that is smaller, else as they are. */
static struct span compress(struct packer *packer, struct span bytes)
{
	if (bytes.size < SMALLEST_COMPRESSED)
		return bytes;
	packer->zstd = packer->zstd ?: ZSTD_createCCtx();
	buffer_clear(&packer->compressed);
	size_t room = ZSTD_compressBound(bytes.size);
	uint8_t *frame = buffer_extend(&packer->compressed, room);
	if (!packer->zstd || !frame)
		return bytes;
	size_t size = ZSTD_compressCCtx(packer->zstd, frame, room, bytes.data, bytes.size,
					bytes.size < BULK_SIZE ? LEVEL : BULK_LEVEL);
	return ZSTD_isError(size) || size >= bytes.size ? bytes : span_of(frame, size);
}

void pack_bytes(struct packer *packer, struct span bytes, struct buffer *out)
{
	struct span stored = compress(packer, bytes);
	buffer_put_varint(out, stored.size);
	buffer_put_span(out, stored);
}

static int compare_by_uses(const void *left, const void *right)
{
	const struct map_entry *a = left, *b = right;
	return COMPARE(b->value, a->value) ?: COMPARE(a->key, b->key);
}

static int compare_by_number(const void *left, const void *right)
{
	const struct map_entry *a = left, *b = right;
	return COMPARE(a->key, b->key);
}

/* Fills the dictionary, and leaves in `frequencies` each of its numbers' index plus 1. */
static bool choose_dictionary(struct packer *packer, const uint64_t *values, size_t count,
			      uint64_t base)
{
	map_clear(&packer->frequencies);
	for (size_t i = 0; i < count; i++) {
		uint64_t *uses = map_slot(&packer->frequencies, values[i] - base);
		if (!uses)
			return false;
		++*uses;
	}
	size_t position = 0;
	for (const struct map_entry *entry; (entry = map_next(&packer->frequencies, &position));) {
		if (entry->value >= DICTIONARY_MIN_USES &&
		    !vector_push(&packer->dictionary, *entry))
			return false;
	}
	vector_sort(&packer->dictionary, compare_by_uses);
	packer->dictionary.count = MIN(packer->dictionary.count, ESCAPE);
	vector_sort(&packer->dictionary, compare_by_number);
	map_clear(&packer->frequencies);
	for (size_t i = 0; i < packer->dictionary.count; i++) {
		if (!map_put(&packer->frequencies, packer->dictionary.items[i].key, i + 1))
			return false;
	}
	return true;
}

/* `plane` has room for a byte of each escape. */
static void put_planes(struct packer *packer, struct buffer *out)
{
	uint64_t all_bits = 0;
	vector_for_each(escape, &packer->escapes)
		all_bits |= *escape;
	unsigned int width = all_bits ? 8 - __builtin_clzll(all_bits) / 8 : 0;
	buffer_put_u8(out, width);
	for (unsigned int byte = 0; byte < width; byte++) {
		for (size_t i = 0; i < packer->escapes.count; i++)
			packer->plane.data[i] = (uint8_t)(packer->escapes.items[i] >> 8 * byte);
		pack_bytes(packer, span_of(packer->plane.data, packer->escapes.count), out);
	}
}

static void put_numbers(struct packer *packer, const uint64_t *values, size_t count, uint64_t base,
			struct buffer *out)
{
	buffer_put_u8(out, packer->dictionary.count);
	uint64_t previous = 0;
	vector_for_each(entry, &packer->dictionary) {
		buffer_put_varint(out, entry->key - previous);
		previous = entry->key;
	}
	packer->escapes.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t found = packer->dictionary.count
					 ? map_get(&packer->frequencies, values[i] - base)
					 : 0;
		packer->plane.data[i] = found ? found - 1 : ESCAPE;
		if (!found)
			packer->escapes.items[packer->escapes.count++] = values[i] - base;
	}
	if (packer->dictionary.count)
		pack_bytes(packer, span_of(packer->plane.data, count), out);
	put_planes(packer, out);
}

void pack_numbers(struct packer *packer, const uint64_t *values, size_t count, struct buffer *out)
{
	int64_t lowest = INT64_MAX, highest = INT64_MIN;
	for (size_t i = 0; i < count; i++) {
		lowest = MIN(lowest, (int64_t)values[i]);
		highest = MAX(highest, (int64_t)values[i]);
	}
	uint64_t base = (uint64_t)lowest;
	buffer_put_varint(out, base << 1 ^ (lowest < 0 ? UINT64_MAX : 0));
	buffer_clear(&packer->plane);
	out->failed |=
		!buffer_extend(&packer->plane, count) || !vector_reserve(&packer->escapes, count);
	if (out->failed)
		return;

	/* Planes alone suit noise, such as time to the nanosecond; so try both ways. */
	size_t start = out->size;
	packer->dictionary.count = 0;
	put_numbers(packer, values, count, base, out);
	if ((uint64_t)highest - base < 256 || !choose_dictionary(packer, values, count, base) ||
	    !packer->dictionary.count)
		return;
	buffer_clear(&packer->alternative);
	put_numbers(packer, values, count, base, &packer->alternative);
	if (!packer->alternative.failed && packer->alternative.size < out->size - start) {
		out->size = start;
		buffer_put_span(out, buffer_span(&packer->alternative));
	}
}

void unpacker_deinit(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->zstd);
	vector_deinit(&unpacker->escapes);
	buffer_deinit(&unpacker->indices);
	buffer_deinit(&unpacker->plane);
}

struct error *unpack_bytes(struct unpacker *unpacker, struct cursor *cur, size_t size,
			   struct buffer *ret)
{
	struct span stored = cursor_bytes(cur, cursor_varint(cur));
	TRY(cursor_check(cur, "a column"));
	buffer_clear(ret);
	uint8_t *bytes = buffer_extend(ret, size);
	TRY_ALLOC(bytes);
	if (stored.size == size) {
		memcpy(bytes, stored.data, size);
		return NULL;
	}
	TRY_ALLOC(unpacker->zstd = unpacker->zstd ?: ZSTD_createDCtx());
	if (ZSTD_decompressDCtx(unpacker->zstd, bytes, size, stored.data, stored.size) != size)
		return error_new("a column does not decompress to its %zu bytes", size);
	return NULL;
}

static struct error *read_planes(struct unpacker *unpacker, struct cursor *cur, size_t count,
				 uint64_t base, uint64_t *ret)
{
	unsigned int width = cursor_u8(cur);
	cur->failed |= width > 8;
	TRY(cursor_check(cur, "a column"));
	for (size_t i = 0; !width && i < count; i++)
		ret[i] = base;
	for (unsigned int byte = 0; byte < width; byte++) {
		TRY(unpack_bytes(unpacker, cur, count, &unpacker->plane));
		const uint8_t *restrict plane = unpacker->plane.data;
		for (size_t i = 0; !byte && i < count; i++)
			ret[i] = base + plane[i];
		for (size_t i = 0; byte && i < count; i++)
			ret[i] += (uint64_t)plane[i] << 8 * byte;
	}
	return NULL;
}

bool packed_numbers_are_equal(struct cursor cur)
{
	cursor_varint(&cur);
	size_t dictionary_size = cursor_u8(&cur);
	unsigned int width = cursor_u8(&cur);
	return !dictionary_size && !width;
}

/* Eight at a time: only the byte 255 keeps its top bit when 1 is added to its other bits. */
static size_t count_escapes(const uint8_t *indices, size_t count)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	size_t escapes = 0, i = 0;
	for (uint64_t word; i + sizeof(word) <= count; i += sizeof(word)) {
		memcpy(&word, indices + i, sizeof(word));
		uint64_t marks = (word & ((word & ones * 0x7f) + ones)) >> 7 & ones;
		escapes += marks * ones >> 56;
	}
	for (; i < count; i++)
		escapes += indices[i] == ESCAPE;
	return escapes;
}

struct error *unpack_numbers(struct unpacker *unpacker, struct cursor *cur, size_t count,
			     uint64_t *ret)
{
	uint64_t zigzag = cursor_varint(cur);
	uint64_t base = zigzag >> 1 ^ -(zigzag & 1);
	size_t dictionary_size = cursor_u8(cur);
	if (!dictionary_size)
		return read_planes(unpacker, cur, count, base, ret);

	uint64_t dictionary[ESCAPE + 1] = { 0 };
	for (size_t i = 0; i < dictionary_size; i++)
		dictionary[i] = (i ? dictionary[i - 1] : base) + cursor_varint(cur);
	TRY(unpack_bytes(unpacker, cur, count, &unpacker->indices));
	const uint8_t *restrict indices = unpacker->indices.data;
	size_t escape_count = count_escapes(indices, count);
	/* One spare, which the loop below reads after the last escape and does not use. */
	TRY_ALLOC(vector_resize(&unpacker->escapes, escape_count + 1));
	const uint64_t *escape = unpacker->escapes.items;
	TRY(read_planes(unpacker, cur, escape_count, base, unpacker->escapes.items));
	for (size_t i = 0; i < count; i++) {
		/* Without a branch, since escapes come at random. */
		dictionary[ESCAPE] = *escape;
		ret[i] = dictionary[indices[i]];
		escape += indices[i] == ESCAPE;
	}
	return NULL;
}
