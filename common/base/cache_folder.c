#include "common/base/cache_folder.h"

#include <sys/stat.h>

bool folder_is_own(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool cache_folder_find(const char *subfolder, bool create, struct buffer *path)
{
	const char *base = getenv("XDG_CACHE_HOME");
	bool in_home = !base || base[0] != '/';
	buffer_put_text(path, (in_home ? getenv("HOME") : base) ?: "");
	if (!folder_is_own(buffer_text(path)))
		return false;
	const char *parts[] = { in_home ? ".cache" : NULL, "pmrec", subfolder };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i])
			continue;
		buffer_printf(path, "/%s", parts[i]);
		if (create && !path->failed)
			mkdir(buffer_text(path), S_IRWXU);
		if (path->failed || !folder_is_own(buffer_text(path)))
			return false;
	}
	return true;
}
