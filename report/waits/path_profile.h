/*
 * The event "critical-path": the samples and waits that lie on the path, in nanoseconds of the wall
 * clock. The path itself is exact, and the samples only divide each thread's part of it among its
 * stacks. What has no stack, such as a wait for a CPU, gets a frame that says what it is.
 */
#pragma once

#include "report/input/input.h"

/* From then on, --tid is no filter: it has chosen where the path ends. */
MUST_CHECK struct error *path_profile_derive(struct input *input);
