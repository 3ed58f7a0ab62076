/* libFuzzer's way in to the target that PMREC_FUZZ_TARGET names. */
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct fuzz_target *target;
	target = target ?: fuzz_target_find(getenv("PMREC_FUZZ_TARGET") ?: "");
	target->run(span_of(data, size));
	return 0;
}
