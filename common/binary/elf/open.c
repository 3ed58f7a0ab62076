#include "common/binary/elf/open.h"

#include <elf.h>
#include <sys/auxv.h>

#include "common/base/file.h"
#include "common/binary/elf/headers.h"

#include <xxhash.h>

static void hash_piece(void *state, struct span bytes)
{
	XXH3_128bits_update(state, bytes.data, bytes.size);
}

/* The whole file counts: a build whose code is the same can still differ in names and lines. */
static struct error *hash_contents(struct binary *binary)
{
	XXH3_state_t state = { 0 };
	XXH3_128bits_reset(&state);
	TRY(binary_scan(binary, hash_piece, &state));

	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state));
	binary->identity = identity_of(IDENTITY_HASH, span_of(&hash, sizeof(hash)));
	return NULL;
}

static struct binary *binary_create(const char *path)
{
	struct binary *binary = calloc(1, sizeof(*binary));
	if (!binary)
		return NULL;
	binary->fd = binary->root_fd = -1;
	binary->path = arena_strdup(&binary->names, path);
	if (binary->path)
		return binary;
	free(binary);
	return NULL;
}

static struct error *load(struct binary *binary)
{
	TRY(binary_read_headers(binary));
	bool can_be_mapped = binary->segments.count && !binary->debug_only;
	if (binary->identity.kind == IDENTITY_NONE && can_be_mapped &&
	    binary->size <= BINARY_MAX_READ)
		return hash_contents(binary);
	return NULL;
}

struct error *binary_open_fd(int fd, const char *path, struct binary **ret)
{
	AUTO_CLOSE int owned_fd = fd;
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_from_errno("cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);

	AUTO_DESTROY(binary) struct binary *binary = binary_create(path);
	TRY_ALLOC(binary);
	binary->fd = take_fd(&owned_fd);
	binary->size = status.st_size;
	binary->modified = status.st_mtim;
	TRY(load(binary));
	*ret = take_ptr(&binary);
	return NULL;
}

struct error *binary_open(const char *path, struct binary **ret)
{
	int fd;
	TRY(file_open_regular(path, &fd));
	return binary_open_fd(fd, path, ret);
}

struct error *binary_open_memory(struct span bytes, const char *name, struct binary **ret)
{
	AUTO_DESTROY(binary) struct binary *binary = binary_create(name);
	TRY_ALLOC(binary && (binary->memory = malloc(bytes.size + 1)));
	if (bytes.size)
		memcpy(binary->memory, bytes.data, bytes.size);
	binary->size = bytes.size;
	TRY(load(binary));
	*ret = take_ptr(&binary);
	return NULL;
}

struct error *binary_open_own_vdso(struct binary **ret)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return error_new("this kernel provides no vdso");
	/* The section headers end the file, and all of it is mapped. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return binary_open_memory(span_of(header, size), "[vdso]", ret);
}
