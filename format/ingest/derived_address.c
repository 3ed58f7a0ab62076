#include "format/ingest/derived_address.h"

/* Beyond this many, all are forgotten, so that memory does not grow with time. */
#define MOST_DERIVATIONS (512 * KIB)
/* The general registers and the instruction pointer, without flags and segments. */
#define X86_REGISTERS 0xff01ff
#define X86_INSTRUCTION_POINTER 8
/* On arm64 the top byte of a pointer is a tag, which the hardware ignores. */
#define ARM64_ADDRESS_BITS 56
#define UNKNOWN_SOURCE (PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(TLB, NA))

void address_deriver_deinit(struct address_deriver *deriver)
{
	routine_deinit(&deriver->routine);
	map_deinit(&deriver->functions);
	vector_deinit(&deriver->derivations);
}

uint64_t derived_address_registers(enum arch arch)
{
	return arch == ARCH_X86_64  ? X86_REGISTERS
	       : arch == ARCH_ARM64 ? BIT(ARM64_PROGRAM_COUNTER + 1) - 1
				    : 0;
}

static uint32_t data_source_of(const struct routine *routine, uint32_t index)
{
	const struct memory_access *access = &routine->steps.items[index].operation.access;
	bool writes = access->writes || routine_load_is_stored_back(routine, index);
	return (access->reads ? PERF_MEM_S(OP, LOAD) : 0) | (writes ? PERF_MEM_S(OP, STORE) : 0) |
	       (access->is_atomic ? PERF_MEM_S(LOCK, LOCKED) : 0) | UNKNOWN_SOURCE;
}

/* The address in terms of the registers after the operation, if they still give it. */
static bool address_afterwards(const struct operation *operation, struct address_form *address)
{
	uint32_t lost = operation->written;
	if (operation->step && operation->stepped == address->base) {
		address->displacement -= operation->step;
		lost &= ~register_bit(address->base);
	}
	return !(lost & (register_bit(address->base) | register_bit(address->index)));
}

/* False if a sample there is charged to no access. */
static bool plan_derivation(const struct routine *routine, uint32_t sampled, struct derivation *ret)
{
	const struct routine_step *steps = routine->steps.items;
	uint32_t charged = routine_charged_access(routine, sampled);
	uint64_t start_vaddr = steps[0].operation.elf_vaddr;
	*ret = (struct derivation){ .position = steps[sampled].operation.elf_vaddr - start_vaddr,
				    .data_source = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE) |
						   UNKNOWN_SOURCE };
	if (charged >= routine->steps.count)
		return charged == UNDECIDED_STEP;
	const struct operation *operation = &steps[charged].operation;
	ret->data_source = data_source_of(routine, charged);
	ret->address = operation->access.address;
	if (ret->address.is_in_binary)
		ret->address.displacement = (int64_t)(ret->address.displacement - start_vaddr);
	ret->has_address = operation->access.has_address &&
			   (charged == sampled || address_afterwards(operation, &ret->address));
	return true;
}

/* Gives the pair of the function's first derivation and the one behind its last. */
static struct error *plan_function(struct address_deriver *deriver, const struct module *module,
				   const struct symbol *function, uint64_t *ret)
{
	uint64_t key = hash_word(module->row.serial) ^ function->offset;
	const uint64_t *known = map_find(&deriver->functions, key);
	if (known) {
		*ret = *known;
		return NULL;
	}
	if (deriver->derivations.count + deriver->functions.count > MOST_DERIVATIONS) {
		map_clear(&deriver->functions);
		deriver->derivations.count = 0;
	}
	size_t first = deriver->derivations.count;
	struct routine *routine = &deriver->routine;
	TRY_OPTIONAL(routine_load(routine, module->binary, function->offset, function->size));
	for (uint32_t i = 0; i < routine->steps.count; i++) {
		struct derivation derivation;
		if (plan_derivation(routine, i, &derivation))
			TRY_ALLOC(vector_push(&deriver->derivations, derivation));
	}
	*ret = map_pair(first, deriver->derivations.count);
	TRY_ALLOC(map_put(&deriver->functions, key, *ret));
	return NULL;
}

/* Gives NULL if a sample at that address says nothing of data. */
static struct error *find_derivation(struct address_deriver *deriver,
				     const struct resolver *resolver, uint64_t runtime_addr,
				     const struct derivation **ret)
{
	*ret = NULL;
	struct module *module;
	struct trace_frame frame;
	TRY(resolve_place(resolver, (struct address){ runtime_addr, .mode = ADDRESS_USER }, &module,
			  &frame));
	const struct symtab *symtab = module ? module_symbols(resolver->modules, module) : NULL;
	const struct symbol *function = symtab ? symtab_find(symtab, frame.offset) : NULL;
	if (!function || !module->binary || frame.flags & FRAME_GUESSED)
		return NULL;
	uint64_t range = 0, position = frame.offset - function->offset;
	TRY(plan_function(deriver, module, function, &range));
	uint32_t first = range >> 32, end = (uint32_t)range;
	if (first == end)
		return NULL;
	struct {
		const struct derivation *items;
		size_t count;
	} own = { deriver->derivations.items + first, end - first };
	size_t after = vector_upper_bound(&own, position, position);
	if (after && own.items[after - 1].position == position)
		*ret = &own.items[after - 1];
	return NULL;
}

struct sampled_registers {
	enum arch arch;
	uint64_t mask;
	/* The ABI word, and then one for each bit of the mask. */
	struct span words;
};

static uint64_t by_perf_number(const struct sampled_registers *registers, unsigned int number)
{
	return span_u64_at(registers->words,
			   1 + __builtin_popcountll(registers->mask & (BIT(number) - 1)));
}

static uint64_t by_dwarf_number(const struct sampled_registers *registers, uint8_t number)
{
	static const uint8_t x86[GENERAL_REGISTERS] = { 0,  3,	2,  1,	4,  5,	6,  7,
							16, 17, 18, 19, 20, 21, 22, 23 };
	if (number == NO_REGISTER)
		return 0;
	return by_perf_number(registers, registers->arch == ARCH_X86_64 ? x86[number] : number);
}

static uint64_t evaluate(const struct derivation *derivation,
			 const struct sampled_registers *registers, uint64_t ip)
{
	const struct address_form *form = &derivation->address;
	uint64_t index = by_dwarf_number(registers, form->index);
	if (form->index_width != INDEX_WHOLE)
		index = form->index_width == INDEX_SIGNED_32 ? (uint64_t)(int32_t)index
							     : (uint32_t)index;
	uint64_t base = form->is_in_binary ? ip - derivation->position
					   : by_dwarf_number(registers, form->base);
	uint64_t runtime_addr = base + index * form->scale + form->displacement;
	return registers->arch == ARCH_ARM64 ? runtime_addr % BIT(ARM64_ADDRESS_BITS)
					     : runtime_addr;
}

/* The registers are those of the interrupt, which comes later than a precise sample's address. */
static bool are_of_sample(const struct sampled_registers *registers, const struct sample *sample)
{
	uint64_t needed = derived_address_registers(registers->arch);
	unsigned int counter =
		registers->arch == ARCH_X86_64 ? X86_INSTRUCTION_POINTER : ARM64_PROGRAM_COUNTER;
	uint32_t flags = sample->row.flags;
	return needed && (registers->mask & needed) == needed &&
	       (flags & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
	       !(flags & PERF_RECORD_MISC_EXACT_IP) &&
	       span_u64_at(registers->words, 0) == PERF_SAMPLE_REGS_ABI_64 &&
	       by_perf_number(registers, counter) == sample->ip;
}

struct error *address_derive(struct address_deriver *deriver, const struct resolver *resolver,
			     const struct perf_attr *attr, const struct sample *sample,
			     struct trace_sample *row)
{
	struct sampled_registers registers = { resolver->modules->options->arch,
					       attr->sample_regs_user, sample->row.user_regs };
	if (row->data_addr || !are_of_sample(&registers, sample))
		return NULL;
	const struct derivation *derivation;
	TRY(find_derivation(deriver, resolver, sample->ip, &derivation));
	if (!derivation)
		return NULL;
	row->data_addr = derivation->has_address ? evaluate(derivation, &registers, sample->ip) : 0;
	row->data_source = derivation->data_source;
	return NULL;
}
