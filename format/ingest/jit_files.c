#include "format/ingest/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/proc_text.h"
#include "common/base/text.h"

#define READ_SIZE (256 * KIB)
#define MAX_FILE_SIZE (UINT64_C(16) << 30)
/* File times and process start times are both coarse. */
#define CLOCK_SLACK_NS (50 * NS_PER_MS)
/* A young JVM compiles much and may end soon, so it is asked often, and then less and less. */
#define FIRST_REQUEST_INTERVAL_NS (50 * NS_PER_MS)
#define LONGEST_REQUEST_INTERVAL_NS (5 * NS_PER_SECOND)
#define REQUEST_INTERVAL_GROWTH 1.3
/* How long the end of a recording waits for a JVM's last map. */
#define LAST_REQUEST_PATIENCE_MS 2000

static char *read_process_file(struct jit_files *files, uint32_t pid, const char *name)
{
	char *text = NULL;
	struct error *err = file_read_text(proc_path(pid, name).text, &text);
	return error_keep_shortage(&files->shortage, err) ? NULL : text;
}

/* Takes what open() or pread() has just given for a JIT's file, and passes it on. */
static ssize_t watched(struct jit_files *files, ssize_t result)
{
	if (result < 0)
		error_keep_shortage(&files->shortage, error_if_errno_is_shortage("a JIT's names"));
	return result;
}

/* The last number on a line of /proc/PID/status. */
static uint32_t status_number(const char *status, const char *label, uint32_t otherwise)
{
	const char *numbers = proc_status_field(status ?: "", label);
	const char *tab = memrchr(numbers, '\t', strcspn(numbers, "\n"));
	return tab ? strtoul(tab + 1, NULL, 10) : otherwise;
}

static uint64_t process_age_ns(struct jit_files *files, uint32_t pid, uint64_t seen_ns)
{
	AUTO_FREE char *stat = read_process_file(files, pid, "stat");
	const char *field = stat ? proc_stat_field(stat, STAT_FIELD_START_TIME) : NULL;
	/* One that has gone already cannot have lived long before its first JIT code. */
	if (!field)
		return clock_now_ns(CLOCK_MONOTONIC) - seen_ns + NS_PER_SECOND;
	return clock_now_ns(CLOCK_BOOTTIME) -
	       strtoull(field, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

void jit_files_init(struct jit_files *files, uint32_t pid, bool live, bool asks_jvm,
		    uint64_t time_ns)
{
	*files = (struct jit_files){ .map.fd = -1, .dump.fd = -1, .tmp_fd = -1 };
	AUTO_FREE char *status = live ? read_process_file(files, pid, "status") : NULL;
	files->own_pid = status_number(status, "\nNSpid:", pid);
	files->owner = status_number(status, "\nUid:", geteuid());
	if (live) {
		struct short_text path = proc_path(pid, "root/tmp");
		files->tmp_fd =
			(int)watched(files, open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC));
		uint64_t now = clock_now_ns(CLOCK_REALTIME),
			 age = process_age_ns(files, pid, time_ns);
		files->start_ns = age < now ? now - age : 0;
	}
	if (files->tmp_fd < 0)
		files->tmp_fd = (int)watched(files, open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC));
	files->jvm = (struct jvm_request){ pid,
					   files->own_pid,
					   files->owner,
					   files->tmp_fd,
					   .socket_fd = -1,
					   .stage = live && asks_jvm ? JVM_UNKNOWN : JVM_GIVEN_UP };
}

void jit_files_deinit(struct jit_files *files)
{
	jvm_request_deinit(&files->jvm);
	close_at(&files->map.fd);
	close_at(&files->dump.fd);
	close_at(&files->tmp_fd);
	buffer_deinit(&files->map.unparsed);
	buffer_deinit(&files->dump.unparsed);
	jit_table_deinit(&files->table);
	error_destroy(files->problem);
	error_destroy(files->shortage);
}

static void give_up(struct jit_files *files, struct jit_file *file, struct error *why)
{
	file->abandoned = true;
	buffer_deinit(&file->unparsed);
	files->problem = error_first(files->problem, why);
}

static struct short_text map_name(const struct jit_files *files)
{
	struct short_text name;
	snprintf(name.text, sizeof(name.text), "perf-%" PRIu32 ".map", files->own_pid);
	return name;
}

static void open_map(struct jit_files *files)
{
	char handle_path[32];
	struct short_text name = map_name(files);
	/* O_PATH opens a link or a FIFO itself, without following it or waiting. */
	AUTO_CLOSE int handle = (int)watched(
		files, openat(files->tmp_fd, name.text, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	struct stat status;
	if (handle < 0 || fstat(handle, &status) != 0)
		return;
	if (timespec_ns(status.st_mtim) + CLOCK_SLACK_NS < files->start_ns)
		return;
	snprintf(handle_path, sizeof(handle_path), "/proc/self/fd/%d", handle);
	const char *fault = NULL;
	if (!S_ISREG(status.st_mode))
		fault = "is not a regular file";
	else if (status.st_uid && status.st_uid != files->owner && status.st_uid != geteuid())
		fault = "belongs to another user";
	else if (error_keep_shortage(&files->shortage,
				     file_open_regular(handle_path, &files->map.fd)))
		fault = "cannot be read";
	if (fault)
		give_up(files, &files->map, error_new("/tmp/%s %s", name.text, fault));
}

bool jit_is_dump(const struct mapped_range *mapping)
{
	const char *name = text_base_name(mapping->path);
	return text_starts_with(name, "jit-") && text_ends_with(name, ".dump");
}

void jit_files_add_dump(struct jit_files *files, const struct task_change *change, bool live)
{
	const struct mapped_range *mapping = &change->mapping;
	char in_root[PATH_MAX + 32];
	snprintf(in_root, sizeof(in_root), "/proc/%" PRIu32 "/root%s", change->pid, mapping->path);
	const char *paths[] = { in_root, mapping->path };
	for (size_t i = !live; i < ARRAY_SIZE(paths) && files->dump.fd < 0; i++) {
		AUTO_CLOSE int fd = -1;
		struct stat status;
		if (!error_keep_shortage(&files->shortage, file_open_regular(paths[i], &fd)) &&
		    fstat(fd, &status) == 0 && (!live || status.st_ino == mapping->inode))
			files->dump.fd = take_fd(&fd);
	}
	if (files->dump.fd < 0 && !files->shortage)
		files->problem =
			error_first(files->problem, error_new("%s is gone", mapping->path));
}

static bool read_tail(const struct jit_file *file, uint8_t ret[sizeof(file->tail)])
{
	size_t size = MIN(file->position, sizeof(file->tail));
	memset(ret, 0, sizeof(file->tail));
	return pread(file->fd, ret, size, file->position - size) == (ssize_t)size;
}

static struct error *parse(struct jit_files *files, struct jit_file *file, jit_parser *parser,
			   uint64_t time_ns)
{
	TRY(buffer_check(&file->unparsed));
	size_t used = 0;
	struct error *err = parser(&files->table, buffer_span(&file->unparsed), time_ns, &used);
	if (error_is_shortage(err))
		return err;
	buffer_consume(&file->unparsed, used);
	if (!err && (files->table.full || file->unparsed.size > JIT_MAX_CODE_SIZE ||
		     file->position > MAX_FILE_SIZE))
		err = error_new("it is too large");
	if (err)
		give_up(files, file,
			error_wrap(err, "stopped reading its %s",
				   file == &files->map ? "perf map" : "jitdump file"));
	return NULL;
}

static struct error *follow(struct jit_files *files, struct jit_file *file, jit_parser *parser,
			    uint64_t time_ns)
{
	struct stat status;
	if (file->fd < 0 || fstat(file->fd, &status) != 0)
		return NULL;
	uint64_t before = file->position;
	while (!file->abandoned && file->position < (uint64_t)status.st_size) {
		uint8_t *space = buffer_extend(&file->unparsed, READ_SIZE);
		TRY_ALLOC(space);
		ssize_t size = watched(files, TEMP_FAILURE_RETRY(pread(file->fd, space, READ_SIZE,
								       file->position)));
		file->unparsed.size -= READ_SIZE - MAX(size, 0);
		if (size <= 0)
			break;
		file->position += size;
		TRY(parse(files, file, parser, time_ns));
	}
	if (file->position != before)
		read_tail(file, file->tail);
	return NULL;
}

static struct error *read_map(struct jit_files *files, uint64_t time_ns, bool last)
{
	struct jit_file *map = &files->map;
	if (map->fd < 0 && !map->abandoned)
		open_map(files);
	/* Java writes the whole map again whenever it is asked for it. */
	uint8_t tail[sizeof(map->tail)];
	if (map->position &&
	    (!read_tail(map, tail) || memcmp(tail, map->tail, sizeof(tail)) != 0)) {
		map->position = 0;
		buffer_clear(&map->unparsed);
	}
	TRY(follow(files, map, jit_table_parse_map, time_ns));
	if (last && map->unparsed.size) {
		buffer_put_u8(&map->unparsed, '\n');
		TRY(parse(files, map, jit_table_parse_map, time_ns));
	}
	return NULL;
}

/* What is new in the map that a JVM has just written was compiled since its last. */
static struct error *read_requested_map(struct jit_files *files, uint64_t now)
{
	TRY(read_map(files, files->asked_ns, true));
	if (files->owns_map)
		unlinkat(files->tmp_fd, map_name(files).text, 0);
	close_at(&files->map.fd);
	files->map.position = 0;
	files->asked_ns = now;
	files->request_interval_ns =
		MIN(MAX((uint64_t)(files->request_interval_ns * REQUEST_INTERVAL_GROWTH),
			FIRST_REQUEST_INTERVAL_NS),
		    LONGEST_REQUEST_INTERVAL_NS);
	files->next_request_ns = now + files->request_interval_ns;
	return NULL;
}

static struct error *ask_jvm(struct jit_files *files, bool last)
{
	struct jvm_request *jvm = &files->jvm;
	uint64_t now = clock_now_ns(CLOCK_MONOTONIC);
	if (jvm->stage == JVM_GIVEN_UP || (now < files->next_request_ns && !last))
		return NULL;
	if (!jvm_request_is_under_way(jvm))
		files->owns_map = faccessat(files->tmp_fd, map_name(files).text, F_OK,
					    AT_SYMLINK_NOFOLLOW) != 0;
	bool written;
	TRY(jvm_request_advance(jvm, &written));
	for (int waited = 0;
	     last && jvm_request_is_under_way(jvm) && waited < LAST_REQUEST_PATIENCE_MS; waited++) {
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
		TRY(jvm_request_advance(jvm, &written));
	}
	return written ? read_requested_map(files, now) : NULL;
}

struct error *jit_files_read(struct jit_files *files, uint64_t time_ns, bool last)
{
	TRY(ask_jvm(files, last));
	/* Between requests there is nothing new, and during one the map is half written. */
	bool awaits_jvm = files->jvm.stage == JVM_LISTENING || files->jvm.stage == JVM_ASKED;
	if (!awaits_jvm || last)
		TRY(read_map(files, files->asked_ns ?: time_ns, last));
	return follow(files, &files->dump, jit_table_parse_dump, time_ns);
}
