#include "format/ingest/mapped_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/map.h"
#include "common/base/proc_text.h"
#include "common/base/text.h"
#include "common/binary/elf/archive.h"
#include "common/binary/elf/loaded_image.h"
#include "common/binary/elf/locator.h"

#define MAX_MAPS_SIZE (64 * MIB)
/* An older time is taken to be on some other clock than CLOCK_MONOTONIC. */
#define LONGEST_DELAY_NS (600 * NS_PER_SECOND)

/* A rebuilt file often has its forerunner's inode, but it is younger than the mapping. */
static bool was_written_since(const struct stat *status, uint64_t time_ns)
{
	uint64_t mapping_age = clock_now_ns(CLOCK_MONOTONIC) - time_ns;
	uint64_t file_age = clock_now_ns(CLOCK_REALTIME) - timespec_ns(status->st_mtim);
	return time_ns && mapping_age < LONGEST_DELAY_NS && file_age < mapping_age;
}

static struct error *open_file_or_member(int fd, const struct mapped_range *mapping,
					 const char *path, struct binary **ret)
{
	AUTO_CLOSE int archive_fd = fd;
	char magic[SELFMAG];
	bool is_other =
		pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0;
	if (is_other && mapping->offset && mapping->protection & PROT_EXEC)
		return archive_open_member_at(fd, path, mapping->offset, ret);
	return binary_open_fd(take_fd(&archive_fd), path, ret);
}

static struct binary *open_candidate(const struct task_change *change, const char *candidate,
				     const char *path, struct error **shortage)
{
	const struct mapped_range *mapping = &change->mapping;
	AUTO_CLOSE int fd = -1;
	struct stat status;
	if (error_keep_shortage(shortage, candidate ? file_open_regular(candidate, &fd)
						    : error_no_memory()) ||
	    fstat(fd, &status) < 0)
		return NULL;
	/* Devices are not compared, because overlay file systems and btrfs report others. */
	if (!mapping->build_id.kind &&
	    (status.st_ino != mapping->inode || was_written_since(&status, change->time_ns)))
		return NULL;
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	if (error_keep_shortage(shortage,
				open_file_or_member(take_fd(&fd), mapping, path, &binary)) ||
	    (mapping->build_id.kind && !identity_equal(&binary->identity, &mapping->build_id)))
		return NULL;
	return take_ptr(&binary);
}

static struct binary *open_own_vdso(struct error **shortage)
{
	struct binary *vdso = NULL;
	return error_keep_shortage(shortage, binary_open_own_vdso(&vdso)) ? NULL : vdso;
}

/* Without a build-id, only this shows that no other library has been loaded in its place. */
static struct error *check_is_still_mapped(const struct task_change *change)
{
	AUTO_BUFFER struct buffer maps = { 0 };
	buffer_put_u8(&maps, '\n');
	TRY(file_read(proc_path(change->pid, "maps").text, MAX_MAPS_SIZE, &maps));
	struct short_text start, inode;
	snprintf(start.text, sizeof(start.text), "\n%08" PRIx64 "-", change->mapping.start);
	snprintf(inode.text, sizeof(inode.text), " %" PRIu64 " ", change->mapping.inode);
	const char *line = strstr(buffer_text(&maps), start.text);
	TRY(buffer_check(&maps));
	return line && memmem(line, strcspn(line + 1, "\n"), inode.text, strlen(inode.text))
		       ? NULL
		       : error_new("the file is no longer mapped");
}

static struct error *open_from_memory(const struct task_change *change, const char *path,
				      struct binary **ret)
{
	const struct mapped_range *mapping = &change->mapping;
	AUTO_CLOSE int fd = -1;
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	TRY(file_open_regular(proc_path(change->pid, "mem").text, &fd));
	TRY(binary_open_loaded(fd, (struct loaded_code){ mapping->start, mapping->offset }, path,
			       &binary));
	if (!mapping->build_id.kind)
		TRY(check_is_still_mapped(change));
	else if (!identity_equal(&binary->identity, &mapping->build_id))
		return error_new("another build is loaded there");
	*ret = take_ptr(&binary);
	return NULL;
}

static bool is_own_root(const char *root)
{
	struct stat theirs, ours;
	return stat(root, &theirs) < 0 || stat("/", &ours) < 0 ||
	       (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

struct binary *mapped_file_open_live(const struct task_change *change, const char *path,
				     struct error **shortage)
{
	const struct mapped_range *mapping = &change->mapping;
	if (strcmp(path, VDSO_PATH) == 0)
		return mapping->start > UINT32_MAX ? open_own_vdso(shortage) : NULL;
	AUTO_ARENA struct arena paths = { 0 };
	const char *root = arena_printf(&paths, "/proc/%" PRIu32 "/root", change->pid);
	const char *candidates[] = {
		arena_printf(&paths, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
			     change->pid, mapping->start, mapping->start + mapping->size),
		root ? arena_printf(&paths, "%s%s", root, path) : NULL,
		arena_printf(&paths, "/proc/%" PRIu32 "/exe", change->pid),
		path,
	};
	struct binary *binary = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !binary; i++)
		binary = open_candidate(change, candidates[i], path, shortage);
	if (!binary && mapping->protection & PROT_EXEC)
		error_keep_shortage(shortage, open_from_memory(change, path, &binary));
	if (binary && root && !is_own_root(root))
		error_keep_shortage(shortage, binary_set_root(binary, root));
	return binary;
}

/* Before Linux 5.8 there is only the device to tell mounts apart by. */
static uint64_t mount_of(int fd, const char *path)
{
	struct statx status;
	if (statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
		return 0;
	return status.stx_mask & STATX_MNT_ID
		       ? status.stx_mnt_id
		       : map_pair(status.stx_dev_major, status.stx_dev_minor);
}

bool mapped_file_holds_mount(const struct binary *binary)
{
	static const char *const busy_anyway[] = { "/", "/usr", ".", "/proc/self/exe" };
	if (binary->fd < 0)
		return false;
	uint64_t mount = mount_of(binary->fd, "");
	for (size_t i = 0; i < ARRAY_SIZE(busy_anyway); i++) {
		if (mount == mount_of(AT_FDCWD, busy_anyway[i]))
			return false;
	}
	return true;
}

bool mapped_file_is_another(const struct task_change *change, const char *path,
			    const struct binary *binary, uint64_t device)
{
	const struct mapped_range *mapping = &change->mapping;
	if (device != map_pair(mapping->major, mapping->minor))
		return true;
	/* The subvolumes of btrfs share the device as well. */
	char rooted[PATH_MAX + 32];
	snprintf(rooted, sizeof(rooted), "/proc/%" PRIu32 "/root%s", change->pid, path);
	struct stat status;
	return path[0] == '/' && stat(rooted, &status) == 0 && status.st_ino == mapping->inode &&
	       ((uint64_t)status.st_size != binary->size ||
		timespec_ns(status.st_mtim) != timespec_ns(binary->modified));
}

/* Without a build-id, only a file that is plainly another can be ruled out. */
static bool could_be(const struct binary *binary, const struct ingest_options *options,
		     const struct trace_module *module, uint64_t inode)
{
	struct stat status;
	if (strcmp(binary->path, module->path) != 0)
		return true;
	bool same_family = binary->arch == options->arch || !binary->is_64_bit || !options->arch;
	return same_family &&
	       (!inode || (fstat(binary->fd, &status) == 0 && status.st_ino == inode));
}

struct binary *mapped_file_open_imported(const struct ingest_options *options,
					 const struct trace_module *module, uint64_t inode,
					 struct error **shortage)
{
	if (module->kind == MODULE_VDSO) {
		AUTO_DESTROY(binary) struct binary *vdso = open_own_vdso(shortage);
		if (vdso && identity_equal(&vdso->identity, &module->identity))
			return take_ptr(&vdso);
	}
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	if (error_keep_shortage(shortage, locator_find_binary(options->locator, module->path,
							      &module->identity, &binary)) ||
	    (!module->identity.kind && !could_be(binary, options, module, inode)))
		return NULL;
	return take_ptr(&binary);
}
