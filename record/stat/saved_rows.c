#include "record/stat/saved_rows.h"

#include <errno.h>
#include <jansson.h>
#include <strings.h>

#include "common/base/text.h"

#define COLUMN_LIMIT 64
#define SEPARATORS ",;\t|"

static const char *const field_names[SAVED_FIELD_COUNT] = {
	"event", "value",  "unit", "running_percent", "seconds", "kind",
	"note",	 "cpuid",  "time", "region",	      "cgroup",	 "cpu",
	"core",	 "socket", "tid",
};

/* The members of perf's JSON whose names differ. */
static const struct {
	const char *name;
	enum saved_field field;
} perf_names[] = {
	{ "counter-value", SAVED_VALUE },
	{ "pcnt-running", SAVED_RUNNING },
	{ "interval", SAVED_TIME },
	{ "thread", SAVED_THREAD },
	{ "die", SAVED_CORE },
	{ "node", SAVED_CORE },
	{ "cache", SAVED_CORE },
	{ "cluster", SAVED_CORE },
};

struct columns {
	char *items[COLUMN_LIMIT];
	size_t count;
};

struct scan {
	struct saved_row_reader *reader;
	size_t line;
	/* 0 until a header has been seen. Then also the number of columns, and each one's field. */
	char separator;
	size_t column_count;
	enum saved_field layout[COLUMN_LIMIT];
};

static struct saved_row empty_row(void)
{
	struct saved_row row;
	for (size_t i = 0; i < SAVED_FIELD_COUNT; i++)
		row.fields[i] = "";
	return row;
}

static struct error *skip_line(struct scan *scan)
{
	if (!scan->reader->skipped_lines++)
		scan->reader->first_skipped_line = scan->line;
	return NULL;
}

/* SAVED_FIELD_COUNT for a name that is not needed. */
static enum saved_field field_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(perf_names); i++) {
		if (strcmp(name, perf_names[i].name) == 0)
			return perf_names[i].field;
	}
	enum saved_field field = 0;
	while (field < SAVED_FIELD_COUNT && strcasecmp(name, field_names[field]) != 0)
		field++;
	return field;
}

/* Whether the text so far ends between the slashes of a spelling such as cpu/event=1,umask=2/. */
static bool is_inside_terms(const char *start, const char *end, const char *rest)
{
	const char *slash = memchr(start, '/', end - start);
	return slash && slash > start && !memchr(slash + 1, '/', end - slash - 1) &&
	       strchr(rest, '/');
}

/* Splits a line in place. perf does not quote the commas among an event's terms. */
static void split(char *line, char separator, bool joins_terms, struct columns *ret)
{
	ret->count = 0;
	for (bool more = true; more && ret->count < COLUMN_LIMIT; line++) {
		char *start = line, *out = line;
		for (bool quoted = false; *line; line++) {
			if (*line == separator && !quoted &&
			    !(joins_terms && is_inside_terms(start, out, line)))
				break;
			if (*line == '"' && !(quoted && line[1] == '"'))
				quoted = !quoted;
			else
				*out++ = *(line += *line == '"');
		}
		more = *line != 0;
		*out = 0;
		ret->items[ret->count++] = text_trim(start);
	}
}

static struct error *read_header(struct scan *scan, const char *line, bool *ret_is_header)
{
	*ret_is_header = false;
	if (!strcasestr(line, "event") || !strcasestr(line, "value"))
		return NULL;
	for (const char *separator = SEPARATORS; *separator && !*ret_is_header; separator++) {
		AUTO_FREE char *copy = strdup(line);
		TRY_ALLOC(copy);
		struct columns columns;
		split(copy, *separator, false, &columns);
		enum saved_field layout[COLUMN_LIMIT] = { 0 };
		uint64_t seen = 0, twice = 0;
		for (size_t i = 0; i < columns.count; i++) {
			layout[i] = field_named(columns.items[i]);
			twice |= seen & BIT(layout[i]);
			seen |= BIT(layout[i]);
		}
		if (!(seen & BIT(SAVED_EVENT)) || !(seen & BIT(SAVED_VALUE)))
			continue;
		if (twice & ~BIT(SAVED_FIELD_COUNT))
			return error_new("the header names a column twice");
		*ret_is_header = true;
		scan->separator = *separator;
		scan->column_count = columns.count;
		memcpy(scan->layout, layout, sizeof(layout));
	}
	return NULL;
}

static struct error *read_table_row(struct scan *scan, char *line)
{
	struct columns columns;
	/* A unit such as MB/s has a lone slash, so terms are joined only where no unit can be. */
	split(line, scan->separator, scan->column_count == 2, &columns);
	struct saved_row row = empty_row();
	for (size_t i = 0; i < columns.count; i++) {
		if (i >= scan->column_count && *columns.items[i])
			return error_new("there are more fields than the header has\nwrite numbers "
					 "as 1234.5, and put an event with commas in quotes");
		if (i < scan->column_count && scan->layout[i] != SAVED_FIELD_COUNT)
			row.fields[scan->layout[i]] = columns.items[i];
	}
	if (columns.count < 2 || (!*row.fields[SAVED_EVENT] && *row.fields[SAVED_VALUE]))
		return skip_line(scan);
	return *row.fields[SAVED_EVENT] ? scan->reader->take(scan->reader->context, &row) : NULL;
}

static bool is_number(const char *text)
{
	double number;
	return text_to_double(text, &number);
}

static bool is_value(const char *text)
{
	return is_number(text) || text_starts_with(text, "<not ");
}

/* [TIME,][PLACE,[CPUS,]]VALUE,UNIT,EVENT,[CGROUP,][VARIANCE%,]RUNNING_NS,PERCENT,METRIC... */
static bool read_perf_columns(const struct columns *columns, struct saved_row *ret)
{
	char *const *items = columns->items;
	size_t event = 2;
	while (event < columns->count &&
	       !(is_value(items[event - 2]) && !is_value(items[event - 1]) && *items[event] &&
		 !is_value(items[event])))
		event++;
	if (event >= columns->count)
		return false;
	size_t value = event - 2, place = value > 0 && is_number(items[0]);
	/* Two numbers in a row are the halves of one that has a decimal comma. */
	if (place && (!strchr(items[0], '.') || (place < value && is_number(items[place]))))
		return false;
	ret->fields[SAVED_TIME] = place ? items[0] : "";
	ret->fields[SAVED_CPU] = place < value ? items[place] : "";
	ret->fields[SAVED_VALUE] = items[value];
	ret->fields[SAVED_UNIT] = items[value + 1];
	ret->fields[SAVED_EVENT] = items[event];
	size_t next = event + 1;
	for (; next < columns->count && !is_number(items[next]); next++) {
		if (*items[next] && !text_ends_with(items[next], "%"))
			ret->fields[SAVED_CGROUP] = items[next];
	}
	if (next + 1 < columns->count)
		ret->fields[SAVED_RUNNING] = items[next + 1];
	return true;
}

static struct error *read_perf_row(struct scan *scan, char *line)
{
	char separator = *(strpbrk(line, ";\t|") ?: ",");
	/* Such a line holds only a further metric of the event before it. */
	const char no_count[] = { separator, separator, separator, separator, 0 };
	bool is_continuation = strstr(line, no_count);
	struct columns columns;
	split(line, separator, separator == ',', &columns);
	struct saved_row row = empty_row();
	if (strcmp(columns.items[0], "summary") == 0)
		return NULL;
	if (read_perf_columns(&columns, &row))
		return scan->reader->take(scan->reader->context, &row);
	return is_continuation ? NULL : skip_line(scan);
}

static struct error *read_object(struct scan *scan, json_t *object)
{
	struct saved_row row = empty_row();
	struct short_text numbers[SAVED_FIELD_COUNT];
	const char *key;
	json_t *value;
	json_object_foreach(object, key, value)
	{
		enum saved_field field = field_named(key);
		if (field == SAVED_FIELD_COUNT)
			continue;
		snprintf(numbers[field].text, sizeof(numbers[field].text), "%.17g",
			 json_number_value(value));
		row.fields[field] = json_is_number(value) ? numbers[field].text : json_string_value(value) ?: "";
	}
	return *row.fields[SAVED_EVENT] ? scan->reader->take(scan->reader->context, &row) : NULL;
}

static struct error *load_json(const char *text, json_t **ret)
{
	errno = 0;
	*ret = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
	return *ret ? NULL : error_if_errno_is_shortage("the counts");
}

static struct error *read_line(struct scan *scan, char *line)
{
	const char *start = line + strspn(line, " \t");
	/* A constant's name starts with # too. */
	if (!*start || text_starts_with(start, "# ") || strcmp(start, "#") == 0)
		return NULL;
	if (*start == '{') {
		json_auto_t *object = NULL;
		TRY(load_json(start, &object));
		return object ? read_object(scan, object) : skip_line(scan);
	}
	bool is_header;
	TRY(read_header(scan, line, &is_header));
	if (is_header)
		return NULL;
	return scan->separator ? read_table_row(scan, line) : read_perf_row(scan, line);
}

struct error *saved_rows_read(struct saved_row_reader *reader, char *text)
{
	struct scan scan = { .reader = reader };
	json_auto_t *whole = NULL;
	TRY(load_json(text, &whole));
	const json_t *rows = json_is_array(whole) ? whole : json_object_get(whole, "rows");
	for (size_t i = 0; i < json_array_size(rows); i++)
		TRY(error_wrap(read_object(&scan, json_array_get(rows, i)), "row %zu", i + 1));
	while (!rows && *text) {
		char *line = text;
		text += strcspn(text, "\r\n");
		size_t ending = text_starts_with(text, "\r\n") ? 2 : *text != 0;
		*text = 0;
		text += ending;
		scan.line++;
		TRY(error_wrap(read_line(&scan, line), "line %zu", scan.line));
	}
	return NULL;
}
