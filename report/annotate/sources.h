/*
 * The text of source lines: from a packed trace, or else from this machine's files, which are
 * checked against the age of their binary. Each file is read once.
 *
 *	AUTO_SOURCES struct sources sources = { .input = input };
 */
#pragma once

#include "report/warnings/warnings.h"

enum source_state {
	SOURCE_FILE_MISSING,
	SOURCE_FILE_CURRENT,
	/* Changed after its binary was built, so its lines may have moved. */
	SOURCE_FILE_NEWER,
	/* Found here, but the binary is not here to compare it with. */
	SOURCE_FILE_UNCHECKED,
	/* An interpreter's source that has changed since the recording began. */
	SOURCE_FILE_EDITED,
};

struct source_file {
	/* As compiled. */
	const char *path;
	enum source_state state;
	/* It comes from the trace. */
	bool packed;
	/* An interpreter has run it. Its lines keep their indentation, which has meaning there. */
	bool is_managed;
	/* From line numbers to their text. */
	struct map lines;
};

struct sources {
	struct input *input;
	/*
	 * The text will go into a file for others. Then a local file is read only if a local
	 * binary names it: a trace from elsewhere must not choose what leaves this machine.
	 */
	bool for_sharing;
	/* Every line keeps its indentation, with its tabs. */
	bool keeps_indentation;

	/* By the id of (module, path). */
	VECTOR(struct source_file *) files;
	struct intern_table ids;
	struct arena storage;
};

void sources_deinit(struct sources *sources);
#define AUTO_SOURCES AUTO(sources_deinit)

/*
 * `binary` is the module's local file, or NULL. A missing source file is no error: see its state.
 * The result lasts as long as `sources`.
 */
MUST_CHECK struct error *sources_find(struct sources *sources, uint32_t module,
				      const struct binary *binary, const char *path,
				      const struct source_file **ret);

/* A line, or NULL. By default it has spaces for tabs and, unless it is managed, no indentation. */
const char *source_file_line(const struct source_file *file, uint32_t line);

/* Each adds warnings about the files asked for so far: those found, and those missing. */
MUST_CHECK struct error *sources_warn_of_found(const struct sources *sources,
					       struct warnings *warnings);
MUST_CHECK struct error *sources_warn_of_missing(const struct sources *sources,
						 struct warnings *warnings);
