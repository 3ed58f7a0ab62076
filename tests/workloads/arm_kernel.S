/* Stands in for an arm64 kernel in made hardware traces. It never runs. */
	.macro function name
	.globl \name
	.type \name, %function
\name:
	.endm

	.text
	function _text
	nop
	.size _text, . - _text

	function enter_kernel
	bl serve
	eret
	.size enter_kernel, . - enter_kernel

	function serve
	nop
	ret
	.size serve, . - serve
