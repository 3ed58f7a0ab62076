/* The page's threads: which rows of the trace are one, what each is called, and its states. */
#include "report/html/page.h"
#include "report/waits/task_choice.h"

/* A task has the last name that its thread took. Rows of threads only rank by their order. */
#define RANK_OF_TASK UINT32_MAX

static struct error *add_labelled(struct page *page, const char *host, uint32_t tid,
				  const char *comm, struct page_thread_label label, uint32_t *ret)
{
	struct page_thread key = { .tid = tid };
	TRY_ALLOC(page_add_text(page, host, &key.host) && page_add_text(page, comm, &label.name));
	key.name = tid == TRACE_NONE ? label.name : 0;
	TRY_ALLOC(INTERN_KEY(&page->threads, key, ret) &&
		  vector_resize(&page->thread_labels, page->threads.keys.count));
	if (label.rank >= page->thread_labels.items[*ret].rank)
		page->thread_labels.items[*ret] = label;
	return NULL;
}

struct error *page_add_thread(struct page *page, const struct trace *trace, uint32_t thread,
			      uint32_t *ret)
{
	struct page_thread_label label = { .pid = thread_pid(trace, thread), .rank = thread };
	return add_labelled(page, thread_host(trace, thread), trace->threads.items[thread].tid,
			    thread_comm(trace, thread), label, ret);
}

static struct error *add_task(struct page *page, const struct trace *trace, const struct task *task,
			      uint32_t *ret)
{
	bool has_name = strcmp(task->comm, thread_comm(trace, 0)) != 0;
	struct page_thread_label label = { .pid = task->pid, .rank = has_name ? RANK_OF_TASK : 0 };
	return add_labelled(page, recording_host(trace, task->recording), task->tid, task->comm,
			    label, ret);
}

/* Makes the last run a part of the one before it, if they are alike. */
static void join_last_run(struct state_track *track)
{
	if (track->runs.count < 2)
		return;
	struct state_run *last = vector_last(&track->runs), *before = last - 1;
	if (before->first_slice + before->slice_count != last->first_slice ||
	    memcmp(before->time_ns, last->time_ns, sizeof(last->time_ns)) != 0)
		return;
	before->slice_count++;
	track->runs.count--;
}

/* The last run is one slice long, and stays open until time passes in a later slice. */
static bool spend(struct state_track *track, uint32_t slice, enum thread_state state,
		  uint64_t time_ns)
{
	if (!track->runs.count || vector_last(&track->runs)->first_slice != slice) {
		join_last_run(track);
		if (!vector_push(&track->runs,
				 (struct state_run){ .first_slice = slice, .slice_count = 1 }))
			return false;
	}
	vector_last(&track->runs)->time_ns[state] += time_ns;
	return true;
}

struct state_walk {
	struct page *page;
	struct task_timeline timeline;
};

static void state_walk_deinit(struct state_walk *walk)
{
	task_timeline_deinit(&walk->timeline);
}

static struct error *observe(void *context, const struct transition *transition)
{
	struct state_walk *walk = context;
	const struct time_slices *slices = &walk->page->slices;
	TRY_ALLOC(vector_resize(&walk->page->states.tracks, walk->timeline.tasks.count));
	struct state_track *track = &walk->page->states.tracks.items[transition->task];
	uint64_t time_ns = track->since_ns;
	track->since_ns = transition->time_ns;
	if (transition->from == THREAD_EXITED || !slices->step_ns || !walk->timeline.has_switches)
		return NULL;
	while (time_ns < transition->time_ns) {
		uint32_t slice = time_slices_find(slices, time_ns);
		uint64_t until_ns = transition->time_ns;
		if (slice != time_slices_find(slices, until_ns))
			until_ns = slices->start_ns + (slice + 1) * slices->step_ns;
		uint64_t kept_ns =
			filter_kept_ns(&walk->timeline.input->filter, time_ns, until_ns - time_ns);
		TRY_ALLOC(!kept_ns || spend(track, slice, transition->from, kept_ns));
		time_ns = until_ns;
	}
	return NULL;
}

struct error *page_add_states(struct page *page, const struct input *input)
{
	AUTO(state_walk_deinit)
	struct state_walk walk = { page, { .input = input, .observe = observe, .context = &walk } };
	AUTO_VECTOR bool_vector chosen = { 0 };
	TRY(task_timeline_walk(&walk.timeline));
	TRY(tasks_choose(&walk.timeline, &chosen));
	page->states.lacks_wake_ups = walk.timeline.lacks_wake_ups;
	for (uint32_t id = 1; id < page->states.tracks.count; id++) {
		struct state_track *track = &page->states.tracks.items[id];
		if (chosen.items[id])
			TRY(add_task(page, input->trace, &walk.timeline.tasks.items[id],
				     &track->thread));
		else
			track->runs.count = 0;
	}
	return NULL;
}
