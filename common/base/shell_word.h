/* Commands are stored and shown in such a way that they can be pasted into a shell. */
#pragma once

#include "common/base/buffer.h"

/* Appends one word, in single quotes if it needs them. */
void shell_put_word(struct buffer *out, const char *word);
