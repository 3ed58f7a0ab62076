/* A stream that compresses what is written to it into another, in gzip's format. */
#pragma once

#include "common/base/error.h"

/* Closing the result ends the compressed data, and leaves `out` open, with any write error. */
MUST_CHECK struct error *gzip_open(FILE *out, FILE **ret);
