/*
 * A profile, or a comparison of two, as one web page that needs no other file and no network.
 * The page's own sources are in page/, and the build embeds them. Write errors stay in the stream.
 */
#pragma once

#include "report/diff/diff.h"

/*
 * Following each process and naming its locks takes memory for every file, so a page of more than
 * this many has only the profile and the lanes.
 */
#define HTML_MOST_WHOLE_FILES 32

/* Adds the page's warnings to `warnings` too. The input's samples may be gone afterwards. */
MUST_CHECK struct error *html_write_profile(struct input *input, struct warnings *warnings,
					    FILE *out);

/* With a differential flame graph. */
MUST_CHECK struct error *html_write_diff(struct diff *diff, FILE *out);
