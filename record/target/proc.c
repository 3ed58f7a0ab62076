#include "record/target/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/map.h"
#include "common/base/proc_text.h"
#include "common/base/text.h"

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffc
/* A linker's arguments can take megabytes. */
#define ARGUMENTS_LIMIT (32 << 10)

static struct error *list_ids(const char *path, u32_vector *ret)
{
	DIR *folder = opendir(path);
	if (!folder)
		return access(path, F_OK) == 0 ? error_from_errno("cannot list %s", path) : NULL;
	bool stored = true;
	for (const struct dirent *entry; stored && (entry = readdir(folder));) {
		uint64_t id;
		if (text_to_u64(entry->d_name, &id))
			stored = vector_push(ret, (uint32_t)id);
	}
	closedir(folder);
	vector_sort(ret, compare_u32);
	return stored ? NULL : error_no_memory();
}

struct error *proc_list_processes(u32_vector *ret)
{
	return list_ids("/proc", ret);
}

struct error *proc_list_threads(uint32_t pid, u32_vector *ret)
{
	struct short_text path = proc_path(pid, "task");
	return list_ids(path.text, ret);
}

static struct error *load_task_file(uint32_t tid, const char *name, char **ret)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", tid, tid, name);
	return file_read_text(path, ret);
}

static char *read_task_file(uint32_t tid, const char *name)
{
	char *text = NULL;
	return error_discard(load_task_file(tid, name, &text)) ? NULL : text;
}

struct error *proc_load_task(uint32_t tid, struct proc_task *ret)
{
	AUTO_FREE char *status = NULL;
	AUTO_FREE char *name = NULL;
	TRY(load_task_file(tid, "status", &status));
	TRY(load_task_file(tid, "comm", &name));
	*ret = (struct proc_task){
		.state = *proc_status_field(status, "\nState:\t"),
		.pid = strtoul(proc_status_field(status, "\nTgid:"), NULL, 10),
		.parent_pid = strtoul(proc_status_field(status, "\nPPid:"), NULL, 10),
		.tracer_pid = strtoul(proc_status_field(status, "\nTracerPid:"), NULL, 10),
		.blocked_signals = strtoull(proc_status_field(status, "\nSigBlk:"), NULL, 16),
		.thread_count = strtoul(proc_status_field(status, "\nThreads:"), NULL, 10),
	};
	snprintf(ret->name, sizeof(ret->name), "%s", name);
	return NULL;
}

bool proc_read_task(uint32_t tid, struct proc_task *ret)
{
	return !error_discard(proc_load_task(tid, ret));
}

struct family_link {
	uint32_t pid;
	uint32_t parent_pid;
};

struct error *proc_list_descendants(const u32_vector *ancestors, u32_vector *ret)
{
	/* The files that list a thread's children are an option that some kernels lack. */
	AUTO_VECTOR u32_vector everyone = { 0 };
	AUTO_VECTOR VECTOR(struct family_link) links = { 0 };
	TRY(proc_list_processes(&everyone));
	vector_for_each(pid, &everyone) {
		struct proc_task task;
		if (*pid != (uint32_t)getpid() && TRY_OPTIONAL(proc_load_task(*pid, &task)) &&
		    (task.state != 'Z' || task.thread_count > 1))
			TRY_ALLOC(
				vector_push(&links, (struct family_link){ *pid, task.parent_pid }));
	}
	AUTO_MAP struct map family = { 0 };
	vector_for_each(pid, ancestors)
		TRY_ALLOC(map_slot(&family, *pid));
	/* Ids wrap around, so a child can come before its parent, and need another pass. */
	for (size_t known = 0; known != family.count;) {
		known = family.count;
		vector_for_each(link, &links) {
			if (map_find(&family, link->parent_pid) && !map_find(&family, link->pid))
				TRY_ALLOC(map_slot(&family, link->pid) &&
					  vector_push(ret, link->pid));
		}
	}
	return NULL;
}

enum proc_progress proc_read_progress(uint32_t tid)
{
	AUTO_FREE char *status = read_task_file(tid, "status");
	if (!status)
		return PROC_GONE;
	if (strtoull(proc_status_field(status, "\nvoluntary_ctxt_switches:"), NULL, 10) ||
	    strtoull(proc_status_field(status, "\nnonvoluntary_ctxt_switches:"), NULL, 10))
		return PROC_HAS_RUN;
	/* One that has never left its CPU shows in its running time, which comes first here. */
	AUTO_FREE char *times = read_task_file(tid, "schedstat");
	return times && strtoull(times, NULL, 10) ? PROC_HAS_RUN : PROC_NOT_RUN_YET;
}

bool proc_handles_signal(uint32_t pid, int number)
{
	AUTO_FREE char *status = read_task_file(pid, "status");
	return status && proc_status_catches(status, number);
}

bool proc_read_arguments(uint32_t pid, struct buffer *ret)
{
	struct short_text path = proc_path(pid, "cmdline");
	AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC);
	size_t start = ret->size;
	uint8_t *text = fd < 0 ? NULL : buffer_extend(ret, ARGUMENTS_LIMIT);
	ssize_t size = text ? read(fd, text, ARGUMENTS_LIMIT) : -1;
	ret->size = start + (size_t)MAX(size, 0);
	if (size <= 0)
		return size == 0;
	if (size == ARGUMENTS_LIMIT) {
		buffer_put_text(ret, "...");
	} else {
		/* A program that has written a title over its arguments pads it, or does not end
		 * it. */
		while (ret->size > start && !ret->data[ret->size - 1])
			ret->size--;
	}
	buffer_put_u8(ret, '\0');
	return true;
}

uint64_t proc_pid_namespace(void)
{
	struct stat status;
	bool is_known = stat("/proc/self/ns/pid", &status) == 0;
	return is_known && status.st_ino != FIRST_PID_NAMESPACE ? status.st_ino : 0;
}

struct error *proc_check_numbering(void)
{
	char self[32] = "";
	uint64_t pid;
	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 && text_to_u64(self, &pid) &&
	    pid == (uint64_t)getpid())
		return NULL;
	return error_new("/proc is missing or belongs to another PID namespace\n"
			 "run pmrec under 'unshare --mount-proc', or enter with 'nsenter -m' too");
}
