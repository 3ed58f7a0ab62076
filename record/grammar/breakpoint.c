/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS], where a symbol can stand for the address. */
#include <ctype.h>
#include <linux/hw_breakpoint.h>

#include "common/base/arch.h"
#include "record/grammar/terms.h"

static struct error *read_access(const struct lookup *lookup, uint32_t *ret)
{
	struct token access = lookup->spelling->detail;
	const char *letters = access.text ? access.text : "rw";
	*ret = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
	       (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0) |
	       (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0);
	if (*ret > HW_BREAKPOINT_X)
		return syntax_error(
			lookup->source, access.at,
			"a breakpoint watches data (r, w or rw) or execution (x), not both");
	return NULL;
}

struct error *lookup_breakpoint(const struct lookup *lookup)
{
	const struct spelling *spelling = lookup->spelling;
	struct event *event;
	TRY(lookup_add_typed_event(lookup, PERF_TYPE_BREAKPOINT, "breakpoint", &event));
	struct perf_attr *attr = &event->attr;
	if (lookup->list->takes_symbols && !isdigit((unsigned char)*spelling->name.text))
		TRY_ALLOC(event->breakpoint_symbol =
				  arena_strdup(&lookup->list->storage, spelling->name.text));
	else if (!text_to_u64(spelling->name.text, &attr->bp_addr))
		return syntax_error(lookup->source, spelling->name.at,
				    "'%s' is not an address such as 0x404028", spelling->name.text);
	TRY(read_access(lookup, &attr->bp_type));

	/* x86 takes only the size of a long for an instruction, and Arm only 4. */
	bool x86_instruction = attr->bp_type == HW_BREAKPOINT_X && host_is(ARCH_X86_64);
	attr->bp_len = x86_instruction ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	/* A variable has a length of its own. */
	if (event->breakpoint_symbol && attr->bp_type != HW_BREAKPOINT_X)
		attr->bp_len = 0;
	if (spelling->length.text &&
	    (!text_to_u64(spelling->length.text, &attr->bp_len) || attr->bp_len == 0))
		return syntax_error(lookup->source, spelling->length.at,
				    "expected a length in bytes: 1, 2, 4 or 8");
	return terms_apply(lookup, NULL, NULL, event);
}
