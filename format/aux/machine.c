#include "format/aux/machine.h"

#include <sys/mman.h>

#include "format/aux/patches.h"
#include "format/trace/scan.h"

/* How many forks without an exec are followed back in search of a mapping. */
#define MAX_ANCESTORS 1024

/* Each list is sorted by this, which is its items' first member. */
struct moment {
	/* A CPU, a tid or a pid. */
	uint32_t key;
	/* Keeps the order of the file among equal times. */
	uint32_t order;
	uint64_t time_ns;
};

struct context_switch {
	struct moment at;
	uint32_t tid;
	bool is_out;
};

struct task_name {
	struct moment at;
	struct task_facts facts;
};

/* A pid from one fork or exec until the next. */
struct lifetime {
	struct moment at;
	/* The process that forked it, or TRACE_NONE. */
	uint32_t parent_pid;
	uint32_t process;
	const struct timed_mapping *mappings;
	size_t mapping_count;
};

struct timed_mapping {
	struct moment at;
	const struct trace_mapping *row;
};

struct machine {
	const struct trace *trace;
	VECTOR(struct context_switch) switches;
	VECTOR(struct task_name) names;
	VECTOR(struct lifetime) lifetimes;
	VECTOR(struct timed_mapping) mappings;
	VECTOR(const struct trace_mapping *) kernel_mappings;
	struct patches patches;
	/* While it is made: by tid, the number of its newest name plus one. */
	struct map newest_names;
	struct arena storage;
};

static int compare_moments(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

/* How many items are not after a key's time. */
static size_t count_until(const void *items, size_t count, size_t item_size, uint32_t key,
			  uint64_t time_ns)
{
	const struct moment wanted = { key, UINT32_MAX, time_ns };
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (compare_moments((const char *)items + middle * item_size, &wanted) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/*
 * A key's last item that is not after a time, or else its first, since a tracer's times can lag.
 * NULL if it has none. Also gives the time of the item that follows.
 */
static const void *find_moment(const void *items, size_t count, size_t item_size, uint32_t key,
			       uint64_t time_ns, uint64_t *ret_until_ns)
{
	*ret_until_ns = UINT64_MAX;
	size_t end = count_until(items, count, item_size, key, time_ns ?: UINT64_MAX);
#define MOMENT(index) ((const struct moment *)((const char *)items + (index)*item_size))
	if (!end || MOMENT(end - 1)->key != key)
		end++;
	if (end > count || MOMENT(end - 1)->key != key)
		return NULL;
	if (end < count && MOMENT(end)->key == key)
		*ret_until_ns = MOMENT(end)->time_ns;
	return MOMENT(end - 1);
#undef MOMENT
}

#define FIND_MOMENT(v, key, time_ns, ret_until_ns) \
	find_moment((v)->items, (v)->count, sizeof(*(v)->items), key, time_ns, ret_until_ns)
#define NEXT_MOMENT(v, key, time_ns) ((struct moment){ key, (v)->count, time_ns })

static struct task_facts newest_facts(const struct machine *machine, uint32_t tid)
{
	uint64_t number = map_get(&machine->newest_names, tid);
	return number ? machine->names.items[number - 1].facts
		      : (struct task_facts){ .pid = TRACE_NONE, .comm = "" };
}

static struct error *add_name(struct machine *machine, uint32_t tid, uint64_t time_ns,
			      struct task_facts facts)
{
	struct task_name name = { NEXT_MOMENT(&machine->names, tid, time_ns), facts };
	TRY_ALLOC(facts.comm && vector_push(&machine->names, name) &&
		  map_put(&machine->newest_names, tid, machine->names.count));
	return NULL;
}

static struct error *add_lifetime(struct machine *machine, uint32_t pid, uint64_t time_ns,
				  uint32_t parent_pid)
{
	struct lifetime lifetime = { .at = NEXT_MOMENT(&machine->lifetimes, pid, time_ns),
				     .parent_pid = parent_pid };
	TRY_ALLOC(vector_push(&machine->lifetimes, lifetime));
	return NULL;
}

static struct error *add_switch(struct machine *machine, const struct trace_record *record,
				uint32_t pid, uint32_t tid)
{
	if (tid != TRACE_NONE && !map_find(&machine->newest_names, tid))
		TRY(add_name(machine, tid, 0, (struct task_facts){ .pid = pid, .comm = "" }));
	/* A thread that exits has no events left to tell of its last switch. */
	bool is_out =
		record->type == PERF_RECORD_EXIT || (record->type != PERF_RECORD_ITRACE_START &&
						     record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	struct context_switch item = {
		NEXT_MOMENT(&machine->switches, record->cpu, record->time_ns), tid, is_out
	};
	if (record->cpu != TRACE_NONE && tid != TRACE_NONE)
		TRY_ALLOC(vector_push(&machine->switches, item));
	return NULL;
}

static struct error *take_comm(struct machine *machine, const struct trace_record *record)
{
	struct cursor body = cursor_of(record->body);
	uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body);
	struct task_facts facts = newest_facts(machine, tid);
	facts.pid = pid;
	facts.comm = arena_strdup(&machine->storage, cursor_string(&body));
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC && record->time_ns) {
		facts.born_ns = record->time_ns;
		TRY(add_lifetime(machine, pid, record->time_ns, TRACE_NONE));
	}
	return add_name(machine, tid, record->time_ns, facts);
}

static struct error *take_fork(struct machine *machine, const struct trace_record *record)
{
	struct cursor body = cursor_of(record->body);
	uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);
	/* perf makes up forks without a time for the tasks that it finds running. */
	if (!record->time_ns)
		return NULL;
	struct task_facts facts = newest_facts(machine, parent_tid);
	facts.pid = pid;
	facts.born_ns = pid == parent_pid ? record->time_ns : 0;
	if (pid != parent_pid)
		TRY(add_lifetime(machine, pid, record->time_ns, parent_pid));
	return add_name(machine, tid, record->time_ns, facts);
}

static struct error *take_record(struct machine *machine, const struct trace_record *record)
{
	struct cursor body = cursor_of(record->body);
	uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body);
	switch (record->type) {
	case PERF_RECORD_COMM:
		return take_comm(machine, record);
	case PERF_RECORD_FORK:
		return take_fork(machine, record);
	case PERF_RECORD_ITRACE_START:
		return add_switch(machine, record, pid, tid);
	case PERF_RECORD_EXIT:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return add_switch(machine, record, record->pid, record->tid);
	case PERF_RECORD_TEXT_POKE:
		return patches_add(&machine->patches, record);
	default:
		return NULL;
	}
}

static struct error *read_records(struct machine *machine, uint32_t recording)
{
	const struct trace *trace = machine->trace;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_RECORDS);
	for (struct trace_record record; trace_scan_next(&scan, &record);) {
		if (scan.recording == recording)
			TRY(take_record(machine, &record));
	}
	TRY(trace_scan_check(&scan));
	/* A later file of a rotation has no records of the threads that began before it. */
	for (size_t id = 1; id < trace->threads.count; id++) {
		const struct trace_thread *thread = &trace->threads.items[id];
		const struct trace_process *process = &trace->processes.items[thread->process];
		struct task_facts facts = { .pid = process->pid, .comm = thread->comm };
		if (process->recording == recording && !*newest_facts(machine, thread->tid).comm)
			TRY(add_name(machine, thread->tid, 0, facts));
	}
	return NULL;
}

static struct error *read_mappings(struct machine *machine, uint32_t recording)
{
	const struct trace *trace = machine->trace;
	vector_for_each(row, &trace->mappings) {
		const struct trace_process *process = &trace->processes.items[row->process];
		/* The oldest kind of record tells no protection. */
		if (row->protection && !(row->protection & PROT_EXEC))
			continue;
		struct timed_mapping mapping = {
			NEXT_MOMENT(&machine->mappings, process->pid, row->time_ns), row
		};
		if (!row->process)
			TRY_ALLOC(vector_push(&machine->kernel_mappings, row));
		else if (process->recording == recording)
			TRY_ALLOC(vector_push(&machine->mappings, mapping));
	}
	vector_sort(&machine->mappings, compare_moments);
	vector_for_each(mapping, &machine->mappings) {
		if (mapping == machine->mappings.items || mapping[-1].at.key != mapping->at.key)
			TRY(add_lifetime(machine, mapping->at.key, 0, TRACE_NONE));
	}
	return NULL;
}

static struct error *divide_mappings(struct machine *machine, uint32_t recording)
{
	const struct trace *trace = machine->trace;
	AUTO_MAP struct map forked = { 0 };
	for (size_t id = 1; id < trace->processes.count; id++) {
		const struct trace_process *process = &trace->processes.items[id];
		if (process->recording == recording && process->parent)
			TRY_ALLOC(map_put(&forked, process->pid, id));
	}
	vector_for_each(lifetime, &machine->lifetimes)
		lifetime->process = map_get(&forked, lifetime->at.key);
	vector_for_each(mapping, &machine->mappings) {
		size_t end =
			count_until(machine->lifetimes.items, machine->lifetimes.count,
				    sizeof(struct lifetime), mapping->at.key, mapping->at.time_ns);
		struct lifetime *lifetime = &machine->lifetimes.items[end - 1];
		if (!lifetime->mapping_count++)
			lifetime->mappings = mapping;
		lifetime->process = mapping->row->process;
	}
	return NULL;
}

struct error *machine_create(const struct trace *trace, uint32_t recording, struct machine **ret)
{
	AUTO_DESTROY(machine) struct machine *machine = calloc(1, sizeof(*machine));
	TRY_ALLOC(machine);
	machine->trace = trace;
	TRY(read_records(machine, recording));
	TRY(read_mappings(machine, recording));
	vector_sort(&machine->switches, compare_moments);
	vector_sort(&machine->names, compare_moments);
	vector_sort(&machine->lifetimes, compare_moments);
	patches_sort(&machine->patches);
	TRY(divide_mappings(machine, recording));
	*ret = take_ptr(&machine);
	return NULL;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	vector_deinit(&machine->switches);
	vector_deinit(&machine->names);
	vector_deinit(&machine->lifetimes);
	vector_deinit(&machine->mappings);
	vector_deinit(&machine->kernel_mappings);
	patches_deinit(&machine->patches);
	map_deinit(&machine->newest_names);
	arena_deinit(&machine->storage);
	free(machine);
}

uint32_t machine_running_tid(const struct machine *machine, uint32_t cpu, uint64_t time_ns,
			     uint64_t *ret_until_ns)
{
	const struct context_switch *found =
		FIND_MOMENT(&machine->switches, cpu, time_ns, ret_until_ns);
	return found ? found->tid : TRACE_NONE;
}

uint32_t machine_starting_tid(const struct machine *machine, uint32_t cpu, uint64_t time_ns,
			      uint64_t *ret_until_ns)
{
	const struct context_switch *found =
		FIND_MOMENT(&machine->switches, cpu, time_ns, ret_until_ns);
	if (!found)
		return TRACE_NONE;
	if (!found->is_out || *ret_until_ns == UINT64_MAX)
		return found->tid;
	if (found->at.time_ns <= time_ns)
		return machine_running_tid(machine, cpu, *ret_until_ns, ret_until_ns);
	*ret_until_ns = found->at.time_ns;
	return found->tid;
}

struct task_facts machine_task(const struct machine *machine, uint32_t tid, uint64_t time_ns)
{
	uint64_t until_ns;
	const struct task_name *found = FIND_MOMENT(&machine->names, tid, time_ns, &until_ns);
	struct task_facts facts =
		found ? found->facts : (struct task_facts){ .pid = tid, .comm = "" };
	facts.valid_until_ns = until_ns;
	return facts;
}

static size_t mappings_in_effect(const struct lifetime *lifetime, uint64_t time_ns)
{
	return count_until(lifetime->mappings, lifetime->mapping_count, sizeof(*lifetime->mappings),
			   lifetime->at.key, time_ns ?: UINT64_MAX);
}

struct space_view machine_space(const struct machine *machine, uint32_t pid, uint64_t time_ns)
{
	struct space_view view = { .time_ns = time_ns };
	uint64_t until_ns;
	view.patches = patches_made(&machine->patches, time_ns ?: UINT64_MAX, &view.valid_until_ns);
	view.id = map_pair(UINT32_MAX, view.patches);
	view.lifetime = FIND_MOMENT(&machine->lifetimes, pid, time_ns, &until_ns);
	if (!view.lifetime)
		return view;
	size_t count = mappings_in_effect(view.lifetime, time_ns);
	/* Both only grow, so their sum changes whenever one does. */
	view.id = map_pair(view.lifetime - machine->lifetimes.items + 1, count + view.patches);
	if (count < view.lifetime->mapping_count)
		until_ns = view.lifetime->mappings[count].at.time_ns;
	view.valid_until_ns = MIN(view.valid_until_ns, until_ns);
	return view;
}

uint32_t space_view_process(const struct space_view *view)
{
	return view->lifetime ? view->lifetime->process : 0;
}

static bool holds(const struct trace_mapping *mapping, uint64_t runtime_addr)
{
	return runtime_addr - mapping->start < mapping->size;
}

/* The kernel's own mapping can reach over its modules, so the nearest start wins. */
static const struct trace_mapping *find_in_kernel(const struct machine *machine,
						  uint64_t runtime_addr)
{
	const struct trace_mapping *best = NULL;
	vector_for_each(mapping, &machine->kernel_mappings) {
		if (holds(*mapping, runtime_addr) && (!best || (*mapping)->start >= best->start))
			best = *mapping;
	}
	return best;
}

/* A tracer's time is that of its last timestamp, which can be before an mmap() or an exec. */
static const struct trace_mapping *find_coming(const struct machine *machine,
					       const struct space_view *view, uint64_t runtime_addr)
{
	uint32_t pid = view->lifetime->at.key;
	size_t i = count_until(machine->mappings.items, machine->mappings.count,
			       sizeof(struct timed_mapping), pid, view->time_ns);
	for (; i < machine->mappings.count && machine->mappings.items[i].at.key == pid; i++) {
		if (holds(machine->mappings.items[i].row, runtime_addr))
			return machine->mappings.items[i].row;
	}
	return NULL;
}

const struct trace_mapping *machine_find_mapping(const struct machine *machine,
						 const struct space_view *view,
						 uint64_t runtime_addr)
{
	if (is_kernel_address(runtime_addr))
		return find_in_kernel(machine, runtime_addr);
	const struct lifetime *lifetime = view->lifetime;
	uint64_t time_ns = view->time_ns, until_ns;
	for (int step = 0; lifetime && step < MAX_ANCESTORS; step++) {
		for (size_t i = mappings_in_effect(lifetime, time_ns); i--;) {
			if (holds(lifetime->mappings[i].row, runtime_addr))
				return lifetime->mappings[i].row;
		}
		time_ns = lifetime->at.time_ns;
		lifetime =
			FIND_MOMENT(&machine->lifetimes, lifetime->parent_pid, time_ns, &until_ns);
	}
	return view->lifetime ? find_coming(machine, view, runtime_addr) : NULL;
}

void machine_patch_code(const struct machine *machine, const struct space_view *view,
			uint64_t runtime_addr, uint8_t *code, size_t size)
{
	if (is_kernel_address(runtime_addr))
		patches_apply(&machine->patches, view->time_ns ?: UINT64_MAX, runtime_addr, code,
			      size);
}

uint64_t machine_module_offset(const struct machine *machine, const struct trace_mapping *mapping,
			       uint64_t runtime_addr)
{
	if (!module_has_file_offsets(&machine->trace->modules.items[mapping->module]))
		return runtime_addr;
	return runtime_addr - mapping->start + mapping->offset;
}
