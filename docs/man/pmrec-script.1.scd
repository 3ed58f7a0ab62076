pmrec-script(1)

# NAME

pmrec-script - list the samples one by one

# SYNOPSIS

*pmrec script* [*-F* _FIELDS_] [*--format* *text*|*json*] [_OPTIONS_] [_TRACE_...]

# DESCRIPTION

Prints each sample with what was recorded in it. The text is laid out like that of
*perf script*, so that tools such as stackcollapse-perf.pl read it: a line for a
sample, or a line and then its stack, innermost first, with inlined calls marked
*(inlined)*. A cut stack ends in *[cut stack]*. Warnings go to standard error.

Samples are in order of time within each trace, and traces follow one another. An
off-CPU sample is listed when it ends. In a group recorded with *:S*, each member has
its own line.

# OPTIONS

*-F*, *--fields* _FIELDS_
	Show just these. With *+* or *-* in front, add to the default or take from it. A
	field that an event did not record is left out for that event.

*--format* *text*|*json*
	JSON is one array, with an object on each line. Its *type* is *sample* or the
	name of a kernel record. Times are *time_ns*, functions are *symbol*, addresses
	are hexadecimal strings, and a tracepoint's values are in *fields*. An array
	of bytes is a list of numbers there, unless the tracepoint treats it as text.

*--ns*
	Show times to the nanosecond.

*--reltime*, *--deltatime*
	Count times from the first line of each trace, or from the line before. An
	off-CPU sample has the time of its start, which can come out negative.

*--header*, *--header-only*
	First, or only, say how each trace was recorded, as *pmrec-report*(1) does.

*--critical-path*, *--latency*
	List the samples with these weights of *pmrec-report*(1).

*-G*, *--hide-call-graph*
	Leave the stacks out.

*--show-switch-events*, *--show-task-events*, *--show-mmap-events*, *--show-lost-events*
	Also list context switches; forks, execs and exits; mappings; losses and
	throttling. The filters on threads, CPUs and time apply to these too.

*--show-all-events*
	List every record in the trace. Those that pmrec does not know are shown as
	bytes.

*--no-pager*
	Print straight to the terminal.

The input, the filters, *--inline*, *--no-inline*, *--max-stack*, *--no-demangle* and
the options that find files are those of *pmrec-report*(1). perf's *-f* is accepted,
and never needed.

# FIELDS

Those in brackets are not shown unless asked for.

*comm*, [*host*], [*pid*], *tid*, *cpu*, *time*, *period*, *event*
	Who, when, and with what weight. JSON has *pid* by default.

*ip*, *sym*, *symoff*, *dso*, [*srcline*]
	The runtime address, the function and the offset in it, the binary and the line.

*trace*
	A tracepoint's fields, or other raw data in hexadecimal.

*region*
	The marked region. Text with stacks shows it only if asked.

*addr*, *data_src*, *weight*, *phys_addr*, *data_page_size*, *code_page_size*
	A memory access: its address and data symbol, where it was served, its latency.

*uregs*, *iregs*
	User and interrupt registers. User registers that were recorded for unwinding
	are shown only if asked.

*brstacksym*, [*brstack*]
	Branches, newest first, by name or by address, as
	_from_/_to_/_prediction_/_transaction_/_abort_/_cycles_.

*flags*
	In a hardware trace, the kind of a branch or the cause of a gap. Such a trace is
	listed as with *--itrace=bwe* of *pmrec-report*(1), unless that option is given. A
	branch's *addr* is its target, and that of *ptwrite* is the value.

*transaction*, *cgroup*, [*count*], *aux*
	The transaction flags, the cgroup's id, the counter's value, and AUX data: its
	size in text, its bytes in JSON.

# FLAME GRAPH SCRIPTS

stackcollapse-perf.pl keeps whichever event it sees first, which after *record --off-cpu*
is often _off-cpu_, so choose one with *--event*. Its *--pid* and *--tid* need *-F +pid*, and
its *--srcline* needs *-F +srcline*. Its *--inline* is not needed. Its *--jit* knows JIT code
by the name of a perf map, where pmrec says _//anon_: put
*sed 's|(//anon)|(/tmp/perf-0.map)|'* in front of it.

# LIMITS

Tracepoints are decoded by libtraceevent, which is loaded when it is needed. A static
pmrec, or one built without it, shows their bytes. Kernel addresses in tracepoint
fields are not given names.

A format is checked before it is used. If its fields overlap or do not fit the data, the
bytes are shown. If its print format is damaged, or uses a variable or a function that
only the kernel has, the fields are shown as _name_=_value_. Both come with a warning.
Damage that leaves another valid format, as a perf.data file may have, cannot be seen.
The library compares and divides as if no number were negative, so a print format that
does so with a negative field gives wrong text; the JSON's *fields* are not affected.

The library runs in a process of its own. If a damaged format makes it crash, use more
than a second of CPU time or give more than 4 MiB for one sample, that event's fields
are shown as bytes from there on, with a warning. After eight such events, all are.

# EXAMPLES

```
pmrec script -F tid,time,sym,srcline
pmrec script --show-switch-events --tid 1234
pmrec script | stackcollapse-perf.pl > stacks.folded
pmrec script --format json | jq '.[].fields.next_comm'
```

# SEE ALSO

*pmrec*(1), *pmrec-report*(1), *pmrec-export*(1)
