#include "report/warnings/list.h"

#include "common/cli/message.h"

void warnings_deinit(struct warnings *warnings)
{
	vector_deinit(&warnings->all);
	intern_table_deinit(&warnings->texts);
	*warnings = (struct warnings){ 0 };
}

struct error *warnings_add(struct warnings *warnings, const char *kind, const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&storage, format, arguments);
	va_end(arguments);
	uint32_t id;
	TRY_ALLOC(text && intern(&warnings->texts, span_of_string(text), &id));
	if (id == warnings->all.count)
		TRY_ALLOC(vector_push(
			&warnings->all,
			(struct warning){ kind, intern_text(&warnings->texts, id), false }));
	return NULL;
}

struct error *warnings_append(struct warnings *warnings, const struct warnings *more)
{
	vector_for_each(warning, &more->all) {
		TRY(warnings_add(warnings, warning->kind, "%s", warning->text));
		warnings_find(warnings, warning->text)->is_routine = warning->is_routine;
	}
	return NULL;
}

struct warning *warnings_find(const struct warnings *warnings, const char *text)
{
	uint32_t id;
	return intern_find(&warnings->texts, span_of_string(text), &id) ? &warnings->all.items[id]
									: NULL;
}

bool warnings_have(const struct warnings *warnings, const char *kind)
{
	vector_for_each(warning, &warnings->all) {
		if (strcmp(warning->kind, kind) == 0)
			return true;
	}
	return false;
}

void warnings_print(const struct warnings *warnings)
{
	vector_for_each(warning, &warnings->all)
		message_print(warning->is_routine ? "notice" : "warning", "%s", warning->text);
}

void warnings_put_json(const struct warnings *warnings, struct json_writer *json)
{
	json_begin_array(json, "warnings");
	vector_for_each(warning, &warnings->all) {
		json_begin_object(json, NULL);
		json_put_string(json, "kind", warning->kind);
		json_put_string(json, "text", warning->text);
		json_end_object(json);
	}
	json_end_array(json);
}
