#include "report/script/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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
/* For one batch, which is sent when it has so many answers or bytes. */
#define MAX_CPU_SECONDS 1
#define BATCH_ANSWERS 1024
#define BATCH_BYTES (32 * KIB)
#define SHELL_STATUS_KILLED (128 + SIGKILL)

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

/* The exit status is errno, by which a crash for lack of memory is told from a bad format. */
static _Noreturn void end_child(UNUSED int signal_number)
{
	_exit(errno); // NOLINT(bugprone-signal-handler,cert-sig30-c): POSIX lets a handler read
		      // errno
}

/* No core file, no report of a crash, and none of the library's messages, which are not safe to
 * show. */
static void prepare_to_die_quietly(int kept_fd)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], end_child);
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

static bool add_answer(struct traceevent *library, const struct trace_sample *sample,
		       struct buffer *batch)
{
	struct answer_header header;
	size_t start = batch->size;
	buffer_put_zeros(batch, sizeof(header));
	errno = 0;
	header.result = traceevent_decode(library, sample->event, sample->raw, batch);
	if (batch->failed)
		errno = ENOMEM;
	if (errno_is_shortage(errno) || batch->size - start > MAX_ANSWER_SIZE)
		return false;
	header.size = batch->size - start - sizeof(header);
	memcpy(batch->data + start, &header, sizeof(header));
	return true;
}

static _Noreturn void run_child(struct tracepoint_decoder *decoder, struct trace_scan *scan,
				struct trace_sample sample, int fd)
{
	prepare_to_die_quietly(fd);
	struct traceevent library = { .trace = decoder->input->trace,
				      .text_only = decoder->text_only };
	struct buffer *batch = &decoder->answer;
	size_t answers = 0;
	for (bool has_sample = true; has_sample;) {
		size_t end = answers + (answers < decoder->single_answers ? 1 : BATCH_ANSWERS);
		buffer_clear(batch);
		limit_cpu_time(MAX_CPU_SECONDS);
		while (has_sample && answers < end && batch->size < BATCH_BYTES) {
			if (!add_answer(&library, &sample, batch))
				end_child(0);
			/* A long search for the next tracepoint must not be blamed on a single
			 * answer. */
			if (++answers == end)
				limit_cpu_time(0);
			do
				has_sample = input_next_sample(decoder->input, scan, &sample);
			while (has_sample && !gets_answer(decoder, &sample));
		}
		if (error_discard(file_write(fd, "a pipe", buffer_span(batch))))
			break;
	}
	end_child(0);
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

/* The child ends when it cannot write. Returns its exit status. */
static int stop_child(struct tracepoint_decoder *decoder)
{
	if (decoder->answers)
		fclose(decoder->answers);
	int status = decoder->child > 0 ? spawn_wait(decoder->child) : 0;
	decoder->answers = NULL;
	decoder->child = 0;
	return status;
}

void tracepoint_decoder_deinit(struct tracepoint_decoder *decoder)
{
	stop_child(decoder);
	buffer_deinit(&decoder->answer);
	buffer_deinit(&decoder->listed_fields);
}

/* A field as traceevent_decode() lays it out. */
struct decoded_field {
	const char *name;
	enum value_kind kind;
	bool is_array;
	/* Of each number in `bytes`: 1 to 8. */
	size_t value_size;
	struct span bytes;
};

static bool next_field(struct cursor *cur, struct decoded_field *ret)
{
	if (!cursor_remaining(cur))
		return false;
	ret->name = cursor_string(cur);
	ret->kind = cursor_u8(cur);
	size_t element_size = cursor_u8(cur);
	ret->bytes = cursor_bytes(cur, cursor_varint(cur));
	ret->is_array = element_size;
	ret->value_size = element_size ?: ret->bytes.size;
	return !cur->failed && ret->value_size && ret->value_size <= sizeof(uint64_t);
}

/* The number at byte `at` of a field, extended to 64 bits as its kind asks. */
static uint64_t field_value(const struct decoded_field *field, size_t at)
{
	uint64_t value = 0;
	memcpy(&value, field->bytes.data + at, field->value_size);
	unsigned int unused_bits = 64 - 8 * field->value_size;
	if (field->kind == VALUE_SIGNED)
		value = (int64_t)(value << unused_bits) >> unused_bits;
	return value;
}

static void list_field(const struct decoded_field *field, struct buffer *out)
{
	buffer_printf(out, "%s%s=", out->size ? " " : "", field->name);
	if (field->kind == VALUE_STRING) {
		struct cursor cur = cursor_of(field->bytes);
		buffer_put_text(out, cursor_string(&cur));
		return;
	}
	buffer_put_text(out, field->is_array ? "{" : "");
	for (size_t at = 0; at + field->value_size <= field->bytes.size; at += field->value_size) {
		buffer_put_text(out, at ? "," : "");
		buffer_printf(out,
			      field->kind == VALUE_POINTER  ? "0x%" PRIx64
			      : field->kind == VALUE_SIGNED ? "%" PRId64
							    : "%" PRIu64,
			      field_value(field, at));
	}
	buffer_put_text(out, field->is_array ? "}" : "");
}

static struct error *list_fields(struct tracepoint_decoder *decoder, uint32_t event)
{
	buffer_clear(&decoder->listed_fields);
	struct decoded_field field;
	for (struct cursor cur = cursor_of(decoder->fields); next_field(&cur, &field);)
		list_field(&field, &decoder->listed_fields);
	decoder->text = buffer_text(&decoder->listed_fields);
	decoder->listed_event = decoder->input->trace->events.items[event].name;
	return buffer_check(&decoder->listed_fields);
}

static bool receive_answer(struct tracepoint_decoder *decoder, struct answer_header *header)
{
	if (fread_unlocked(header, sizeof(*header), 1, decoder->answers) != 1 ||
	    header->result >= TRACEEVENT_RESULT_COUNT || header->size > MAX_ANSWER_SIZE)
		return false;
	buffer_clear(&decoder->answer);
	uint8_t *body = buffer_extend(&decoder->answer, header->size);
	return !header->size ||
	       (body && fread_unlocked(body, header->size, 1, decoder->answers) == 1);
}

/* The child has ended without an answer, through the fault of the machine or of the format. */
static struct error *give_up_event(struct tracepoint_decoder *decoder, uint32_t event)
{
	int status = stop_child(decoder);
	TRY(buffer_check(&decoder->answer));
	if (status == SHELL_STATUS_KILLED)
		return error_with_code(ENOMEM, "the process that decodes tracepoints was killed, "
					       "perhaps for lack of memory");
	if (errno_is_shortage(status))
		return error_with_code(status, "cannot decode tracepoints: %s", strerror(status));
	decoder->broken[decoder->broken_count++] = event;
	decoder->problem =
		"libtraceevent crashed or ran away on a tracepoint, whose format may be damaged";
	return NULL;
}

struct error *tracepoint_decode(struct tracepoint_decoder *decoder, struct trace_scan *scan,
				const struct trace_sample *sample)
{
	decoder->text = NULL;
	if (!gets_answer(decoder, sample))
		return NULL;
	if (!decoder->answers)
		TRY(start_child(decoder, scan, sample));
	struct answer_header header;
	bool is_answered = receive_answer(decoder, &header);
	if (!is_answered && !decoder->single_answers) {
		/* Any sample of the lost batch may be to blame. */
		stop_child(decoder);
		decoder->single_answers = BATCH_ANSWERS;
		TRY(start_child(decoder, scan, sample));
		is_answered = receive_answer(decoder, &header);
	}
	if (!is_answered)
		return give_up_event(decoder, sample->event);
	decoder->single_answers -= decoder->single_answers != 0;
	if (problems[header.result]) {
		decoder->problem = problems[header.result];
		return NULL;
	}
	struct cursor cur = cursor_of(buffer_span(&decoder->answer));
	decoder->text = cursor_string(&cur);
	decoder->fields = cursor_rest(&cur);
	return header.result == TRACEEVENT_FIELDS_ONLY ? list_fields(decoder, sample->event) : NULL;
}

static void put_number(struct json_writer *json, const char *key, const struct decoded_field *field,
		       size_t at)
{
	uint64_t value = field_value(field, at);
	if (field->kind == VALUE_POINTER)
		json_put_hex(json, key, value);
	else if (field->kind == VALUE_SIGNED)
		json_put_i64(json, key, (int64_t)value);
	else
		json_put_u64(json, key, value);
}

static void put_field(struct json_writer *json, const struct decoded_field *field)
{
	if (field->kind == VALUE_STRING) {
		struct cursor cur = cursor_of(field->bytes);
		json_put_string(json, field->name, cursor_string(&cur));
	} else if (field->is_array) {
		json_begin_array(json, field->name);
		for (size_t at = 0; at + field->value_size <= field->bytes.size;
		     at += field->value_size)
			put_number(json, NULL, field, at);
		json_end_array(json);
	} else {
		put_number(json, field->name, field, 0);
	}
}

void tracepoint_put_json(const struct tracepoint_decoder *decoder, struct json_writer *json)
{
	json_begin_object(json, "fields");
	struct decoded_field field;
	for (struct cursor cur = cursor_of(decoder->fields); next_field(&cur, &field);)
		put_field(json, &field);
	json_end_object(json);
}
