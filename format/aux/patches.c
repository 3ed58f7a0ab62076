#include "format/aux/patches.h"

#include "common/base/cursor.h"

void patches_deinit(struct patches *patches)
{
	vector_deinit(&patches->all);
	vector_deinit(&patches->times);
}

struct error *patches_add(struct patches *patches, const struct trace_record *record)
{
	struct cursor body = cursor_of(record->body);
	struct patch patch = { .runtime_addr = cursor_u64(&body), .time_ns = record->time_ns };
	uint16_t old_size = cursor_u16(&body), new_size = cursor_u16(&body);
	struct span before = cursor_bytes(&body, old_size), after = cursor_bytes(&body, new_size);
	if (body.failed || !old_size || old_size != new_size || old_size > PATCH_MAX_BYTES)
		return NULL;
	patch.size = old_size;
	memcpy(patch.before, before.data, old_size);
	memcpy(patch.after, after.data, new_size);
	TRY_ALLOC(vector_push(&patches->all, patch) &&
		  vector_push(&patches->times, (struct patch_time){ patch.time_ns }));
	return NULL;
}

static int compare_patches(const void *left, const void *right)
{
	const struct patch *a = left, *b = right;
	return COMPARE(a->runtime_addr, b->runtime_addr) ?: COMPARE(a->time_ns, b->time_ns);
}

static int compare_times(const void *left, const void *right)
{
	const struct patch_time *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns);
}

void patches_sort(struct patches *patches)
{
	vector_sort(&patches->all, compare_patches);
	vector_sort(&patches->times, compare_times);
}

size_t patches_made(const struct patches *patches, uint64_t time_ns, uint64_t *ret_until_ns)
{
	size_t count = vector_upper_bound(&patches->times, time_ns, time_ns);
	*ret_until_ns =
		count < patches->times.count ? patches->times.items[count].time_ns : UINT64_MAX;
	return count;
}

void patches_apply(const struct patches *patches, uint64_t time_ns, uint64_t runtime_addr,
		   uint8_t *code, size_t size)
{
	size_t first =
		vector_upper_bound(&patches->all, runtime_addr, runtime_addr - PATCH_MAX_BYTES);
	size_t end = vector_upper_bound(&patches->all, runtime_addr, runtime_addr + size - 1);
	for (size_t i = first; i < end; i++) {
		const struct patch *patch = &patches->all.items[i];
		bool is_made = patch->time_ns <= time_ns;
		/* Of those still to come, only an address's first tells what was there. */
		if (!is_made && i > first && patch[-1].runtime_addr == patch->runtime_addr)
			continue;
		for (size_t byte = 0; byte < patch->size; byte++) {
			uint64_t index = patch->runtime_addr + byte - runtime_addr;
			if (index < size)
				code[index] = is_made ? patch->after[byte] : patch->before[byte];
		}
	}
}
