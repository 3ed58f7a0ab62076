#include "report/annotate/disassembler.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"

#define MAX_OUTPUT_SIZE (64 * MAX_CODE_SIZE)

const struct option_spec disassembler_option_specs[] = {
	{ 0, "objdump", "PROGRAM", "use this objdump or llvm-objdump",
	  OPTION_AT(TEXT, struct disassembler_options, program) },
	{ 'M', "disassembler-style", "STYLE", "x86 syntax: att (default) or intel",
	  OPTION_AT(CHOICE, struct disassembler_options, syntax),
	  .choices = (const char *const[]){ "att", "intel", NULL } },
	{ 0 },
};

/* 32-bit Arm is absent: a trace does not tell Thumb from Arm code, and a guess would mislead. */
static const struct target {
	enum arch arch;
	const char *name;
	uint16_t elf_machine;
	const char *cross_objdump;
	const char *package;
} targets[] = {
	{ ARCH_X86_64, "x86-64", EM_X86_64, "x86_64-linux-gnu-objdump",
	  "binutils-x86-64-linux-gnu" },
	{ ARCH_X86_32, "32-bit x86", EM_386, "x86_64-linux-gnu-objdump",
	  "binutils-x86-64-linux-gnu" },
	{ ARCH_ARM64, "arm64", EM_AARCH64, "aarch64-linux-gnu-objdump",
	  "binutils-aarch64-linux-gnu" },
};

static const char section_names[] = "\0.text\0.shstrtab";

/* An object file with the code as its only section. The layout is the same for both classes. */
#define PUT_ELF(bits, out, machine, code)                                                        \
	do {                                                                                     \
		Elf##bits##_Shdr sections[3] = { 0 };                                            \
		Elf##bits##_Ehdr header = {                                                      \
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits,         \
				     ELFDATA2LSB, EV_CURRENT },                                  \
			.e_type = ET_EXEC,                                                       \
			.e_machine = (machine),                                                  \
			.e_version = EV_CURRENT,                                                 \
			.e_shoff = sizeof(header),                                               \
			.e_ehsize = sizeof(header),                                              \
			.e_shentsize = sizeof(sections[0]),                                      \
			.e_shnum = 3,                                                            \
			.e_shstrndx = 2,                                                         \
		};                                                                               \
		size_t names_at = sizeof(header) + sizeof(sections);                             \
		sections[1] = (Elf##bits##_Shdr){ .sh_name = 1,                                  \
						  .sh_type = SHT_PROGBITS,                       \
						  .sh_flags = SHF_ALLOC | SHF_EXECINSTR,         \
						  .sh_addr = (code)->elf_vaddr,                  \
						  .sh_offset = names_at + sizeof(section_names), \
						  .sh_size = (code)->bytes.size };               \
		sections[2] = (Elf##bits##_Shdr){ .sh_name = 7,                                  \
						  .sh_type = SHT_STRTAB,                         \
						  .sh_offset = names_at,                         \
						  .sh_size = sizeof(section_names) };            \
		buffer_put(out, &header, sizeof(header));                                        \
		buffer_put(out, sections, sizeof(sections));                                     \
		buffer_put(out, section_names, sizeof(section_names));                           \
		buffer_put_span(out, (code)->bytes);                                             \
	} while (0)

static struct error *write_elf(int fd, const struct target *target, const struct machine_code *code)
{
	AUTO_BUFFER struct buffer elf = { 0 };
	if (code->arch == ARCH_X86_32)
		PUT_ELF(32, &elf, target->elf_machine, code);
	else
		PUT_ELF(64, &elf, target->elf_machine, code);
	TRY(buffer_check(&elf));
	return file_write(fd, "the disassembler's input", buffer_span(&elf));
}

/* Collects what a program prints on both its outputs. */
static struct error *capture(const char *const *argv, int input_fd, struct buffer *ret)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno("cannot make a pipe");
	AUTO_CLOSE int reader = ends[0];
	AUTO_CLOSE int writer = ends[1];
	pid_t pid;
	TRY(spawn_start(argv, (int[]){ input_fd, writer, writer }, &pid));
	close_at(&writer);
	struct error *err = file_read_fd(reader, argv[0], MAX_OUTPUT_SIZE, ret);
	close_at(&reader);
	int status = spawn_wait(pid);
	if (err || !status)
		return err;
	const char *said = buffer_text(ret) + strspn(buffer_text(ret), "\n");
	return error_new("%s failed with status %d: %.*s", argv[0], status,
			 (int)MIN(strcspn(said, "\n"), 200), said);
}

static struct error *run(const char *program, int elf_fd, const struct machine_code *code,
			 enum assembly_syntax syntax, struct listing *ret)
{
	bool intel = syntax == SYNTAX_INTEL && code->arch != ARCH_ARM64;
	const char *argv[] = {
		program,
		"-d",
		"-z",
		"--no-show-raw-insn",
		"/proc/self/fd/0",
		intel ? "-Mintel" : NULL,
		NULL,
	};
	AUTO_BUFFER struct buffer output = { 0 };
	TRY(capture(argv, elf_fd, &output));
	AUTO_FREE char *text = buffer_take_text(&output);
	TRY_ALLOC(text);
	TRY(listing_parse(ret, code, text));
	return ret->instructions.count ? NULL : error_new("%s listed no instructions", program);
}

static struct error *run_any(const struct target *target, int elf_fd,
			     const struct machine_code *code, enum assembly_syntax syntax,
			     struct listing *ret)
{
	bool native = host_is(code->arch == ARCH_X86_32 ? ARCH_X86_64 : code->arch);
	/* A plain objdump may have been built for several architectures. */
	const char *programs[] = { native ? "objdump" : target->cross_objdump, "llvm-objdump",
				   native ? target->cross_objdump : "objdump" };
	AUTO_DESTROY(error) struct error *failure = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct error *err = run(programs[i], elf_fd, code, syntax, ret);
		if (!err || error_is_shortage(err))
			return err;
		if (err->errnum == ENOENT)
			error_destroy(err);
		else
			failure = error_first(failure, err);
	}
	struct error *err =
		error_new("no disassembler for %s code was found\n"
			  "install %s (package %s) or llvm-objdump, or name one with --objdump",
			  target->name, programs[0], native ? "binutils" : target->package);
	return failure ? error_advise(err, "%s", failure->message) : err;
}

struct error *disassemble(const struct machine_code *code,
			  const struct disassembler_options *options, struct listing *ret)
{
	const struct target *target = targets;
	while (target->arch != code->arch) {
		if (++target == targets + ARRAY_SIZE(targets))
			return error_new("only x86 and arm64 code can be disassembled");
	}
	AUTO_CLOSE int elf_fd = memfd_create("pmrec-code", MFD_CLOEXEC);
	if (elf_fd < 0)
		return error_from_errno("cannot make a file in memory");
	TRY(write_elf(elf_fd, target, code));
	if (options->program)
		return run(options->program, elf_fd, code, options->syntax, ret);
	return run_any(target, elf_fd, code, options->syntax, ret);
}
