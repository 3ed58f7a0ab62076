#include "report/symbolize/file_labels.h"

#include "common/base/text.h"

#define CONTESTED UINT64_MAX

void file_labels_deinit(struct file_labels *labels)
{
	intern_table_deinit(&labels->texts);
	map_deinit(&labels->plain_by_address);
	map_deinit(&labels->label_by_plain);
	map_deinit(&labels->owners);
}

/* Where the part of a path begins that ends with the slash before `end`. */
static size_t folder_before(const char *path, size_t end)
{
	const char *slash = end ? memrchr(path, '/', end - 1) : NULL;
	return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Takes out each "./" and "folder/../", in place. */
static void make_plain(char *path)
{
	size_t root = path[0] == '/', size = root;
	const char *rest = path + root;
	for (const char *slash; (slash = strchr(rest, '/')); rest = slash + 1) {
		size_t last = folder_before(path, size);
		if (size > root && text_starts_with(rest, "../") &&
		    !text_starts_with(path + last, "../")) {
			size = last;
		} else if (slash != rest && !text_starts_with(rest, "./")) {
			memmove(path + size, rest, slash + 1 - rest);
			size += slash + 1 - rest;
		}
	}
	memmove(path + size, rest, strlen(rest) + 1);
}

/* Lengthens a label from `start` on, and that of whichever file had it first, until they differ. */
static struct error *claim(struct file_labels *labels, uint32_t plain, size_t start)
{
	const char *path = intern_text(&labels->texts, plain);
	for (;; start = folder_before(path, start)) {
		uint32_t label;
		TRY_ALLOC(intern(&labels->texts, span_of_string(path + start), &label));
		uint64_t *slot = map_slot(&labels->owners, label);
		TRY_ALLOC(slot && map_put(&labels->label_by_plain, plain, label));
		uint64_t owner = *slot;
		*slot = owner ? CONTESTED : plain + 1;
		if (owner && owner != CONTESTED) {
			const char *other = intern_text(&labels->texts, owner - 1);
			size_t other_start = strlen(other) - strlen(path + start);
			TRY(claim(labels, owner - 1, folder_before(other, other_start)));
		}
		if (!owner || !start)
			return NULL;
	}
}

struct error *file_labels_add(struct file_labels *labels, const char *path)
{
	if (map_find(&labels->plain_by_address, (uintptr_t)path))
		return NULL;
	AUTO_FREE char *copy = strdup(path);
	TRY_ALLOC(copy);
	make_plain(copy);
	uint32_t plain;
	TRY_ALLOC(intern(&labels->texts, span_of_string(copy), &plain) &&
		  map_put(&labels->plain_by_address, (uintptr_t)path, plain));
	if (map_find(&labels->label_by_plain, plain))
		return NULL;
	return claim(labels, plain, text_base_name(copy) - copy);
}

const char *file_labels_get(const struct file_labels *labels, const char *path)
{
	uint64_t plain = map_get(&labels->plain_by_address, (uintptr_t)path);
	return intern_text(&labels->texts, map_get(&labels->label_by_plain, plain));
}
