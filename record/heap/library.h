/*
 * The sampler as a file to preload. pmrec carries it within itself, so that it is found however
 * pmrec was installed. The file is left in place: a program may outlive its recorder, and the
 * loader would complain in each of its children about a library that is gone.
 */
#pragma once

#include "common/base/buffer.h"

/* Appends the path of the file, which is written unless it is there already. */
MUST_CHECK struct error *heap_library_install(struct buffer *path);
