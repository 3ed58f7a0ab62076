#include "record/target/breakpoints.h"

#include <elf.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include "common/base/cursor.h"
#include "common/base/proc_text.h"
#include "common/base/spawn.h"
#include "common/binary/elf/open.h"
#include "record/names/named_symbols.h"

/* x86 has this many, and so have Arm's cores for data. */
#define DEBUG_REGISTERS 4
#define AUXV_LIMIT (4 * KIB)

struct program {
	struct binary *binary;
	/* What the runtime addresses exceed the file's by, if it is running already. */
	uint64_t bias;
	bool is_running;
};

static void program_deinit(struct program *program)
{
	binary_destroy(program->binary);
}

static struct error *read_entry_point(uint32_t pid, bool is_64_bit, uint64_t *ret)
{
	struct short_text path = proc_path(pid, "auxv");
	AUTO_BUFFER struct buffer bytes = { 0 };
	TRY(file_read(path.text, AUXV_LIMIT, &bytes));
	for (struct cursor cur = cursor_of(buffer_span(&bytes)); cursor_remaining(&cur);) {
		uint64_t key = is_64_bit ? cursor_u64(&cur) : cursor_u32(&cur);
		*ret = is_64_bit ? cursor_u64(&cur) : cursor_u32(&cur);
		if (key == AT_ENTRY)
			return NULL;
	}
	return error_new("%s does not say where the program is loaded", path.text);
}

static struct error *open_program(const struct target *target, struct program *ret)
{
	if (target->kind == TARGET_COMMAND) {
		const char *name = target->program;
		AUTO_FREE char *found = strchr(name, '/') ? NULL : spawn_find_in_path(name);
		return error_advise(binary_open(found ?: name, &ret->binary),
				    "the command must be the program that has the symbol");
	}
	if (!target_is_tasks(target) || target->ids.count != 1)
		return error_usage("a name needs a command, or one process or thread");
	struct short_text path = proc_path(target->ids.items[0], "exe");
	TRY(binary_open(path.text, &ret->binary));
	TRY(read_entry_point(target->ids.items[0], ret->binary->is_64_bit, &ret->bias));
	ret->bias -= ret->binary->entry_vaddr;
	ret->is_running = true;
	return NULL;
}

static struct error *explain_absence(const struct target *target, struct named_symbols *symbols)
{
	struct error *err =
		error_usage("%s has no variable or function '%s'",
			    target->program ?: target->description, symbols->suggestion.word);
	if (symbols->suggestion.best)
		return suggestion_advise(&symbols->suggestion, err);
	return error_advise(err,
			    symbols->symtab->stripped
				    ? "it is stripped: install its debug symbols, or give an "
				      "address"
				    : "for one in a shared library, or one that each thread has "
				      "its own copy of, give an address");
}

/* The longest run at an address that one debug register watches. */
static uint64_t watchable_length(uint64_t address, uint64_t size)
{
	uint64_t length = HW_BREAKPOINT_LEN_8;
	while (length > 1 && (address % length || length > size))
		length /= 2;
	return length;
}

struct finder {
	struct event_list *list;
	const struct program *program;
	/* The place in the list of the spelling's last event so far, and how many it has. */
	size_t index, count;
	size_t spare_registers;
	/* As parsed. */
	struct event pattern;
};

/* Puts the suffix behind the symbol, or behind the name that the user chose. */
static struct error *rename_part(struct event_list *list, struct event *event, const char *suffix)
{
	if (!event->stem) {
		TRY_ALLOC(event->name = arena_printf(&list->storage, "%s%s", event->name, suffix));
		return NULL;
	}
	int length = (int)(strlen("mem:") + strlen(event->breakpoint_symbol));
	TRY_ALLOC(event->stem = arena_printf(&list->storage, "%.*s%s%s", length, event->stem,
					     suffix, event->stem + strnlen(event->stem, length)));
	return event_rename(list, event);
}

/* Gives false if there is no debug register for it. */
static struct error *add_part(struct finder *finder, uint64_t elf_vaddr, uint64_t length,
			      const char *suffix, bool *ret)
{
	struct event_list *list = finder->list;
	struct event *event = list->events.items[finder->index];
	bool is_alone = event_is_leader(event) && event_list_group_size(list, finder->index) == 1;
	*ret = !finder->count || (finder->spare_registers && is_alone);
	if (!*ret)
		return NULL;
	if (finder->count++) {
		finder->spare_registers--;
		finder->index++;
		TRY_ALLOC((event = arena_alloc(&list->storage, sizeof(*event))) &&
			  vector_splice(&list->events, finder->index, 0, 1));
		*event = finder->pattern;
		list->events.items[finder->index] = event->leader = event;
		TRY(rename_part(list, event, suffix));
	}
	const struct program *program = finder->program;
	event->attr.bp_addr = elf_vaddr + program->bias;
	event->attr.bp_len = length;
	if (!program->is_running && program->binary->elf_type == ET_DYN)
		event->breakpoint_program = (struct movable_program){ program->binary->entry_vaddr,
								      program->binary->is_64_bit };
	return NULL;
}

/* Adds the bytes that stay unwatched to `*missed`. */
static struct error *watch_symbol(struct finder *finder, const struct symbol *symbol,
				  uint64_t displacement, uint64_t *missed)
{
	uint64_t elf_vaddr, fixed_length = finder->pattern.attr.bp_len;
	if ((displacement && displacement >= symbol->size) ||
	    !binary_offset_to_vaddr(finder->program->binary, symbol->offset, &elf_vaddr))
		return error_usage("%s is only %" PRIu64 " bytes long", symbol->name, symbol->size);
	uint64_t end = fixed_length ? displacement + 1 : MAX(symbol->size, 1);
	for (uint64_t done = displacement, length; done < end; done += length) {
		length = fixed_length ?: watchable_length(elf_vaddr + done, end - done);
		char suffix[sizeof("+18446744073709551615")];
		if (done == displacement)
			snprintf(suffix, sizeof(suffix), "@%#" PRIx64, elf_vaddr + done);
		else
			snprintf(suffix, sizeof(suffix), "+%" PRIu64, done - displacement);
		bool fits;
		TRY(add_part(finder, elf_vaddr + done, length, suffix, &fits));
		if (!fits) {
			*missed += end - done;
			break;
		}
	}
	return NULL;
}

static struct error *find_one(struct finder *finder, const struct target *target)
{
	struct event *event = finder->list->events.items[finder->index];
	finder->pattern = *event;
	finder->count = 0;
	AUTO_FREE char *name = strdup(event->breakpoint_symbol);
	TRY_ALLOC(name);
	uint64_t displacement = name_take_displacement(name), missed = 0;
	AUTO_NAMED_SYMBOLS struct named_symbols symbols = { 0 };
	bool is_code = event->attr.bp_type == HW_BREAKPOINT_X;
	TRY(named_symbols_init(&symbols, finder->program->binary, name, is_code));
	if (!symbols.found.count)
		return explain_absence(target, &symbols);
	vector_for_each(candidate, &symbols.found) {
		if (candidate->function && !is_code)
			return error_usage("%s is a function\nto see its calls, write mem:%s:x",
					   name, name);
		TRY(watch_symbol(finder, &candidate->symbol, displacement, &missed));
	}
	if (!missed)
		return NULL;
	if (is_code)
		return event_list_notice(
			finder->list, EVENT_NOTICE_SUBSTITUTION, event,
			"%s watches %zu of the %zu functions of that name, for lack "
			"of debug registers\nchoose one by its mangled name",
			event->typed, finder->count, symbols.found.count);
	return event_list_notice(finder->list, EVENT_NOTICE_SUBSTITUTION, event,
				 "%s leaves the last %" PRIu64
				 " bytes of %s unwatched, for lack of "
				 "debug registers\nchoose a part, as in mem:%s+OFFSET/8",
				 event->typed, missed, name, name);
}

struct error *breakpoints_find(struct event_list *list, const struct target *target)
{
	AUTO(program_deinit) struct program program = { 0 };
	struct finder finder = { list, &program, .spare_registers = DEBUG_REGISTERS };
	vector_for_each(event, &list->events)
		finder.spare_registers -=
			finder.spare_registers && (*event)->attr.type == PERF_TYPE_BREAKPOINT;
	for (; finder.index < list->events.count; finder.index++) {
		const struct event *event = list->events.items[finder.index];
		if (!event->breakpoint_symbol)
			continue;
		struct error *err = program.binary ? NULL : open_program(target, &program);
		TRY(error_wrap(err ?: find_one(&finder, target), "%s", event->typed));
	}
	return NULL;
}

static struct error *move_breakpoints(const void *context, pid_t pid)
{
	const struct event_set *set = context;
	vector_for_each(opened, &set->opened) {
		const struct movable_program *program = &opened->event->breakpoint_program;
		if (!program->entry_vaddr)
			continue;
		uint64_t entry_addr;
		TRY(read_entry_point(pid, program->is_64_bit, &entry_addr));
		/*
		 * The kernel wants all else as it has it now, after the exec has enabled the event.
		 */
		struct perf_attr attr = opened->event->attr;
		attr.bp_addr += entry_addr - program->entry_vaddr;
		attr.disabled &= !attr.enable_on_exec;
		attr.enable_on_exec = 0;
		if (ioctl(opened->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) < 0)
			return error_from_errno("cannot move %s to where the program is loaded",
						opened->event->name);
	}
	return NULL;
}

struct error *breakpoints_release(struct launch *launch, const struct event_set *set)
{
	vector_for_each(opened, &set->opened) {
		if (opened->event->breakpoint_program.entry_vaddr)
			return launch_release_through(launch, move_breakpoints, set);
	}
	return launch_release(launch);
}
