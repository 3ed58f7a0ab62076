/* A program for arm64 that is never run: tests make hardware traces of it, whose path is known. */
	.macro function name
	.globl \name
	.type \name, %function
\name:
	.endm

	.text
	function _start
	mov x19, #100
again:	bl load
	bl store
	subs x19, x19, #1
loop:	b.ne again
	svc #0
	b _start
	.size _start, . - _start

	function load
	ldr x0, [x1]
	/* More instructions than one step of a decoded path holds. */
	.rept 20
	add x0, x0, #1
	.endr
	ret
	.size load, . - load

	function store
	str x0, [x1]
	ret
	.size store, . - store

	.data
	.type table, %object
table:	.zero 64
	.size table, . - table
