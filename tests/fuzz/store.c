/* A store's replies, and the URLs, labels and moments that are typed for one. */
#include "common/base/store_url.h"
#include "common/cli/moment.h"
#include "format/ingest/cgroups.h"
#include "format/labels.h"
#include "format/trace/scan.h"
#include "format/trace/writer.h"
#include "report/store/answer_trace.h"
#include "report/store/row_binary.h"
#include "tests/fuzz/target.h"

#define SOME_MOMENT_NS (UINT64_C(1772366400) * NS_PER_SECOND)

static void try_as_text(struct span input)
{
	AUTO_FREE char *text = text_of_input(input);
	struct store_url url;
	if (!error_discard(store_url_parse(text, &url)))
		REQUIRE(url.port && *url.host && is_plain_store_name(url.database));
	uint64_t wall_ns;
	if (!error_discard(moment_parse(text, SOME_MOMENT_NS, &wall_ns)))
		REQUIRE(wall_ns);
	AUTO_BUFFER struct buffer found = { 0 }, flat = { 0 };
	cgroup_path_put_labels(text, &found);
	labels_flatten(&(struct label_sources){ input, buffer_span(&found), text }, &flat);
	touch_bytes(buffer_span(&flat));
}

static void load(struct answer *answer, uint64_t setup)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	REQUIRE_OK(trace_create(&trace));
	if (error_discard(answer_write_trace(answer, setup, &bytes)) ||
	    error_discard(trace_add_buffer(trace, "input", &bytes)))
		return;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		struct label_sources labels = labels_of_thread(trace, sample.thread);
		touch_text(labels_find(&labels, span_of_string(LABEL_HOST)));
		REQUIRE(sample.stack < trace->stacks.count);
	}
	error_discard(trace_scan_check(&scan));
}

/* The input is the replies, in their order, each as a string. */
static void run_store(struct span input)
{
	try_as_text(input);
	AUTO_ANSWER struct answer answer = { 0 };
	struct cursor cur = cursor_of(input);
	for (enum answer_part part = 0; part < ANSWER_PART_COUNT; part++) {
		if (error_discard(answer_read(&answer, part, row_string(&cur))))
			return;
	}
	for (size_t i = 0; i < MIN(answer.setup_index.wanted.count, 4); i++)
		load(&answer, answer.setup_index.wanted.items[i]);
}

enum {
	SETUP = 7,
	GROUP,
	STACK,
	NATIVE_FRAME,
	MANAGED_FRAME
};

static void put_frames(struct buffer *reply)
{
	const struct source_frame calls[] = { { "inner", "a.h", 3, 1 }, { "outer", "a.c", 9, 8 } };
	struct stored_frame frame = { .module = { MODULE_FILE, .path = "/app", .name = "app" },
				      .address = 20,
				      .symbol = { .offset = 16, .size = 8, .name = "outer" },
				      .lines = { calls, ARRAY_SIZE(calls) } };
	buffer_put_u64(reply, NATIVE_FRAME);
	stored_frame_put(&frame, reply);
	frame.module.kind = MODULE_MANAGED;
	buffer_put_u64(reply, MANAGED_FRAME);
	stored_frame_put(&frame, reply);
}

static void put_setup(struct buffer *reply)
{
	AUTO_BUFFER struct buffer setup = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&setup, &writer));
	REQUIRE_OK(
		trace_writer_add(writer, TRACE_EVENTS, &(struct trace_event){ .name = "e" }, NULL));
	REQUIRE_OK(trace_writer_finish(writer));
	buffer_put_u64(reply, SETUP);
	row_put_string(reply, buffer_span(&setup));
}

/* A digit stands for a number of so many bytes, and t for a text. */
static void put_row(struct buffer *reply, const char *layout, const uint64_t *numbers)
{
	for (; *layout; layout++) {
		if (*layout == 't')
			row_put_text(reply, "host=a");
		else
			buffer_put(reply, numbers++, *layout - '0');
	}
}

static void make_store_seeds(seed_vector *seeds)
{
	struct buffer replies[ANSWER_PART_COUNT] = { 0 };
	put_row(&replies[ANSWER_EXTENT], "88888888818",
		(uint64_t[]){ 2, 1, 5, 9, 4, 3, 0, 0, 1, 1, SETUP });
	put_row(&replies[ANSWER_ROW_COUNT], "8", (uint64_t[]){ 1 });
	put_row(&replies[ANSWER_TALLIES], "8448", (uint64_t[]){ SETUP, TALLY_LOST_RING, 1, 3 });
	put_row(&replies[ANSWER_NOTICES], "84tt8", (uint64_t[]){ SETUP, NOTICE_WARNING, 1 });
	put_row(&replies[ANSWER_SUMS], "8888", (uint64_t[]){ GROUP, STACK, 3, 300 });
	put_row(&replies[ANSWER_HEAP_SUMS], "8888", (uint64_t[]){ GROUP, STACK, 3, 0 });
	put_row(&replies[ANSWER_GROUPS], "884t1tt481t",
		(uint64_t[]){ GROUP, SETUP, 1, 2, 100, 0, 1 });
	put_row(&replies[ANSWER_STACKS], "84188",
		(uint64_t[]){ STACK, 2, 2, NATIVE_FRAME, MANAGED_FRAME });
	put_frames(&replies[ANSWER_FRAMES]);
	put_setup(&replies[ANSWER_SETUPS]);
	struct buffer *seed = seed_add(seeds);
	for (enum answer_part part = 0; part < ANSWER_PART_COUNT; part++) {
		row_put_string(seed, buffer_span(&replies[part]));
		buffer_deinit(&replies[part]);
	}
	static const char *const texts[] = { "clickhouses://me@[::1]:8443/db",
					     "2026-03-01T14:30:05.5+02:00", "36h ago",
					     "/system.slice/a.service" };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		buffer_put_text(seed_add(seeds), texts[i]);
}

const struct fuzz_target store_target = { "store", run_store, make_store_seeds };
