#include "record/python/asleep.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "common/base/map.h"
#include "common/runtimes/python_reader.h"
#include "record/python/memory.h"

struct python_sleepers {
	struct python_reader *reader;
	struct process_memory *memory;
	/* During a walk. */
	struct buffer *out;

	/* Guards the rest. */
	pthread_mutex_t lock;
	struct program_table programs;
};

struct error *python_sleepers_create(struct python_sleepers **ret)
{
	struct python_sleepers *sleepers = calloc(1, sizeof(*sleepers));
	TRY_ALLOC(sleepers);
	pthread_mutex_init(&sleepers->lock, NULL);
	struct error *err =
		python_reader_create(&sleepers->reader) ?: process_memory_create(&sleepers->memory);
	if (err)
		python_sleepers_destroy(sleepers);
	else
		*ret = sleepers;
	return err;
}

void python_sleepers_destroy(struct python_sleepers *sleepers)
{
	if (!sleepers)
		return;
	python_reader_destroy(sleepers->reader);
	process_memory_destroy(sleepers->memory);
	free(sleepers);
}

void python_sleepers_add_program(struct python_sleepers *sleepers,
				 const struct python_program *program)
{
	pthread_mutex_lock(&sleepers->lock);
	program_table_add(&sleepers->programs, program);
	pthread_mutex_unlock(&sleepers->lock);
}

static bool find_program(struct python_sleepers *sleepers, uint32_t tid, struct python_program *ret)
{
	pthread_mutex_lock(&sleepers->lock);
	bool knows_any = sleepers->programs.count > 0;
	pthread_mutex_unlock(&sleepers->lock);
	if (!knows_any || program_read_key(tid, &ret->key) != PROGRAM_KNOWN)
		return false;
	pthread_mutex_lock(&sleepers->lock);
	const struct python_program *program = program_table_find(&sleepers->programs, &ret->key);
	if (program)
		*ret = *program;
	pthread_mutex_unlock(&sleepers->lock);
	return program != NULL;
}

/*
 * Only a tracer is told a thread pointer. But glibc gives the kernel a list of each thread's robust
 * mutexes, whose head lies in the struct pthread. 0 if there is none, as with musl.
 */
static uint64_t address_in_pthread(uint32_t tid)
{
	void *head = NULL;
	size_t size;
	syscall(SYS_get_robust_list, (pid_t)tid, &head, &size);
	return (uintptr_t)head;
}

static bool read_memory(void *context, uint64_t addr, size_t size, void *ret)
{
	const struct python_sleepers *sleepers = context;
	return process_memory_read(sleepers->memory, addr, size, ret);
}

static bool append_record(void *context, struct span record)
{
	const struct python_sleepers *sleepers = context;
	buffer_put_u32(sleepers->out, record.size);
	buffer_put_span(sleepers->out, record);
	return !sleepers->out->failed;
}

void python_sleepers_read(struct python_sleepers *sleepers, uint32_t tid, uint64_t time_ns,
			  struct buffer *out)
{
	struct python_program program;
	if (!find_program(sleepers, tid, &program))
		return;
	struct python_request request = {
		.process = &program.interpreter,
		.pthread_addr = address_in_pthread(tid),
		.process_key = hash_word(program.key.start_stack) + tid,
		.header = { .time_ns = time_ns, .tid = tid },
		.read = read_memory,
		.emit = append_record,
		.context = sleepers,
	};
	if (!request.pthread_addr)
		return;
	sleepers->out = out;
	process_memory_begin(sleepers->memory, tid);
	python_reader_walk(sleepers->reader, &request);
}
