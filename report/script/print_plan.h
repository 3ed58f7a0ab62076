/*
 * libtraceevent takes about two microseconds to print a sample, more than all the rest of a line.
 * So a print format is cut into pieces, one for each conversion. A plain number from a field is
 * printed here. Any other piece becomes a format of its own for the library, and since such a piece
 * depends on few fields (a name, a set of flags), what it prints for them can be remembered.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"
#include "report/script/tracepoint_format.h"

/* Where a number lies in a sample's data, and how it is converted. */
struct plain_number {
	/* 'd', 'u', 'x' or 'p'; or 0 if the piece has no conversion. */
	char letter;
	char padding;
	unsigned int width;
	/* Of the conversion's type, which may differ from the field's. */
	unsigned int bits;
	size_t offset;
	size_t size;
};

struct print_piece {
	/* A whole format file that prints just this piece, or NULL if the piece is plain. */
	const char *format;
	/* The fields that such a piece may read, ending with NULL. */
	const struct tep_format_field **fields;
	/* A plain piece is a number and the text behind it. */
	struct plain_number number;
	struct span text;
};

typedef VECTOR(struct print_piece) print_piece_vector;

/* `event` is parsed from `format`, and its print format is sound. False when memory runs out. */
MUST_CHECK bool print_plan_make(const struct tep_event *event, const char *format,
				struct arena *storage, print_piece_vector *ret);

void print_piece_put_plain(const struct print_piece *piece, struct span raw, struct buffer *out);
