#include "record/drain/batches.h"

#include "format/kernel/batches.h"

bool batches_are_possible(const struct event *event)
{
	/* AMD's driver takes precise events too, but gives 0 here, and Arm's has no such file. */
	return attr_allows_batches(&event->attr) && event->pmu &&
	       pmu_read_number(event->pmu, "caps/max_precise", 10, 0) > 0;
}

void batches_deliver(const struct event_set *set)
{
	vector_for_each(opened, &set->opened) {
		struct event_reading unused;
		if (attr_allows_batches(&opened->event->attr))
			opened_event_read(opened, &unused);
	}
}
