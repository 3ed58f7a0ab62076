#include "common/binary/elf/kallsyms.h"

#include <errno.h>

#include "common/base/text.h"
#include "common/binary/elf/kallsyms_cache.h"

#define READ_SIZE (16 * KIB)
#define MAX_SYMBOLS (8U << 20)
#define PAGE_BYTES 4096
/* No function is this long: the next symbol is beyond a hole. */
#define MAX_SYMBOL_SIZE MIB
/* Per-CPU symbols start at 0, so a few zero addresses do not show that all are hidden. */
#define HIDDEN_AFTER 64

struct kallsyms {
	/* -1 once everything is read. */
	int fd;
	struct buffer unparsed;
	kallsyms_entry_vector entries;
	/* The kernel's text from the cache, which answers before anything more is read. */
	kallsyms_entry_vector cached;
	struct file_view cache;
	/* The kernel proper comes first and in order. Modules follow in none. */
	bool unsorted;
	size_t zero_addresses;
	struct arena names;
};

/* Parses "ADDRESS TYPE NAME", with "\t[MODULE]" behind it for a module. */
static struct error *parse_line(struct kallsyms *kallsyms, char *line)
{
	char *rest;
	struct kallsyms_entry entry = { .runtime_addr = strtoull(line, &rest, 16), .module = "" };
	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return NULL;
	entry.type = rest[1];
	kallsyms->zero_addresses += !entry.runtime_addr;
	char *name = rest + 3, *module = strchrnul(name, '\t');
	if (!entry.runtime_addr || entry.type == 'A' || entry.type == 'a' || name[0] == '$')
		return NULL;
	if (kallsyms->entries.count == MAX_SYMBOLS)
		return error_new("the kernel's symbol list has over %u entries", MAX_SYMBOLS);

	const struct kallsyms_entry *last =
		kallsyms->entries.count ? vector_last(&kallsyms->entries) : NULL;
	TRY_ALLOC(entry.name = arena_copy(&kallsyms->names, span_of(name, module - name)));
	if (module[0] && module[1] == '[') {
		module += 2;
		*strchrnul(module, ']') = '\0';
		bool same = last && strcmp(last->module, module) == 0;
		TRY_ALLOC(entry.module =
				  same ? last->module : arena_strdup(&kallsyms->names, module));
	}
	kallsyms->unsorted |= entry.module[0] || (last && entry.runtime_addr < last->runtime_addr);
	TRY_ALLOC(vector_push(&kallsyms->entries, entry));
	return NULL;
}

static struct error *parse_whole_lines(struct kallsyms *kallsyms)
{
	struct buffer *text = &kallsyms->unparsed;
	TRY(buffer_check(text));
	size_t start = 0;
	for (uint8_t *end; (end = memchr(text->data + start, '\n', text->size - start));) {
		*end = '\0';
		TRY(parse_line(kallsyms, (char *)text->data + start));
		start = end + 1 - text->data;
	}
	buffer_consume(text, start);
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct kallsyms_entry *a = left, *b = right;
	return COMPARE(a->runtime_addr, b->runtime_addr);
}

static struct error *finish(struct kallsyms *kallsyms)
{
	close_at(&kallsyms->fd);
	buffer_put_u8(&kallsyms->unparsed, '\n');
	TRY(parse_whole_lines(kallsyms));
	if (kallsyms->unsorted)
		vector_sort(&kallsyms->entries, compare_entries);
	return NULL;
}

static struct error *read_more(struct kallsyms *kallsyms)
{
	char bytes[READ_SIZE];
	ssize_t size = read(kallsyms->fd, bytes, sizeof(bytes));
	if (size < 0)
		return errno == EINTR ? NULL : error_from_errno("cannot read the kernel's symbols");
	if (size == 0 || kallsyms->unparsed.size > MIB)
		return finish(kallsyms);
	buffer_put(&kallsyms->unparsed, bytes, size);
	return parse_whole_lines(kallsyms);
}

static struct error *kallsyms_create(struct kallsyms **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	(*ret)->fd = -1;
	return NULL;
}

struct error *kallsyms_open(const char *path, struct kallsyms **ret)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	TRY(kallsyms_create(&kallsyms));
	TRY(file_open_regular(path, &kallsyms->fd));
	*ret = take_ptr(&kallsyms);
	return NULL;
}

struct error *kallsyms_parse(struct span text, struct kallsyms **ret)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	TRY(kallsyms_create(&kallsyms));
	buffer_put_span(&kallsyms->unparsed, text);
	TRY(finish(kallsyms));
	*ret = take_ptr(&kallsyms);
	return NULL;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	close_at(&kallsyms->fd);
	buffer_deinit(&kallsyms->unparsed);
	vector_deinit(&kallsyms->entries);
	vector_deinit(&kallsyms->cached);
	file_view_deinit(&kallsyms->cache);
	arena_deinit(&kallsyms->names);
	free(kallsyms);
}

static bool is_hidden(const struct kallsyms *kallsyms)
{
	return !kallsyms->entries.count &&
	       kallsyms->zero_addresses > (kallsyms->fd < 0 ? 0 : HIDDEN_AFTER);
}

static struct error *hidden_error(void)
{
	return error_with_code(EPERM,
			       "the kernel hides the addresses of its symbols from this user\n"
			       "record as root, or run: sudo sysctl kernel.kptr_restrict=0 "
			       "kernel.perf_event_paranoid=1");
}

static bool spans(const kallsyms_entry_vector *sorted, uint64_t runtime_addr)
{
	/* On arm64, modules lie below the kernel. */
	return sorted->count && sorted->items[0].runtime_addr <= runtime_addr &&
	       vector_last(sorted)->runtime_addr > runtime_addr;
}

static struct error *read_past(struct kallsyms *kallsyms, uint64_t runtime_addr)
{
	while (kallsyms->fd >= 0 && !is_hidden(kallsyms) &&
	       (kallsyms->unsorted || !spans(&kallsyms->entries, runtime_addr)))
		TRY(read_more(kallsyms));
	return is_hidden(kallsyms) ? hidden_error() : NULL;
}

/* The linker's marks for where parts of the kernel begin and end. */
static bool is_boundary(const char *name)
{
	return name[0] == '_' &&
	       (text_ends_with(name, "text_start") || text_ends_with(name, "text_end") ||
		strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
		strcmp(name, "_etext") == 0 || strcmp(name, "_sinittext") == 0 ||
		strcmp(name, "_einittext") == 0 || strcmp(name, "_end") == 0);
}

static size_t rank_of(const struct kallsyms_entry *entry)
{
	if (is_boundary(entry->name))
		return SIZE_MAX;
	/* A system call without arguments has a stub for each ABI at one address. */
	bool other_abi = text_starts_with(entry->name, "__ia32_");
	bool local = entry->type >= 'a';
	return (size_t)other_abi << 16 | (size_t)local << 8 | MIN(strspn(entry->name, "_"), 255);
}

/* Sizes are not listed: a symbol reaches the next of its module, or else the end of its page. */
static uint64_t size_before(const kallsyms_entry_vector *sorted, size_t next_index)
{
	const struct kallsyms_entry *entry = &sorted->items[next_index - 1], *next = entry + 1;
	uint64_t to_page_end = PAGE_BYTES - entry->runtime_addr % PAGE_BYTES;
	if (next_index == sorted->count)
		return to_page_end;
	uint64_t distance = next->runtime_addr - entry->runtime_addr;
	bool adjacent = strcmp(entry->module, next->module) == 0 && distance <= MAX_SYMBOL_SIZE;
	return adjacent ? distance : MIN(distance, to_page_end);
}

struct error *kallsyms_find(struct kallsyms *kallsyms, uint64_t runtime_addr,
			    struct kallsyms_symbol *ret)
{
	*ret = (struct kallsyms_symbol){ .module = "" };
	const kallsyms_entry_vector *sorted = &kallsyms->cached;
	if (!spans(sorted, runtime_addr)) {
		TRY(read_past(kallsyms, runtime_addr));
		sorted = &kallsyms->entries;
	}
	size_t next = vector_upper_bound(sorted, runtime_addr, runtime_addr);
	if (!next)
		return NULL;
	const struct kallsyms_entry *entries = sorted->items, *best = &entries[next - 1];
	for (size_t i = next - 1; i-- && entries[i].runtime_addr == best->runtime_addr;) {
		if (rank_of(&entries[i]) <= rank_of(best))
			best = &entries[i];
	}
	uint64_t size = size_before(sorted, next);
	if (runtime_addr - best->runtime_addr < size && !is_boundary(best->name))
		*ret = (struct kallsyms_symbol){ { best->runtime_addr, size, best->name },
						 best->module };
	return NULL;
}

struct error *kallsyms_list_functions(struct kallsyms *kallsyms, u64_vector *ret)
{
	TRY(read_past(kallsyms, UINT64_MAX));
	uint64_t text_end = 0;
	vector_for_each(entry, &kallsyms->entries) {
		if (strcmp(entry->name, "_etext") == 0)
			text_end = entry->runtime_addr;
	}
	vector_for_each(entry, &kallsyms->entries) {
		bool is_alias = ret->count && *vector_last(ret) == entry->runtime_addr;
		bool is_kept = entry->module[0] || entry->runtime_addr < text_end;
		if (strchr("tTwW", entry->type) && is_kept && !is_alias)
			TRY_ALLOC(vector_push(ret, entry->runtime_addr));
	}
	return NULL;
}

struct error *kallsyms_text_start(struct kallsyms *kallsyms, uint64_t *ret)
{
	*ret = 0;
	while (kallsyms->fd >= 0 && !is_hidden(kallsyms) && kallsyms->entries.count < HIDDEN_AFTER)
		TRY(read_more(kallsyms));
	vector_for_each(entry, &kallsyms->entries) {
		if (!*ret && strcmp(entry->name, "_text") == 0)
			*ret = entry->runtime_addr;
	}
	return is_hidden(kallsyms) ? hidden_error() : NULL;
}

struct error *kallsyms_use_cache(struct kallsyms *kallsyms, uint64_t text_addr)
{
	if (!text_addr || kallsyms_cache_load(text_addr, &kallsyms->cache, &kallsyms->cached) ||
	    !kallsyms_cache_is_writable())
		return NULL;
	TRY(read_past(kallsyms, UINT64_MAX));
	kallsyms_cache_save(text_addr, &kallsyms->entries);
	return NULL;
}
