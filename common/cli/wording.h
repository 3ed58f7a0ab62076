/* Amounts as the reports spell them, for use as printf arguments: count_of(n, "sample").text. */
#pragma once

#include "common/base/text.h"

struct phrase {
	char text[96];
};

/* "1 sample", "1,234 samples" */
static inline struct phrase count_of(uint64_t count, const char *noun)
{
	struct phrase phrase;
	snprintf(phrase.text, sizeof(phrase.text), "%s %s%s", text_of_count(count).text, noun,
		 count == 1 ? "" : "s");
	return phrase;
}
