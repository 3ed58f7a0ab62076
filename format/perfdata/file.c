#include "format/perfdata/file.h"

#include "common/base/text.h"

/* Before Linux 3.4 the magic was this, in either byte order. */
#define FIRST_MAGIC "PERFFILE"
#define SWAPPED_MAGIC "2ELIFREP"
#define SWAPPED_FIRST_MAGIC "ELIFFREP"
#define EVENT_TYPE_SIZE 72
#define EVENT_UPDATE_NAME 2

static bool has_magic(struct span bytes, const char *magic)
{
	return bytes.size >= 8 && memcmp(bytes.data, magic, 8) == 0;
}

static bool is_big_endian(struct span bytes)
{
	bool size_is_swapped = span_u64_at(bytes, 1) >> 56 && !(uint32_t)span_u64_at(bytes, 1);
	return has_magic(bytes, SWAPPED_MAGIC) || has_magic(bytes, SWAPPED_FIRST_MAGIC) ||
	       (has_magic(bytes, FIRST_MAGIC) && size_is_swapped);
}

bool perfdata_recognize(struct span bytes)
{
	return has_magic(bytes, PERFDATA_MAGIC) || has_magic(bytes, FIRST_MAGIC) ||
	       is_big_endian(bytes);
}

const char *perfdata_read_text(struct cursor *cur)
{
	struct cursor text = cursor_of(cursor_bytes(cur, cursor_u32(cur)));
	return cursor_string(&text);
}

struct perfdata_event *perfdata_file_find_event(const struct perfdata_file *file, uint64_t id)
{
	uint64_t number = map_get(&file->events_by_id, id);
	return number ? &file->events.items[number - 1] : NULL;
}

const struct perfdata_event *perfdata_file_decode(const struct perfdata_file *file,
						  struct span bytes, struct kernel_record *ret)
{
	const struct perfdata_event *first = file->events.items;
	const struct perfdata_event *event =
		perfdata_file_find_event(file, kernel_record_id(&first->attr, bytes)) ?: first;
	return kernel_record_decode(&event->attr, bytes, ret) ? event : NULL;
}

/* Fails `cur` if the section lies outside its bytes. */
static struct span read_section(struct cursor *cur, struct perfdata_section section)
{
	cursor_seek(cur, section.offset);
	return cursor_bytes(cur, section.size);
}

/* A short attr lacks later fields, which count as zero; a longer one has some unknown here. */
static struct error *add_event(struct perfdata_file *file, struct span attr, struct span ids)
{
	if (attr.size < PERF_ATTR_SIZE_VER0)
		return error_new("an event's attr has only %zu bytes", attr.size);
	if (file->events.count == PERFDATA_MAX_EVENTS)
		return error_new("it has more than %d events", PERFDATA_MAX_EVENTS);
	struct perfdata_event event = { .ids = ids };
	memcpy(&event.attr, attr.data, MIN(attr.size, sizeof(event.attr)));
	event.attr.size = MIN(attr.size, sizeof(event.attr));
	if (event.attr.sample_type >= (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1 ||
	    event.attr.read_format >= ABI_FORMAT_LOST << 1)
		return error_new("its samples have fields that this version of pmrec does not know "
				 "(sample_type %#llx, read_format %#llx)",
				 (unsigned long long)event.attr.sample_type,
				 (unsigned long long)event.attr.read_format);
	TRY_ALLOC(vector_push(&file->events, event));
	for (size_t i = 0; i < ids.size / sizeof(uint64_t); i++)
		TRY_ALLOC(map_put(&file->events_by_id, span_u64_at(ids, i), file->events.count));
	return NULL;
}

static struct error *read_attrs(struct perfdata_file *file, struct span bytes,
				const struct perfdata_header *header)
{
	struct cursor whole = cursor_of(bytes);
	struct cursor attrs = cursor_of(read_section(&whole, header->attrs));
	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section))
		return error_new("its header gives an impossible size for an event's attr");
	uint64_t id_bytes = 0;
	while (cursor_remaining(&attrs) >= header->attr_size) {
		struct span attr =
			cursor_bytes(&attrs, header->attr_size - sizeof(struct perfdata_section));
		struct span ids =
			read_section(&whole, CURSOR_READ(&attrs, struct perfdata_section));
		id_bytes += ids.size;
		if (id_bytes > bytes.size)
			return error_new("its events' lists of ids overlap");
		TRY(add_event(file, attr, ids));
	}
	return cursor_check(&whole, "its list of events");
}

static void read_feature_table(struct perfdata_file *file, struct span bytes,
			       const struct perfdata_header *header)
{
	struct cursor table = cursor_of(bytes);
	read_section(&table, header->data);
	for (size_t i = 0; i < PERFDATA_FEATURE_COUNT; i++) {
		if (!(header->features[i / 64] & BIT(i % 64)))
			continue;
		struct cursor whole = cursor_of(bytes);
		file->features[i] =
			read_section(&whole, CURSOR_READ(&table, struct perfdata_section));
		file->damaged_features |= whole.failed || table.failed;
	}
}

static struct error *read_file_header(struct perfdata_file *file, struct span bytes)
{
	struct perfdata_header header = { 0 };
	struct cursor cur = cursor_of(bytes);
	uint64_t size = span_u64_at(bytes, 1);
	if (size < offsetof(struct perfdata_header, features))
		return error_new("its header is cut short or has an impossible size");
	cursor_copy(&cur, &header, MIN(size, sizeof(header)));
	TRY(cursor_check(&cur, "its header"));
	TRY(read_attrs(file, bytes, &header));

	/* A recorder fills in the size, and appends the features, only when it ends. */
	cursor_seek(&cur, header.data.offset);
	file->unfinished = header.data.size == 0 || header.data.size > cursor_remaining(&cur);
	file->records_offset = header.data.offset;
	file->records = file->unfinished ? cursor_rest(&cur) : cursor_bytes(&cur, header.data.size);
	if (!file->unfinished)
		read_feature_table(file, bytes, &header);

	struct cursor whole = cursor_of(bytes);
	struct cursor types = cursor_of(read_section(&whole, header.event_types));
	while (cursor_remaining(&types) >= EVENT_TYPE_SIZE)
		TRY_ALLOC(vector_push(&file->event_types, cursor_bytes(&types, EVENT_TYPE_SIZE)));
	return NULL;
}

static struct error *read_attr_record(struct perfdata_file *file, struct span body)
{
	struct cursor cur = cursor_of(body);
	uint32_t size = span_u64_at(body, 0) >> 32;
	struct span attr = cursor_bytes(&cur, size ? size : PERF_ATTR_SIZE_VER0);
	TRY(cursor_check(&cur, "an event's attr"));
	return add_event(file, attr, cursor_rest(&cur));
}

/* Old records pad a short build-id with zeros. Linkers make them of 8, 16 or 20 bytes. */
static struct span build_id_bytes(const struct perfdata_build_id *body, uint16_t misc)
{
	if (misc & BUILD_ID_HAS_SIZE)
		return span_of(body->bytes, MIN(body->size, sizeof(body->bytes)));
	size_t used = sizeof(body->bytes);
	while (used && !body->bytes[used - 1])
		used--;
	return span_of(body->bytes, MIN(align_up(used, 8), sizeof(body->bytes)));
}

static struct error *add_build_id(struct perfdata_file *file, struct span record)
{
	struct cursor cur = cursor_of(record);
	struct perf_event_header header = CURSOR_READ(&cur, struct perf_event_header);
	struct perfdata_build_id body = CURSOR_READ(&cur, struct perfdata_build_id);
	struct perfdata_binary binary = {
		.path = cursor_string(&cur),
		.identity = identity_of(IDENTITY_BUILD_ID, build_id_bytes(&body, header.misc)),
	};
	uint16_t mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (cur.failed || binary.identity.kind == IDENTITY_NONE ||
	    mode >= PERF_RECORD_MISC_GUEST_KERNEL)
		return NULL;
	/* Where perf found the kernel's image, it gives that as the name. */
	if (mode == PERF_RECORD_MISC_KERNEL && strstr(text_base_name(binary.path), "vmlinux"))
		binary.path = PERFDATA_KERNEL_NAME;
	TRY_ALLOC(vector_push(&file->build_ids, binary));
	return NULL;
}

static struct error *read_header_record(struct perfdata_file *file,
					const struct perfdata_record *record)
{
	struct cursor body = cursor_of(record->body);
	switch (record->type) {
	case PERFDATA_ATTR:
		return read_attr_record(file, record->body);
	case PERFDATA_EVENT_TYPE:
		TRY_ALLOC(vector_push(&file->event_types, record->body));
		break;
	case PERFDATA_TRACING_DATA:
		file->features[FEATURE_TRACING_DATA] = record->payload;
		break;
	case SIMPLEPERF_TRACING_DATA:
		file->features[FEATURE_TRACING_DATA] = cursor_bytes(&body, cursor_u32(&body));
		break;
	case PERFDATA_BUILD_ID:
		return add_build_id(file, record->bytes);
	case PERFDATA_AUXTRACE_INFO:
		file->auxtrace_info = record->body;
		break;
	case PERFDATA_TIME_CONV:
		file->time_conv = record->body;
		break;
	case PERFDATA_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		if (feature < PERFDATA_FEATURE_COUNT && cursor_remaining(&body))
			file->features[feature] = cursor_rest(&body);
		break;
	}
	case PERFDATA_EVENT_UPDATE: {
		uint64_t kind = cursor_u64(&body);
		struct perfdata_event *event = perfdata_file_find_event(file, cursor_u64(&body));
		if (event && kind == EVENT_UPDATE_NAME)
			event->name = cursor_string(&body);
		break;
	}
	default:
		break;
	}
	return NULL;
}

/* A file has such records before its first sample. In a pipe, build-ids can come anywhere. */
static struct error *read_header_records(struct perfdata_file *file, bool is_pipe)
{
	AUTO_PERFDATA_STREAM struct perfdata_stream stream;
	perfdata_stream_init(&stream, file->records);
	stream.leave_compressed = true;
	struct perfdata_record record;
	while (perfdata_stream_next(&stream, &record)) {
		if (!is_pipe && record.type == PERF_RECORD_SAMPLE)
			break;
		if (!record.in_place) {
			/* Later parts keep pointers into a record. */
			const char *copy = arena_copy(&file->storage, record.bytes);
			TRY_ALLOC(copy);
			record.bytes.data = (const uint8_t *)copy;
			record.body.data = record.bytes.data + sizeof(struct perf_event_header);
			record.payload = span_of("", 0);
		}
		TRY(read_header_record(file, &record));
	}
	return perfdata_stream_check(&stream);
}

static struct error *read_build_id_feature(struct perfdata_file *file)
{
	struct cursor cur = cursor_of(file->features[FEATURE_BUILD_ID]);
	while (cursor_remaining(&cur)) {
		struct cursor ahead = cur;
		struct perf_event_header header = CURSOR_READ(&ahead, struct perf_event_header);
		TRY(add_build_id(file, cursor_bytes(&cur, MAX(header.size, sizeof(header)))));
	}
	file->damaged_features |= cur.failed;
	return NULL;
}

struct error *perfdata_file_init(struct perfdata_file *file, struct span bytes)
{
	if (!perfdata_recognize(bytes))
		return error_new("it is not a perf.data file");
	if (is_big_endian(bytes))
		return error_new(
			"it was recorded on a big-endian machine, and pmrec reads only "
			"little-endian files\nread it with perf, which converts the byte order");

	bool is_pipe = span_u64_at(bytes, 1) == PERFDATA_PIPE_HEADER_SIZE;
	if (is_pipe) {
		file->records_offset = PERFDATA_PIPE_HEADER_SIZE;
		file->records = span_of(bytes.data + PERFDATA_PIPE_HEADER_SIZE,
					bytes.size - PERFDATA_PIPE_HEADER_SIZE);
	} else {
		TRY(read_file_header(file, bytes));
	}
	TRY(read_header_records(file, is_pipe));
	if (!file->events.count)
		return error_new("it describes no event, so its recorder cannot have started");
	file->from_simpleperf = file->features[FEATURE_SIMPLEPERF_META].size ||
				file->features[FEATURE_SIMPLEPERF_FILES].size;
	return read_build_id_feature(file);
}

void perfdata_file_deinit(struct perfdata_file *file)
{
	vector_deinit(&file->events);
	map_deinit(&file->events_by_id);
	vector_deinit(&file->build_ids);
	vector_deinit(&file->event_types);
	arena_deinit(&file->storage);
}
