pmrec-pack(1)

# NAME

pmrec-pack - add lines, code and source to a trace, so that it works anywhere

# SYNOPSIS

*pmrec pack* [_options_] [_trace_]

# DESCRIPTION

A trace holds function names, but lines, inlined calls and code come from local
files. *pack* copies those in, so that every view works on a machine that has
none of the files. Run it where the binaries, debug files and sources are.
*pmrec record --pack* runs it at the end of a recording. Given a folder and no *-o*,
it packs each trace there in place.

It adds:

- the file, line and inlined calls of every address in a stack;
- the machine code of each function that has samples of its own, the lines of
  all of that code, and the names of the functions that it calls;
- the types and members that this code accesses;
- for a hardware trace, the same for every function that its path ran through;
- the text of those source lines, and no other part of the source files;
- names that the recorder lacked and a local debug file has.

*pmrec info* says which of these a trace holds. What cannot be found is named in
a warning, for binaries with at least 1% of the samples. An incomplete trace
stays incomplete.

Packing a packed trace carries over what it has. Source is never added for a
binary whose lines are packed already, since the trace would then choose which
local files are read: pack the original again.

# OPTIONS

*-i*, *--input* _file_
	One trace or perf.data file. The default is _trace.pmr_; *-* is standard input.

*-o*, *--output* _file_
	The packed trace; *-* is standard output. Another file of that name is kept
	as _file_.old. Without this option the input is replaced, which must then be
	a trace.

*--no-source*
	Leave the source text out, or remove it from a packed trace. File names, line
	numbers and machine code stay.

*-k*, *--vmlinux* _file_
	The recorded kernel's file, as in *pmrec-annotate*(1).

*-q*, *--quiet*
	Print warnings only.

The options for finding files are those of *pmrec-report*(1).

# LIMITS

The code of kernel modules, BPF programs and JIT compilers is not packed, nor
that of a function over 4 MiB. Source lines are cut at 400 bytes.

# EXAMPLES

```
pmrec pack -o share.pmr
pmrec pack --no-source -i perf.data -o share.pmr
pmrec info share.pmr
```

# SEE ALSO

*pmrec*(1), *pmrec-annotate*(1), *pmrec-info*(1)
