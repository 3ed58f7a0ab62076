#include "report/warnings/choice_warnings.h"

#include "common/cli/moment.h"
#include "common/cli/wording.h"

struct error *warn_of_extent(struct warnings *warnings, const struct extent *extent)
{
	if (extent->incomplete)
		TRY(warnings_add(warnings, "incomplete",
				 "%s of %s came incomplete: the recorder was killed, or the file "
				 "was cut short",
				 text_of_count(extent->incomplete).text,
				 count_of(extent->traces, "trace").text));
	if (extent->damaged)
		TRY(warnings_add(warnings, "damaged",
				 "%s of %s came damaged, and may lack samples or names",
				 text_of_count(extent->damaged).text,
				 count_of(extent->traces, "trace").text));
	if (extent->missing_rows)
		TRY(warnings_add(warnings, "damaged",
				 "the store lacks %s that it once took, so samples or names are "
				 "missing\na server lost power or a disk, a replica is behind, or "
				 "old data is being dropped",
				 count_of(extent->missing_rows, "row").text));
	return NULL;
}

static struct error *warn_of_no_match(struct warnings *warnings, const struct input *input)
{
	AUTO_BUFFER struct buffer filters = { 0 };
	filter_describe(&input->filter, &filters);
	const char *text = buffer_text(&filters);
	TRY(buffer_check(&filters));
	if (!*text)
		return warnings_add(warnings, "no-samples", "the store has no traces");
	return warnings_add(
		warnings, "filter",
		"no trace matches %s\n'pmrec info' lists the labels and times that there are",
		text);
}

static struct error *warn_of_excess(struct warnings *warnings, const struct input *input)
{
	const struct chosen_traces *choice = &input->choice;
	const struct extent *extent = &choice->extent;
	uint64_t excess_ns = choice->excess_ns;
	if (input_is_summed(input)) {
		uint64_t until_ns = choice->range.until_ns ?: UINT64_MAX;
		excess_ns = MAX(choice->range.since_ns, extent->start_ns) - extent->start_ns +
			    extent->end_ns - MIN(until_ns, extent->end_ns);
	}
	uint64_t whole_ns =
		input_is_summed(input) ? extent->end_ns - extent->start_ns : extent->recorded_ns;
	if (100 * (double)excess_ns <= NOTABLE_PERCENT * (double)whole_ns)
		return NULL;
	if (input_is_summed(input))
		return warnings_add(
			warnings, "filter",
			"a store has sums of about a minute, so this runs from %s to %s",
			text_of_moment(extent->start_ns).text, text_of_moment(extent->end_ns).text);
	return warnings_add(
		warnings, "filter",
		"up to %s of recording from outside --since and --until is included\n"
		"traces of several boots cannot be cut exactly; choose one with --label "
		"host=NAME",
		text_of_duration(excess_ns).text);
}

struct error *warn_of_choice(struct warnings *warnings, const struct input *input)
{
	const struct chosen_traces *choice = &input->choice;
	if (!choice->is_measured)
		return NULL;
	if (choice->undated)
		TRY(warnings_add(warnings, "filter",
				 "for %s without a date, that of the file is taken for the end",
				 count_of(choice->undated, "trace").text));
	if (!choice->extent.traces)
		return warn_of_no_match(warnings, input);
	TRY(warn_of_excess(warnings, input));
	return warn_of_extent(warnings, &choice->extent);
}
