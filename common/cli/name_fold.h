/*
 * Shortens a function's or a type's name without losing its end, where the method stands. What is
 * between brackets (template arguments, parameters) gives way first, the innermost before the
 * outer, and then the leading scopes:
 *
 *     std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >::push_back
 *     std::vector<std::pair<..>, std::allocator<..> >::push_back
 *     std::vector<..>::push_back
 *     vector..::push_back
 */
#pragma once

#include "common/base/buffer.h"

/* Appends the name, not escaped, with `mark` for what lies within more than `depth` brackets. */
void name_fold(struct buffer *out, const char *name, size_t depth, const char *mark);

/* As escape_fit(), but folds the name as far as is needed before it cuts. */
size_t name_fit(struct buffer *out, const char *name, size_t width);
