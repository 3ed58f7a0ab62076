pmrec-report(1)

# NAME

pmrec-report - show where the samples fell

# SYNOPSIS

*pmrec report* [_OPTIONS_] [_TRACE_...]

# DESCRIPTION

Prints a table or a call tree for each event. Shares are weighted by period. A
_TRACE_ is a trace or a perf.data file, and *-* is standard input; the default is
_trace.pmr_. A folder stands for the traces in it, whatever their names, in every
command that reads traces. It leaves out _\*.old_, perf.data files and the folders
inside.

A store's URL, as in *pmrec-push*(1), stands alone in place of traces. The store adds the
samples up, so it serves the tables, trees and terminal browser, with the keys of the stack
and *comm*, *pid*, *host*, *label:*_KEY_, *region*, *state* and *time* (with a
*--time-quantum* of *1m* or more). Any other view says that it needs single samples.

Several traces are merged, and memory follows their distinct stacks, not their
number. Events of different traces are added up if they differ only in how they were
sampled: in terms such as *period* and *freq*, or in the modifiers *p*, *P* and *S*.
They stay apart if *--event* names one with such a term or modifier.

A table of functions needs nothing but the trace. Lines and inlined calls come from
local files with the recorded build-id or content, unless *pmrec-pack*(1) has added
them to the trace.

Whatever makes the profile doubtful heads the report: a substituted event, lost or
throttled samples, an incomplete or damaged file, multiplexing, fewer than 100
samples, or names that could not be checked. So do cut stacks and missing names or
lines, once they concern 1% of the samples. With CSV and JSON these warnings go to
standard error.

# VIEWS

*-s*, *--sort* _KEYS_
	What makes a row. The default is *comm,dso,symbol*. See *SORT KEYS*. A list that
	starts with *+* adds to the default. It may also name the numbers of *--fields*,
	and the first of those orders the rows.

*--children*
	Add each row's total, which includes what it calls, and sort by that. A
	recursive function counts once in each sample.

*-g*, *--call-graph* [_ORDER_]
	Show a call tree: *caller*, the default, runs down from the entry points, and
	*callee* runs up from the sampled functions. An only child stands directly below
	its parent; only a fork indents. A cut stack starts at *[cut stack]*. As with
	perf, a number sets the limit: *-g callee,2*. With *--sort* or *--children* the
	table is shown too. perf's other words work as well, unless a file has that name:

	*fractal*: each share is of the function above.++
*folded*: a table, and under each row its stacks, one on a line.++
*flat*: the same, with a line for each function.++
*count*, *period*: these in place of percentages.

	A stack is listed once, under the row in which it ends. A second number is the
	most stacks for a row. With *--no-children* the default order of those three
	styles is *callee*.

*-G*, *--inverted*
	The same as *-g caller*.

*--calls* _FUNCTION_
	Show one function with its direct callers and callees.

*--threads*, *--processes*, *--waits*, *--latency*, *--critical-path*
	See *THE WALL CLOCK*.

*--durations*
	See *HARDWARE TRACES*.

*--metrics*
	Work out the metrics of *pmrec record -M* for each row, by default of
	*dso,symbol*. With *--children* a row includes what it calls. In a formula,
	_seconds_ is the row's CPU time. *?* marks a value from fewer than 30 samples, and
	*~* a function that runs for less than the time between two samples, so that other
	functions' counts are mixed in. Text shows 40 rows unless *--percent-limit* is given.

	CSV and JSON have *metric,value,unit*, the sort keys, and *samples,note*. A value
	that divides by zero has no row there. Traces that are read together must have the
	same metrics.

*-b*, *--branch-stack*
	Short for *--sort dso_from,symbol_from,symbol_to,mispredict*.

*--mem-mode*
	Short for *--sort mem,symbol,symbol_daddr*.

*--sharing*
	The cache lines that threads contend for, with a row for each offset and function:
	*cacheline,kind,offset,samples,percent,symbol_daddr,symbol*. A line's *kind* is
	*false-sharing* or *true-sharing*, and *percent* is of all samples. Without
	contention there are no rows. JSON adds *pid,tids,writes,transfers,member,srcline*.
	It needs *record --mem* or *-d*, and is an estimate unless the hardware gives data
	sources. See _docs/data.md_.

*--group*, *--no-group*
	Show a group's events side by side, each with its ratio to the leader, or each
	in its own table. A group recorded as *{cycles,instructions}:S* is shown side by
	side unless told otherwise.

*--tui*
	Browse the functions, their callers and callees and their code in the terminal.
	*v* lists the trace's other views and tables, and *?* the keys, as does
	*pmrec-top*(1). It takes the filters. With *--children* it starts sorted by total,
	and with an option such as *--waits* in that table.

*--inline*, *--no-inline*
	Treat inlined calls as functions, or not. By default trees and exports do, and
	tables do not.

*--frames* *all*|*native*|*managed*
	Keep both kinds of frame, only machine code, or only Python's. With *managed*, a
	flat report is by Python function, and samples that have no such frame are one
	row.

*--max-stack* _N_
	Use only the _N_ innermost frames of each stack.

*--no-demangle*
	Show names as they are in the symbol table.

# THE WALL CLOCK

These views are for *record --off-cpu*, whose plain report opens with three lines on
where the wall clock went. Wake-ups are recorded only for root. Each view says what
the trace lacks.

*--threads*
	Each thread's life, divided into the time that it ran, was runnable (waited for
	a CPU), was blocked, or is not known, as during a pause. The busiest comes first.
	Without wake-ups, the wait for a CPU after a sleep counts as blocked. The columns
	are *pid,tid,comm,wall_ns,running_ns,runnable_ns,blocked_ns,unknown_ns*.

*--processes*
	The tree of processes. The columns are *pid,parent,command,start_ns,wall_ns,cpu_ns*.
	*parent* is 0 if it is not known. *command* is the arguments, or the name in
	brackets if they were not recorded. *start_ns* is on the trace's clock. *cpu_ns*
	leaves out the children; without context switches it is estimated from the
	samples of a clock, or else empty.

*--waits*
	How many waits there were, and their total, median, 99th percentile and longest
	time: *count,total_ns,p50_ns,p99_ns,max_ns*, and then the sort keys, by default
	*comm,origin,syscall,lock,waker,waker_origin*. Percentiles are within 2%. A place in
	the code is the wait's *origin*, and its *time* is its start. Text shows 40 rows
	unless *--percent-limit* is given, and ends with the longest single waits, as
	values for *--tid* and *--time*; *>* marks one that is known only in part. JSON has those as *longest*, with
	*length_ns,start_ns,thread*.

*--latency*
	Divide each sample by the number of threads that were running, so that code which
	ran alone stands out. The one event is *latency*; *--event* chooses its source.
	Waits have no part in it. *record --switch-events* is enough.

*--critical-path*
	Keep only what the end of the command depended on: follow the thread that ended
	it back to its last wake-up, then the waker back to its own, and so on. With
	*--tid*, start from that thread at the end of *--time*; the path then leads
	through other threads too. The one event is *critical-path*, in nanoseconds that
	add up to the wall clock. A wait that a timer, a device or the kernel ended is
	on the path, at its *origin*. Time without a stack of its own is shown as:

	*[waiting for a CPU]*: the thread was runnable.++
*[exiting]*: it was freeing its memory, before it woke its parent.++
*[not sampled]*: it ran too briefly for a sample, or in an unsampled kernel.++
*[chain lost]*: the waker is not known or was not recorded, or records are missing.

The two weights combine with the sort keys, the trees and the browser, and
*pmrec-export*(1), *pmrec-diff*(1) and *pmrec-script*(1) take them too.
The other filters apply to the
weighted samples.

In *--threads* and *--processes*, *--time* cuts the times, *--comm* is a thread's last
name, and the filters that describe samples choose the threads that have such a
sample. There and in *--waits*, *--dso* and *--symbol* match any frame of a stack.
JSON has *warnings*, and the rows as *threads*, *processes* or *waits*.

# THE HEAP

A trace of *record --heap* has the events *alloc-bytes*, *alloc-count*, *live-bytes* and
*peak-bytes*. Tables charge each block to its *origin*, the function that asked for it,
whatever the sort keys. *Blocks* is how many blocks a row stands for. *Error* is three
standard errors of its amount, and is empty where that is exact. CSV and JSON have them
as *blocks* and *error*.

With *--time*, *live-bytes* are those at the end of the range, whenever they were
allocated, and *peak-bytes* those at the peak within it. What a process leaves behind
counts if it ends within the range. With *--pid*, *--tid*, *--comm* or *--region*, the peak
is that of the blocks which the filter keeps. The time of a live block, for *--sort time*,
is when it was allocated.

# HARDWARE TRACES

The path that a tracer such as Intel PT recorded is decoded as the trace is read, which
takes the binaries that ran, unless *pmrec-pack*(1) has embedded their code. By default
it becomes the event *instructions*, with stacks and at a period that gives about
100,000 samples, and the event *ptwrite*. Overflows, lost data and missing code are
counted as gaps, and each kind gets a warning.

*--itrace*[=_LETTERS_]
	What to make samples of, as in perf. The default is *ibwe*. It also decodes what
	*record --aux-sample* took.

	*i*[_N_ _UNIT_]: instructions, every _N_ *i* (instructions), *t* (ticks), *ms*, *us* or *ns*.++
*g*[_N_]: with stacks, of at most _N_ frames.++
*l*[_N_]: with the last _N_ branches (64; at most 1,024).++
*b*, *c*, *r*: every branch; only calls; only returns.++
*w*: the values that PTWRITE wrote.++
*e*: the gaps, as the event *trace-errors*; *e-o* without overflows, *e-l* without lost data.++
*s*_N_: leave out the first _N_ samples.

	perf's *p*, *x*, *o* and *I* get a warning and no samples, and its other letters are
	refused.

*--no-itrace*
	Do not decode.

*--durations*
	How often each function was called, and the total, median, 99th percentile and
	longest time of a call, which includes its callees and any time off the CPU. The
	columns are those of *--waits*, and the default keys are *dso,symbol*. A call whose
	start was not traced is left out. One whose end was not, or that spans a gap, is
	counted and has no duration. A recursive function's total has its inner calls again.

*--vmlinux* _FILE_
	The code of a traced kernel. By default it is what *record --kcore* copied, or the
	running kernel's, if that is the recorded boot and _/proc/kcore_ can be read.

# OUTPUT

*--format* *text*|*csv*|*json*
	CSV has the columns *event,samples,period,percent* and one for each sort key.
	*--children* adds *total_samples,total_period,total_percent*, and memory keys
	add *weight*, the sum of the latencies. CSV has no trees.

	JSON has *warnings* and *events*. Each event has *rows* with the same members,
	*tree* (a depth-first list in which each node has its *depth*) or *calls*.

*--percent-limit* _PERCENT_
	Hide smaller rows and branches. The default is 0.5 for a tree in text, else 0;
	but a plain report of a trace with waits or a heap shows 25 rows of each table,
	and 10 of the heap's.

*--percentage* *relative*|*absolute*
	Whether 100% is what the filters keep, or the whole trace. By default *--dso*
	and *--symbol* only hide rows, and the other filters narrow the whole.

*--time-quantum* _MS_
	The step of *--sort time*. The default is 100.

*--no-pager*
	On a terminal, text goes through *PMREC_PAGER*, *PAGER* or *less* unless this is
	given. It is cut to the terminal's width, and coloured unless *NO_COLOR* is set.

*--header*, *--header-only*
	First, or only, say how each trace was recorded, on lines that start with *#* and
	have perf's labels. Beside CSV or JSON they go to standard error.
	*pmrec-info*(1) says more.

## perf's layout

Each of these options, and *-g folded* or *flat*, gives a table of samples perf's
columns: the share and then the sort keys, with no *[.]* or *[k]* before a function.
Every other line starts with *#*, and warnings go to standard error.

*-F*, *--fields* _FIELDS_
	The columns, from *overhead*, *overhead_children*, *sample*, *period* and the sort
	keys. The first orders the rows. A list that starts with *+* adds to the default.
	In CSV and JSON only the keys have an effect.

*-t*, *--field-separator* _TEXT_
	Put this between the columns, here or in CSV; _\\t_ is a tab. A value that holds it
	is quoted.

*-q*, *--quiet*
	Leave out the lines that are not rows. An empty line separates events.

*-H*, *--hierarchy*
	Show the values of each sort key under those of the key before it.

*--show-total-period*
	Add each row's period. In this layout *-n* (*--show-nr-samples*) adds its samples.

# FILTERS

Every reading command but *info* takes these. Each takes a list with commas and can
be repeated, and perf's plurals (*--comms*, *--dsos*, *--symbols*) work too. In
names, \* and ? match any text and any character, and a comma before a space is part
of the name. A value that matches nothing gets a warning.

*-e*, *--event* _EVENTS_
	By the recorded or the requested name. Modifiers and the PMU may be left out.

*-c*, *--comm* _NAMES_; *--pid* _PIDS_; *--tid* _TIDS_; *-C*, *--cpu* _CPUS_
	By thread name, process, thread and CPU.

*--time* _START_,_END_
	In seconds as *pmrec-script*(1) shows them, or from the start of the trace:
	*+1.5,+3*. Either end may be left out. *10%-20%* and *10%/2* are both the second
	tenth. Spaces separate several ranges. Of an off-CPU wait, the part inside counts.

*--region* _NAMES_
	Samples inside regions marked with *libpmrec*(3), nested ones included. A name
	may be a path, such as _outer/inner_.

*-d*, *--dso* _NAMES_; *-S*, *--symbol* _NAMES_
	By the sampled binary and function, or by those of a wait's *origin*. With
	*--children*, *-g* or *--calls*, any frame of the stack may match. A function's name also stands for the optimizer's
	copies of it, such as _name.isra.0_ and _name.cold_.

The next three also choose among the traces of a folder or a store, and *info* takes them
too. Their values are taken as they are.

*--label* _KEY_=_VALUE_
	Samples with this label. Given several times, a sample needs one of the values of
	each key. *pmrec info* lists the labels.

*--since* _WHEN_, *--until* _WHEN_
	From that moment on, and before that moment. _WHEN_ is a date with or without a
	time (*2026-03-01 14:30*), a time of today, *today* or *yesterday*, all local unless
	*Z*, *UTC* or an offset follows; *now*, or an age such as *90m* or *7d*; or
	seconds since 1970. Files are cut exactly, with a warning where those of several
	boots prevent that. A store keeps each span of about a minute whose middle is in
	the range.

# FINDING FILES

A file is used only if its build-id, content hash or debuglink checksum matches.

*-i*, *--input* _FILE_
	The same as a _TRACE_ operand.

*--symfs* _DIR_
	Look for the recorded machine's files under _DIR_, by whole path or base name.

*--debug-dir* _DIR_
	Look in _DIR_, as well as in _/usr/lib/debug_, for debug files and unstripped
	binaries.

*--debuginfod*
	Fetch what is missing from the servers in *DEBUGINFOD_URLS*. Nothing is fetched
	without this option.

*--source-map* _OLD_=_NEW_
	Find files that were compiled under _OLD_ under _NEW_.

*--kallsyms* _FILE_
	See *pmrec-import*(1).

# SORT KEYS

*comm*, *pid*, *tid*, *cpu*, *host*
	Who ran, and where.

*label:*_KEY_
	The value of a label, such as *label:unit*, or *[none]*.

*region*, *time*
	The marked region as _outer_/_inner_, and the step of time. With *time* first,
	rows are in order of time. An off-CPU wait is divided among its steps.

*dso*, *symbol*, *address*
	The binary's base name, the function, and _binary_+_0xoffset_ in the file.

*srcfile*, *srcline*
	The base name, and _file.c_:_123_, of the innermost line. Files with one base
	name get as many folders as tell them apart. Code without lines is shown as *??* with
	its binary or function. A table with either key shows a wait at its *origin*.

*origin*, *via*
	For *record -g*: the innermost function outside the kernel, the shared C
	library and the standard libraries of C++, Rust and Go, and the function that it
	calls. Every blocked thread stands in the scheduler, so the default text table of
	*off-cpu* is by *comm,origin,via*. The browser, the web page's tables,
	*pmrec-annotate*(1) and *pmrec-diff*(1) charge a wait to its origin too.

*syscall*, *lock*
	For a wait: the call that blocked, and the futex as _symbol_[+_offset_], or else
	its address. They are *[none]* where they do not apply, and *[unknown]* where
	they were not recorded.

*waker*, *waker_origin*
	The name of the thread that ended a wait, and the *origin* of its stack. For a
	mutex, that is who held it and where it let go. Both can also be *[timer]*,
	*[interrupt]*, *[still waiting]* or *[unknown]*.

*state*
	*running* or *blocked*; on a critical path also *runnable* or *lost*.

*mem*, *tlb*, *snoop*, *locked*, *symbol_daddr*, *dso_daddr*, *daddr*
	For *record -d*: where the data was found, and what it is. Text adds the mean
	latency if *-W* recorded it.

*type*, *field*
	The structure and the member that the instruction accesses, as in *struct node*
	and *next*. They need DWARF or a packed trace, and x86-64 or arm64. A sample that
	is not precise is charged to the instruction before it, which makes them an
	estimate. What cannot be decided is *[unknown]*. See _docs/data.md_.

*dso_from*, *dso_to*, *symbol_from*, *symbol_to*, *srcline_from*, *srcline_to*, *mispredict*
	For *record -b*. Each branch counts as a sample, with an equal part of its
	sample's period.

# NAMES

Code without a symbol is called _binary_+_0xoffset_, after the start of its function
if the unwind tables know that. A name taken from the file that was mapped at the
address earlier ends in *(guessed)*.

Sampled functions of one binary that would share a name keep separate rows. They
gain their parameters, or else *@*_0xoffset_.

# LIMITS

Inlined functions have no address of their own, so those of one name in one binary
are counted together. Binaries of one base name share their rows, with a warning.
The kernel's functions have no lines unless they were packed.

A critical path sees only the dependencies that the kernel does. It misses a thread
that spins or polls for another, and input that was ready before it was asked for. If a
helper thread waits for the answer to another's request, the path stays in the
helper, and misses the work that led to the request.

Traces are merged on their own clocks, so *--time* and *--sort time* mean little
across machines.

Branch and memory keys were checked on other people's perf.data files, and not on a
live PMU.

# EXIT STATUS

0, also for a trace that is partly readable; 1 for a failure; 2 for wrong usage.

# EXAMPLES

```
pmrec report --sort srcline --symbol parse_line
pmrec report -g callee --percent-limit 2
pmrec report --calls malloc
pmrec report --waits --sort lock,comm,waker
pmrec report --critical-path -g
pmrec report --sort host,symbol node-*.pmr
pmrec report --time +2,+3 --format csv > second.csv
```

# SEE ALSO

*pmrec*(1), *pmrec-record*(1), *pmrec-annotate*(1), *pmrec-diff*(1), *pmrec-export*(1)
