#include "report/annotate/sources.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/base/clock.h"
#include "common/cli/wording.h"

#define MAX_SOURCE_SIZE (64 * MIB)
#define MAX_LINE_LENGTH 400

void sources_deinit(struct sources *sources)
{
	vector_for_each(file, &sources->files)
		map_deinit(&(*file)->lines);
	vector_deinit(&sources->files);
	intern_table_deinit(&sources->ids);
	arena_deinit(&sources->storage);
}

static struct error *add_lines(struct sources *sources, struct source_file *file,
			       uint64_t first_line, const char *text)
{
	char *rest = arena_strdup(&sources->storage, text);
	TRY_ALLOC(rest);
	for (uint64_t number = first_line; rest && *rest; number++) {
		char *whole = strsep(&rest, "\n"), *line = text_trim(whole);
		size_t kept_tabs = sources->keeps_indentation && *line ? line - whole : 0;
		line = (file->is_managed || sources->keeps_indentation) && *line ? whole : line;
		line[strnlen(line, MAX_LINE_LENGTH)] = '\0';
		for (char *tab = line + strnlen(line, kept_tabs); (tab = strchr(tab, '\t'));)
			*tab = ' ';
		TRY_ALLOC(map_put(&file->lines, number, (uintptr_t)line));
	}
	return NULL;
}

static struct error *load_packed(struct sources *sources, struct source_file *file)
{
	vector_for_each(row, &sources->input->trace->sources) {
		if (strcmp(row->file, file->path) != 0)
			continue;
		TRY(add_lines(sources, file, row->first_line, row->text));
		file->packed = true;
		if (file->state != SOURCE_FILE_NEWER)
			file->state =
				row->flags & SOURCE_NEWER ? SOURCE_FILE_NEWER : SOURCE_FILE_CURRENT;
	}
	return NULL;
}

static bool has_packed_lines(const struct trace *trace, uint32_t module)
{
	size_t end = vector_upper_bound(&trace->lines, module, module);
	return end && trace->lines.items[end - 1].module == module;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return (COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

/* Such a file has no binary, so it is compared with each recording. */
static enum source_state state_of_script(const struct trace *trace, struct timespec modified)
{
	struct utsname system = { 0 };
	uname(&system);
	enum source_state state = SOURCE_FILE_CURRENT;
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		const char *host = trace_property(trace, recording, PROPERTY_HOST) ?: "";
		uint64_t start_ns;
		if (strcmp(host, system.nodename) != 0 ||
		    !trace_property_number(trace, recording, PROPERTY_CLOCK_WALL, &start_ns))
			state = SOURCE_FILE_UNCHECKED;
		else if (timespec_ns(modified) > start_ns)
			return SOURCE_FILE_EDITED;
	}
	return state;
}

static struct error *load_local(struct sources *sources, uint32_t module,
				const struct binary *binary, struct source_file *file)
{
	struct input *input = sources->input;
	if (sources->for_sharing && (file->is_managed || has_packed_lines(input->trace, module)))
		return NULL;
	const struct identity *identity = &input->trace->modules.items[module].identity;
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = -1;
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat status;
	if (!TRY_OPTIONAL(locator_find_source(input->locator, identity, file->path, &path)) ||
	    !TRY_OPTIONAL(file_open_regular(path, &fd)) || fstat(fd, &status) < 0 ||
	    !TRY_OPTIONAL(file_read_fd(fd, path, MAX_SOURCE_SIZE, &text)))
		return NULL;

	if (file->is_managed)
		file->state = state_of_script(input->trace, status.st_mtim);
	else if (!binary)
		file->state = SOURCE_FILE_UNCHECKED;
	else
		file->state = is_later(status.st_mtim, binary->modified) ? SOURCE_FILE_NEWER
									 : SOURCE_FILE_CURRENT;
	TRY(add_lines(sources, file, 1, buffer_text(&text)));
	return buffer_check(&text);
}

struct error *sources_find(struct sources *sources, uint32_t module, const struct binary *binary,
			   const char *path, const struct source_file **ret)
{
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, module);
	buffer_put_text(&key, path);
	TRY(buffer_check(&key));
	uint32_t id;
	if (intern_find(&sources->ids, buffer_span(&key), &id)) {
		*ret = sources->files.items[id];
		return NULL;
	}
	struct source_file *file = arena_alloc(&sources->storage, sizeof(*file));
	TRY_ALLOC(file && vector_reserve(&sources->files, sources->files.count + 1));
	TRY_ALLOC(intern(&sources->ids, buffer_span(&key), &id));
	*ret = sources->files.items[sources->files.count++] = file;
	file->path = intern_text(&sources->ids, id) + sizeof(module);
	file->is_managed = sources->input->trace->modules.items[module].kind == MODULE_MANAGED;
	TRY(load_packed(sources, file));
	return file->packed ? NULL : load_local(sources, module, binary, file);
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
	return map_get_pointer(&file->lines, line);
}

/* Names the first file that is in a state, and counts the others. */
static struct error *warning_state(const struct sources *sources, enum source_state state,
				   const char *kind, const char *problem, struct warnings *warnings)
{
	size_t count = 0;
	const char *first = NULL;
	vector_for_each(file, &sources->files) {
		if ((*file)->state == state && !count++)
			first = (*file)->path;
	}
	if (count > 1)
		return warnings_add(warnings, kind, "%s, like %s, %s", first,
				    count_of(count - 1, "other source file").text, problem);
	return count ? warnings_add(warnings, kind, "%s %s", first, problem) : NULL;
}

struct error *sources_warn_of_found(const struct sources *sources, struct warnings *warnings)
{
	TRY(warning_state(sources, SOURCE_FILE_EDITED, "source-newer",
			  "has changed since the recording began, so the text shown may belong to "
			  "other lines",
			  warnings));
	TRY(warning_state(sources, SOURCE_FILE_UNCHECKED, "source-unchecked",
			  "is this machine's copy, and may not be the one that was compiled",
			  warnings));
	return warning_state(
		sources, SOURCE_FILE_NEWER, "source-newer",
		"is newer than the binary, so the text shown may belong to other lines", warnings);
}

struct error *sources_warn_of_missing(const struct sources *sources, struct warnings *warnings)
{
	return warning_state(sources, SOURCE_FILE_MISSING, "source-missing",
			     "was not found\nif the source has moved, use --source-map OLD=NEW",
			     warnings);
}
