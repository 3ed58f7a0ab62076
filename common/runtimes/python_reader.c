#include "common/runtimes/python_reader.h"

#include "common/runtimes/python_walk.h"

struct python_reader {
	/* First, so that a pointer to it is one to the reader. */
	struct python_walk walk;
	const struct python_request *request;
};

WALK_INLINE bool python_walk_read(struct python_walk *walk, uint64_t addr, uint32_t size, void *ret)
{
	const struct python_request *request = ((struct python_reader *)walk)->request;
	return request->read(request->context, addr, size, ret);
}

WALK_INLINE bool python_walk_emit(struct python_walk *walk, const void *record, uint32_t size)
{
	const struct python_request *request = ((struct python_reader *)walk)->request;
	return request->emit(request->context, span_of(record, size));
}

struct error *python_reader_create(struct python_reader **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	return NULL;
}

void python_reader_destroy(struct python_reader *reader)
{
	free(reader);
}

void python_reader_walk(struct python_reader *reader, const struct python_request *request)
{
	struct python_walk *walk = &reader->walk;
	reader->request = request;
	walk->process = *request->process;
	walk->pthread_addr = request->pthread_addr;
	walk->process_key = request->process_key;
	walk->stack.header = request->header;
	python_walk_begin(walk);
	for (size_t steps = 0; steps < PYTHON_MAX_STEPS && python_walk_step(walk); steps++)
		continue;
	python_walk_finish(walk);
}
