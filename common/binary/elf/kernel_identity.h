/* Tells the running kernel from other builds. */
#pragma once

#include "common/base/error.h"
#include "common/base/identity.h"

/* The running kernel's build-id, or IDENTITY_NONE if it does not tell. */
MUST_CHECK struct error *running_kernel_identity(struct identity *ret);
