/* Stands in for an x86-64 kernel in made hardware traces. It never runs. */
.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

	.text
function _text
	nop
end _text

function enter_system_call
	call serve
leave_system_call:
	sysretq
end enter_system_call

function serve
static_branch:
	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00
served:
	ret
unlikely:
	ptwrite %rax
unlikely_end:
	jmp served
end serve

function enter_interrupt
	iretq
end enter_interrupt
