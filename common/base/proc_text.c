#include "common/base/proc_text.h"

#include <inttypes.h>

struct short_text proc_path(uint32_t pid, const char *name)
{
	struct short_text path;
	snprintf(path.text, sizeof(path.text), "/proc/%" PRIu32 "/%s", pid, name);
	return path;
}

const char *proc_stat_field(const char *stat, enum proc_stat_field field)
{
	/* The name may hold spaces and brackets. */
	const char *before = strrchr(stat, ')');
	for (enum proc_stat_field passed = STAT_FIELD_NAME; before && passed < field; passed++)
		before = strchr(before + 1, ' ');
	return before ? before + 1 : NULL;
}

const char *proc_status_field(const char *status, const char *label)
{
	const char *found = strstr(status, label);
	return found ? found + strlen(label) : "";
}

bool proc_status_catches(const char *status, int signal_number)
{
	return strtoull(proc_status_field(status, "\nSigCgt:"), NULL, 16) & BIT(signal_number - 1);
}
