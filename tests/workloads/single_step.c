/*
 * single_step PATH MAPS COMMAND...
 *
 * Runs an x86-64 program of one thread an instruction at a time. Writes a struct executed for each
 * to the file PATH, and the process's last mappings to MAPS. It knows the opcodes of branches by
 * itself, so that it shares no disassembler with what it tests.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* tests/pt_traces.py has the same numbers. */
enum kind {
	PLAIN,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	SYSCALL,
	/* No instruction ran: a signal struck at this address. */
	INTERRUPT,
};

struct executed {
	uint64_t address;
	uint64_t kind;
	/* Where control went. For a call or a conditional jump, also the address behind it. */
	uint64_t to;
	uint64_t after;
};

static uint64_t peek(pid_t pid, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, pid, address, 0);
}

static uint64_t read_register(pid_t pid, size_t offset)
{
	return ptrace(PTRACE_PEEKUSER, pid, offset, 0);
}

static int is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x2e, 0x3e, 0x64, 0x66, 0x67, 0xf2, 0xf3 };
	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

static struct executed classify(pid_t pid, uint64_t address)
{
	uint64_t code = peek(pid, address), opcode_address = address;
	for (; is_prefix(code); code >>= 8)
		opcode_address++;
	uint8_t first = code, second = code >> 8, extension = second >> 3 & 7;
	if ((first & 0xf0) == 0x70 || (first & 0xfc) == 0xe0)
		return (struct executed){ address, CONDITIONAL, 0, opcode_address + 2 };
	if (first == 0x0f && (second & 0xf0) == 0x80)
		return (struct executed){ address, CONDITIONAL, 0, opcode_address + 6 };
	enum kind kind = first == 0xe8			   ? CALL
			 : first == 0xe9 || first == 0xeb  ? JUMP
			 : first == 0xc2 || first == 0xc3  ? RETURN
			 : first == 0x0f && second == 0x05 ? SYSCALL
			 : first == 0xff && extension == 2 ? INDIRECT_CALL
			 : first == 0xff && extension == 4 ? INDIRECT_JUMP
							   : PLAIN;
	return (struct executed){ address, kind, 0, 0 };
}

static void copy_maps(pid_t pid, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	FILE *in = fopen(path, "r"), *out = fopen(name, "w");
	if (!in || !out)
		err(1, "%s", name);
	for (int byte; (byte = getc(in)) != EOF;)
		putc(byte, out);
	fclose(in);
	fclose(out);
}

static int step(pid_t pid, int signal_number)
{
	int status;
	if (ptrace(PTRACE_SINGLESTEP, pid, 0, signal_number) || waitpid(pid, &status, 0) != pid ||
	    !WIFSTOPPED(status))
		errx(1, "cannot step");
	return status;
}

static void follow(pid_t pid, FILE *out)
{
	for (uint64_t address = read_register(pid, offsetof(struct user, regs.rip)); address;) {
		struct executed now = classify(pid, address);
		int status = step(pid, 0);
		if (WSTOPSIG(status) != SIGTRAP) {
			now.kind = INTERRUPT;
			status = step(pid, WSTOPSIG(status));
		}
		if (status >> 16 != PTRACE_EVENT_EXIT)
			now.to = read_register(pid, offsetof(struct user, regs.rip));
		if (now.kind == CALL || now.kind == INDIRECT_CALL)
			now.after = peek(pid, read_register(pid, offsetof(struct user, regs.rsp)));
		/* A repeated string instruction stops after each round. */
		if (now.kind != PLAIN || now.to != address)
			fwrite(&now, sizeof(now), 1, out);
		address = now.to;
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: single_step PATH MAPS COMMAND...");
	/* Waking another CPU would take longer than the step. */
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	pid_t pid = fork();
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[3], argv + 3);
		err(1, "%s", argv[3]);
	}
	waitpid(pid, NULL, 0);
	FILE *out = fopen(argv[1], "w");
	if (!out || ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL))
		err(1, "cannot begin");
	follow(pid, out);
	copy_maps(pid, argv[2]);
	return fclose(out) != 0;
}
