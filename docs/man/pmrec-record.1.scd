pmrec-record(1)

# NAME

pmrec-record - sample a command, running processes or the machine into a trace

# SYNOPSIS

*pmrec record* [_options_] [*--*] _command_ [_argument_...]

*pmrec record* [_options_] *-p* _pids_|*-t* _tids_|*-a*|*-C* _cpus_|*-G* _cgroups_ [_command_...]

# DESCRIPTION

Takes samples and writes them to a trace, with the names of the functions that
were hit, so that *pmrec-report*(1) needs nothing else. The trace is written as
the recording goes on: if pmrec is killed or the disk fills up, all but about
the last second can be read.

The recording ends when the command or every named process ends, after
*--duration*, or at SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM or SIGXCPU, which the
command receives too. A command that is still there a second later gets SIGTERM,
and a second such signal to pmrec kills it. If the command has a handler for
SIGQUIT, as Java has, that signal is only passed on.

The command starts only when the trace has been created. If it cannot start, earlier
traces stay as they were.

When the machine cannot sample what was asked for, cycles are replaced with
*cpu-clock*, a precise level is lowered, or a frequency is clamped. Each of these
prints a notice, which also heads every report as a warning. For the default
event, *cpu-clock* is only a plain line of that heading.

# EVENTS

*-e*, *--event* _events_
	What to sample; see *pmrec-list*(1). It can be repeated. The default is
	*cycles:P*, in user mode only where the kernel allows no more. In a group
	with the modifier *S*, such as *{cycles,instructions}:S*, the first event
	takes the samples, and each carries the counts of all.

*-M*, *--metrics* _groups_
	Read the counts of these metrics with each sample, for *pmrec report --metrics*.
	They are named as for *pmrec-stat*(1), and their formulas go into the trace. Cycles
	or a timer takes the samples, or the one event of *-e*. Metrics that do not fit the
	PMU together take turns. One whose own events do not fit, or are missing, is left
	out with a warning.

*-F*, *--freq* _hz_|*max*
	Samples a second. The default is 3907, or 953 with stacks, and less than half of
	_kernel.perf_event_max_sample_rate_. It is lower, with a notice, for *-g* on
	more than 33 whole CPUs. Tracepoints, breakpoints and uprobes record every hit
	by default.

	A round rate such as 1000 can lock on to a program that is paced by a clock, so
	that every sample lands on the same part of its loop. Such a rate gets a notice.

*-c*, *--count* _period_
	Take a sample after every _period_ events; nanoseconds for *cpu-clock*.

	Intel's CPUs deliver the samples of a precise event in batches, without an
	interrupt for each, if it has a period and no stacks. That needs perf's own
	clock, which pmrec uses in place of CLOCK_MONOTONIC for such a period below a
	million.

*--mem*
	Sample memory accesses as this machine can: with Intel's *mem-loads* and
	*mem-stores*, AMD's *ibs_op* or Arm's SPE, or else with *cpu-clock* and a notice.
	Implies *-d* and *-W*. Events that *-e* names take the place of these. See
	_docs/data.md_.

*--all-user*, *--all-kernel*
	Sample only user mode, or only the kernel, whatever the events' modifiers.

*--own-tasks-only*
	Never sample whole CPUs to catch the target's short tasks; see *SHORT TASKS*.

*--strict*
	Fail rather than replace an event, lower its precise level, or leave the
	stacks out of *--off-cpu*.

# TARGETS

The default target is the command, with its threads and children, from its exec
on. With another target a command only says how long to record. *-a*, *-C* and
*-G* need root, or _kernel.perf_event_paranoid_ at 0 or less.

*-p*, *--pid* _pids_
	Running processes, with all their threads, and the children that they start
	from now on. They are not stopped, and may be in a container.

*--with-children*
	With *-p*, also the descendants that are running already, such as a server's
	workers. Without it pmrec says how many it leaves out.

*-t*, *--tid* _tids_
	Running threads, and only those.

*-a*, *--all-cpus*
	Everything that runs on the machine. In a container, processes outside its PID
	namespace all count as *swapper*, without names.

*-C*, *--cpu* _cpus_
	Everything that runs on these CPUs, such as *0-3,8*. With *-p*, *-t* or *-G*,
	that target while it runs on them.

*-G*, *--cgroup* _cgroups_
	Everything in these cgroups, named as in _/proc/PID/cgroup_. Every event is
	recorded in each. As with *-C*, the trace lists the names and mappings of all
	the machine's processes.

*-i*, *--no-inherit*
	Leave out new threads and children.

# WHAT TO ADD TO SAMPLES

Every sample has its address, thread, CPU, time and period.

*-g*, *--stacks*
	Call stacks, as *--call-graph dwarf*.

*--call-graph* *dwarf*[,_size_]|*fp*[,_depth_]|*lbr*
	*dwarf* has the kernel copy up to _size_ bytes of the stack (64K, the most
	there can be), unwinds them while recording, and stores only the frames. It
	needs no frame pointers. A stack that is deeper is marked as cut. *fp* follows
	frame pointers, and *lbr* uses Intel's call-stack branch records; neither can
	tell whether a stack is complete.

	The stack of a precise sample (PEBS, IBS) is taken a moment after its address.
	If the function has returned by then, the stack is cut rather than given
	another function's callers. *dwarf* can also unwind it wrongly, and gets a
	warning. With *dwarf* and *fp*, the modifier *P* therefore asks for no
	precision on cycles and the other generic events, unless *-d* or *-W* needs it.

	On arm64, *fp* also samples the link register, and takes a leaf function's
	caller from it where the unwind information says so.

*--user-callchains*
	Leave the kernel's callers out of stacks.

*--python* *auto*|*bpf*|*stop*|*off*
	How stacks get the frames of CPython 3.9 to 3.15. *auto* reads them with BPF if
	that is allowed, and otherwise by stopping the command's Python threads briefly
	at each sample, 199 times a second unless a rate is given. *bpf* never stops a
	thread. *stop* always does, also with *-p* and *-t*. See _docs/runtimes.md_.

*--keep-stacks*
	Store the registers and stack memory too. The trace becomes much larger, and
	holds whatever secrets the stacks did. Implies *-g*.

*--off-cpu*
	Record the wall clock too: when each thread runs, waits for a CPU and is
	blocked. The event *off-cpu* has a sample for each wait, weighted by its
	nanoseconds, with its stack, system call, futex and waker. Implies *-g*. See
	*WAITS* for what needs privilege.

*--heap*[=_BYTES_]
	Record who allocates and what leaks too, with a sample in every _BYTES_ on
	average. The default is 512K, and 1 records every call. It needs a command, but
	no privilege. Implies *-g*. See *THE HEAP*.

*--switch-events*
	Keep a record of every context switch.

*-d*, *--data*
	The address of the data, and where in the memory hierarchy it was found. The
	event stays what it is. For a timer, and cycles that are not precise, the address
	is derived from the instruction and the registers of a sample in user mode, where
	they still give it; the place in the hierarchy is then unknown.

*-W*, *--weight*
	The latency, or whatever cost the PMU reports.

*--phys-data*, *--data-page-size*, *--code-page-size*, *--transaction*
	The data's physical address, the sizes of the pages, and the cause of a
	transaction's abort.

*-b*, *--branch-any*
	The last branches taken.

*-j*, *--branch-filter* _kinds_
	The same for some kinds of branch: *any*, *any_call*, *any_ret*, *call*,
	*ind_call*, *ind_jmp*, *cond*, *abort_tx* or *stack*; limited by *u*, *k*,
	*hv*, *in_tx* or *no_tx*; with the details *save_type*, *hw_index*, *priv* and
	*counter*, or without them by *no_flags* and *no_cycles*.

*--user-regs*[=_names_], *-I*, *--intr-regs*[=_names_]
	The registers in user mode, or at the interrupt: all, or a list such as
	*ax,di* or *x0,lr*.

# WHEN TO RECORD

*--duration* _seconds_
	Stop this long after the start or the delay. A command that is still running
	gets SIGTERM, and dying of that counts as status 0.

*-D*, *--delay* _milliseconds_
	Start sampling after this long. *-1* is *--paused*.

*--paused*
	Wait for SIGUSR1 or the command *enable*. SIGUSR1 pauses and resumes any
	recording.

*--control* *fifo:*_path_[,_ack_]|*fd:*_n_[,_ack_]
	Read the commands *enable*, *disable*, *snapshot*, *stop* and *ping*, one a
	line. Each is answered with the line *ack* when it has been carried out; for
	*snapshot* and *stop*, that is when the trace is complete. FIFOs that do not
	exist are made, and removed at the end.

# OUTPUT

*-o*, *--output* _file_
	The trace; the default is _trace.pmr_. An existing one is kept as _file.old_.
	It has mode 0600, and under sudo belongs to the user who ran that. *%h* is the
	host, *%p* pmrec's pid, *%t* the time, *%r* the MPI or Slurm rank (0 without
	one), *%q{*_NAME_*}* an environment variable and *%%* a percent sign. With *-*
	the trace goes to standard output, and the command's output to standard error.

*-m*, *--mmap-pages* _size_[,_auxsize_]
	The size of each CPU's ring and AUX buffer, in pages or with a unit as in
	*8M*, rounded up to a power of two. The defaults are 512K (4M with *-g*) and
	4M. They shrink to fit the limit on locked memory, with a notice if you chose
	the size or if little is left.

*--jobs* _n_
	Unwind stacks on at most this many threads. The default is half of the CPUs,
	up to 16. The trace is the same with any number.

*--flush-interval* _milliseconds_
	Write at least this often. The default is 1000.

*--switch-output*[=_when_]
	Start a new trace at SIGUSR2 or the command *snapshot*, and also, if _when_ is
	a size (*100M*) or a time (*30s*, *5m*), at that. Sizes are checked at each
	flush. Every trace stands on its own. The one being written has the name of
	*-o*, and those before it have the time added: _trace.pmr.2026122511153012_.

*--switch-max-files* _n_
	Remove the oldest traces, so that _n_ complete ones remain.

*--arguments*
	Keep the arguments of the target's processes, whatever the target; with *-a*,
	*-C* or *-G* those of the whole machine. By default only those
	of the command and its descendants are kept, each up to 32 KiB. They are read
	from _/proc_, so a process that lives for less than a few milliseconds may show
	only its name.

*--no-arguments*
	Keep no arguments, not even the command's: they can hold secrets.

*-N*, *--no-buildid-cache*
	Keep no copies of the sampled binaries. See _FILES_ in *pmrec*(1).

*--no-jvm-attach*
	Do not ask JVMs for the names of their compiled methods, as *jcmd* would.

*--pack*
	Run *pmrec-pack*(1) on the last trace, with the options that find files.

*-q*, *--quiet*
	Print only substitutions, warnings and errors.

*--symfs*, *--debug-dir*, *--debuginfod*
	Where to find the symbols to embed; see *pmrec-report*(1).

perf's *-T*, *-P*, *-R*, *-z*, *-N*, *-B*, *--sample-cpu*, *--sample-identifier*,
*--buildid-mmap*, *--no-bpf-event* and *-k mono* are accepted and change nothing.

# SHORT TASKS

A new thread starts with a whole period to go until its first sample, so one that
lives for less gets none. When 16 tasks have ended, and at least one for every 50
samples, pmrec samples whole CPUs instead and drops the samples of other programs.
Those programs are interrupted as with *-a*, and a count of lost samples then
includes theirs.

This needs the privileges of *-a*, and a timer or cycles outside any group. It is
not done with *-t* or *-i*, when *--overwrite* keeps its history in the rings, or
when *-g* would bring more than 32,000 stacks a second from all CPUs. It has been
tested with the timer and a virtual PMU, not with a real one.

If the samples of a timer or of cycles cover less than 90% of the CPU time that a
command or process used, a warning says how much is missing and why: the kernel or
user mode was left out, threads were too short, or a program changed its user, as
*sudo*(8) does, which the kernel does not let an ordinary user follow. A shortfall
of less than 25 ms or ten periods is not reported. Once whole CPUs are sampled, only
a command that is recorded from its start to its end in one trace is checked.

# FLIGHT RECORDER

*--overwrite*
	Keep only the recent past, and write nothing until a snapshot: at SIGUSR2, the
	command *snapshot*, a time given to *--switch-output*, or the end. Each is a
	complete trace that repeats no sample of the one before, and is named as with
	*--switch-output*.

	The past is what the rings hold (*-m*; about 9,000 samples for each CPU by
	default). A snapshot covers the span that all the rings which wrapped share,
	which *pmrec info* shows. The span is also cut short when more than 8 MiB of
	mappings and task changes have piled up. A JIT's files are read at the snapshot,
	when those of a container that has ended are gone; *--history* reads them in time.

*--history* _seconds_
	Keep this much of the past in pmrec's memory instead, compressed, up to 64 MiB.
	This costs as much CPU time as a normal recording. Implies *--overwrite*. With
	*-g*, *--off-cpu* or *--heap* the past is always kept this way, by default for
	10 seconds.

# HARDWARE TRACES

An event whose PMU has an AUX buffer, such as *intel_pt//*, *cs_etm//* or
*arm_spe//*, has that buffer's data stored in the trace. If the buffer fills up,
tracing is restarted and the gap is marked. The paths of Intel PT and CoreSight
are decoded by *pmrec-report*(1) and the other reading commands, and Arm SPE's
records become samples at once. With those three PMUs, times are on perf's own
clock and context switches are recorded. A trace of the kernel also holds its
mappings and the patches that it makes to its code. Arm SPE has *ts_enable=1* by
default, and CoreSight *timestamp=1* and *contextid=1*; its term *@*_SINK_ chooses
where the data goes.

*-S*, *--snapshot*[=_size_]
	Let the buffer overwrite itself, and take its newest _size_ bytes (by default,
	all) only at SIGUSR2, the command *snapshot* and the end. *--overwrite* does
	the same.

*--trigger* _function_
	With *-S*, take a snapshot each time that a thread reaches this function of the
	command's program, or of the process of *-p*. It uses a hardware breakpoint. An
	event with a colon can stand in its place, such as *uprobe:*_FILE_*:*_FUNCTION_, a
	tracepoint or *mem:*_VARIABLE_*:w*. The end gets a snapshot only if no trigger has
	come.

*--kcore*
	Copy the code and symbols of the kernel and its modules into each trace, which
	takes about 8 MB, so that the kernel's path can be decoded later and elsewhere.
	It needs root, and does not go with *--overwrite*.

*--aux-sample*[=_size_]
	Put the newest _size_ bytes (4K; at most 60K) into each sample of the events
	that the tracer leads: *-e '{intel_pt//u,branch-misses:u}'*. Intel PT then has
	*psb_period=0* by default, a sync point every 2K. A sample or snapshot that is
	too small to hold one gets a warning.

The terms *aux-output*, *aux-sample-size* and *aux-action*=*start-paused*,
*pause* or *resume* work on the events of such a group.

# MANY MACHINES

*--label* _key_=_value_
	A label for the whole trace, by which readers choose and sort. It can be given
	many times.

*--all-cgroups*
	Label each sample with its *cgroup*, and with the systemd *unit* and the
	*container* that the cgroup's path names. This needs Linux 5.7, and for those two
	version 2 of cgroups. A thread gets its labels with its first sample.

*--push* _URL_
	Store the trace with *pmrec-push*(1) at the end, and label samples by cgroup where
	the kernel can.

	With *--switch-output* or *--overwrite*, pmrec is an agent. It records in the
	folder _file_.spool, where _file_ is that of *-o*, and each finished trace waits
	there until another process has pushed it, and is then deleted. A failed push is
	tried again, after a pause that grows to a minute, and recording never waits for
	it. At the end, what a failed push or one of ten seconds leaves behind stays, with
	a warning, for the next start. With *--switch-output* alone the default rate is
	19 a second. The unit _pmrec-agent.service_ runs an agent.

*--spool-size* _size_
	How much may wait for the store; the default is 256M. Beyond that, or beyond
	*--switch-max-files*, the oldest trace is dropped with a warning.

# ENVIRONMENT

The command is given *PMREC_CHANNEL*, through which the regions that it marks
reach the trace; see *libpmrec*(3). With *--heap* it is also given *PMREC_HEAP*,
and the sampler at the front of *LD_PRELOAD*.

# WAITS

What *--off-cpu* records depends on who asks. pmrec says what is missing.

[[ *recorded*
:[ *for*
|  each wait's length, and the time spent preempted
:  anyone
|  the stack, system call and futex of a wait of 10 ms or more, and of a thread that was asleep already
:  anyone who may trace the process, as *ptrace*(2) and _kernel.yama.ptrace_scope_ have it
|  the stack of a shorter wait, and the kernel's part of a stack
:  root, CAP_PERFMON, or _kernel.perf_event_paranoid_ at 1 or less
|  the waker, its stack, the time of the wake-up, and a shorter wait's system call and futex
:  root, or CAP_BPF and CAP_PERFMON; with libbpf, and Linux 5.15 or later with BTF

Wakers come from a BPF program, which is untested on arm64. It needs no tracefs,
and is gone when pmrec is.
A wake-up by an interrupt or a timer is named as that; one over a loopback
connection is the sender's. Of a waker outside the target, the name and the
kernel's part of the stack are known. Without wakers, a wait includes the time
from its wake-up until the thread gets a CPU.

A long wait's stack is read from the thread's memory while it sleeps, without
stopping it, and is used only if the thread did not run meanwhile. Up to 3,000
are read in a second, and some are missed if pmrec itself has to wait for a CPU.
On arm64, which is tested only in an emulator, such a stack is cut at a function
that has not saved its return address.

Above about 2,000 waits a second, wakers' and waiters' stacks are taken for a
random share of the waits under 10 ms, and those are weighted to stand for the
rest. Each thread's count and total stay exact, and so does the order of
wake-ups.

A futex is named if it lies in a binary's variables. Since the kernel reports no
unmapping, one in memory that has replaced an unloaded library can get a name
from that library.

A wait that lasts is written in pieces, at each flush and in each rotated file,
and counts once. If records of switches are lost, the time until the loss ends
is unknown, and is counted as no wait.

# THE HEAP

*--heap* preloads a sampler into the command and its children. It sees the malloc
family and C++'s *new* and *delete*, of glibc, musl, or a shared jemalloc, tcmalloc
or mimalloc. The trace gets four events:

*alloc-bytes*, *alloc-count*
	The bytes that were asked for, and the calls. A realloc frees one block and
	allocates another.

*live-bytes*
	What had not been freed when the recording, or else its process, ended.

*peak-bytes*
	What was live when the sum over all processes was largest.

pmrec warns of each program that it cannot see into: one that is static, 32-bit,
setuid or written in Go, has a malloc of its own, or is started without the two
variables, as another user or in a container. Blocks that are allocated while
recording is paused are not seen. Each file of *--switch-output* or *--overwrite*
knows the blocks that were live at its start.

If the recorder falls behind, fewer samples are taken and weighted to match. If it
stops reading, a thread waits for a quarter of a second, or with *--heap=1* for three
seconds; then the program goes on, and what is lost is counted.

# EXIT STATUS

That of the command, or 128 plus the signal that killed it; 0 without a command.
125 if pmrec itself fails, also for wrong usage; 126 if the command cannot be run,
and 127 if it is not found. If the trace cannot be written, the command gets
SIGTERM.

# LIMITS

A sample is lost when a ring is full, or when more than 12 MiB of samples (48 MiB
with *-g*) wait to be processed. Losses are counted. Mappings have rings of their
own and are dropped last.

The recorder keeps a binary open until about half a second after its last process
has ended, and the system's own binaries for longer. So that a recorded script can
unmount a file system at once, up to 32 MiB of binaries on such file systems are
copied to memory instead. With *--overwrite* and no *--history*, binaries stay open
until a snapshot.

Hardware events, branch stacks, memory samples and AUX buffers are tested on
virtual PMUs under QEMU, not on real hardware. Address filters for hardware
traces are not supported.

# EXAMPLES

Profile a program, with call stacks:

	pmrec record -g ./app

Explain a server's wall-clock time for ten seconds:

	sudo pmrec record --off-cpu -p $(pidof server) --duration 10

Find what a program leaks:

	pmrec record --heap ./app && pmrec report -e live-bytes -g

Keep the last minute of the whole machine, and save it when something happens:

```
sudo pmrec record -a -g -F 99 --history 60 --control fifo:/run/pmrec &
echo snapshot | sudo tee /run/pmrec
```

Profile the machine all the time, into a store:

	sudo pmrec record -a -g --switch-output 1m --push clickhouse://db:8123/pmrec

One trace for each MPI rank, reported together:

```
mpirun pmrec record -o run-%h-%r.pmr ./solver
pmrec report --sort host,symbol run-*.pmr
```

# SEE ALSO

*pmrec*(1), *pmrec-report*(1), *pmrec-info*(1), *pmrec-push*(1), *pmrec-list*(1),
*pmrec-stat*(1)
