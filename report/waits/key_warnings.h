/* Says so when a view sorts by something about waits that was not recorded. */
#pragma once

#include "report/warnings/warnings.h"

/* It looks at whatever the sums were told apart by. */
MUST_CHECK struct error *warnings_collect_wait_keys(struct warnings *warnings,
						    const struct input *input,
						    const struct sums *sums);
