#include "common/binary/elf/kallsyms_cache.h"

#include <libgen.h>
#include <sys/stat.h>

#include <xxhash.h>

#include "common/base/cache_folder.h"
#include "common/base/cursor.h"
#include "common/base/output_file.h"
#include "common/binary/elf/kernel_identity.h"

/*
 * The file is a checksum of the rest; the key; and for each symbol its address, its type and its
 * name with a NUL. The first word of the key is to change with this layout.
 */
#define CACHE_LAYOUT 1
#define SMALLEST_ENTRY 10

static bool find_cache(bool create, struct buffer *path)
{
	bool found = cache_folder_find(NULL, create, path);
	buffer_put_text(path, "/kallsyms");
	return found && !path->failed;
}

static bool identify_kernel(struct identity *ret)
{
	return !error_discard(running_kernel_identity(ret)) && ret->kind != IDENTITY_NONE;
}

static bool put_key(uint64_t text_addr, struct buffer *out)
{
	struct identity identity;
	if (!identify_kernel(&identity))
		return false;
	buffer_put_u64(out, CACHE_LAYOUT);
	buffer_put_u64(out, text_addr);
	buffer_put(out, &identity, sizeof(identity));
	return text_addr && !out->failed;
}

bool kallsyms_cache_load(uint64_t text_addr, struct file_view *view, kallsyms_entry_vector *ret)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };
	if (!find_cache(false, &path) || !put_key(text_addr, &key) ||
	    error_discard(file_view_init(view, buffer_text(&path))))
		return false;
	struct cursor cur = cursor_of(view->bytes);
	uint64_t checksum = cursor_u64(&cur);
	struct span checked = cursor_rest(&cur);
	cur = cursor_of(checked);
	if (!span_equal(cursor_bytes(&cur, key.size), buffer_span(&key)) ||
	    XXH3_64bits(checked.data, checked.size) != checksum ||
	    !vector_reserve(ret, checked.size / SMALLEST_ENTRY + 1))
		return false;
	for (ret->count = 0; cursor_remaining(&cur);) {
		struct kallsyms_entry *entry = &ret->items[ret->count++];
		*entry = (struct kallsyms_entry){ .runtime_addr = cursor_u64(&cur), .module = "" };
		entry->type = (char)cursor_u8(&cur);
		entry->name = cursor_string(&cur);
	}
	return true;
}

bool kallsyms_cache_is_writable(void)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct identity identity;
	return identify_kernel(&identity) && find_cache(true, &path) &&
	       access(dirname((char *)buffer_text(&path)), W_OK) == 0;
}

static struct error *write_cache(const char *path, struct span checked)
{
	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	TRY(output_file_init(&file, path));
	uint64_t checksum = XXH3_64bits(checked.data, checked.size);
	TRY(file_write(file.fd, path, span_of(&checksum, sizeof(checksum))));
	TRY(file_write(file.fd, path, checked));
	return output_file_publish(&file, false);
}

void kallsyms_cache_save(uint64_t text_addr, const kallsyms_entry_vector *entries)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	if (!find_cache(true, &path) || !put_key(text_addr, &bytes))
		return;
	/* Only the text: beyond its end, modules can lie between the kernel's own symbols. */
	vector_for_each(entry, entries) {
		if (entry->runtime_addr < text_addr)
			continue;
		if (entry->module[0])
			break;
		buffer_put_u64(&bytes, entry->runtime_addr);
		buffer_put_u8(&bytes, entry->type);
		buffer_put_string(&bytes, entry->name);
		if (strcmp(entry->name, "_etext") == 0)
			break;
	}
	if (!bytes.failed)
		error_discard(write_cache(buffer_text(&path), buffer_span(&bytes)));
}
