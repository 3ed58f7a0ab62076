#include "format/aux/step.h"

const char *step_kind_name(enum step_kind kind)
{
	static const char *const names[STEP_KIND_COUNT] = {
		[STEP_JUMP] = "jmp",
		[STEP_CONDITIONAL] = "jcc",
		[STEP_INDIRECT_JUMP] = "jmp",
		[STEP_CALL] = "call",
		[STEP_RETURN] = "return",
		[STEP_SYSCALL] = "syscall",
		[STEP_SYSTEM_RETURN] = "sysret",
		[STEP_INTERRUPT] = "async",
		[STEP_ABORT] = "tx abrt",
		[STEP_BEGIN] = "tr strt",
		[STEP_OVERFLOW] = "overflow",
		[STEP_LOST_DATA] = "lost data",
		[STEP_NO_CODE] = "missing code",
		[STEP_MISMATCH] = "mismatch",
	};
	return kind < STEP_KIND_COUNT && names[kind] ? names[kind] : "";
}
