#include "record/target/sentinel.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "format/kernel/record.h"
#include "record/pmu/machine.h"
#include "record/pmu/open.h"

#define SENTINEL_RING_SIZE (256 * KIB)

static const struct perf_attr sentinel_attr = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ID,
	.sample_id_all = 1,
	.exclude_kernel = 1,
	.inherit = 1,
	.context_switch = 1,
};

static struct error *open_failure(void)
{
	bool lacks_descriptors = errno == EMFILE;
	struct error *err = error_from_errno("cannot follow threads that start while attaching");
	return lacks_descriptors ? error_advise(err, "raise the limit with ulimit -n") : err;
}

struct error *sentinel_set_init(struct sentinel_set *set)
{
	TRY(machine_online_cpus(&set->storage, &set->cpus));
	TRY_ALLOC(set->rings = arena_alloc(&set->storage, set->cpus.count * sizeof(*set->rings)));
	struct perf_attr attr = sentinel_attr;
	attr.disabled = true;
	for (size_t i = 0; i < set->cpus.count; i++) {
		struct event_scope scope = { .cpu = (int)set->cpus.items[i] };
		AUTO_CLOSE int fd = event_open(&attr, scope, -1);
		if (fd < 0)
			return open_failure();
		size_t size = SENTINEL_RING_SIZE;
		while (size > page_size() &&
		       error_discard(ring_init(&set->rings[i], fd, size, false)))
			size /= 2;
		if (!set->rings[i].control)
			TRY(ring_init(&set->rings[i], fd, size, false));
		take_fd(&fd);
	}
	return NULL;
}

void sentinel_set_deinit(struct sentinel_set *set)
{
	vector_for_each(sentinel, &set->sentinels)
		close_at(&sentinel->fd);
	for (size_t i = 0; set->rings && i < set->cpus.count && set->rings[i].control; i++) {
		close(set->rings[i].fd);
		ring_deinit(&set->rings[i]);
	}
	vector_deinit(&set->sentinels);
	map_deinit(&set->by_id);
	map_deinit(&set->by_thread);
	arena_deinit(&set->storage);
}

struct error *sentinel_set_add(struct sentinel_set *set, uint32_t origin, bool is_second)
{
	for (size_t i = 0; i < set->cpus.count; i++) {
		struct event_scope scope = { (pid_t)origin, (int)set->cpus.items[i], false };
		AUTO_CLOSE int fd = event_open(&sentinel_attr, scope, -1);
		if (fd < 0 && errno == ESRCH)
			return NULL;
		uint64_t id;
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, set->rings[i].fd) < 0 ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
			return open_failure();
		TRY_ALLOC(vector_push(&set->sentinels, (struct sentinel){ origin, is_second, fd }));
		take_fd(&fd);
		TRY_ALLOC(map_put(&set->by_id, id, set->sentinels.count));
	}
	return NULL;
}

void sentinel_set_dismiss(struct sentinel_set *set, uint32_t origin)
{
	vector_for_each(sentinel, &set->sentinels) {
		if (sentinel->origin == origin)
			close_at(&sentinel->fd);
	}
}

static const struct sentinel *standing_sentinel(const struct sentinel_set *set, uint64_t number)
{
	const struct sentinel *sentinel = number ? &set->sentinels.items[number - 1] : NULL;
	return sentinel && sentinel->fd >= 0 ? sentinel : NULL;
}

const struct sentinel *sentinel_set_shown_by(const struct sentinel_set *set, uint32_t tid)
{
	return standing_sentinel(set, map_get(&set->by_thread, tid));
}

static struct error *hear(struct sentinel_set *set, struct span bytes)
{
	struct kernel_record record;
	if (!kernel_record_decode(&sentinel_attr, bytes, &record))
		return NULL;
	set->lost_some |= record.type == PERF_RECORD_LOST;
	uint64_t number = map_get(&set->by_id, record.origin.id);
	const struct sentinel *known = sentinel_set_shown_by(set, record.origin.tid);
	if (standing_sentinel(set, number) && !(known && known->is_second))
		TRY_ALLOC(map_put(&set->by_thread, record.origin.tid, number));
	return NULL;
}

struct error *sentinel_set_listen(struct sentinel_set *set)
{
	uint8_t scratch[RECORD_SIZE_LIMIT];
	for (struct ring *ring = set->rings; ring < set->rings + set->cpus.count; ring++) {
		uint64_t head = ring_head(ring);
		for (struct span bytes; (bytes = ring_next(ring, head, scratch)).size;)
			TRY(hear(set, bytes));
		ring_release(ring);
	}
	return NULL;
}
