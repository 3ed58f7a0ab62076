#include "record/recorder/python_notes.h"

#include "common/base/text.h"

static struct error *describe_stops(const struct stopping *stopping, struct metadata *metadata)
{
	vector_for_each(plan, &stopping->plans) {
		if (plan->is_slower)
			return metadata_property(metadata, PROPERTY_PYTHON_FREQUENCY, "%d",
						 PYTHON_STOPPING_FREQUENCY);
	}
	return metadata_notice(
		metadata, NOTICE_NOTE,
		"Python threads were stopped for %s of their samples, which held them up "
		"for at least %s\n"
		"with sudo, pmrec reads their frames without stopping them",
		text_of_count(stopping->stop_count).text,
		text_of_duration(stopping->stopped_ns).text);
}

struct error *python_notes_add(const struct python_frames *frames, struct metadata *metadata)
{
	vector_for_each(warning, &frames->warnings)
		TRY(metadata_notice(metadata, NOTICE_WARNING, "%s", (*warning)->message));
	return frames->stopping.stop_count ? describe_stops(&frames->stopping, metadata) : NULL;
}
