#include "record/target/attach.h"

#include "common/base/clock.h"
#include "record/target/proc.h"
#include "record/target/sentinel.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)
/*
 * A thread with only some of the events gets this long to exit, which would negotiate the matter.
 */
#define PARTIAL_THREAD_GRACE_NS (10 * NS_PER_MS)
#define NAP_US 200
/* A listing can skip a thread while another exits. */
#define CLEAN_LISTINGS 2

struct attacher {
	uint32_t pid;
	const struct attach_actions *actions;
	/* The threads that the events were opened on. */
	struct map opened;
	u32_vector threads;
	struct sentinel_set sentinels;
	uint64_t deadline_ns;
};

static void attacher_deinit(struct attacher *attacher)
{
	map_deinit(&attacher->opened);
	vector_deinit(&attacher->threads);
	sentinel_set_deinit(&attacher->sentinels);
}

static struct error *list_threads(struct attacher *attacher)
{
	attacher->threads.count = 0;
	return proc_list_threads(attacher->pid, &attacher->threads);
}

static struct error *open_thread(struct attacher *attacher, uint32_t tid)
{
	TRY_ALLOC(map_slot(&attacher->opened, tid));
	return attacher->actions->open(attacher->actions->context, tid);
}

/* Most processes start no thread in the moment that this takes. If one does, all is undone. */
static struct error *try_without_sentinels(struct attacher *attacher, bool *ret_done)
{
	TRY(list_threads(attacher));
	vector_for_each(tid, &attacher->threads)
		TRY(open_thread(attacher, *tid));
	*ret_done = true;
	for (int listing = 0; listing < CLEAN_LISTINGS; listing++) {
		TRY(list_threads(attacher));
		vector_for_each(tid, &attacher->threads)
			*ret_done &= map_find(&attacher->opened, *tid) != NULL;
	}
	size_t position = 0;
	for (const struct map_entry *entry;
	     !*ret_done && (entry = map_next(&attacher->opened, &position));)
		attacher->actions->close(attacher->actions->context, entry->key);
	map_clear(&attacher->opened);
	return NULL;
}

static struct error *open_with_sentinels(struct attacher *attacher, uint32_t tid)
{
	TRY(sentinel_set_add(&attacher->sentinels, tid, false));
	TRY(open_thread(attacher, tid));
	TRY(sentinel_set_add(&attacher->sentinels, tid, true));
	return sentinel_set_listen(&attacher->sentinels);
}

/* Takes the events from a thread and all its heirs. The next listing finds them without any. */
static void start_over(struct attacher *attacher, uint32_t origin)
{
	attacher->actions->close(attacher->actions->context, origin);
	sentinel_set_dismiss(&attacher->sentinels, origin);
	map_remove(&attacher->opened, origin);
}

/*
 * Sees to one thread. `ret_covered` says that it had all the events already; otherwise it may
 * have started others that lack them.
 */
static struct error *cover_thread(struct attacher *attacher, uint32_t tid, bool *ret_covered)
{
	*ret_covered = map_find(&attacher->opened, tid);
	uint64_t grace_ns = clock_now_ns(CLOCK_MONOTONIC) + PARTIAL_THREAD_GRACE_NS;
	for (; !*ret_covered; usleep(NAP_US)) {
		/* In this order, a thread that has run has been heard. */
		enum proc_progress progress = proc_read_progress(tid);
		TRY(sentinel_set_listen(&attacher->sentinels));
		const struct sentinel *shown = sentinel_set_shown_by(&attacher->sentinels, tid);
		*ret_covered = shown && shown->is_second;
		uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
		if (*ret_covered || progress == PROC_GONE || now_ns >= attacher->deadline_ns)
			break;
		if (!shown && progress == PROC_HAS_RUN)
			return open_with_sentinels(attacher, tid);
		if (shown && now_ns >= grace_ns) {
			start_over(attacher, shown->origin);
			break;
		}
	}
	return NULL;
}

static struct error *attach_with_sentinels(struct attacher *attacher, size_t *uncertain)
{
	TRY(sentinel_set_init(&attacher->sentinels));
	attacher->deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	/* Those that are there before anything is opened can have inherited nothing. */
	TRY(list_threads(attacher));
	vector_for_each(tid, &attacher->threads)
		TRY(open_with_sentinels(attacher, *tid));

	for (int clean_listings = 0; clean_listings < CLEAN_LISTINGS;) {
		size_t doubtful = 0;
		TRY(list_threads(attacher));
		vector_for_each(tid, &attacher->threads) {
			bool covered;
			TRY(cover_thread(attacher, *tid, &covered));
			doubtful += !covered;
		}
		clean_listings = doubtful ? 0 : clean_listings + 1;
		if (doubtful && clock_now_ns(CLOCK_MONOTONIC) >= attacher->deadline_ns) {
			*uncertain += doubtful;
			break;
		}
	}
	*uncertain += attacher->sentinels.lost_some;
	return NULL;
}

struct error *attach_process(uint32_t pid, const struct attach_actions *actions, size_t *uncertain)
{
	AUTO(attacher_deinit) struct attacher attacher = { .pid = pid, .actions = actions };
	bool done;
	TRY(try_without_sentinels(&attacher, &done));
	return done ? NULL : attach_with_sentinels(&attacher, uncertain);
}
