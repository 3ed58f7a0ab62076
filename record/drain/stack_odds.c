#include "record/drain/stack_odds.h"

#include "common/base/map.h"

#define WINDOW_NS (NS_PER_SECOND / 2)
#define STACKS_PER_WINDOW 1024

uint64_t stack_odds_draw(struct stack_odds *odds, uint64_t now_ns)
{
	uint64_t window = now_ns / WINDOW_NS;
	if (window != odds->window)
		*odds = (struct stack_odds){ window, 0,
					     window == odds->window + 1 ? odds->count : 0 };
	odds->count++;
	uint64_t one_in = 1 + MAX(odds->count, odds->previous_count) / STACKS_PER_WINDOW;
	return hash_word(now_ns + odds->count) % one_in == 0 ? one_in : 0;
}
