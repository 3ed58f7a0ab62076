#include "record/opening/trial.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/base/clock.h"

/* With PERF_SAMPLE_IP alone. */
struct address_sample {
	struct perf_event_header header;
	uint64_t address;
};

struct perf_attr trial_plain_attr(void)
{
	return (struct perf_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

int trial_open(const struct perf_attr *attr, struct event_scope scope, int group_fd)
{
	/*
	 * Drivers leave a disabled event out when they check a group's size, unless it awaits exec.
	 */
	struct perf_attr idle = *attr;
	idle.disabled = idle.enable_on_exec = group_fd < 0;
	return event_open(&idle, scope, group_fd);
}

int trial_open_to_run(const struct perf_attr *attr, struct event_scope scope)
{
	/* A uprobe that awaits exec is not planted in the running program. */
	struct perf_attr idle = *attr;
	idle.disabled = 1;
	idle.enable_on_exec = 0;
	return event_open(&idle, scope, -1);
}

int trial_open_anchor(struct event_scope scope, bool hardware)
{
	struct perf_attr attr = {
		.type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = hardware ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	/* On any CPU, since only some of a hybrid machine's have this event. */
	scope.cpu = -1;
	return scope.pid > 0 && !scope.cgroup ? event_open(&attr, scope, -1) : -1;
}

int trial_errno(const struct perf_attr *attr, struct event_scope scope, int group_fd)
{
	AUTO_CLOSE int fd = trial_open(attr, scope, group_fd);
	return fd < 0 ? errno : 0;
}

struct trial_mapping {
	void *address;
	size_t size;
};

static bool mapping_init(struct trial_mapping *mapping, int fd, size_t offset, size_t size)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
	*mapping = (struct trial_mapping){ address == MAP_FAILED ? NULL : address, size };
	return mapping->address != NULL;
}

static void mapping_deinit(struct trial_mapping *mapping)
{
	if (mapping->address)
		munmap(mapping->address, mapping->size);
}

int trial_map_aux(const struct perf_attr *attr, struct event_scope scope)
{
	size_t size = 2 * (size_t)getpagesize();
	AUTO_CLOSE int fd = trial_open(attr, scope, -1);
	AUTO(mapping_deinit) struct trial_mapping ring = { 0 };
	if (fd < 0 || !mapping_init(&ring, fd, 0, size))
		return errno;
	struct perf_event_mmap_page *page = ring.address;
	page->aux_offset = page->aux_size = size;
	AUTO(mapping_deinit) struct trial_mapping aux = { 0 };
	return mapping_init(&aux, fd, size, size) ? 0 : errno;
}

int trial_read_user_page(const struct perf_attr *attr, struct event_scope scope,
			 struct perf_event_mmap_page *ret)
{
	AUTO_CLOSE int fd = trial_open_to_run(attr, scope);
	AUTO(mapping_deinit) struct trial_mapping page = { 0 };
	if (fd < 0 || !mapping_init(&page, fd, 0, (size_t)getpagesize()) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return errno;
	memcpy(ret, page.address, sizeof(*ret));
	return 0;
}

void trial_spin(void)
{
	for (volatile unsigned int i = 0; i < 20000; i++)
		continue;
}

/* The event must have PERF_FORMAT_TOTAL_TIME_RUNNING alone. */
static bool has_run(int fd, uint64_t *ret_value)
{
	uint64_t reading[2] = { 0 };
	bool ran = read(fd, reading, sizeof(reading)) > 0 && reading[1] > 0;
	*ret_value = reading[0];
	return ran;
}

int trial_count(const struct perf_attr *attr, uint64_t *ret)
{
	*ret = 0;
	struct perf_attr counter = *attr;
	counter.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	AUTO_CLOSE int fd = trial_open_to_run(&counter, SCOPE_SELF);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return errno;
	trial_spin();
	return has_run(fd, ret) ? 0 : EBUSY;
}

/* The ring is never consumed, so its records lie in a row from its start. */
static void collect_samples(const struct perf_event_mmap_page *page, uint64_t *position,
			    struct trial_samples *samples)
{
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	struct address_sample record;
	while (*position + sizeof(record) <= MIN(head, page->data_size) &&
	       samples->count < TRIAL_SAMPLE_LIMIT) {
		memcpy(&record, data + *position, sizeof(record));
		*position += MAX(record.header.size, sizeof(record.header));
		if (record.header.type != PERF_RECORD_SAMPLE)
			continue;
		samples->exact_count += !!(record.header.misc & PERF_RECORD_MISC_EXACT_IP);
		samples->addresses[samples->count++] = record.address;
	}
}

int trial_sample(const struct perf_attr *attr, const struct trial_run *run,
		 struct trial_samples *ret)
{
	ret->count = ret->exact_count = 0;
	struct perf_attr sampler = *attr;
	sampler.sample_type = PERF_SAMPLE_IP;
	sampler.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	/* Asking to be woken keeps PEBS from holding samples back in its own buffer. */
	sampler.wakeup_events = 1;
	AUTO_CLOSE int fd = trial_open_to_run(&sampler, run->scope);
	AUTO(mapping_deinit) struct trial_mapping ring = { 0 };
	if (fd < 0 || !mapping_init(&ring, fd, 0, (1 + 4) * (size_t)getpagesize()) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return errno;

	uint64_t deadline_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) + run->patience_ns;
	uint64_t position = 0;
	while (ret->count < run->wanted && clock_now_ns(CLOCK_THREAD_CPUTIME_ID) < deadline_ns) {
		run->work();
		collect_samples(ring.address, &position, ret);
	}
	uint64_t value;
	return ret->count || has_run(fd, &value) ? 0 : EBUSY;
}
