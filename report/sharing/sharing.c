#include "report/sharing/sharing.h"

#include "common/base/text.h"
#include "report/aggregate/sums.h"
#include "report/sharing/contention.h"

/* With fewer, a line that takes a tenth of two threads' time is likely to be missed. */
#define ENOUGH_ADDRESSES 200
/* Most programs have a few percent. */
#define NOTABLE_LOST_PERCENT 10

/* Compared as bytes. */
struct part_key {
	uint32_t line, offset, frame, tid;
};

/* One thread's samples at one instruction and one offset of a contended line. */
struct part {
	struct part_key key;
	uint32_t function, data_frame, flags, event, pid;
	uint64_t runtime_addr;
	uint64_t samples, writes, transfers;
};

struct summary {
	struct input *input;
	struct contention contention;
	VECTOR(struct part) parts;
	struct intern_table part_keys;
};

static void summary_deinit(struct summary *summary)
{
	contention_deinit(&summary->contention);
	vector_deinit(&summary->parts);
	intern_table_deinit(&summary->part_keys);
}

static void contended_line_deinit(struct contended_line *line)
{
	vector_for_each(use, &line->uses)
		vector_deinit(&use->tids);
	vector_deinit(&line->uses);
}

void sharing_deinit(struct sharing *sharing)
{
	vector_for_each(line, &sharing->lines)
		contended_line_deinit(line);
	vector_deinit(&sharing->lines);
	warnings_deinit(&sharing->warnings);
}

static struct error *count_access(struct summary *summary, const struct access *access)
{
	const struct line_conflicts *conflicts = contention_at(&summary->contention, access);
	if (!conflicts)
		return NULL;
	const struct trace *trace = summary->input->trace;
	const struct trace_sample *sample = &access->sample;
	struct part fresh = {
		.key = { conflicts - summary->contention.lines.items, access->offset,
			 trace->stacks.items[sample->stack].frame, (uint32_t)access->thread },
		.data_frame = sample->data_frame,
		.flags = sample->flags,
		.event = sample->event,
		.pid = thread_pid(trace, sample->thread),
		.runtime_addr = sample->data_addr,
	};
	uint32_t index;
	TRY_ALLOC(intern(&summary->part_keys, span_of(&fresh.key, sizeof(fresh.key)), &index));
	TRY_ALLOC(index < summary->parts.count || vector_push(&summary->parts, fresh));
	struct part *part = &summary->parts.items[index];
	part->samples++;
	part->writes += access->writes;
	part->transfers += access->is_transfer;
	return NULL;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	int order = COMPARE(a->key.line, b->key.line) ?: COMPARE(a->key.offset, b->key.offset);
	order = order ?: COMPARE(a->function, b->function) ?: COMPARE(a->key.tid, b->key.tid);
	return order ?: COMPARE(a->key.frame, b->key.frame);
}

/* Leaves the parts in order of line, offset, function and thread. */
static struct error *count_parts(struct summary *summary)
{
	AUTO_ACCESS_SCAN struct access_scan scan = { 0 };
	TRY(access_scan_init(&scan, summary->input));
	for (struct access access; access_scan_next(&scan, &access);)
		TRY(count_access(summary, &access));
	TRY(trace_scan_check(&scan.samples));
	AUTO_VECTOR u32_vector frames = { 0 };
	vector_for_each(part, &summary->parts)
		TRY_ALLOC(vector_push(&frames, part->key.frame) &&
			  vector_push(&frames, part->data_frame));
	struct symbolizer *symbolizer = summary->input->symbolizer;
	TRY(symbolizer_resolve(symbolizer, frames.items, frames.count, NAME_FUNCTIONS));
	vector_for_each(part, &summary->parts)
		part->function = symbolizer->frames.items[part->key.frame].function;
	vector_sort(&summary->parts, compare_parts);
	return NULL;
}

/* Adds up the parts from `*next` on that have its offset and function, and moves it past them. */
static struct error *add_use(struct contended_line *line, const struct part **next,
			     const struct part *end)
{
	struct line_use *use = vector_add(&line->uses);
	TRY_ALLOC(use);
	const struct part *heaviest = *next, *part = *next;
	for (; part < end && part->key.offset == heaviest->key.offset &&
	       part->function == heaviest->function;
	     part++) {
		heaviest = part->samples > heaviest->samples ? part : heaviest;
		use->samples += part->samples;
		use->writes += part->writes;
		use->transfers += part->transfers;
		if (!use->tids.count || *vector_last(&use->tids) != part->key.tid)
			TRY_ALLOC(vector_push(&use->tids, part->key.tid));
	}
	use->offset = heaviest->key.offset;
	use->frame = heaviest->key.frame;
	use->data_frame = heaviest->data_frame;
	use->flags = heaviest->flags;
	use->event = heaviest->event;
	line->samples += use->samples;
	line->transfers += use->transfers;
	*next = part;
	return NULL;
}

/* Returns whether anything wrote to the line, without which cores can all keep a copy of it. */
static bool classify(struct contended_line *line, const struct line_conflicts *conflicts)
{
	uint64_t written_offsets = 0, shared_samples = 0;
	vector_for_each(use, &line->uses)
		written_offsets |= use->writes ? BIT(use->offset) : 0;
	vector_for_each(use, &line->uses) {
		/* If only loads were sampled, any offset may be the one that is written. */
		use->is_shared = conflicts_are_over_offset(conflicts, use->offset) &&
				 (!written_offsets || written_offsets & BIT(use->offset));
		shared_samples += use->is_shared ? use->samples : 0;
	}
	line->is_true_sharing = shared_samples > line->samples / 2;
	line->by_hardware = conflicts->by_hardware;
	return written_offsets || conflicts->was_modified;
}

static int compare_uses(const void *left, const void *right)
{
	const struct line_use *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?:
		       COMPARE(a->offset, b->offset) ?:
						       COMPARE(a->frame, b->frame);
}

static struct error *add_line(struct sharing *sharing, const struct line_conflicts *conflicts,
			      const struct part *first, const struct part *end)
{
	AUTO(contended_line_deinit)
	struct contended_line line = { first->runtime_addr - first->key.offset, .pid = first->pid };
	AUTO_MAP struct map threads = { 0 };
	for (const struct part *part = first; part < end; part++)
		TRY_ALLOC(map_put(&threads, BIT(32) | part->key.tid, true));
	line.thread_count = threads.count;
	while (first < end)
		TRY(add_use(&line, &first, end));
	if (!classify(&line, conflicts))
		return NULL;
	vector_sort(&line.uses, compare_uses);
	TRY_ALLOC(vector_push(&sharing->lines, line));
	line = (struct contended_line){ 0 };
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct contended_line *a = left, *b = right;
	int order = COMPARE(b->transfers, a->transfers) ?: COMPARE(b->samples, a->samples);
	return order ?: COMPARE(a->runtime_addr, b->runtime_addr) ?: COMPARE(a->pid, b->pid);
}

static struct error *add_lines(struct sharing *sharing, const struct summary *summary)
{
	const struct part *parts = summary->parts.items;
	for (size_t first = 0, end = 0; first < summary->parts.count; first = end) {
		while (end < summary->parts.count && parts[end].key.line == parts[first].key.line)
			end++;
		TRY(add_line(sharing, &summary->contention.lines.items[parts[first].key.line],
			     parts + first, parts + end));
	}
	vector_sort(&sharing->lines, compare_lines);
	return NULL;
}

static struct error *warn_of_hardware(struct sharing *sharing, const struct contention *contention)
{
	if (!contention->snoop_results)
		return warnings_add(
			&sharing->warnings, "not-recorded",
			"no sample says whether another core's cache had its data, so "
			"contention cannot be seen\nrecord loads with --mem, or use a timer: "
			"-d -e cpu-clock");
	uint64_t explained = 0;
	vector_for_each(line, &sharing->lines)
		explained += line->transfers;
	if (explained >= contention->transfers / 2)
		return NULL;
	return warnings_add(
		&sharing->warnings, "sparse",
		"%s of the %s loads from another core's cache are not listed: their "
		"lines have too few samples, or no second thread or no write among them",
		text_of_count(contention->transfers - explained).text,
		text_of_count(contention->transfers).text);
}

static struct error *warn_of_evidence(struct sharing *sharing, const struct contention *contention)
{
	struct warnings *warnings = &sharing->warnings;
	double lost = percent_of(contention->lost_addresses, contention->samples);
	if (lost >= NOTABLE_LOST_PERCENT)
		TRY(warnings_add(warnings, "lost-addresses",
				 "%.1f%% of the samples are at an access whose address the "
				 "registers do not give, so contention there is not seen",
				 lost));
	if (!contention->addresses && !contention->lost_addresses)
		return warnings_add(warnings, "not-recorded",
				    "the trace has no data addresses\nrecord with --mem");
	if (contention->sources)
		return warn_of_hardware(sharing, contention);
	if (contention->lacks_cpus_or_times)
		return warnings_add(warnings, "not-recorded",
				    "the samples lack their CPU or their time, without which "
				    "contention cannot be seen\nrecord with pmrec record --mem");
	TRY(warnings_add(warnings, "estimate",
			 "contention is an estimate from the samples' times, and a write that "
			 "takes no time is not seen"));
	vector_last(&warnings->all)->is_routine = true;
	if (!contention->has_parallel_threads)
		return warnings_add(warnings, "serial",
				    "no two threads were seen running at once, so none could "
				    "contend for a line");
	if (contention->addresses >= ENOUGH_ADDRESSES)
		return NULL;
	return warnings_add(warnings, "sparse",
			    "only %s samples have a data address, so contention may be missed\n"
			    "record for longer, or with a higher -F",
			    text_of_count(contention->addresses).text);
}

struct error *sharing_init(struct sharing *sharing, struct input *input)
{
	AUTO(summary_deinit) struct summary summary = { .input = input };
	bool has_addresses = false;
	vector_for_each(event, &input->trace->events)
		has_addresses |= event_has_data_addresses(event);
	if (has_addresses)
		TRY(contention_find(&summary.contention, input));
	sharing->samples = summary.contention.samples;
	sharing->addresses = summary.contention.addresses;
	if (summary.contention.lines.count)
		TRY(count_parts(&summary));
	TRY(add_lines(sharing, &summary));
	return warn_of_evidence(sharing, &summary.contention);
}
