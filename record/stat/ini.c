#include "record/stat/ini.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct error *ini_locate(struct ini_position at, struct error *err)
{
	return error_wrap(err, "%s:%u", at.path, at.line);
}

struct error *ini_read(const char *path, struct buffer *ret)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_from_errno("cannot open %s", path);
	return file_read_fd(fd, path, INI_SIZE_LIMIT, ret);
}

char *ini_value(char *text)
{
	text = text_trim(text);
	char *close = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
	if (!close || close[1])
		return text;
	*close = 0;
	return text_trim(text + 1);
}

static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");
	*rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
	*end = 0;
	return line;
}

static struct error *read_heading(struct ini_line *line)
{
	char *close = strchr(line->text, ']');
	if (!close || close[1])
		return error_new("a heading has a line to itself and ends with ], unlike '%s'",
				 line->text);
	*close = 0;
	line->text = text_trim(line->text + 1);
	line->is_heading = true;
	return NULL;
}

struct error *ini_parse(const char *path, struct span bytes, struct arena *storage,
			ini_line_vector *ret)
{
	struct ini_position at = { .path = arena_strdup(storage, path) };
	char *rest = arena_copy(storage, bytes);
	TRY_ALLOC(at.path && rest);
	if (strlen(rest) != bytes.size)
		return error_new("%s is not plain text: it may be UTF-16\nsave it as UTF-8", path);
	text_blank_out(rest, BYTE_ORDER_MARK);
	text_blank_out(rest, NO_BREAK_SPACE);
	while (rest) {
		at.line++;
		char *text = next_line(&rest);
		text[strcspn(text, "#;")] = 0;
		struct ini_line line = { .at = at, .text = ini_value(text) };
		if (!*line.text)
			continue;
		if (*line.text == '[')
			TRY(ini_locate(at, read_heading(&line)));
		TRY_ALLOC(vector_push(ret, line));
	}
	return NULL;
}
