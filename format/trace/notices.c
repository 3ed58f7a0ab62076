#include "format/trace/notices.h"

struct error *trace_warn(struct trace *trace, const char *format, ...)
{
	AUTO_ARENA struct arena scratch = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&scratch, format, arguments);
	va_end(arguments);
	struct trace_notice notice = { .kind = NOTICE_WARNING };
	TRY_ALLOC(text && (notice.text = trace_keep(trace, span_of_string(text))) &&
		  vector_push(&trace->notices, notice));
	return NULL;
}
