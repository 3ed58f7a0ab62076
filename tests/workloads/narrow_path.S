/* A 32-bit program with a transaction, for a made hardware trace. It never runs. */
	.globl _start, own_address, transaction, aborted, fallback
_start:
	call own_address
own_address:
	pop %ebx
	call transaction
	int $0x80
transaction:
	xbegin fallback
	/* In 64-bit code, this would be a prefix. */
	inc %eax
aborted:
	nop
	xend
fallback:
	ret
