#include "common/binary/elf/archive.h"

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/binary/elf/open.h"

#define END_SIGNATURE "PK\5\6"
#define ENTRY_SIGNATURE 0x02014b50
#define METHOD_STORED 0
/* The record at the end of an archive, without and with the longest comment. */
#define END_SIZE 22
#define END_SEARCH_SIZE (END_SIZE + UINT16_MAX)
/* Where that record has the size and then the offset of the directory. */
#define END_DIRECTORY_FIELD 12
#define MAX_DIRECTORY_SIZE (64 * MIB)
#define MAX_MEMBER_SIZE (1024 * MIB)

/* The fixed parts of the two headers that each member has. */
struct __attribute__((packed)) directory_entry {
	uint32_t signature;
	uint16_t made_by, version, flags, method, time, date;
	uint32_t checksum, stored_size, size;
	uint16_t name_size, extra_size, comment_size, disk, internal_attributes;
	uint32_t external_attributes, header_offset;
};

struct __attribute__((packed)) local_header {
	uint32_t signature;
	uint16_t version, flags, method, time, date;
	uint32_t checksum, stored_size, size;
	uint16_t name_size, extra_size;
};

struct member {
	struct span name;
	struct directory_entry entry;
};

struct archive {
	int fd;
	const char *path;
	struct stat status;
	struct arena storage;
	struct cursor directory;
};

static void archive_deinit(struct archive *archive)
{
	arena_deinit(&archive->storage);
}

static struct error *not_an_archive(const struct archive *archive)
{
	return error_new("%s is neither an ELF file nor a whole zip archive", archive->path);
}

static struct error *read_part(struct archive *archive, uint64_t offset, uint64_t size,
			       struct span *ret)
{
	if (offset + size > (uint64_t)archive->status.st_size)
		return not_an_archive(archive);
	void *bytes = arena_alloc(&archive->storage, size + 1);
	TRY_ALLOC(bytes);
	ssize_t count = pread(archive->fd, bytes, size, (off_t)offset);
	if (count < 0)
		return error_from_errno("cannot read %s", archive->path);
	*ret = span_of(bytes, size);
	return (uint64_t)count == size ? NULL : not_an_archive(archive);
}

static struct error *read_directory(struct archive *archive)
{
	if (fstat(archive->fd, &archive->status) != 0)
		return error_from_errno("cannot read %s", archive->path);
	size_t tail_size = MIN(archive->status.st_size, END_SEARCH_SIZE);
	struct span tail = { 0 }, directory = { 0 };
	TRY(read_part(archive, archive->status.st_size - tail_size, tail_size, &tail));
	for (size_t after = END_SIZE; after <= tail.size; after++) {
		struct cursor end = cursor_of(span_of(tail.data + tail.size - after, END_SIZE));
		if (memcmp(tail.data + tail.size - after, END_SIGNATURE, strlen(END_SIGNATURE)) !=
		    0)
			continue;
		cursor_seek(&end, END_DIRECTORY_FIELD);
		uint32_t size = cursor_u32(&end), offset = cursor_u32(&end);
		if (size > MAX_DIRECTORY_SIZE)
			break;
		TRY(read_part(archive, offset, size, &directory));
		archive->directory = cursor_of(directory);
		return NULL;
	}
	return not_an_archive(archive);
}

static bool next_stored_member(struct archive *archive, struct member *ret)
{
	struct cursor *cur = &archive->directory;
	do {
		ret->entry = CURSOR_READ(cur, struct directory_entry);
		ret->name = cursor_bytes(cur, ret->entry.name_size);
		cursor_bytes(cur, ret->entry.extra_size + ret->entry.comment_size);
		if (cur->failed || ret->entry.signature != ENTRY_SIGNATURE)
			return false;
	} while (ret->entry.method != METHOD_STORED || ret->entry.size > MAX_MEMBER_SIZE);
	return true;
}

static struct error *open_member(struct archive *archive, const struct member *member,
				 struct binary **ret)
{
	/* The padding that aligns a member is in its local header alone. */
	struct span bytes = { 0 };
	TRY(read_part(archive, member->entry.header_offset, sizeof(struct local_header), &bytes));
	struct cursor cur = cursor_of(bytes);
	struct local_header header = CURSOR_READ(&cur, struct local_header);
	uint64_t start =
		member->entry.header_offset + sizeof(header) + header.name_size + header.extra_size;

	TRY(read_part(archive, start, member->entry.size, &bytes));
	const char *path = arena_printf(&archive->storage, "%s" ARCHIVE_SEPARATOR "%.*s",
					archive->path, (int)member->name.size, member->name.data);
	TRY_ALLOC(path);
	TRY(binary_open_memory(bytes, path, ret));
	(*ret)->modified = archive->status.st_mtim;
	(*ret)->archive_offset = start;
	return NULL;
}

struct error *archive_open_member_at(int fd, const char *archive_path, uint64_t archive_offset,
				     struct binary **ret)
{
	AUTO(archive_deinit) struct archive archive = { .fd = fd, .path = archive_path };
	TRY(read_directory(&archive));
	struct member member, nearest = { 0 };
	while (next_stored_member(&archive, &member)) {
		if (member.entry.header_offset < archive_offset &&
		    member.entry.header_offset >= nearest.entry.header_offset)
			nearest = member;
	}
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	if (nearest.entry.signature)
		TRY(open_member(&archive, &nearest, &binary));
	if (!binary || archive_offset - binary->archive_offset >= binary->size)
		return error_new("%s has no uncompressed member where it is mapped", archive_path);
	*ret = take_ptr(&binary);
	return NULL;
}

struct error *archive_open_member(const char *path, struct binary **ret)
{
	const char *separator = strstr(path, ARCHIVE_SEPARATOR);
	AUTO_FREE char *archive_path = strndup(path, separator - path);
	TRY_ALLOC(archive_path);
	AUTO_CLOSE int fd = -1;
	TRY(file_open_regular(archive_path, &fd));
	AUTO(archive_deinit) struct archive archive = { .fd = fd, .path = archive_path };
	TRY(read_directory(&archive));

	const char *name = separator + strlen(ARCHIVE_SEPARATOR);
	for (struct member member; next_stored_member(&archive, &member);) {
		if (span_equal(member.name, span_of_string(name)))
			return open_member(&archive, &member, ret);
	}
	return error_new("%s has no uncompressed member %s", archive_path, name);
}
