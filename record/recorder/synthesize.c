#include "record/recorder/synthesize.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "record/target/proc.h"

#define MAPS_LIMIT (256 * MIB)

struct synthesizer {
	const struct recording *recording;
	struct ingest *ingest;
	struct buffer text;
	u32_vector threads;
	/* Of the process being read. */
	uint32_t pid;
	uint64_t time_ns;
};

static bool take_number(char **text, int base, char separator, uint64_t *ret)
{
	char *start = *text;
	*ret = strtoull(start, text, base);
	if (*text == start || (**text && **text != separator))
		return false;
	*text += **text != '\0';
	return true;
}

/*
 * The kernel writes a line break in a path as \012, but leaves backslashes alone. So a path that
 * leads to the mapped inode just as it is written has no line break.
 */
static void unescape_path(char *path, uint64_t inode)
{
	static const char escape[] = "\\012";
	struct stat status;
	if (!strstr(path, escape) || (stat(path, &status) == 0 && status.st_ino == inode))
		return;
	for (char *at = path; (at = strstr(at, escape)); *at++ = '\n')
		memmove(at + 1, at + strlen(escape), strlen(at + strlen(escape)) + 1);
}

bool parse_maps_line(char *line, struct mapped_range *ret)
{
	uint64_t start, end, offset, major, minor, inode;
	if (!take_number(&line, 16, '-', &start) || !take_number(&line, 16, ' ', &end) ||
	    end <= start || strnlen(line, 5) < 5)
		return false;
	const char *mode = line;
	line += 5;
	if (!take_number(&line, 16, ' ', &offset) || !take_number(&line, 16, ':', &major) ||
	    !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &inode))
		return false;
	line += strspn(line, " ");
	unescape_path(line, inode);
	bool is_anonymous = !*line || strncmp(line, "[anon:", 6) == 0;
	*ret = (struct mapped_range){
		.start = start,
		.size = end - start,
		.offset = is_anonymous ? start : offset,
		.major = major,
		.minor = minor,
		.inode = inode,
		.protection = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
			      (mode[2] == 'x' ? PROT_EXEC : 0),
		.flags = mode[3] == 's' ? MAP_SHARED : MAP_PRIVATE,
		.path = is_anonymous ? "//anon" : line,
	};
	return true;
}

static struct error *push(const struct synthesizer *synthesizer, uint32_t tid,
			  struct task_change change)
{
	change.pid = synthesizer->pid;
	change.tid = tid;
	change.cpu = TRACE_NONE;
	change.time_ns = synthesizer->time_ns;
	return ingest_push_change(synthesizer->ingest, &change);
}

/* Mappings that cannot be read belong to a process that is gone, or that is not ours to see. */
static struct error *push_mappings(struct synthesizer *synthesizer, uint32_t tid)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", synthesizer->pid, tid);
	buffer_clear(&synthesizer->text);
	if (!TRY_OPTIONAL(file_read(path, MAPS_LIMIT, &synthesizer->text)))
		return NULL;
	buffer_put_u8(&synthesizer->text, '\0');
	TRY(buffer_check(&synthesizer->text));
	bool wants_data = synthesizer->recording->plan.side_band.events.items[0]->attr.mmap_data;
	for (char *rest = (char *)synthesizer->text.data, *line; (line = strsep(&rest, "\n"));) {
		struct task_change change = { .kind = CHANGE_MAPPING };
		if (parse_maps_line(line, &change.mapping) &&
		    (wants_data || change.mapping.protection & PROT_EXEC))
			TRY(push(synthesizer, synthesizer->pid, change));
	}
	return NULL;
}

/* The parent is told even without the arguments, since the process has no FORK record. */
static struct error *push_arguments(struct synthesizer *synthesizer, const struct proc_task *task)
{
	buffer_clear(&synthesizer->text);
	if (recording_keeps_arguments(synthesizer->recording))
		proc_read_arguments(synthesizer->pid, &synthesizer->text);
	TRY(buffer_check(&synthesizer->text));
	struct task_change change = { CHANGE_ARGUMENTS,
				      .fork = { task->parent_pid, .existed = true },
				      .arguments.text = buffer_span(&synthesizer->text) };
	return push(synthesizer, synthesizer->pid, change);
}

static struct error *push_process(struct synthesizer *synthesizer, uint32_t pid)
{
	synthesizer->pid = pid;
	synthesizer->time_ns =
		trace_clock_at(&synthesizer->recording->clock, clock_now_ns(CLOCK_MONOTONIC));
	synthesizer->threads.count = 0;
	if (!TRY_OPTIONAL(proc_list_threads(pid, &synthesizer->threads)))
		return NULL;
	/* Any thread shows the mappings, unless it has exited, as even the first may have. */
	bool has_mappings = false;
	vector_for_each(tid, &synthesizer->threads) {
		struct proc_task task;
		if (!TRY_OPTIONAL(proc_load_task(*tid, &task)) || task.state == 'Z')
			continue;
		TRY(push(synthesizer, *tid,
			 (struct task_change){ CHANGE_NAME, .name = task.name }));
		if (*tid == pid)
			TRY(push_arguments(synthesizer, &task));
		if (!has_mappings) {
			TRY(push_mappings(synthesizer, *tid));
			has_mappings = synthesizer->text.size > 1;
		}
	}
	return NULL;
}

static void synthesizer_deinit(struct synthesizer *synthesizer)
{
	buffer_deinit(&synthesizer->text);
	vector_deinit(&synthesizer->threads);
}

struct error *synthesize_processes(const struct recording *recording, struct ingest *ingest)
{
	AUTO(synthesizer_deinit)
	struct synthesizer synthesizer = { .recording = recording, .ingest = ingest };
	const struct target *target = &recording->plan.surroundings;
	AUTO_VECTOR u32_vector everyone = { 0 };
	if (!target_is_tasks(target))
		TRY(proc_check_numbering() ?: proc_list_processes(&everyone));
	const u32_vector *pids = target_is_tasks(target) ? &target->ids : &everyone;
	vector_for_each(pid, pids)
		TRY(push_process(&synthesizer, *pid));
	return NULL;
}
