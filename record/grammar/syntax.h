/*
 * The first half of parsing: splits text into spellings, without asking what the names mean.
 * Every piece remembers where it stood, so that an error can point at it.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"

#define MODIFIER_LETTERS "ukhGHIpPSDeW"
#define SPELLING_TERM_LIMIT 64

struct token {
	/* NULL if it was left out. */
	const char *text;
	/* Its place in the scanner's source. */
	const char *at;
};

/* `key` or `key=value` */
struct term {
	struct token key;
	struct token value;
};

struct term_list {
	struct term items[SPELLING_TERM_LIMIT];
	size_t count;
};

struct modifiers {
	bool user, kernel, hypervisor, guest, host, non_idle;
	bool precise_max, sample_read, pinned, exclusive, weak;
	unsigned int precise;
};

enum spelling_kind {
	/* NAME or NAME/TERMS/, where the name is an event's, or with terms perhaps a PMU's. */
	SPELLING_NAME,
	/* hardware:TERMS:PERIOD or software:TERMS:PERIOD. `name` is the PMU's. */
	SPELLING_PROBE,
	/* mem:NAME/LENGTH:DETAIL, for an address, a length and an access. */
	SPELLING_BREAKPOINT,
	/* uprobe:NAME:DETAIL, for a file and a function. */
	SPELLING_UPROBE,
	SPELLING_URETPROBE,
};

struct spelling {
	enum spelling_kind kind;
	/* All of it, and the part before the modifiers. */
	struct token whole;
	const char *stem;
	struct token name;
	struct token detail;
	struct token length;
	/* It has a list of terms, which may be empty. */
	bool has_terms;
	struct term_list terms;
	struct modifiers modifiers;
};

struct scanner {
	const char *source;
	const char *next;
	struct arena *storage;
};

void scanner_skip_space(struct scanner *scanner);
/* Steps over the character if it comes next. */
bool scanner_accept(struct scanner *scanner, char character);

MUST_CHECK struct error *scan_spelling(struct scanner *scanner, struct spelling *ret);
/* Reads terms up to the end of the text or one of the characters in `ends`. */
MUST_CHECK struct error *scan_terms(struct scanner *scanner, const char *ends,
				    struct term_list *ret);
/* Reads an optional colon and modifier letters, and adds them to `modifiers`. */
MUST_CHECK struct error *scan_modifiers(struct scanner *scanner, struct modifiers *modifiers);

/* A usage error that shows the source with a mark under `at`. */
ERROR_RESULT PRINTF_LIKE(3) struct error *syntax_error(const char *source, const char *at,
						       const char *format, ...);
