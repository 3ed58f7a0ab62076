/*
 * Libraries that are mapped straight out of a zip archive, where they lie uncompressed, as in an
 * Android package. Such a binary's path is ARCHIVE!/MEMBER, and its file offsets are the member's.
 */
#pragma once

#include "common/binary/elf/binary.h"

#define ARCHIVE_SEPARATOR "!/"

/* The member that holds `archive_offset`. */
MUST_CHECK struct error *archive_open_member_at(int fd, const char *archive_path,
						uint64_t archive_offset, struct binary **ret);

/* For a path with ARCHIVE_SEPARATOR in it. */
MUST_CHECK struct error *archive_open_member(const char *path, struct binary **ret);
