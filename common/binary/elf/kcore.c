#include "common/binary/elf/kcore.h"

#include <elf.h>
#include <fcntl.h>

struct kcore {
	int fd;
	VECTOR(Elf64_Phdr) segments;
};

static struct error *read_exactly(const struct kcore *kcore, const char *path, uint64_t file_offset,
				  void *ret, size_t size)
{
	ssize_t count = pread(kcore->fd, ret, size, (off_t)file_offset);
	if (count < 0)
		return error_from_errno("cannot read %s", path);
	return (size_t)count == size ? NULL : error_new("%s is cut short", path);
}

struct error *kcore_open(const char *path, struct kcore **ret)
{
	AUTO_DESTROY(kcore) struct kcore *kcore = calloc(1, sizeof(*kcore));
	TRY_ALLOC(kcore);
	kcore->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (kcore->fd < 0)
		return error_from_errno("cannot open %s", path);
	Elf64_Ehdr header;
	TRY(read_exactly(kcore, path, 0, &header, sizeof(header)));
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr row;
		TRY(read_exactly(kcore, path, header.e_phoff + i * sizeof(row), &row, sizeof(row)));
		TRY_ALLOC(row.p_type != PT_LOAD || vector_push(&kcore->segments, row));
	}
	*ret = take_ptr(&kcore);
	return NULL;
}

void kcore_destroy(struct kcore *kcore)
{
	if (!kcore)
		return;
	close_at(&kcore->fd);
	vector_deinit(&kcore->segments);
	free(kcore);
}

struct error *kcore_read(const struct kcore *kcore, uint64_t runtime_addr, uint8_t *ret,
			 size_t *size)
{
	vector_for_each(segment, &kcore->segments) {
		uint64_t offset = runtime_addr - segment->p_vaddr;
		if (offset >= segment->p_filesz)
			continue;
		ssize_t count = pread(kcore->fd, ret, MIN(*size, segment->p_filesz - offset),
				      (off_t)(segment->p_offset + offset));
		*size = MAX(count, 0);
		return count < 0 ? error_if_errno_is_shortage("the kernel's code") : NULL;
	}
	*size = 0;
	return NULL;
}
