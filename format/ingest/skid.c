#include "format/ingest/skid.h"

#include "format/ingest/naming.h"

/* Tells one function from another. Code of a module without any symbols is all one function. */
struct function_key {
	const struct module *module;
	uint32_t slot;
	uint64_t start;
};

static bool is_native(struct address address)
{
	return address.mode == ADDRESS_USER || address.mode == ADDRESS_KERNEL;
}

static struct error *find_function(const struct resolver *resolver, struct address address,
				   struct function_key *ret)
{
	struct module *module;
	struct trace_frame frame;
	TRY(resolve_place(resolver, address, &module, &frame));
	struct symbol symbol = { 0 };
	/* Each piece of a JIT's code has a slot of its own. */
	if (module && !module->jit)
		TRY(naming_find_symbol(resolver->modules, resolver->kernel, module,
				       frame_lookup_offset(&frame), &symbol));
	*ret = (struct function_key){ module, frame.slot, symbol.offset };
	return NULL;
}

static struct error *is_in_function(const struct resolver *resolver, struct address address,
				    struct function_key function, bool *ret)
{
	*ret = false;
	if (!is_native(address))
		return NULL;
	struct function_key found;
	TRY(find_function(resolver, address, &found));
	*ret = found.module == function.module && found.slot == function.slot &&
	       found.start == function.start;
	return NULL;
}

/*
 * IBS marks its samples exact at any precise level, and old PEBS leaves some of its own unmarked.
 */
static bool may_have_skidded(const struct perf_attr *attr, const struct sample *sample)
{
	return (attr->precise_ip || sample->row.flags & PERF_RECORD_MISC_EXACT_IP) &&
	       sample->has_ip && !sample->branches_are_calls;
}

/* Keeps the sampled address, and the callers from `first` on. */
static struct error *keep_from(const struct resolver *resolver, size_t first,
			       struct callers *callers)
{
	struct address *addresses = callers->addresses.items;
	size_t kept = callers->addresses.count - first;
	memmove(addresses + 1, addresses + first, kept * sizeof(*addresses));
	callers->addresses.count = 1 + kept;
	struct mapping_finder finder = { .space = &resolver->context->space };
	return resolve_fingerprints(callers, &finder, resolver->kernel);
}

struct error *skid_trim_callers(const struct resolver *resolver, const struct perf_attr *attr,
				const struct sample *sample, struct callers *callers)
{
	const struct address *addresses = callers->addresses.items;
	size_t count = callers->addresses.count;
	/* A stack that has its end already was trimmed when it was first stored. */
	if (count < 2 || !may_have_skidded(attr, sample) || sample->end)
		return NULL;
	bool entered_kernel =
		addresses[0].mode == ADDRESS_USER && addresses[1].mode == ADDRESS_KERNEL;
	if (!is_native(addresses[0]) || !(callers->interrupted_addr || entered_kernel))
		return NULL;

	struct function_key function;
	TRY(find_function(resolver, addresses[0], &function));
	struct address interrupted = { callers->interrupted_addr, .mode = addresses[0].mode };
	bool found = false;
	if (!entered_kernel)
		TRY(is_in_function(resolver, interrupted, function, &found));
	if (found)
		return NULL;
	for (size_t i = 1; i < count; i++) {
		TRY(is_in_function(resolver, addresses[i], function, &found));
		if (found)
			return keep_from(resolver, i + 1, callers);
	}
	callers->end = STACK_CUT_SKID;
	return keep_from(resolver, count, callers);
}
