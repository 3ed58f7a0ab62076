/* libopencsd's header, which has a constant of the same name as one of pmrec's. */
#pragma once

#define ARCH_UNKNOWN OPENCSD_ARCH_UNKNOWN
#include <opencsd/c_api/opencsd_c_api.h>
#undef ARCH_UNKNOWN

/* Version 1.3 loses a few bytes with each decoder that it makes, and with some bad packets. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CHECKS_FOR_LEAKS
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(CHECKS_FOR_LEAKS)
#include <sanitizer/lsan_interface.h>
#define KNOWN_TO_LEAK(call)           \
	({                            \
		__lsan_disable();     \
		int result_ = (call); \
		__lsan_enable();      \
		result_;              \
	})
#else
#define KNOWN_TO_LEAK(call) (call)
#endif
