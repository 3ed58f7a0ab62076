pmrec-import(1)

# NAME

pmrec-import - turn a perf.data file into a trace

# SYNOPSIS

*pmrec import* [*-i* _PERF_DATA_] [*-o* _TRACE_] [_OPTIONS_]

# DESCRIPTION

Every command that reads traces also reads perf.data files, by converting them in
memory each time. *import* converts one for good: it unwinds the stack snapshots of
*perf record --call-graph dwarf*, embeds the names of the functions that were hit,
and writes a trace that needs neither the binaries nor the machine.

It reads the files of perf and of Android's simpleperf, from any little-endian
machine: file mode, pipe mode and the folders of *perf record --threads*, with or
without *-z*. Groups, tracepoints, branch stacks, memory samples and AUX data are
kept, deferred call chains are joined, and the samples of *perf record --off-cpu*
count as time spent blocked. Events have the names that perf shows.

A file that is damaged, cut short or left by a killed recorder gives the samples
that it holds, with a warning, and the trace counts as incomplete.

Given a trace that was recorded or imported with *--keep-stacks*, *import* unwinds
its stacks again with the binaries that it finds now. Functions keep the names that
the old trace had for them. Off-CPU stacks have no snapshots: they stay as they are,
and lose their mark if they were cut. What *pmrec pack* added is not carried over.

# OPTIONS

*-i*, *--input* _FILE_
	What to read, or *-* for standard input. It can also be given as an argument.
	The default is _perf.data_.

*-o*, *--output* _FILE_
	The trace to write, or *-* for standard output. The default is _trace.pmr_. An
	existing file is kept as _FILE.old_.

*--keep-stacks*
	Keep the registers and stack snapshots, to unwind them again later. They can
	hold the program's secrets.

*--jobs* _N_
	Unwind on at most _N_ threads. The default is one for each CPU, up to 16. The
	samples are the same with any number.

*-q*, *--quiet*
	Print no summary and no warnings. The trace still has the warnings.

*--kallsyms* _FILE_
	A copy of the recorded machine's _/proc/kallsyms_. It is refused unless the
	kernel's code starts at the recorded address.

*--symfs* _DIR_, *--debug-dir* _DIR_, *--debuginfod*, *--source-map* _OLD_=_NEW_
	Where to find binaries and debug files; see *pmrec-report*(1).

# WHERE NAMES COME FROM

Binaries are found by path and in perf's cache (_~/.debug_, or *PERF_BUILDID_DIR*), and
are checked against the file's build-ids. perf writes none into a pipe or with *-z*, unless it is given
*--buildid-mmap*; names from a binary that could not be checked come with a warning.
simpleperf's files bring their own symbols.

The kernel's names come from the first of these that fits:

. *--kallsyms*, or the copy in a folder of *perf record --kcore*.
. The copy of kallsyms that perf has cached for the kernel's build-id. If it is from
  another boot, it is moved to the recorded address, and modules stay unnamed.
. The running kernel, if its code starts at the recorded address and it has the
  recorded build-id or, in a file without one, the recorded host name and release.

Otherwise kernel frames are shown as addresses.

# LIMITS

- Big-endian files, and samples with fields that Linux 7.2 lacks, are refused.
- The path in a hardware trace is decoded only when it is read, so it still needs the
  binaries; see *pmrec-pack*(1).
- The counts of *perf stat record* are skipped, with a warning. Samples from inside
  virtual machines (*perf kvm*) have no names.
- Snapshots are unwound for x86 and arm64 code, not for 32-bit Arm.
- Kernel names are not read from a _vmlinux_ file.
- Input from a pipe is held in memory whole.
- A file may have 16,384 events. Compressed data may expand 10,000 times, plus
  64 MiB, and at most 1 GiB of it waits to be put in order.

# EXAMPLES

```
pmrec import -i perf.data -o trace.pmr
perf record --buildid-mmap -o - ./app | pmrec import -i -
pmrec import -i board.data --symfs rootfs --kallsyms board.kallsyms
pmrec import -i kept.pmr --debug-dir build -o unwound.pmr
```

# SEE ALSO

*pmrec*(1), *pmrec-export*(1), *pmrec-report*(1), *perf-record*(1)
