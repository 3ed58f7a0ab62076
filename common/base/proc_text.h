/* The paths of a process in /proc, and the fields of its files `stat` and `status`. */
#pragma once

#include "common/base/text.h"

/* "/proc/PID/NAME", for a name of up to 14 characters. */
struct short_text proc_path(uint32_t pid, const char *name);

/* As proc(5) numbers them. */
enum proc_stat_field {
	STAT_FIELD_NAME = 2,
	STAT_FIELD_STATE = 3,
	STAT_FIELD_FLAGS = 9,
	STAT_FIELD_START_TIME = 22,
	STAT_FIELD_START_CODE = 26,
};

/* The text from that field on, which must be behind the name. NULL if there is no such field. */
const char *proc_stat_field(const char *stat, enum proc_stat_field field);

/*
 * The text behind a label such as "\nPPid:", or "" if there is none. The kernel escapes line breaks
 * in the name, so a task cannot forge a line.
 */
const char *proc_status_field(const char *status, const char *label);

bool proc_status_catches(const char *status, int signal_number);
