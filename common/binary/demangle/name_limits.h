/* Names come from files that nobody has checked, so demangling them has limits. */
#pragma once

#include "common/base/base.h"

/* The demanglers recurse, with up to some hundred bytes of stack for each character. */
#define MAX_MANGLED_LENGTH (8 * KIB)
/* Back references let a short name stand for gigabytes. */
#define MAX_DEMANGLED_LENGTH (256 * KIB)
