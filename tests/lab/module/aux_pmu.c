// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A tracing PMU whose trace is a counting pattern: word n of a buffer's stream is the little-endian
 * 0xa5 << 56 | cpu << 48 | n, where cpu is 0xff for a per-thread buffer. As with Intel PT, the head
 * moves only at the watermark and when the event stops, so a snapshot must disable the event first.
 * What a traced program writes to /proc/lab_aux goes into its trace too.
 */
#include <linux/proc_fs.h>
#include <linux/slab.h>

#include "lab.h"

#define TICK_NS 500000

typedef long copy_aux_function(struct perf_output_handle *aux, struct perf_output_handle *sample,
			       unsigned long from, unsigned long to);

struct aux_buffer {
	void **pages;
	u64 size;
	u64 written;
	u64 tag;
	bool snapshot;
};

struct tracer {
	struct perf_event *event;
	struct perf_output_handle handle;
	struct aux_buffer *buffer; /* set while the handle is open */
	u64 pending;		   /* bytes written through the handle */
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct tracer, tracers);
static struct pmu aux_pmu;
static bool registered;
static struct proc_dir_entry *stream_file;

static void *aux_buffer_create(struct perf_event *event, void **pages, int count, bool snapshot)
{
	struct aux_buffer *buffer = kmalloc(sizeof(*buffer), GFP_KERNEL);
	if (buffer) {
		*buffer = (struct aux_buffer){
			.pages = pages,
			.size = (u64)count * PAGE_SIZE,
			.tag = 0xa5ULL << 56 | (u64)(u8)event->cpu << 48,
			.snapshot = snapshot,
		};
	}
	return buffer;
}

static void aux_buffer_destroy(void *buffer)
{
	kfree(buffer);
}

/* Without `bytes`, it appends the pattern. */
static void aux_buffer_append(struct aux_buffer *buffer, const u8 *bytes, size_t size)
{
	for (u64 end = buffer->written + size; buffer->written < end; buffer->written++) {
		u64 offset = buffer->written & (buffer->size - 1);
		u64 word = buffer->tag | buffer->written / 8;
		u8 *page = buffer->pages[offset / PAGE_SIZE];
		page[offset % PAGE_SIZE] = bytes ? *bytes++ : word >> buffer->written % 8 * 8;
	}
	journal_add(TOTAL_AUX_BYTES, size);
}

static void tracer_open(struct tracer *tracer)
{
	tracer->buffer = perf_aux_output_begin(&tracer->handle, tracer->event);
	tracer->pending = 0;
	tracer->event->hw.state = tracer->buffer ? 0 : PERF_HES_STOPPED;
}

static void tracer_close(struct tracer *tracer)
{
	struct aux_buffer *buffer = tracer->buffer;
	if (!buffer)
		return;
	tracer->buffer = NULL;
	tracer->event->hw.state = PERF_HES_STOPPED;
	if (buffer->snapshot) {
		tracer->handle.head =
			settings.aux_wrap_head ? buffer->written % buffer->size : buffer->written;
	}
	perf_aux_output_flag(&tracer->handle, settings.aux_flags);
	perf_aux_output_end(&tracer->handle, buffer->snapshot ? 0 : tracer->pending);
}

/*
 * Returns how much fitted. Like Intel's driver, this flags the piece that uses the handle's last
 * byte as truncated, and the kernel disables the event unless the reader has made room.
 */
static size_t tracer_write_to_limit(struct tracer *tracer, const u8 *bytes, size_t size)
{
	struct perf_output_handle *handle = &tracer->handle;
	size = min_t(u64, size, handle->size - tracer->pending);
	aux_buffer_append(tracer->buffer, bytes, size);
	tracer->pending += size;
	if (tracer->pending == handle->size) {
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
		journal_add(TOTAL_AUX_TRUNCATIONS, 1);
	} else if (handle->head + tracer->pending < handle->wakeup) {
		return size;
	}
	tracer_close(tracer);
	tracer_open(tracer);
	return size;
}

static void tracer_write(const u8 *bytes, size_t size)
{
	struct tracer *tracer = this_cpu_ptr(&tracers);
	if (!tracer->buffer || tracer->event->hw.aux_paused)
		return;
	if (tracer->buffer->snapshot) {
		aux_buffer_append(tracer->buffer, bytes, size);
		return;
	}
	for (size_t done = 0; done < size && tracer->buffer;)
		done += tracer_write_to_limit(tracer, bytes ? bytes + done : NULL, size - done);
}

void aux_pmu_write(size_t size)
{
	tracer_write(NULL, size);
}

static ssize_t stream_write(struct file *file, const char __user *data, size_t size, loff_t *at)
{
	u8 *bytes = vmemdup_user(data, size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	scoped_guard(irqsave) tracer_write(bytes, size);
	kvfree(bytes);
	return size;
}

static const struct proc_ops stream_operations = { .proc_write = stream_write };

static enum hrtimer_restart tracer_tick(struct hrtimer *timer)
{
	aux_pmu_write(settings.aux_chunk);
	if (this_cpu_ptr(&tracers)->buffer)
		interrupt_timer_start(timer, TICK_NS);
	return HRTIMER_NORESTART;
}

static void aux_start(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_cpu_ptr(&tracers);
	if (flags & PERF_EF_RESUME) {
		/* However soon the next pause comes, this leaves a trace. */
		journal_add(TOTAL_AUX_RESUMES, 1);
		aux_pmu_write(settings.aux_chunk);
	} else if (!tracer->buffer) {
		tracer_open(tracer);
		interrupt_timer_start(&tracer->timer, TICK_NS);
	}
}

static void aux_stop(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_cpu_ptr(&tracers);
	if (flags & PERF_EF_PAUSE) {
		journal_add(TOTAL_AUX_PAUSES, 1);
	} else {
		hrtimer_try_to_cancel(&tracer->timer);
		tracer_close(tracer);
	}
}

static int aux_add(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_cpu_ptr(&tracers);
	if (tracer->event)
		return -EBUSY;
	tracer->event = event;
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START)
		aux_start(event, 0);
	return 0;
}

static void aux_del(struct perf_event *event, int flags)
{
	aux_stop(event, PERF_EF_UPDATE);
	this_cpu_ptr(&tracers)->event = NULL;
}

/* A trace has no count, but the kernel calls this unconditionally. */
static void aux_read(struct perf_event *event)
{
}

/* The kernel wants exactly `size` bytes, so the earliest samples begin with zeros. */
static long aux_snapshot(struct perf_event *event, struct perf_output_handle *sample,
			 unsigned long size)
{
	struct tracer *tracer = this_cpu_ptr(&tracers);
	if (!tracer->buffer)
		return 0;
	copy_aux_function *copy = (copy_aux_function *)settings.perf_output_copy_aux;
	return copy(&tracer->handle, sample, tracer->buffer->written - size,
		    tracer->buffer->written);
}

static int aux_event_init(struct perf_event *event)
{
	return event->attr.type == aux_pmu.type ? journal_attr(event, 0) : -ENOENT;
}

int aux_pmu_owns(struct perf_event *event)
{
	return event->pmu == &aux_pmu;
}

/* Intel PT's terms, which a recorder expects when the PMU has that name. They change nothing. */
static struct attribute *formats[] = {
	TEXT_FILE("pt", "config:0"),
	TEXT_FILE("cyc", "config:1"),
	TEXT_FILE("mtc", "config:9"),
	TEXT_FILE("tsc", "config:10"),
	TEXT_FILE("noretcomp", "config:11"),
	TEXT_FILE("branch", "config:13"),
	TEXT_FILE("mtc_period", "config:14-17"),
	TEXT_FILE("psb_period", "config:24-27"),
	NULL,
};

/* The same for Arm SPE. */
static struct attribute *spe_formats[] = {
	TEXT_FILE("ts_enable", "config:0"),
	TEXT_FILE("pa_enable", "config:1"),
	TEXT_FILE("jitter", "config:16"),
	NULL,
};

static struct attribute *caps[] = {
	TEXT_FILE("mtc", "1"),
	TEXT_FILE("mtc_periods", "249"),
	TEXT_FILE("psb_cyc", "1"),
	TEXT_FILE("psb_periods", "3f"),
	TEXT_FILE("topa_multiple_entries", "1"),
	NULL,
};

static struct attribute_group format_group = { .name = "format" };

static const struct attribute_group *groups[] = {
	&format_group,
	&(struct attribute_group){ .name = "caps", .attrs = caps },
	NULL,
};

int aux_pmu_register(void)
{
	int cpu;
	for_each_possible_cpu(cpu)
		interrupt_timer_init(&per_cpu(tracers, cpu).timer, tracer_tick);
	format_group.attrs = strstarts(settings.aux_name, "arm_spe") ? spe_formats : formats;
	aux_pmu = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = perf_sw_context,
		.attr_groups = groups,
		.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE |
				(settings.aux_pause ? PERF_PMU_CAP_AUX_PAUSE : 0),
		.event_init = aux_event_init,
		.add = aux_add,
		.del = aux_del,
		.start = aux_start,
		.stop = aux_stop,
		.read = aux_read,
		.setup_aux = aux_buffer_create,
		.free_aux = aux_buffer_destroy,
		.snapshot_aux = settings.aux_sample ? aux_snapshot : NULL,
	};
	stream_file = proc_create("lab_aux", 0222, NULL, &stream_operations);
	int result = stream_file ? perf_pmu_register(&aux_pmu, settings.aux_name, -1) : -ENOMEM;
	registered = !result;
	return result;
}

void aux_pmu_unregister(void)
{
	proc_remove(stream_file);
	if (registered)
		perf_pmu_unregister(&aux_pmu);
}
