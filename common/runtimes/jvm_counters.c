#include "common/runtimes/jvm_counters.h"

#include "common/base/cursor.h"

/* The bytes ca fe c0 c0. */
#define COUNTERS_MAGIC 0xc0c0feca
#define FIRST_JAVA_WITH_MAPS 16

struct counters_header {
	uint32_t magic;
	uint8_t is_little_endian, major, minor, is_accessible;
	uint32_t used, overflow;
	uint64_t changed;
	uint32_t first_entry, entry_count;
};

/* The offsets count from the entry's start. */
struct counter_entry {
	uint32_t size, name_offset, length;
	uint8_t type, flags, unit, variability;
	uint32_t value_offset;
};

/* A cursor at the counter's value, which has failed if there is no such counter. */
static struct cursor find_counter(struct span file, const char *wanted)
{
	struct cursor cur = cursor_of(file);
	struct counters_header header = CURSOR_READ(&cur, struct counters_header);
	uint64_t start = header.first_entry;
	for (uint32_t i = 0; header.magic == COUNTERS_MAGIC && i < header.entry_count; i++) {
		cursor_seek(&cur, start);
		struct counter_entry entry = CURSOR_READ(&cur, struct counter_entry);
		cursor_seek(&cur, start + entry.name_offset);
		const char *name = cursor_string(&cur);
		if (cur.failed || !entry.size)
			break;
		if (strcmp(name, wanted) == 0) {
			cursor_seek(&cur, start + entry.value_offset);
			return cur;
		}
		start += entry.size;
	}
	cur.failed = true;
	return cur;
}

enum jvm_readiness jvm_counters_judge(struct span file)
{
	struct cursor started = find_counter(file, "sun.rt.vmInitDoneTime");
	/* A JVM says that it has started some time before it publishes its properties. */
	struct cursor version = find_counter(file, "java.property.java.vm.specification.version");
	const char *version_text = cursor_string(&version);
	if (!cursor_u64(&started) || !version_text || !*version_text)
		return JVM_STARTING;
	/* The first of these digits says whether it takes requests. */
	struct cursor capabilities = find_counter(file, "sun.rt.jvmCapabilities");
	bool has_maps = strtoul(version_text, NULL, 10) >= FIRST_JAVA_WITH_MAPS;
	return cursor_u8(&capabilities) == '1' && has_maps ? JVM_READY : JVM_UNABLE;
}
