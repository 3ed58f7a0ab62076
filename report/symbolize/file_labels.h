/*
 * Gives each source file a short name that no other has: its base name, behind as many folders
 * as it takes. Paths that differ only by "." and "..", as units spell one header, are one file.
 */
#pragma once

#include "common/base/intern.h"
#include "common/base/map.h"

/* A zeroed set is empty. */
struct file_labels {
	/* Paths in their plain form, and labels. The maps below hold their ids. */
	struct intern_table texts;
	struct map plain_by_address;
	struct map label_by_plain;
	/* One more than the first plain path that wanted a label. */
	struct map owners;
};

void file_labels_deinit(struct file_labels *labels);

/* The path is known by its address, and so must last. Adding one can lengthen others' labels. */
MUST_CHECK struct error *file_labels_add(struct file_labels *labels, const char *path);
const char *file_labels_get(const struct file_labels *labels, const char *path);
