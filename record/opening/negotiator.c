#include "record/opening/negotiator.h"

struct event_scope negotiator_scope(const struct negotiator *negotiator, const struct event *event)
{
	struct event_scope scope = negotiator->options->scope;
	if (event->system_wide)
		return (struct event_scope){ .pid = -1, .cpu = (int)event->cpus.items[0] };
	if (scope.cpu >= 0 && !event_allows_cpu(event, scope.cpu))
		scope.cpu = (int)event->cpus.items[0];
	return scope;
}
