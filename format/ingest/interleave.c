#include "format/ingest/interleave.h"

#include "common/runtimes/python_records.h"

/* No native frame is larger. A wider gap lies between two stacks, as below a signal handler. */
#define LARGEST_FRAME (16 * MIB)
#define LARGEST_STACK (1024 * MIB)
#define NO_PLACE SIZE_MAX

struct merge {
	struct mapping_finder *finder;
	struct callers *callers;
	/* The native frames are the first of the callers' addresses. */
	size_t native_count;
	/* The last of them whose stack pointer is known, if any is. */
	size_t last_known;
	bool reaches_root;
	/* For counting: where to look for the next call of the loop. */
	size_t next_native;
};

static bool is_eval_loop(const struct merge *merge, size_t index)
{
	const struct address *address = &merge->callers->addresses.items[index];
	uint64_t lookup_addr = address->runtime_addr - !!(address->flags & FRAME_RETURN);
	const struct mapping *mapping = address->mode == ADDRESS_USER
						? mapping_finder_find(merge->finder, lookup_addr)
						: NULL;
	return mapping && python_binary_is_eval_loop(&mapping->module->python,
						     mapping_offset(mapping, lookup_addr));
}

static size_t find_eval_loop(const struct merge *merge, size_t from)
{
	while (from < merge->native_count && !is_eval_loop(merge, from))
		from++;
	return from;
}

/* Beyond the end of a native stack that is cut, the interpreter's frames go on alone. */
static size_t place_beyond(const struct merge *merge)
{
	return merge->reaches_root ? NO_PLACE : merge->native_count - 1;
}

static size_t place_by_count(struct merge *merge)
{
	size_t place = find_eval_loop(merge, merge->next_native);
	merge->next_native = MIN(place + 1, merge->native_count);
	return place < merge->native_count ? place : place_beyond(merge);
}

static size_t place_by_anchor(struct merge *merge, uint32_t anchor)
{
	const struct address *native = merge->callers->addresses.items;
	for (size_t i = 0; i < merge->last_known; i++) {
		uint32_t size = native[i + 1].stack_pointer - native[i].stack_pointer;
		if (native[i].stack_pointer && size < LARGEST_FRAME &&
		    anchor - native[i].stack_pointer < size)
			return i;
	}
	if (anchor - native[merge->last_known].stack_pointer >= LARGEST_STACK)
		return NO_PLACE;
	merge->next_native = MAX(merge->next_native, merge->last_known);
	return place_by_count(merge);
}

/* The innermost call of the loop has no frame in its first and last instructions. */
static void skip_call_without_frames(struct merge *merge, size_t series_count)
{
	size_t calls = 0;
	for (size_t i = 0; (i = find_eval_loop(merge, i)) < merge->native_count; i++)
		calls++;
	size_t innermost = find_eval_loop(merge, 0);
	if (merge->reaches_root && calls == series_count + 1 &&
	    !(merge->callers->addresses.items[innermost].flags & FRAME_RETURN))
		merge->next_native = innermost + 1;
}

static struct managed_frame frame_at(const struct managed_stack *managed, size_t index)
{
	struct managed_frame frame;
	memcpy(&frame, managed->frames.data + index * sizeof(frame), sizeof(frame));
	return frame;
}

static struct error *split_into_series(const struct managed_stack *managed, struct callers *callers)
{
	size_t count = managed->frames.size / sizeof(struct managed_frame);
	callers->series.count = 0;
	for (size_t i = 0, first = 0; i < count; i++) {
		uint32_t anchor = frame_at(managed, i).anchor;
		if (!anchor && i + 1 < count)
			continue;
		struct managed_series series = { first, i + 1 - first, anchor, NO_PLACE };
		TRY_ALLOC(vector_push(&callers->series, series));
		first = i + 1;
	}
	return NULL;
}

/* Leaves the series in the order of their places. False if one has none. */
static bool place_series(struct merge *merge, bool is_cut)
{
	struct callers *callers = merge->callers;
	struct managed_series *series = callers->series.items;
	const struct address *native = callers->addresses.items;
	merge->last_known = merge->native_count - 1;
	while (merge->last_known && !native[merge->last_known].stack_pointer)
		merge->last_known--;
	bool by_anchor = series[0].anchor != PYTHON_ANCHOR_UNKNOWN &&
			 native[merge->last_known].stack_pointer;
	if (!by_anchor && !is_cut)
		skip_call_without_frames(merge, callers->series.count);
	for (size_t i = 0; i < callers->series.count; i++) {
		struct managed_series placed = series[i];
		if (placed.anchor && by_anchor)
			placed.place = place_by_anchor(merge, placed.anchor);
		else if (placed.anchor)
			placed.place = place_by_count(merge);
		else if (is_cut)
			placed.place = MIN(find_eval_loop(merge, i ? series[i - 1].place + 1 : 0),
					   merge->native_count - 1);
		if (placed.place == NO_PLACE)
			return false;
		/* Only the series of different interpreters come out of order. */
		size_t slot = i;
		for (; slot && series[slot - 1].place > placed.place; slot--)
			series[slot] = series[slot - 1];
		series[slot] = placed;
	}
	return true;
}

/* Works from the root down, so that each address moves once. */
static struct error *insert_series(const struct merge *merge, const struct managed_stack *managed)
{
	struct callers *callers = merge->callers;
	size_t native = merge->native_count;
	size_t out = native + managed->frames.size / sizeof(struct managed_frame);
	TRY_ALLOC(vector_resize(&callers->addresses, out));
	struct address *addresses = callers->addresses.items;
	for (size_t i = callers->series.count; i--;) {
		const struct managed_series *series = &callers->series.items[i];
		while (native > series->place + 1)
			addresses[--out] = addresses[--native];
		for (size_t index = series->first + series->count; index-- > series->first;) {
			struct managed_frame frame = frame_at(managed, index);
			addresses[--out] = (struct address){ .runtime_addr = map_pair(
								     frame.function, frame.line),
							     .mode = ADDRESS_MANAGED };
		}
	}
	return NULL;
}

struct error *interleave_managed_frames(const struct managed_stack *managed,
					struct mapping_finder *finder, struct callers *callers)
{
	struct merge merge = { finder, callers, callers->addresses.count,
			       .reaches_root = callers->end == STACK_COMPLETE };
	TRY(split_into_series(managed, callers));
	if (!merge.native_count || !callers->series.count ||
	    !place_series(&merge, managed->is_cut)) {
		callers->lacks_managed_frames = find_eval_loop(&merge, 0) < merge.native_count;
		return NULL;
	}
	callers->lacks_managed_frames = false;
	if (managed->is_cut)
		callers->end = STACK_CUT_DEPTH;
	return insert_series(&merge, managed);
}
