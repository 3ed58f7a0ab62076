#include "common/binary/elf/binary.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/text.h"

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	close_at(&binary->fd);
	close_at(&binary->root_fd);
	vector_deinit(&binary->segments);
	vector_deinit(&binary->sections);
	arena_deinit(&binary->names);
	free(binary->memory);
	free(binary);
}

struct error *binary_set_root(struct binary *binary, const char *root)
{
	close_at(&binary->root_fd);
	binary->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return binary->root_fd < 0 ? error_if_errno_is_shortage(root) : NULL;
}

/* Only the last segment can reach past its bytes without running into another one's offsets. */
static uint64_t segment_extent(const struct binary *binary, const struct segment *segment)
{
	bool last = segment == vector_last(&binary->segments);
	return last ? MAX(segment->file_size, segment->memory_size) : segment->file_size;
}

bool binary_offset_to_vaddr(const struct binary *binary, uint64_t file_offset, uint64_t *ret)
{
	vector_for_each(segment, &binary->segments) {
		if (file_offset - segment->file_offset < segment_extent(binary, segment)) {
			*ret = file_offset - segment->file_offset + segment->elf_vaddr;
			return true;
		}
	}
	return false;
}

bool binary_vaddr_to_offset(const struct binary *binary, uint64_t elf_vaddr, uint64_t *ret)
{
	vector_for_each(segment, &binary->segments) {
		if (elf_vaddr - segment->elf_vaddr < segment_extent(binary, segment)) {
			*ret = elf_vaddr - segment->elf_vaddr + segment->file_offset;
			return true;
		}
	}
	return false;
}

/* The change time is no use here: deleting or renaming the file alters it too. */
void binary_put_layout(const struct binary *binary, struct buffer *out)
{
	vector_for_each(segment, &binary->segments) {
		buffer_put_varint(out, segment->file_offset);
		buffer_put_varint(out, segment->elf_vaddr);
		buffer_put_varint(out, segment_extent(binary, segment));
		buffer_put_varint(out, segment->executable);
	}
}

struct error *binary_adopt_layout(struct binary *binary, struct span layout)
{
	if (!layout.size)
		return NULL;
	AUTO_VECTOR typeof(binary->segments) own = binary->segments;
	binary->segments = (typeof(own)){ 0 };
	struct cursor cur = cursor_of(layout);
	while (cursor_remaining(&cur) && binary->segments.count < BINARY_MAX_SEGMENTS) {
		struct segment segment = { .file_offset = cursor_varint(&cur) };
		segment.elf_vaddr = cursor_varint(&cur);
		segment.file_size = segment.memory_size = cursor_varint(&cur);
		segment.executable = cursor_varint(&cur);
		TRY_ALLOC(vector_push(&binary->segments, segment));
	}
	vector_for_each(segment, &own) {
		uint64_t offset;
		if (segment->executable &&
		    (!binary_vaddr_to_offset(binary, segment->elf_vaddr, &offset) ||
		     offset != segment->file_offset))
			binary->debug_only = true;
	}
	return NULL;
}

bool binary_has_changed(const struct binary *binary)
{
	struct stat status;
	return binary->fd >= 0 &&
	       (fstat(binary->fd, &status) != 0 || (uint64_t)status.st_size != binary->size ||
		timespec_ns(status.st_mtim) != timespec_ns(binary->modified));
}

struct error *binary_read(const struct binary *binary, uint64_t file_offset, size_t size, void *ret)
{
	if (file_offset > binary->size || size > binary->size - file_offset)
		return error_new("%s is cut short or damaged", binary->path);
	if (binary->memory) {
		memcpy(ret, binary->memory + file_offset, size);
		return NULL;
	}
	size_t done = 0;
	while (done < size) {
		ssize_t got =
			pread(binary->fd, (char *)ret + done, size - done, file_offset + done);
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return error_from_errno("cannot read %s", binary->path);
		done += MAX(got, 0);
	}
	/* A write sets the time before it changes any byte, so checking afterwards is enough. */
	if (done < size || binary_has_changed(binary))
		return error_new("%s was overwritten while in use", binary->path);
	return NULL;
}

struct error *binary_detach(struct binary *binary)
{
	AUTO_FREE uint8_t *copy = malloc(binary->size + 1);
	TRY_ALLOC(copy);
	TRY(binary_read(binary, 0, binary->size, copy));
	free(binary->memory);
	binary->memory = take_ptr(&copy);
	close_at(&binary->fd);
	close_at(&binary->root_fd);
	return NULL;
}

struct error *binary_scan(const struct binary *binary,
			  void (*consume)(void *context, struct span bytes), void *context)
{
	const size_t piece_size = 64 * KIB;
	AUTO_FREE uint8_t *piece = malloc(piece_size);
	TRY_ALLOC(piece);
	for (uint64_t offset = 0; offset < binary->size; offset += piece_size) {
		size_t size = MIN(piece_size, binary->size - offset);
		TRY(binary_read(binary, offset, size, piece));
		consume(context, span_of(piece, size));
	}
	return NULL;
}

/* Older toolchains compress .debug_x into a section called .zdebug_x. */
static bool is_named(const struct section *section, const char *name)
{
	return strcmp(section->name, name) == 0 || (text_starts_with(section->name, ".zdebug") &&
						    strcmp(section->name + 2, name + 1) == 0);
}

bool section_holds(const struct section *section, const char *name)
{
	return section->type != SHT_NOBITS && section->size && is_named(section, name);
}

const struct section *binary_section(const struct binary *binary, const char *name)
{
	vector_for_each(section, &binary->sections) {
		if (section_holds(section, name))
			return section;
	}
	return NULL;
}

bool binary_has_content(const struct binary *binary, enum debug_content content)
{
	switch (content) {
	case DEBUG_SYMBOLS:
		return binary_section(binary, ".symtab");
	case DEBUG_DWARF:
		return binary_section(binary, ".debug_info");
	case DEBUG_FRAMES:
		return binary_section(binary, ".debug_frame");
	case DEBUG_CODE:
		return !binary->debug_only;
	default:
		return true;
	}
}
