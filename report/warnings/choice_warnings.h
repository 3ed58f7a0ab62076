/* The warnings about which traces were read, from a store or by their labels and dates. */
#pragma once

#include "report/input/input.h"
#include "report/warnings/list.h"

MUST_CHECK struct error *warn_of_extent(struct warnings *warnings, const struct extent *extent);
/* Includes those of its extent. */
MUST_CHECK struct error *warn_of_choice(struct warnings *warnings, const struct input *input);
