/*
 * One function's instructions in order, each under the source line that it comes from, with the
 * samples of both. Inlined code is nested under the line that calls it. The command and the
 * terminal browser both show this. A zeroed annotation is empty.
 */
#pragma once

#include "common/cli/terminal.h"
#include "report/annotate/code.h"
#include "report/warnings/warnings.h"

enum annotation_kind {
	/* Names the inlined function whose lines follow. */
	ANNOTATION_INLINED,
	ANNOTATION_SOURCE,
	ANNOTATION_INSTRUCTION,
};

#define NO_ROW SIZE_MAX

struct annotation_row {
	enum annotation_kind kind;
	/* How many inlined calls it is in. */
	uint32_t depth;
	/* Not yet escaped. A source line starts with its file and number. */
	const char *text;
	/* For a source line, those of the instructions under it. */
	uint64_t samples;
	uint64_t period;
	uint64_t elf_vaddr;
	/* What an instruction accesses, as "struct node.next", or NULL. Not yet escaped. */
	const char *member;
	bool is_jump_target;
	/* Where a jump inside the function leads, or NO_ROW. */
	size_t jump_row;
};

struct annotation_options {
	struct disassembler_options disassembler;
	const char *vmlinux_path;
	bool no_source;
};

struct annotation {
	VECTOR(struct annotation_row) rows;
	/* Each source line that has samples, once, heaviest first. */
	VECTOR(struct annotation_row) hot_lines;
	uint64_t samples;
	uint64_t period;
	/* It is of a managed function, and has only lines: see managed.h. */
	bool counts_callees;
	/* Hexadecimal digits in the last address. */
	int address_width;
	/* About this function: skid, and missing or changed source. */
	struct warnings warnings;
	struct arena storage;
};

MUST_CHECK struct error *annotation_init(struct annotation *annotation, struct input *input,
					 const struct sums *sums, const struct selection *selection,
					 const struct sampled_range *range,
					 const struct annotation_options *options);
void annotation_deinit(struct annotation *annotation);
#define AUTO_ANNOTATION AUTO(annotation_deinit)

/* Appends a row's address, jump marks, nesting and text, not yet escaped. */
void annotation_put_row(const struct annotation *annotation, size_t index, bool utf8,
			struct buffer *out);

static inline enum style annotation_row_style(const struct annotation_row *row)
{
	if (row->kind == ANNOTATION_INSTRUCTION)
		return STYLE_PLAIN;
	return row->kind == ANNOTATION_SOURCE ? STYLE_CYAN : STYLE_DIM;
}
