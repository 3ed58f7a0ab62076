#include "format/trace/schema.h"

#include "format/trace/trace.h"

#define MEMBER_SIZE(row, member) sizeof(((struct trace_##row *)0)->member)
#define FIELD(row, member, ...)                                                                   \
	{                                                                                         \
		.offset = offsetof(struct trace_##row, member), .size = MEMBER_SIZE(row, member), \
		__VA_ARGS__                                                                       \
	}

/* Both can be given more members of the field at their end, such as `.feature`. */
#define NUMBER(row, member, how, ...)                                                     \
	FIELD(row, member, .kind = MEMBER_SIZE(row, member) == 4 ? FIELD_U32 : FIELD_U64, \
	      .transform = TRANSFORM_##how, __VA_ARGS__)
#define ID(row, member, table, how, ...)                              \
	FIELD(row, member, .kind = FIELD_ID, .target = TRACE_##table, \
	      .transform = TRANSFORM_##how, __VA_ARGS__)
#define IDS(row, member, table) FIELD(row, member, .kind = FIELD_IDS, .target = TRACE_##table)
#define TEXT(row, member) FIELD(row, member, .kind = FIELD_TEXT)
#define BYTES(row, member) FIELD(row, member, .kind = FIELD_BYTES)
#define STRUCT(row, member) FIELD(row, member, .kind = FIELD_STRUCT)

static const struct field property_fields[] = {
	TEXT(property, key),
	BYTES(property, value),
};

static const struct field notice_fields[] = {
	NUMBER(notice, kind, NONE),
	TEXT(notice, text),
};

static const struct field event_fields[] = {
	TEXT(event, name),
	TEXT(event, requested),
	TEXT(event, pmu),
	NUMBER(event, flags, NONE),
	ID(event, leader, EVENTS, NONE),
	STRUCT(event, attr),
	STRUCT(event, requested_attr),
	TEXT(event, format),
	NUMBER(event, unit, NONE, .feature = FEATURE_UNITS),
};

static const struct field tally_fields[] = {
	NUMBER(tally, kind, NONE),
	ID(tally, event, EVENTS, NONE),
	NUMBER(tally, amount, NONE),
};

static const struct field module_fields[] = {
	NUMBER(module, kind, NONE), NUMBER(module, flags, NONE), NUMBER(module, serial, DELTA),
	TEXT(module, path),	    TEXT(module, name),		 STRUCT(module, identity),
	BYTES(module, layout),
};

static const struct field process_fields[] = {
	NUMBER(process, pid, DELTA),
	ID(process, parent, PROCESSES, NONE),
};

static const struct field thread_fields[] = {
	ID(thread, process, PROCESSES, DELTA),
	NUMBER(thread, tid, DELTA),
	TEXT(thread, comm),
	BYTES(thread, labels),
};

static const struct field mapping_fields[] = {
	ID(mapping, process, PROCESSES, DELTA),
	ID(mapping, module, MODULES, FRESH),
	NUMBER(mapping, slot, NONE),
	NUMBER(mapping, time_ns, DELTA),
	NUMBER(mapping, start, DELTA),
	NUMBER(mapping, size, NONE),
	NUMBER(mapping, offset, NONE),
	NUMBER(mapping, protection, NONE),
	NUMBER(mapping, flags, NONE),
	NUMBER(mapping, device, NONE),
	NUMBER(mapping, inode, NONE),
	NUMBER(mapping, inode_generation, NONE),
};

static const struct field frame_fields[] = {
	ID(frame, module, MODULES, NONE),
	NUMBER(frame, slot, NONE),
	NUMBER(frame, flags, NONE),
	NUMBER(frame, offset, NONE),
	ID(frame, function, FUNCTIONS, FRESH, .feature = FEATURE_MANAGED_FRAMES),
};

static const struct field stack_fields[] = {
	ID(stack, caller, STACKS, CHAIN),
	ID(stack, frame, FRAMES, FRESH),
};

static const struct field region_fields[] = {
	ID(region, parent, REGIONS, NONE),
	TEXT(region, name),
};

static const struct field symbol_fields[] = {
	ID(symbol, module, MODULES, NONE),
	NUMBER(symbol, slot, NONE),
	NUMBER(symbol, offset, DELTA),
	NUMBER(symbol, size, NONE),
	TEXT(symbol, name),
};

static const struct field record_fields[] = {
	NUMBER(record, type, NONE),	NUMBER(record, misc, NONE), ID(record, event, EVENTS, NONE),
	NUMBER(record, pid, DELTA),	NUMBER(record, tid, DELTA), NUMBER(record, cpu, NONE),
	NUMBER(record, time_ns, DELTA), BYTES(record, body),
};

static const struct field aux_fields[] = {
	ID(aux, event, EVENTS, NONE), NUMBER(aux, stream, NONE),     NUMBER(aux, cpu, NONE),
	NUMBER(aux, tid, NONE),	      NUMBER(aux, flags, NONE),	     NUMBER(aux, time_ns, DELTA),
	NUMBER(aux, offset, NONE),    NUMBER(aux, reference, DELTA), BYTES(aux, data),
};

static const struct field sample_fields[] = {
	ID(sample, event, EVENTS, NONE),
	NUMBER(sample, cpu, NONE),
	ID(sample, thread, THREADS, LANE_DELTA),
	ID(sample, stack, STACKS, FRESH),
	NUMBER(sample, flags, NONE),
	NUMBER(sample, time_ns, LANE_DELTA),
	NUMBER(sample, period, LANE_DELTA),
	ID(sample, region, REGIONS, LANE_DELTA),
	NUMBER(sample, id, LANE_DELTA),
	NUMBER(sample, stream_id, LANE_DELTA),
	NUMBER(sample, data_addr, LANE_DELTA),
	ID(sample, data_frame, FRAMES, FRESH),
	NUMBER(sample, weight, NONE),
	NUMBER(sample, data_source, NONE),
	NUMBER(sample, transaction, NONE),
	NUMBER(sample, physical_addr, NONE),
	NUMBER(sample, cgroup, LANE_DELTA),
	NUMBER(sample, data_page_size, NONE),
	NUMBER(sample, code_page_size, NONE),
	NUMBER(sample, count, LANE_DELTA),
	NUMBER(sample, time_enabled, LANE_DELTA),
	NUMBER(sample, time_running, LANE_DELTA),
	NUMBER(sample, count_lost, LANE_DELTA),
	NUMBER(sample, branch_index, NONE),
	IDS(sample, branch_frames, FRAMES),
	BYTES(sample, branch_flags),
	BYTES(sample, raw),
	BYTES(sample, user_regs),
	BYTES(sample, interrupt_regs),
	BYTES(sample, user_stack),
	BYTES(sample, aux),
	NUMBER(sample, syscall, NONE),
	NUMBER(sample, wake_cause, NONE),
	ID(sample, waker, THREADS, NONE),
	ID(sample, waker_stack, STACKS, NONE),
	NUMBER(sample, waited_ns, NONE),
	NUMBER(sample, wait_count, NONE),
	NUMBER(sample, wait_ns, NONE),
};

static const struct field line_fields[] = {
	ID(line, module, MODULES, NONE),
	NUMBER(line, offset, DELTA),
	NUMBER(line, size, NONE),
	NUMBER(line, depth, NONE),
	TEXT(line, function),
	TEXT(line, file),
	NUMBER(line, line, NONE),
	NUMBER(line, first_line, NONE),
	NUMBER(line, slot, NONE, .feature = FEATURE_GENERATED_CODE),
};

static const struct field access_fields[] = {
	ID(access, module, MODULES, NONE),
	NUMBER(access, offset, DELTA),
	NUMBER(access, outcome, NONE),
	TEXT(access, type),
	TEXT(access, field),
	NUMBER(access, charged_outcome, NONE),
	TEXT(access, charged_type),
	TEXT(access, charged_field),
};

static const struct field code_fields[] = {
	ID(code, module, MODULES, NONE),
	NUMBER(code, offset, DELTA),
	NUMBER(code, elf_vaddr, DELTA),
	BYTES(code, bytes),
	NUMBER(code, arch, NONE),
	NUMBER(code, slot, NONE, .feature = FEATURE_GENERATED_CODE),
};

static const struct field source_fields[] = {
	TEXT(source, file),
	NUMBER(source, first_line, NONE),
	NUMBER(source, flags, NONE),
	TEXT(source, text),
};

static const struct field feature_fields[] = {
	TEXT(feature, name),
};

static const struct field function_fields[] = {
	TEXT(function, name),
	TEXT(function, file),
	NUMBER(function, first_line, NONE),
};

static const struct field state_fields[] = {
	ID(state, thread, THREADS, NONE), NUMBER(state, state, NONE),	 NUMBER(state, cause, NONE),
	ID(state, waker, THREADS, NONE),  NUMBER(state, time_ns, DELTA),
};

static const struct field arguments_fields[] = {
	ID(arguments, process, PROCESSES, DELTA),
	NUMBER(arguments, parent_pid, NONE),
	BYTES(arguments, text),
};

static const struct field allocation_fields[] = {
	NUMBER(allocation, change, NONE),      ID(allocation, thread, THREADS, NONE),
	ID(allocation, stack, STACKS, FRESH),  NUMBER(allocation, flags, NONE),
	ID(allocation, region, REGIONS, NONE), NUMBER(allocation, block, DELTA),
	NUMBER(allocation, time_ns, DELTA),    NUMBER(allocation, size, NONE),
	NUMBER(allocation, bytes, NONE),       NUMBER(allocation, calls, NONE),
};

_Static_assert(ARRAY_SIZE(sample_fields) == SAMPLE_COLUMN_COUNT, "enum sample_column lists them");
_Static_assert(ARRAY_SIZE(sample_fields) <= TABLE_MAX_COLUMNS, "the widest table fits");
_Static_assert(sizeof(struct trace_event) <= sizeof(union trace_row), "the largest row fits");
_Static_assert(TRACE_TABLE_COUNT <= TRACE_MAX_TABLES, "a set of tables fits in a word");

#define TABLE(row, title, table_flags)                                   \
	.name = (title), .flags = (table_flags), .fields = row##_fields, \
	.field_count = ARRAY_SIZE(row##_fields), .row_size = sizeof(struct trace_##row)
#define RECORDING(row) .recording_offset = offsetof(struct trace_##row, recording)
#define LOADED_INTO(vector) .vector_offset = offsetof(struct trace, vector)

/* The usual kinds of table that a reader cannot do without. */
#define DEFINITIONS (TABLE_REQUIRED | TABLE_HAS_IDS)
#define TIMED_ROWS (TABLE_REQUIRED | TABLE_SCANNED)

static const struct schema schemas[TRACE_TABLE_COUNT] = {
	[TRACE_END] = { .name = "end", .flags = TABLE_REQUIRED },
	[TRACE_PROPERTIES] = { TABLE(property, "properties", TABLE_REQUIRED), RECORDING(property),
			       LOADED_INTO(properties) },
	[TRACE_NOTICES] = { TABLE(notice, "notices", TABLE_REQUIRED), RECORDING(notice),
			    LOADED_INTO(notices) },
	[TRACE_EVENTS] = { TABLE(event, "events", DEFINITIONS | TABLE_OUTLIVES_EPOCHS),
			   LOADED_INTO(events) },
	[TRACE_TALLIES] = { TABLE(tally, "tallies", TABLE_REQUIRED) },
	[TRACE_MODULES] = { TABLE(module, "modules", DEFINITIONS), RECORDING(module),
			    LOADED_INTO(modules) },
	[TRACE_PROCESSES] = { TABLE(process, "processes", DEFINITIONS), RECORDING(process),
			      LOADED_INTO(processes) },
	[TRACE_THREADS] = { TABLE(thread, "threads", DEFINITIONS | TABLE_MERGED),
			    LOADED_INTO(threads) },
	[TRACE_MAPPINGS] = { TABLE(mapping, "mappings", TABLE_REQUIRED), LOADED_INTO(mappings) },
	[TRACE_FRAMES] = { TABLE(frame, "frames", DEFINITIONS | TABLE_MERGED),
			   LOADED_INTO(frames) },
	[TRACE_STACKS] = { TABLE(stack, "stacks", DEFINITIONS | TABLE_MERGED),
			   LOADED_INTO(stacks) },
	[TRACE_REGIONS] = { TABLE(region, "regions", DEFINITIONS | TABLE_MERGED),
			    LOADED_INTO(regions) },
	[TRACE_SYMBOLS] = { TABLE(symbol, "symbols", TABLE_REQUIRED | TABLE_SORTED),
			    LOADED_INTO(symbols) },
	[TRACE_RECORDS] = { TABLE(record, "records", TIMED_ROWS), RECORDING(record) },
	[TRACE_AUX] = { TABLE(aux, "AUX data", TIMED_ROWS), RECORDING(aux) },
	[TRACE_SAMPLES] = { TABLE(sample, "samples", TIMED_ROWS) },
	[TRACE_LINES] = { TABLE(line, "lines", TABLE_SORTED), LOADED_INTO(lines) },
	[TRACE_CODE] = { TABLE(code, "code", TABLE_SORTED), LOADED_INTO(code) },
	[TRACE_SOURCES] = { TABLE(source, "sources", TABLE_MERGED), LOADED_INTO(sources) },
	[TRACE_FEATURES] = { TABLE(feature, "features", TABLE_REQUIRED) },
	[TRACE_FUNCTIONS] = { TABLE(function, "functions", DEFINITIONS | TABLE_MERGED),
			      LOADED_INTO(functions) },
	[TRACE_STATES] = { TABLE(state, "states", TIMED_ROWS) },
	[TRACE_ARGUMENTS] = { TABLE(arguments, "arguments", 0), LOADED_INTO(arguments) },
	[TRACE_ALLOCATIONS] = { TABLE(allocation, "allocations", TIMED_ROWS) },
	[TRACE_ACCESSES] = { TABLE(access, "accesses", TABLE_SORTED), LOADED_INTO(accesses) },
};

const struct schema *schema_of(enum trace_table table)
{
	return &schemas[table];
}

uint64_t tables_with(unsigned int flags)
{
	uint64_t tables = 0;
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++)
		tables |= schemas[table].flags & flags ? BIT(table) : 0;
	return tables;
}

const char *trace_feature_name(enum trace_feature_id feature)
{
	static const char *const names[FEATURE_COUNT] = {
		[FEATURE_NONE] = "",
		[FEATURE_GENERATED_CODE] = "generated-code",
		[FEATURE_UNITS] = "units",
		[FEATURE_MANAGED_FRAMES] = "managed-frames",
		[FEATURE_SKID_CUTS] = "skid-cuts",
	};
	return names[feature];
}

const char schema_empty_text[] = "";

void schema_blank_row(const struct schema *schema, union trace_row *ret)
{
	const char *empty = schema_empty_text;
	memset(ret, 0, schema->row_size);
	for (size_t i = 0; i < schema->field_count; i++) {
		/* A span begins with its pointer too. */
		if (field_is_bytes(&schema->fields[i]) && schema->fields[i].kind != FIELD_STRUCT)
			memcpy(ret->bytes + schema->fields[i].offset, (const void *)&empty,
			       sizeof(empty));
	}
}
