/* What the page knows of waits: why each site's threads waited, and the longest single ones. */
#include "report/aggregate/sum_names.h"
#include "report/html/page.h"
#include "report/waits/wait_walk.h"

#define MOST_SINGLE_WAITS 20000

const struct sort_keys page_reason_keys = { { SORT_COMM, SORT_ORIGIN, SORT_SYSCALL, SORT_LOCK,
					      SORT_WAKER, SORT_WAKER_ORIGIN },
					    .count = PAGE_REASON_KEYS };

struct error *page_add_reason(struct page *page, const struct input *input,
			      const struct sum_key *wait, uint32_t *ret)
{
	const struct sums no_slices = { 0 };
	const struct sum sum = { .key = *wait };
	AUTO_BUFFER struct buffer text = { 0 };
	struct page_reason reason;
	for (size_t i = 0; i < PAGE_REASON_KEYS; i++) {
		buffer_clear(&text);
		sort_key_put_context(&page_reason_keys, i, input->symbolizer, &no_slices, &sum,
				     &text);
		TRY(buffer_check(&text));
		TRY_ALLOC(intern(&page->texts, buffer_span(&text), &reason.values[i]));
	}
	TRY_ALLOC(INTERN_KEY(&page->reasons, reason, ret));
	return NULL;
}

struct single_wait {
	struct sum_key key;
	struct duration duration;
};

struct longest_waits {
	/* A shorter one could not be pointed at. */
	uint64_t shortest_ns;
	VECTOR(struct single_wait) all;
};

static void longest_waits_deinit(struct longest_waits *longest)
{
	vector_deinit(&longest->all);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct duration *a = &((const struct single_wait *)left)->duration;
	const struct duration *b = &((const struct single_wait *)right)->duration;
	return COMPARE(b->length_ns, a->length_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

static void drop_shortest(struct longest_waits *longest)
{
	vector_sort(&longest->all, compare_lengths);
	longest->all.count = MIN(longest->all.count, MOST_SINGLE_WAITS);
}

static struct error *offer_wait(void *context, const struct trace_sample *sample,
				const struct duration *duration)
{
	struct longest_waits *longest = context;
	if (duration->length_ns < longest->shortest_ns)
		return NULL;
	if (longest->all.count >= 2 * (size_t)MOST_SINGLE_WAITS)
		drop_shortest(longest);
	const struct sums by_reason = { .by = SUM_BY_WAIT | SUM_BY_WAKER };
	struct single_wait single = { wait_sum_key(&by_reason, sample, 0), *duration };
	TRY_ALLOC(vector_push(&longest->all, single));
	return NULL;
}

/* One more than the page's thread, or 0 if the waker was none of those. */
static uint32_t find_waker(const struct page *page, const struct trace *trace,
			   struct wake_up wake_up)
{
	struct page_thread key = { .tid = trace->threads.items[wake_up.waker].tid };
	uint32_t id;
	bool is_known = wake_up.cause == CAUSE_THREAD && wake_up.waker &&
			intern_find(&page->texts, span_of_string(thread_host(trace, wake_up.waker)),
				    &key.host) &&
			intern_find(&page->threads, span_of(&key, sizeof(key)), &id);
	return is_known ? id + 1 : 0;
}

static bool has_single_waits(const struct input *input)
{
	vector_for_each(event, &input->trace->events) {
		if (event_is_summed_by_perf(event))
			return false;
	}
	return input_has_waits(input);
}

struct error *page_add_waits(struct page *page, struct input *input)
{
	if (!page->slices.step_ns || !has_single_waits(input))
		return NULL;
	AUTO(longest_waits_deinit)
	struct longest_waits longest = { .shortest_ns = page->slices.step_ns };
	TRY(waits_walk(input, offer_wait, &longest));
	drop_shortest(&longest);
	AUTO_SUMS struct sums sums = { 0 };
	vector_for_each(single, &longest.all)
		TRY_ALLOC(vector_push(&sums.all, (struct sum){ .key = single->key }));
	TRY(sums_resolve(&sums, input, true, NAME_FUNCTIONS));
	vector_for_each(single, &longest.all) {
		struct page_wait wait = { .waker = find_waker(page, input->trace,
							      single->key.wake_up),
					  .is_partial = single->duration.is_partial,
					  .start_ns = single->duration.start_ns,
					  .length_ns = single->duration.length_ns };
		TRY(page_add_thread(page, input->trace, single->key.thread, &wait.thread));
		TRY(page_add_reason(page, input, &single->key, &wait.reason));
		TRY_ALLOC(vector_push(&page->waits, wait));
	}
	return NULL;
}
