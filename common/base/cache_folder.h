/*
 * pmrec's folder in $XDG_CACHE_HOME or ~/.cache. Under sudo the home folder may be another user's,
 * where root must neither write nor trust, so every folder on the way must be this user's alone.
 */
#pragma once

#include "common/base/buffer.h"

/* Appends the path of that folder, or of `subfolder` in it unless that is NULL. */
bool cache_folder_find(const char *subfolder, bool create, struct buffer *path);

/* Whether it is a real folder in which only this user can write. */
bool folder_is_own(const char *path);
