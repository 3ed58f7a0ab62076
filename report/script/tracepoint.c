#include "report/script/tracepoint.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/spawn.h"
#include "report/script/traceevent.h"

/* For one sample, which has at most 64 KiB of data and takes microseconds. */
#define MAX_ANSWER_SIZE (4 * MIB)
#define MAX_CPU_SECONDS 1

struct answer_header {
	uint32_t result;
	uint32_t size;
};

static const char *const problems[TRACEEVENT_RESULT_COUNT] = {
	[TRACEEVENT_NOT_BUILT] = "this pmrec was built without libtraceevent",
	[TRACEEVENT_NOT_LOADED] = "libtraceevent could not be loaded: install libtraceevent1",
	[TRACEEVENT_BAD_FORMAT] = "a tracepoint's format could not be parsed",
	[TRACEEVENT_BAD_DATA] = "some data does not fit its tracepoint's format",
};

static bool gets_answer(const struct tracepoint_decoder *decoder, const struct trace_sample *sample)
{
	for (size_t i = 0; i < decoder->broken_count; i++) {
		if (decoder->broken[i] == sample->event)
			return false;
	}
	return sample->raw.size && *decoder->input->trace->events.items[sample->event].format &&
	       decoder->broken_count < TRACEPOINT_MAX_BROKEN;
}

/* No core file, no handler, and none of the library's messages, which are not safe to show. */
static void prepare_to_die_quietly(int kept_fd)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fd != kept_fd)
			close(fd);
	}
}

static void limit_cpu_time(time_t seconds)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

/* Each answer is sent at once, so the first one that is missing shows which sample is to blame. */
static bool send_answer(struct traceevent *library, const struct trace_sample *sample,
			struct buffer *answer, int fd)
{
	struct answer_header header;
	buffer_clear(answer);
	buffer_put_zeros(answer, sizeof(header));
	limit_cpu_time(MAX_CPU_SECONDS);
	header.result = traceevent_decode(library, sample->event, sample->raw, answer);
	limit_cpu_time(0);
	if (answer->failed || answer->size > MAX_ANSWER_SIZE)
		return false;
	header.size = answer->size - sizeof(header);
	memcpy(answer->data, &header, sizeof(header));
	return !error_discard(file_write(fd, "a pipe", buffer_span(answer)));
}

static _Noreturn void run_child(struct tracepoint_decoder *decoder, struct trace_scan *scan,
				struct trace_sample sample, int fd)
{
	prepare_to_die_quietly(fd);
	struct traceevent library = { .trace = decoder->input->trace };
	do {
		if (gets_answer(decoder, &sample) &&
		    !send_answer(&library, &sample, &decoder->answer, fd))
			break;
	} while (input_next_sample(decoder->input, scan, &sample));
	_exit(0);
}

static struct error *start_child(struct tracepoint_decoder *decoder, struct trace_scan *scan,
				 const struct trace_sample *sample)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno("cannot make a pipe to decode tracepoints");
	AUTO_CLOSE int writing = ends[1];
	decoder->answers = fdopen(ends[0], "r");
	if (!decoder->answers) {
		close(ends[0]);
		return error_no_memory();
	}
	decoder->child = fork();
	if (decoder->child == 0) {
		close(ends[0]);
		run_child(decoder, scan, *sample, writing);
	}
	if (decoder->child < 0)
		return error_advise(
			error_from_errno("cannot start a process to decode tracepoints"),
			"-F -trace leaves their fields out");
	return NULL;
}

/* The child ends when it cannot write. */
static void stop_child(struct tracepoint_decoder *decoder)
{
	if (decoder->answers)
		fclose(decoder->answers);
	if (decoder->child > 0)
		spawn_wait(decoder->child);
	decoder->answers = NULL;
	decoder->child = 0;
}

void tracepoint_decoder_deinit(struct tracepoint_decoder *decoder)
{
	stop_child(decoder);
	buffer_deinit(&decoder->answer);
}

static bool receive_answer(struct tracepoint_decoder *decoder)
{
	struct answer_header header;
	if (fread(&header, sizeof(header), 1, decoder->answers) != 1 ||
	    header.result >= TRACEEVENT_RESULT_COUNT || header.size > MAX_ANSWER_SIZE)
		return false;
	buffer_clear(&decoder->answer);
	uint8_t *body = buffer_extend(&decoder->answer, header.size);
	if (header.size && (!body || fread(body, header.size, 1, decoder->answers) != 1))
		return false;
	if (header.result != TRACEEVENT_DECODED) {
		decoder->problem = problems[header.result];
		return true;
	}
	struct cursor cur = cursor_of(buffer_span(&decoder->answer));
	decoder->text = cursor_string(&cur);
	decoder->fields = cursor_rest(&cur);
	return true;
}

struct error *tracepoint_decode(struct tracepoint_decoder *decoder, struct trace_scan *scan,
				const struct trace_sample *sample)
{
	decoder->text = NULL;
	if (!gets_answer(decoder, sample))
		return NULL;
	if (!decoder->answers)
		TRY(start_child(decoder, scan, sample));
	if (!receive_answer(decoder)) {
		stop_child(decoder);
		decoder->broken[decoder->broken_count++] = sample->event;
		decoder->problem =
			"libtraceevent crashed or ran away on a tracepoint, whose format "
			"may be damaged";
	}
	return buffer_check(&decoder->answer);
}

/* Of 1 to 8 bytes. */
static void put_number(struct json_writer *json, const char *key, enum value_kind kind,
		       struct span bytes)
{
	uint64_t value = 0;
	memcpy(&value, bytes.data, bytes.size);
	unsigned int unused_bits = 64 - 8 * bytes.size;
	if (kind == VALUE_POINTER)
		json_put_hex(json, key, value);
	else if (kind == VALUE_SIGNED)
		json_put_i64(json, key, (int64_t)(value << unused_bits) >> unused_bits);
	else
		json_put_u64(json, key, value);
}

static void put_field(struct json_writer *json, struct cursor *cur)
{
	const char *name = cursor_string(cur);
	enum value_kind kind = cursor_u8(cur);
	size_t step = cursor_u8(cur);
	struct span bytes = cursor_bytes(cur, cursor_varint(cur));
	if (kind == VALUE_STRING) {
		AUTO_FREE char *text = strndup((const char *)bytes.data, bytes.size);
		json_put_string(json, name, text);
	} else if (step && step <= 8) {
		json_begin_array(json, name);
		for (size_t at = 0; at + step <= bytes.size; at += step)
			put_number(json, NULL, kind, span_of(bytes.data + at, step));
		json_end_array(json);
	} else if (bytes.size && bytes.size <= 8) {
		put_number(json, name, kind, bytes);
	}
}

void tracepoint_put_json(const struct tracepoint_decoder *decoder, struct json_writer *json)
{
	json_begin_object(json, "fields");
	for (struct cursor cur = cursor_of(decoder->fields); cursor_remaining(&cur);)
		put_field(json, &cur);
	json_end_object(json);
}
