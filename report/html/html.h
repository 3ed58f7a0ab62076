/*
 * A profile, or a comparison of two, as one web page that needs no other file and no network.
 * The page's own sources are in page/, and the build embeds them. Write errors stay in the stream.
 */
#pragma once

#include "report/diff/diff.h"

/*
 * Adds the page's warnings to `warnings` too. The input must have been loaded with its processes
 * apart, and its samples may be gone afterwards.
 */
MUST_CHECK struct error *html_write_profile(struct input *input, struct warnings *warnings,
					    FILE *out);

/* With a differential flame graph. */
MUST_CHECK struct error *html_write_diff(struct diff *diff, FILE *out);
