#include "record/names/pfm.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>

#include "common/base/library.h"

struct pfm {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_terminate) *terminate;
	typeof(pfm_strerror) *strerror;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
};

#define FIND(function)                           \
	{                                        \
		"pfm_" #function, &pfm->function \
	}

struct error *pfm_create(struct pfm **ret)
{
	*ret = NULL;
	AUTO_FREE struct pfm *pfm = calloc(1, sizeof(*pfm));
	TRY_ALLOC(pfm);
	if (TRY_OPTIONAL(LIBRARY_LOAD("libpfm.so.4", "libpfm4", FIND(initialize), FIND(terminate),
				      FIND(strerror), FIND(get_os_event_encoding),
				      FIND(get_pmu_info), FIND(get_event_next),
				      FIND(get_event_info), FIND(get_event_attr_info), )) &&
	    pfm->initialize() == PFM_SUCCESS)
		*ret = take_ptr(&pfm);
	return NULL;
}

void pfm_destroy(struct pfm *pfm)
{
	if (!pfm)
		return;
	pfm->terminate();
	free(pfm);
}

struct error *pfm_encode(struct pfm *pfm, const char *name, struct pfm_encoding *ret)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int status =
		pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	TRY_ALLOC(status != PFM_ERR_NOMEM);
	if (status != PFM_SUCCESS)
		return error_with_code(status == PFM_ERR_NOTFOUND ? ENOENT : EINVAL, "libpfm4: %s",
				       pfm->strerror(status));
	*ret = (struct pfm_encoding){
		.type = attr.type,
		.config = attr.config,
		.config1 = attr.config1,
		.config2 = attr.config2,
		.exclude_user = attr.exclude_user,
		.exclude_kernel = attr.exclude_kernel,
	};
	return NULL;
}

static struct error *visit_event(struct pfm *pfm, int index, pfm_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	if (pfm->get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return NULL;
	bool has_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (pfm->get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		char name[256];
		snprintf(name, sizeof(name), "%s.%s", event.name, mask.name);
		TRY(visit(context, name, mask.desc));
		has_masks = true;
	}
	return has_masks ? NULL : visit(context, event.name, event.desc);
}

struct error *pfm_for_each(struct pfm *pfm, pfm_visitor *visit, void *context)
{
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (pfm->get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm->get_event_next(index))
			TRY(visit_event(pfm, index, visit, context));
	}
	return NULL;
}
