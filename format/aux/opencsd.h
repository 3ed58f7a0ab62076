/* libopencsd's header, which has a constant of the same name as one of pmrec's. */
#pragma once

#define ARCH_UNKNOWN OPENCSD_ARCH_UNKNOWN
#include <opencsd/c_api/opencsd_c_api.h>
#undef ARCH_UNKNOWN
