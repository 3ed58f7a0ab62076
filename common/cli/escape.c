#include "common/cli/escape.h"

#include <wchar.h>

/* One character as it is shown. */
struct glyph {
	size_t consumed;
	size_t width;
	size_t size;
	char bytes[8];
};

size_t utf8_decode(const char *text, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 1, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	*ret = bytes[0];
	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t character = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		character = character << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = character >= 0xd800 && character <= 0xdfff;
	if (character < smallest[length] || character > 0x10ffff || surrogate)
		return 0;
	*ret = character;
	return length;
}

bool is_unsafe_character(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static struct glyph next_glyph(const char *text, const char *also)
{
	uint32_t character;
	size_t length = utf8_decode(text, &character);
	if (!length || is_unsafe_character(character) || (also && strchr(also, *text))) {
		struct glyph glyph = { .consumed = 1, .width = 4, .size = 4 };
		snprintf(glyph.bytes, sizeof(glyph.bytes), "\\x%02x", (uint8_t)*text);
		return glyph;
	}
	int width = length == 1 ? 1 : wcwidth((wchar_t)character);
	struct glyph glyph = { .consumed = length, .width = width < 0 ? 1 : width, .size = length };
	memcpy(glyph.bytes, text, length);
	return glyph;
}

/* How many bytes at the start are printable ASCII, which most names are from end to end. */
static size_t plain_length(const char *text, const char *also)
{
	size_t limit = also ? strcspn(text, also) : SIZE_MAX, length = 0;
	while (length < limit && text[length] >= 0x20 && text[length] < 0x7f)
		length++;
	return length;
}

void escape_text(struct buffer *out, const char *text, const char *also)
{
	size_t plain = plain_length(text, also);
	buffer_put(out, text, plain);
	for (text += plain; *text;) {
		struct glyph glyph = next_glyph(text, also);
		buffer_put(out, glyph.bytes, glyph.size);
		text += glyph.consumed;
	}
}

void escape_print(FILE *out, const char *text)
{
	size_t plain = plain_length(text, NULL);
	fwrite(text, 1, plain, out);
	for (text += plain; *text;) {
		struct glyph glyph = next_glyph(text, NULL);
		fwrite(glyph.bytes, 1, glyph.size, out);
		text += glyph.consumed;
	}
}

void escape_print_doubling_quotes(FILE *out, const char *text)
{
	while (*text) {
		struct glyph glyph = next_glyph(text, NULL);
		if (*text == '"')
			putc_unlocked('"', out);
		fwrite_unlocked(glyph.bytes, 1, glyph.size, out);
		text += glyph.consumed;
	}
}

size_t escape_width(const char *text)
{
	size_t width = plain_length(text, NULL);
	for (text += width; *text;) {
		struct glyph glyph = next_glyph(text, NULL);
		width += glyph.width;
		text += glyph.consumed;
	}
	return width;
}

size_t escape_prefix_length(const char *text, size_t width)
{
	size_t length = 0;
	while (text[length]) {
		struct glyph glyph = next_glyph(text + length, NULL);
		if (glyph.width > width)
			break;
		width -= glyph.width;
		length += glyph.consumed;
	}
	return length;
}

size_t escape_fit(struct buffer *out, const char *text, size_t width)
{
	size_t whole = escape_width(text);
	if (whole <= width) {
		escape_text(out, text, NULL);
		return whole;
	}
	size_t mark = MIN(strlen(CUT_MARK), width), used = 0;
	for (;;) {
		struct glyph glyph = next_glyph(text, NULL);
		if (used + glyph.width + mark > width)
			break;
		buffer_put(out, glyph.bytes, glyph.size);
		used += glyph.width;
		text += glyph.consumed;
	}
	buffer_put(out, CUT_MARK, mark);
	return used + mark;
}
