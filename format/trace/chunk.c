#include "format/trace/chunk.h"

#include <xxhash.h>

#include "format/trace/rows.h"

#define FILE_MAGIC "\x89PMREC\r\n"
#define FILE_MAGIC_SIZE 8
#define CHUNK_MAGIC "\xfaPMC"
#define CHUNK_MAGIC_SIZE 4

static uint64_t checksum(struct span bytes)
{
	return XXH64(bytes.data, bytes.size, 0);
}

/* Both kinds of header end with 32 bits of the checksum of their other bytes. */
static void seal_header(struct buffer *out, size_t start)
{
	if (!out->failed)
		buffer_put_u32(out,
			       (uint32_t)checksum(span_of(out->data + start, out->size - start)));
}

static bool header_is_sealed(struct span header)
{
	struct cursor cur = cursor_of(header);
	uint32_t expected = (uint32_t)checksum(cursor_bytes(&cur, header.size - sizeof(uint32_t)));
	return cursor_u32(&cur) == expected && !cur.failed;
}

void chunk_put_file_header(struct buffer *out)
{
	size_t start = out->size;
	buffer_put(out, FILE_MAGIC, FILE_MAGIC_SIZE);
	buffer_put_u32(out, TRACE_VERSION);
	seal_header(out, start);
}

void chunk_put(struct buffer *out, const struct chunk *chunk)
{
	size_t start = out->size;
	buffer_put(out, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
	buffer_put_u16(out, chunk->table);
	buffer_put_u16(out, chunk->flags);
	buffer_put_u32(out, chunk->sequence);
	buffer_put_u32(out, chunk->epoch);
	buffer_put_u32(out, (uint32_t)chunk->payload.size);
	buffer_put_u64(out, checksum(chunk->payload));
	seal_header(out, start);
	buffer_put_span(out, chunk->payload);
}

enum chunk_state {
	CHUNK_INTACT,
	CHUNK_CUT_SHORT,
	CHUNK_BAD_HEADER,
	CHUNK_BAD_PAYLOAD,
};

/* Reads a header from its table up to its payload's size, which it returns. */
static uint32_t read_fields(struct cursor *header, struct chunk *ret)
{
	cursor_seek(header, CHUNK_MAGIC_SIZE);
	ret->table = cursor_u16(header);
	ret->flags = cursor_u16(header);
	ret->sequence = cursor_u32(header);
	ret->epoch = cursor_u32(header);
	return cursor_u32(header);
}

bool chunk_run_next(struct span *run, uint64_t tables, struct chunk *ret)
{
	while (run->size) {
		struct cursor cur = cursor_of(*run);
		uint32_t size = read_fields(&cur, ret);
		cursor_seek(&cur, CHUNK_HEADER_SIZE);
		ret->payload = cursor_bytes(&cur, size);
		if (cur.failed)
			return false;
		*run = cursor_bytes(&cur, cursor_remaining(&cur));
		if (ret->table < TRACE_TABLE_COUNT && tables & BIT(ret->table))
			return true;
	}
	return false;
}

bool chunk_has_file_magic(struct span bytes)
{
	return bytes.size >= FILE_MAGIC_SIZE &&
	       memcmp(bytes.data, FILE_MAGIC, FILE_MAGIC_SIZE) == 0;
}

static enum chunk_state read_chunk(struct span bytes, size_t position, struct chunk *ret)
{
	struct cursor cur = cursor_of(bytes);
	cursor_seek(&cur, position);
	struct span header = cursor_bytes(&cur, CHUNK_HEADER_SIZE);
	if (cur.failed)
		return CHUNK_CUT_SHORT;
	if (memcmp(header.data, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) != 0 || !header_is_sealed(header))
		return CHUNK_BAD_HEADER;
	struct cursor fields = cursor_of(header);
	uint32_t size = read_fields(&fields, ret);
	if (size > CHUNK_MAX_PAYLOAD)
		return CHUNK_BAD_HEADER;
	ret->payload = cursor_bytes(&cur, size);
	if (cur.failed)
		return CHUNK_CUT_SHORT;
	return checksum(ret->payload) == cursor_u64(&fields) ? CHUNK_INTACT : CHUNK_BAD_PAYLOAD;
}

struct error *chunk_scanner_start(struct chunk_scanner *scanner, const char *path)
{
	struct cursor cur = cursor_of(scanner->bytes);
	size_t compared = MIN(scanner->bytes.size, FILE_MAGIC_SIZE);
	bool has_magic = span_equal(cursor_bytes(&cur, compared), span_of(FILE_MAGIC, compared));
	uint32_t version = cursor_u32(&cur);
	if (has_magic && scanner->bytes.size < TRACE_HEADER_SIZE)
		return error_new(
			"%s is %s\nrecord it again, or copy it again if it came from elsewhere",
			path, compared ? "cut short before its first data" : "empty");
	bool sealed =
		has_magic && header_is_sealed(span_of(scanner->bytes.data, TRACE_HEADER_SIZE));
	if (sealed && version != TRACE_VERSION)
		return error_new("%s has format version %u, and this pmrec reads version %d\n"
				 "install a newer pmrec",
				 path, version, TRACE_VERSION);
	struct chunk first;
	if (!has_magic && read_chunk(scanner->bytes, TRACE_HEADER_SIZE, &first) != CHUNK_INTACT)
		return error_new("%s is neither a pmrec trace nor a perf.data file\n"
				 "make one with: pmrec record COMMAND",
				 path);
	scanner->damaged_parts += !sealed;
	scanner->position = TRACE_HEADER_SIZE;
	return NULL;
}

/* Moves on to the next place, at `from` or later, where a chunk could start. */
static void skip_damage(struct chunk_scanner *scanner, size_t from)
{
	scanner->damaged_parts += !scanner->skipping;
	scanner->skipping = true;
	const uint8_t *found =
		memchr(scanner->bytes.data + from, CHUNK_MAGIC[0], scanner->bytes.size - from);
	scanner->position = found ? (size_t)(found - scanner->bytes.data) : scanner->bytes.size;
}

/*
 * A bad payload is searched, since bytes may be missing from it. One that starts inside another
 * is not, or a crafted file could have the same bytes checked over and over.
 */
static void skip_bad_payload(struct chunk_scanner *scanner, const struct chunk *chunk)
{
	size_t start = scanner->position + CHUNK_HEADER_SIZE, end = start + chunk->payload.size;
	bool nested = scanner->position < scanner->searched_until;
	scanner->searched_until = MAX(scanner->searched_until, end);
	skip_damage(scanner, nested ? end : start);
}

/* Whether an intact chunk belongs here, as opposed to a repeat or something behind the end. */
static bool accept_chunk(struct chunk_scanner *scanner, const struct chunk *chunk)
{
	size_t end = scanner->position + CHUNK_HEADER_SIZE + chunk->payload.size;
	if (scanner->has_end || chunk->sequence < scanner->next_sequence) {
		skip_damage(scanner, end);
		return false;
	}
	scanner->damaged_parts += chunk->sequence > scanner->next_sequence && !scanner->skipping;
	scanner->skipping = false;
	scanner->next_sequence = chunk->sequence + 1;
	scanner->position = end;
	scanner->has_end = chunk->table == TRACE_END;
	return true;
}

bool chunk_scanner_next(struct chunk_scanner *scanner, struct chunk *ret)
{
	while (scanner->position < scanner->bytes.size) {
		switch (read_chunk(scanner->bytes, scanner->position, ret)) {
		case CHUNK_INTACT:
			if (accept_chunk(scanner, ret) && !scanner->has_end)
				return true;
			break;
		case CHUNK_CUT_SHORT:
			/* A file that merely stops lacks its end mark, which says enough. */
			if (scanner->has_end)
				skip_damage(scanner, scanner->bytes.size);
			return false;
		case CHUNK_BAD_HEADER:
			skip_damage(scanner, scanner->position + 1);
			break;
		case CHUNK_BAD_PAYLOAD:
			skip_bad_payload(scanner, ret);
			break;
		}
	}
	return false;
}
