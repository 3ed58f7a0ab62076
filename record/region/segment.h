/* System V shared memory, which the programs that pmrec starts attach by its number. */
#pragma once

#include "common/base/error.h"

struct segment_name {
	/*
	 * To be stored in the segment, to tell it from a later one that is given the same number.
	 */
	uint64_t cookie;
	/* "NUMBER:COOKIE" */
	char text[48];
};

/* Zeroed memory, to be given back with shmdt(). `purpose` is for errors. */
MUST_CHECK struct error *segment_create(size_t size, const char *purpose,
					struct segment_name *ret_name, void **ret);
