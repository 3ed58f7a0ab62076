/* Compiles only while pmrec.h has the types, layouts and constants that 1.0.0 gave it. */
#include <pmrec.h>

#define HAS_TYPE(function, ...) \
	_Static_assert(__builtin_types_compatible_p(typeof(function), __VA_ARGS__), #function)

HAS_TYPE(pmrec_region_begin, void(const char *));
HAS_TYPE(pmrec_region_end, void(const char *));
HAS_TYPE(pmrec_counters_create, struct pmrec_counters *(const char *, char *, size_t));
HAS_TYPE(pmrec_counters_destroy, void(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_size, size_t(const struct pmrec_counters *));
HAS_TYPE(pmrec_counters_name, const char *(const struct pmrec_counters *, size_t));
HAS_TYPE(pmrec_counters_start, int(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_stop, int(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_freeze, int(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_unfreeze, int(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_reset, int(struct pmrec_counters *));
HAS_TYPE(pmrec_counters_read, int(struct pmrec_counters *, struct pmrec_count *, size_t));

_Static_assert(sizeof(struct pmrec_count) == 32, "programs pass arrays of counts");
_Static_assert(offsetof(struct pmrec_count, value) == 0, "value");
_Static_assert(offsetof(struct pmrec_count, raw) == 8, "raw");
_Static_assert(offsetof(struct pmrec_count, running) == 16, "running");
_Static_assert(offsetof(struct pmrec_count, flags) == 24, "flags");
_Static_assert(PMREC_COUNT_MISSING == 1 && PMREC_COUNT_SCALED == 2, "flags");
_Static_assert(PMREC_COUNT_USER_ONLY == 4 && PMREC_COUNT_RDPMC == 8, "flags");
