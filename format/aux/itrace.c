#include "format/aux/itrace.h"

#include <ctype.h>

#include "common/base/text.h"
#include "format/aux/step.h"

#define DEFAULT_LETTERS "ibwe"
/* As in perf. */
#define DEFAULT_BRANCH_DEPTH 64
#define CALL_KINDS (BIT(STEP_CALL) | BIT(STEP_SYSCALL) | BIT(STEP_INTERRUPT))
#define RETURN_KINDS (BIT(STEP_RETURN) | BIT(STEP_SYSTEM_RETURN) | BIT(STEP_BEGIN))

static uint64_t take_number(const char **text, uint64_t otherwise)
{
	if (!isdigit((unsigned char)**text))
		return otherwise;
	char *end;
	uint64_t number = strtoull(*text, &end, 10);
	*text = end;
	return number;
}

static struct error *take_period(const char **text, struct itrace_options *options)
{
	static const struct {
		const char *suffix;
		enum itrace_unit unit;
		uint64_t factor;
	} units[] = {
		{ "i", PERIOD_INSTRUCTIONS, 1 },	 { "t", PERIOD_TICKS, 1 },
		{ "ms", PERIOD_NANOSECONDS, NS_PER_MS }, { "us", PERIOD_NANOSECONDS, 1000 },
		{ "ns", PERIOD_NANOSECONDS, 1 },	 { "", PERIOD_NANOSECONDS, 1 },
	};
	if (!isdigit((unsigned char)**text))
		return NULL;
	uint64_t number = take_number(text, 0);
	size_t i = 0;
	while (!text_starts_with(*text, units[i].suffix))
		i++;
	if (!*units[i].suffix && **text)
		return error_usage("a period needs its unit: i, t, ms, us or ns, as in i1000i");
	*text += strlen(units[i].suffix);
	/* A period of 0 is perf's way to ask for every instruction. */
	options->unit = number ? units[i].unit : PERIOD_INSTRUCTIONS;
	if (__builtin_mul_overflow(number, units[i].factor, &options->period))
		return error_usage("the period is too long");
	options->period = options->period ?: 1;
	return NULL;
}

/* As in e-o+l, which leaves out overflows. */
static struct error *take_error_flags(const char **text, struct itrace_options *options)
{
	for (; **text == '+' || **text == '-'; *text += 2) {
		char flag = (*text)[1];
		if (flag != 'o' && flag != 'l')
			return error_usage(
				"e takes the flags -o, for no overflows, and -l, for no lost data");
		if (**text == '-')
			options->unlisted_gaps |= BIT(flag == 'o' ? STEP_OVERFLOW : STEP_LOST_DATA);
	}
	return NULL;
}

static struct error *take_letter(const char **text, struct itrace_options *options)
{
	char letter = *(*text)++;
	switch (letter) {
	case 'i':
		options->events |= BIT(ITRACE_INSTRUCTIONS);
		return take_period(text, options);
	case 'b':
	case 'c':
	case 'r':
		options->events |= BIT(ITRACE_BRANCHES);
		options->branch_kinds |= letter == 'c'	 ? CALL_KINDS
					 : letter == 'r' ? RETURN_KINDS
							 : 0;
		return NULL;
	case 'w':
		options->events |= BIT(ITRACE_VALUES);
		return NULL;
	case 'e':
		options->events |= BIT(ITRACE_ERRORS);
		return take_error_flags(text, options);
	case 'p':
	case 'x':
	case 'o':
	case 'I':
		options->has_unmet_letters = true;
		return NULL;
	case 'g':
		options->stack_depth = take_number(text, UINT64_MAX);
		return options->stack_depth ? NULL : error_usage("g takes at least 1 frame");
	case 'l':
		options->branch_depth = take_number(text, DEFAULT_BRANCH_DEPTH);
		if (!options->branch_depth || options->branch_depth > ITRACE_MAX_BRANCH_DEPTH)
			return error_usage("l takes 1 to %d branches", ITRACE_MAX_BRANCH_DEPTH);
		return NULL;
	case 's':
		options->skipped = take_number(text, 0);
		return NULL;
	case ' ':
	case ',':
		return NULL;
	default:
		return error_usage(
			"'%c' is not one of the letters i, b, c, r, w, e, g, l and s\n"
			"for perf's other letters, 'pmrec export --format perf' hands it the data",
			isprint((unsigned char)letter) ? letter : '?');
	}
}

struct error *itrace_parse(const char *text, struct itrace_options *ret)
{
	*ret = (struct itrace_options){ .is_required = true, .reads_samples = true };
	for (text = text && *text ? text : DEFAULT_LETTERS; *text;)
		TRY(take_letter(&text, ret));
	if (ret->stack_depth || ret->branch_depth)
		ret->events |= BIT(ITRACE_INSTRUCTIONS);
	/* As in perf, c and r narrow the branches down even beside b. */
	ret->branch_kinds = ret->branch_kinds ?: UINT32_MAX;
	return ret->events ? NULL
			   : error_usage("no letter asks for samples: add i, b, c, r, w or e");
}
