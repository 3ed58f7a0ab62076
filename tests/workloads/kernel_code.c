/*
 * kernel_code NAME [FILE]: loads a BPF program of that name, prints a line, and then runs it for
 * ever. In between it reads the file, which may be a kernel module's.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 2000

static int load(const char *name)
{
	static struct bpf_insn code[LENGTH] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = LENGTH };
	attr.insns = (uintptr_t)code;
	attr.license = (uintptr_t) "MIT";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	static char bytes[4096];
	static union bpf_attr run = { .test = { .data_size_in = 64, .repeat = 1000 } };
	run.test.prog_fd = load(argv[1]);
	run.test.data_in = (uintptr_t)bytes;
	int fd = argc > 2 ? open(argv[2], O_RDONLY) : -1;
	puts("loaded");
	fflush(stdout);
	while (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0) {
		for (int i = 0; i < 20 && fd >= 0 && pread(fd, bytes, sizeof(bytes), 0) > 0;)
			i++;
	}
	perror("bpf");
	return 1;
}
