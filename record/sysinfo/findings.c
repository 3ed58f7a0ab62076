#include "record/sysinfo/findings.h"

#include <errno.h>

struct answer answer_from_errno(int errnum)
{
	switch (errnum) {
	case 0:
		return ANSWER_YES;
	case EACCES:
	case EPERM:
		return ANSWER_UNTESTED("not permitted");
	case ENOSYS:
		return ANSWER_UNTESTED("perf_event_open is unavailable");
	case EBUSY:
	case ENOSPC:
		return ANSWER_UNTESTED("the PMU is in use");
	case EMFILE:
	case ENFILE:
		return ANSWER_UNTESTED("too many open files");
	case ENOMEM:
		return ANSWER_UNTESTED("out of memory");
	default:
		return ANSWER_NO;
	}
}

struct answer pmu_survey_answer(const struct pmu_survey *survey, const char *key)
{
	vector_for_each(finding, &survey->findings) {
		if (strcmp(finding->key, key) == 0)
			return finding->answer;
	}
	/* There was no memory to note the finding, and the survey is going to fail for that. */
	return ANSWER_UNTESTED("out of memory");
}
