pmrec(1)

# NAME

pmrec - a profiler for Linux whose traces are small and keep their names

# SYNOPSIS

*pmrec* _command_ [_options_]++
*pmrec help* [_command_]++
*pmrec version* [*--build-options*]

# DESCRIPTION

pmrec samples and counts the events of Linux's perf interface. A recording is
one compressed file that carries its function names, so it can be reported on
any machine, and it stays readable if the recorder is killed. Whatever makes a
result doubtful is said beside it.

Results go to standard output, except those of *stat*. Notices and progress go
to standard error.

# COMMANDS

*pmrec-record*(1)
	Sample a command, processes or the machine into a trace.

*pmrec-report*(1), *pmrec-annotate*(1), *pmrec-top*(1)
	Show where the samples fell: by function, by instruction, or live.

*pmrec-diff*(1)
	Compare two profiles, and tell changes from noise.

*pmrec-script*(1), *pmrec-info*(1)
	List a trace's samples; say how it was recorded, and check it.

*pmrec-export*(1), *pmrec-import*(1), *pmrec-pack*(1)
	Write a web page or another tool's format; read perf.data; add lines, code
	and source to a trace.

*pmrec-push*(1)
	Store traces in ClickHouse, to read a fleet as one.

*pmrec-stat*(1)
	Count events in a program, its regions or the machine.

*pmrec-list*(1), *pmrec-sysinfo*(1)
	List the events that this machine has; find out what its PMUs can do.

*version*, *--version*
	Print the version, and on standard error what this build lacks. With
	*--build-options*, list every optional library.

A command of perf's that pmrec lacks, such as *sched*, *lock* or *c2c*, is answered
with the pmrec command that does the job.

# EXIT STATUS

*record* and *stat* end with their command's status, which is 128 plus the
signal if it was killed. Their own failures are 125; 126 and 127 mean, as in a
shell, that the command could not be run or was not found.

Other commands end with 0, with 1 for a failure, or with 2 for wrong usage. A
trace that is only partly readable gives a warning and 0, except under
*info --verify* and *diff --fail-above*.

A lack of memory or descriptors, or an I/O error, is a failure, and leaves an earlier
output file as it was. If it costs *record* only some names or callers, the trace is
completed first, with a warning in it. libdw, libopencsd and ncurses do not check every
allocation: without memory they can crash or end pmrec, which may leave a temporary file
behind.

# ENVIRONMENT

*PMREC_PAGER*, *PAGER*
	The pager, used on a terminal. The default is *less*; empty means none.

*NO_COLOR*
	Unless it is empty, no colours are used.

*PMREC_SYSFS*, *PMREC_EVENTS_DIR*, *PMREC_CPUID*
	Where events are defined. See *pmrec-list*(1).

*PMREC_BUILD_CACHE*
	The size of the cache of builds. The default is 1G, and 0 turns it off.

*DEBUGINFOD_URLS*
	The servers that *--debuginfod* asks. Without that option or a store's URL,
	pmrec never uses the network.

*PMREC_STORE_PASSWORD*, *PMREC_STORE_PASSWORD_FILE*
	A store's password. See *pmrec-push*(1).

# FILES

_trace.pmr_, _trace.pmr.old_
	The default trace, and the one before it. Every file that pmrec writes has
	mode 0600, and under *sudo* belongs to the user who ran that.

_~/.cache/pmrec/builds_
	Copies of the sampled binaries that are not the system's, for lines and
	instructions after a rebuild. It can be deleted at any time.

_~/.cache/pmrec/kallsyms_
	A copy of the running kernel's symbols, which saves each later recording
	that samples the kernel some tens of milliseconds. It follows
	*XDG_CACHE_HOME*, and can be deleted at any time.

_~/.cache/pmrec/libpmrec-heap-\*.so_
	The sampler that *record --heap* preloads. Root's is in _/var/cache/pmrec_, and
	that of a user without a cache in _/tmp/pmrec-UID_. Everyone may read it. It can
	be deleted when no program that was started with it is running.

# EXAMPLES

```
pmrec record -g ./app
pmrec report
pmrec export -o profile.html
```

# SEE ALSO

*libpmrec*(3), *perf_event_open*(2)
