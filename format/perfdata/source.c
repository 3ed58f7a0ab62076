#include "format/perfdata/source.h"

#include <sys/stat.h>

#include "common/base/text.h"

struct error *recording_source_init(struct recording_source *source, const char *path)
{
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return file_view_init(&source->view, path);

	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(file_list(path, &storage, &names));
	vector_for_each(name, &names) {
		const char *part = arena_printf(&storage, "%s/%s", path, *name);
		TRY_ALLOC(part);
		uint64_t number;
		if (stat(part, &status) != 0 || !S_ISREG(status.st_mode))
			continue;
		if (strcmp(*name, "data") == 0) {
			TRY(file_view_init(&source->view, part));
		} else if (text_starts_with(*name, "data.") && text_to_u64(*name + 5, &number)) {
			struct file_view *view = vector_add(&source->part_views);
			TRY_ALLOC(view);
			TRY(file_view_init(view, part));
			TRY_ALLOC(vector_push(&source->parts, view->bytes));
		}
	}
	if (!perfdata_recognize(source->view.bytes))
		return error_new("%s is a folder, and not one that perf recorded into", path);
	const char *kallsyms = arena_printf(&storage, "%s/kcore_dir/kallsyms", path);
	TRY_ALLOC(kallsyms);
	if (access(kallsyms, R_OK) == 0)
		TRY_ALLOC(source->kallsyms = strdup(kallsyms));
	return NULL;
}

void recording_source_deinit(struct recording_source *source)
{
	file_view_deinit(&source->view);
	vector_for_each(view, &source->part_views)
		file_view_deinit(view);
	vector_deinit(&source->part_views);
	vector_deinit(&source->parts);
	free(source->kallsyms);
}
