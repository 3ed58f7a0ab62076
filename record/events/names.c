/* The resolver that pmrec's commands use. */
#include "record/events/resolver.h"

struct error *event_list_parse(struct event_list *list, const char *text)
{
	return event_list_parse_core(list, text);
}
