/* A running recorder and its recent samples: what `pmrec top` shows. */
#pragma once

#include "report/tui/live.h"
#include "report/tui/recorder.h"

struct live_source {
	struct child_recorder *recorder;
	struct live *live;
	uint64_t refresh_ns;
};
