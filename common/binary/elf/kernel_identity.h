/* Tells the running kernel from other builds. */
#pragma once

#include "common/base/identity.h"

/* The running kernel's build-id, if it tells. */
struct identity running_kernel_identity(void);
