/* bpf_program_exists ID: exits with 1 if the kernel has no BPF program of that id, and else with 0.
 */
#include <errno.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static union bpf_attr attr;
	attr.prog_id = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	return syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &attr, sizeof(attr)) < 0 && errno == ENOENT;
}
