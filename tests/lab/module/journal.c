// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /proc/lab: one JSON object with the attrs that reached the drivers, and totals of their work. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "lab.h"

struct attempt {
	struct list_head link;
	struct perf_event_attr attr;
	const char *pmu;
	int cpu;
	int result;
	bool leader;
};

static const char *const total_names[TOTAL_COUNT] = {
	[TOTAL_SAMPLES] = "samples",	     [TOTAL_THROTTLES] = "throttles",
	[TOTAL_RELOADS] = "reloads",	     [TOTAL_AUX_BYTES] = "aux_bytes",
	[TOTAL_AUX_OUTPUTS] = "aux_outputs", [TOTAL_AUX_TRUNCATIONS] = "aux_truncations",
	[TOTAL_AUX_PAUSES] = "aux_pauses",   [TOTAL_AUX_RESUMES] = "aux_resumes",
	[TOTAL_BATCHES] = "batches",
};

static atomic64_t totals[TOTAL_COUNT];
static LIST_HEAD(attempts);
static DEFINE_MUTEX(attempts_lock);
static struct proc_dir_entry *proc_file;

void journal_add(enum total total, u64 amount)
{
	atomic64_add(amount, &totals[total]);
}

int journal_attr(const struct perf_event *event, int result)
{
	/* A child's inherited copy is nobody's request. */
	if (event->parent)
		return result;
	struct attempt *attempt = kmalloc(sizeof(*attempt), GFP_KERNEL);
	if (!attempt)
		return -ENOMEM;
	*attempt = (struct attempt){
		.attr = event->attr,
		.pmu = event->pmu->name,
		.cpu = event->cpu,
		.result = result,
		.leader = event->group_leader == event,
	};
	guard(mutex)(&attempts_lock);
	list_add_tail(&attempt->link, &attempts);
	return result;
}

static void attempt_show(struct seq_file *out, const struct attempt *attempt)
{
	seq_printf(out, "{\"pmu\": \"%s\", \"cpu\": %d, \"errno\": %d, \"leader\": %d",
		   attempt->pmu, attempt->cpu, -attempt->result, attempt->leader);
#define SHOW(field) seq_printf(out, ", \"" #field "\": %llu", (u64)attempt->attr.field)
	SHOW(type);
	SHOW(config);
	SHOW(config1);
	SHOW(config2);
	SHOW(config3);
	SHOW(freq);
	SHOW(sample_period);
	SHOW(sample_type);
	SHOW(read_format);
	SHOW(branch_sample_type);
	SHOW(precise_ip);
	SHOW(exclude_user);
	SHOW(exclude_kernel);
	SHOW(exclude_hv);
	SHOW(exclude_idle);
	SHOW(exclude_host);
	SHOW(exclude_guest);
	SHOW(inherit);
	SHOW(pinned);
	SHOW(exclusive);
	SHOW(write_backward);
	SHOW(use_clockid);
	SHOW(aux_output);
	SHOW(aux_sample_size);
	SHOW(aux_start_paused);
	SHOW(aux_pause);
	SHOW(aux_resume);
#undef SHOW
	seq_puts(out, "}");
}

static int journal_show(struct seq_file *out, void *unused)
{
	seq_puts(out, "{");
	for (size_t i = 0; i < TOTAL_COUNT; i++)
		seq_printf(out, "\"%s\": %lld, ", total_names[i], atomic64_read(&totals[i]));
	seq_puts(out, "\"attrs\": [\n");
	guard(mutex)(&attempts_lock);
	const struct attempt *attempt;
	list_for_each_entry(attempt, &attempts, link) {
		attempt_show(out, attempt);
		seq_puts(out, list_is_last(&attempt->link, &attempts) ? "\n" : ",\n");
	}
	seq_puts(out, "]}\n");
	return 0;
}

static void journal_clear(void)
{
	for (size_t i = 0; i < TOTAL_COUNT; i++)
		atomic64_set(&totals[i], 0);
	guard(mutex)(&attempts_lock);
	struct attempt *attempt, *next;
	list_for_each_entry_safe(attempt, next, &attempts, link)
		kfree(attempt);
	INIT_LIST_HEAD(&attempts);
}

static int journal_open(struct inode *inode, struct file *file)
{
	return single_open(file, journal_show, NULL);
}

/* Writing anything starts the journal afresh. */
static ssize_t journal_write(struct file *file, const char __user *text, size_t size, loff_t *at)
{
	journal_clear();
	return size;
}

static const struct proc_ops operations = {
	.proc_open = journal_open,
	.proc_read = seq_read,
	.proc_write = journal_write,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

int journal_create(void)
{
	proc_file = proc_create("lab", 0644, NULL, &operations);
	return proc_file ? 0 : -ENOMEM;
}

void journal_destroy(void)
{
	proc_remove(proc_file);
	journal_clear();
}
