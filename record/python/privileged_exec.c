#include "record/python/privileged_exec.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "common/base/proc_text.h"
#include "record/python/memory.h"
#include "record/python/registers.h"

#define WORD sizeof(uint64_t)
#define VDSO_SEARCH_SIZE (16 * KIB)
/* Below the stack pointer of a program that has not started, nothing is in use. */
#define PATH_DISTANCE 256

/* What the kernel has put on the new program's stack. */
struct start_up {
	uint64_t arguments_addr;
	uint64_t environment_addr;
	uint64_t path_addr;
	uint64_t vdso_addr;
};

static bool grants_privileges(const char *path, const struct stat *status)
{
	return (status->st_mode & (S_ISUID | S_ISGID)) ||
	       getxattr(path, "security.capability", NULL, 0) > 0;
}

static uint64_t read_word(uint32_t pid, uint64_t addr)
{
	uint64_t word = 0;
	process_memory_copy(pid, addr, sizeof(word), &word);
	return word;
}

/* The stack holds a count, the arguments, the environment and the auxiliary vector, in turn. */
static struct start_up read_start_up(uint32_t pid, uint64_t stack_pointer)
{
	struct start_up start = { .arguments_addr = stack_pointer + WORD };
	start.environment_addr = start.arguments_addr + (read_word(pid, stack_pointer) + 1) * WORD;
	uint64_t addr = start.environment_addr;
	while (read_word(pid, addr))
		addr += WORD;
	for (uint64_t type; (type = read_word(pid, addr + WORD)) != AT_NULL; addr += 2 * WORD) {
		if (type == AT_EXECFN)
			start.path_addr = read_word(pid, addr + 2 * WORD);
		else if (type == AT_SYSINFO_EHDR)
			start.vdso_addr = read_word(pid, addr + 2 * WORD);
	}
	return start;
}

/* The vdso falls back on system calls, so it has the instruction for one. 0 if not. */
static uint64_t find_system_call(uint32_t pid, uint64_t vdso_addr)
{
	uint8_t vdso[VDSO_SEARCH_SIZE];
	size_t size = process_memory_copy(pid, vdso_addr, sizeof(vdso), vdso);
	struct span code = registers_system_call_code();
	const uint8_t *found = memmem(vdso, size, code.data, code.size);
	return found ? vdso_addr + (found - vdso) : 0;
}

/* The path that was executed may be a script's, or a descriptor's that has been closed since. */
static bool path_leads_to(uint32_t pid, uint64_t path_addr, const struct stat *program)
{
	char path[PATH_MAX] = { 0 }, seen[PATH_MAX + 32];
	process_memory_copy(pid, path_addr, sizeof(path) - 1, path);
	snprintf(seen, sizeof(seen), "/proc/%" PRIu32 "/%s/%s", pid,
		 path[0] == '/' ? "root" : "cwd", path);
	struct stat status;
	return stat(seen, &status) == 0 && status.st_dev == program->st_dev &&
	       status.st_ino == program->st_ino;
}

static uint64_t write_path_of_self(uint32_t pid, uint64_t stack_pointer)
{
	uint64_t words[2] = { 0 }, addr = stack_pointer - PATH_DISTANCE;
	strcpy((char *)words, "/proc/self/exe");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (ptrace(PTRACE_POKEDATA, (pid_t)pid, addr + i * WORD, words[i]) < 0)
			return 0;
	}
	return addr;
}

/* Registers that are set earlier would be overwritten by the result of the call. */
static bool run_to_end_of_exec(uint32_t pid)
{
	siginfo_t stop;
	return ptrace(PTRACE_SYSCALL, (pid_t)pid, 0, 0) == 0 &&
	       waitid(P_PID, pid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
	       stop.si_code == CLD_TRAPPED;
}

bool privileged_exec_repeat(uint32_t pid)
{
	struct short_text path = proc_path(pid, "exe");
	struct stat program;
	/* A program that cannot be read hides its process too, and may or may not be privileged. */
	if (stat(path.text, &program) < 0)
		return false;
	if (geteuid() == 0 || !grants_privileges(path.text, &program))
		return true;
	struct registers registers;
	if (!registers_read(pid, &registers))
		return false;
	struct start_up start = read_start_up(pid, registers.stack_pointer);
	if (!path_leads_to(pid, start.path_addr, &program))
		start.path_addr = write_path_of_self(pid, registers.stack_pointer);
	uint64_t instruction_addr = find_system_call(pid, start.vdso_addr);
	const uint64_t arguments[] = { start.path_addr, start.arguments_addr,
				       start.environment_addr };
	return start.path_addr && instruction_addr && run_to_end_of_exec(pid) &&
	       registers_set_up_execve(pid, instruction_addr, arguments);
}
