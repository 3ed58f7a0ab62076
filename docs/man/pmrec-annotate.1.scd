pmrec-annotate(1)

# NAME

pmrec-annotate - show a function's source lines and instructions with their samples

# SYNOPSIS

*pmrec annotate* [_options_] [_symbol_] [_trace_...]

# DESCRIPTION

Lists the hottest lines of a function, and then its instructions, each under the
source line that it comes from. Without _symbol_, the function is the hottest one
of the event that has the most samples. There is a listing for each event, and
for each function of that name. Time that a thread was blocked counts at the call
through which its own code left for the system: the *origin* of *pmrec-report*(1).

An operand is a trace if it is *-*, ends in *.pmr*, or names a file that is not
executable. Any other is the symbol, as *pmrec report* shows it or mangled.

Shares are parts of the function's own samples, weighted by period. A source
line in the listing counts the instructions under it, inlined code included.
Inlined code is indented under the line that calls it, so annotate the caller to
see it. An arrow before an address marks the target of a jump; one before an
instruction shows which way it jumps. Behind a *#* stand the type and the member
that an instruction accesses, where DWARF tells.

A Python function has only lines. Each counts the samples taken while it was being
executed, in whatever it called. Its source is read from this machine, with a
warning if it has changed since the recording began.

Code and lines come from the trace if it is packed (see *pmrec-pack*(1)), and
otherwise from a local file with the recorded build-id. A rebuilt binary is
refused.

# OPTIONS

*-s*, *--function* _symbol_
	The same as the operand.

*-l*, *--print-line*
	List every line that has samples, and not just the ten hottest.

*--frames* *all*|*native*|*managed*
	As in *pmrec-report*(1). With *managed*, the hottest function is a Python one.

*--no-source*
	Show instructions only.

*-k*, *--vmlinux* _file_
	The recorded kernel's file. Without it, pmrec tries _./vmlinux_, the debug
	folders, _/lib/modules/RELEASE/build_ and _/boot_. The build-id must match.

*--objdump* _program_
	Use this objdump or llvm-objdump. The default is *objdump*, or for another
	architecture its cross objdump, such as *aarch64-linux-gnu-objdump*; and then
	*llvm-objdump*.

*-M*, *--disassembler-style* *att*|*intel*
	The syntax of x86 code. The default is *att*.

*--no-pager*
	Print straight to the terminal.

*-i*, *--input* _file_
	A trace or a perf.data file. The default is _trace.pmr_.

The filters, and the options for finding files such as *--source-map*, are those
of *pmrec-report*(1).

# WARNINGS

Besides those of the report, a listing is headed by these:

- The event is not precise, or some samples were not marked as precise. Such a
  sample lands after the instruction that caused it, often on the next one.
  *cpu-clock* is never precise; on a PMU, record with *:P*.
- A source file is newer than the binary, is missing, or could not be compared
  with the binary.
- Samples lie inside an instruction, so the code that ran was different there.

# LIMITS

x86-64, 32-bit x86 and arm64 code can be shown, in functions of up to 4 MiB.
Kernel modules, BPF programs and JIT code cannot. Kernel code is read from
vmlinux, without the patches that the kernel applies to itself. That is tested
with a small program linked at the kernel's address, and not with a real vmlinux.

# EXAMPLES

```
pmrec annotate
pmrec annotate -M intel parse_row
pmrec annotate --source-map /build=$HOME/src -i ci.pmr
```

# SEE ALSO

*pmrec*(1), *pmrec-report*(1), *pmrec-pack*(1)
