/*
 * Decodes the segments of all streams on a pool of threads, and feeds a sampler in order of time.
 */
#pragma once

#include "format/aux/sampler.h"
#include "format/aux/streams.h"

MUST_CHECK struct error *merge_streams(struct aux_streams *streams, struct sampler *sampler);
