#include "report/html/page.h"

static const uint8_t document[] = {
#include "report/html/page_html.inc"
	0
};

static const uint8_t style[] = {
#include "report/html/page_css.inc"
};

static const uint8_t script[] = {
#include "report/html/page_js.inc"
};

#define STYLE_MARK "@style@\n"
#define DATA_MARK "@profile@\n"
#define SCRIPT_MARK "@script@\n"

/* Writes the part of the document between two marks. NULL stands for either end. */
static void write_between(FILE *out, const char *first_mark, const char *second_mark)
{
	const char *text = (const char *)document;
	const char *start = first_mark ? strstr(text, first_mark) + strlen(first_mark) : text;
	const char *end = second_mark ? strstr(start, second_mark) : start + strlen(start);
	fwrite(start, 1, end - start, out);
}

void page_write_opening(FILE *out)
{
	write_between(out, NULL, STYLE_MARK);
	fwrite(style, 1, sizeof(style), out);
	write_between(out, STYLE_MARK, DATA_MARK);
}

void page_write_closing(FILE *out)
{
	write_between(out, DATA_MARK, SCRIPT_MARK);
	fwrite(script, 1, sizeof(script), out);
	write_between(out, SCRIPT_MARK, NULL);
}
