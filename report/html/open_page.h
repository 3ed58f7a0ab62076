/* Hands a page to the user's web browser. */
#pragma once

#include "common/base/error.h"

/*
 * Runs $BROWSER, or else xdg-open. Either may be the browser itself, and last as long as its
 * window, so only a failure within the first moment is noticed.
 */
MUST_CHECK struct error *open_page(const char *path);
