#include "common/binary/unwind/walk.h"

bool walk_locate(const struct walk *walk, bool interrupted, uint64_t *runtime_addr,
		 struct unwind_code *ret)
{
	const struct machine *machine = walk->state.machine;
	uint64_t address = *runtime_addr;
	/* A recording does not say how many bits the signature takes, so each size is tried. */
	const uint8_t *bits = machine->address_bits;
	do {
		if (*bits)
			address &= BIT(*bits++) - 1;
		*ret = (struct unwind_code){ 0 };
		if (walk->input->locate(walk->input->context, address - !interrupted, ret)) {
			if (ret->cfi && ret->cfi->code.binary->arch != machine->arch)
				ret->cfi = NULL;
			ret->runtime_addr = address - !interrupted;
			*runtime_addr = address;
			return true;
		}
	} while (*bits);
	*ret = (struct unwind_code){ 0 };
	return false;
}
