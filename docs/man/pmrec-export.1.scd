pmrec-export(1)

# NAME

pmrec-export - write a trace in another tool's format

# SYNOPSIS

*pmrec export* [*--format* _FORMAT_] *-o* _FILE_ [_OPTIONS_] [_TRACE_...]

# DESCRIPTION

Writes the samples of traces or perf.data files that pass the filters. Every format
weights a sample by its period. Inlined calls are expanded where debug information
is found, and a stack whose outer callers are missing starts at *[cut stack]*.
Whatever would head a report as a warning goes to standard error.

In folded stacks, pprof and the page, the events that a hybrid CPU has for one
spelling, such as *cpu_core/cycles/* and *cpu_atom/cycles/*, are added up as one.
To see one type of core, name its event with *--event*.

# FORMATS

Without *--format*, the end of the output's name chooses. A further _.gz_ compresses
any of them.

*folded* (_.folded_, _.collapsed_, _.txt_)
	Lines of _comm_;_root_;...;_leaf_ _weight_, for flamegraph.pl and speedscope. A
	semicolon or control character in a name is spelled \\x_NN_, and so is a space
	before a number that would look like a second weight. The format has one
	weight, so it holds the first event. The events that *--event* names are added together.

*pprof* (_.pb_, _.pprof_, _.prof_)
	A gzipped profile.proto with functions, files, lines, mappings and build-ids,
	for pprof, Pyroscope and Parca. Each event has two sample types: a count, and
	its periods. The first event's are *samples* and, if it is a clock, *cpu*;
	otherwise they are named after the event, with an underscore for each character
	that is not a letter or digit. Samples have the labels *thread*, *tid*, *pid*,
	*host* and *region*. Periods have their event's unit: *nanoseconds*, *bytes* or
	*count*. Warnings become comments. The duration of several traces runs
	from the first start to the last end by the wall clock; if one has no date, it is
	that of the longest. Functions have their first lines, so *go build -pgo* takes the
	profile of a Go program that was recorded with *-g*.

	A heap has the sample types of Go's heap profiles, *alloc_objects*, *alloc_space*,
	*inuse_objects* and *inuse_space*, and also *peak_objects* and *peak_space*.

*firefox* (_.json_)
	The Firefox Profiler's processed format, with a track for each thread and event,
	and every sample at its time. Clock events are weighted in milliseconds. A wait
	is cut into samples of about 1 ms, so that a zoom weighs the part that it shows;
	they are longer if there would be over a million. The 15 heaviest tracks of each
	event are shown at first. Warnings are in the profile's information panel. Several
	traces share one time axis if each knows its wall-clock time.

*html* (_.html_)
	One web page that works offline, with a flame graph, a timeline, the functions
	with their callers and callees, the warnings, and the tables of whatever else the
	trace has, such as waits, threads and processes with their arguments. It quotes
	the 500 hottest source lines and those around them; a trace from
	*pmrec pack --no-source* gives a page without them.

*chrome* (_.chrome_)
	Every call of a hardware trace on a timeline, in the Trace Event format, for
	Perfetto and speedscope. Calls that the trace's clock cannot tell apart are set a
	nanosecond apart, so that they nest. One whose start or end was not traced says so
	in its *args*. Narrow a long trace with *--time* or *--tid*.

*perf* (_.data_, _.perf_)
	A perf.data file of one recording, or perf's pipe mode if the output is a pipe.
	An existing file is kept as _FILE.old_. Unwound stacks become call chains, and
	AUX data comes with what perf needs to decode it; with *--itrace*, the decoded
	samples take its place. Filters choose samples only.
	It holds only addresses, so the frames of interpreted functions are left out.

	perf looks up names by itself, so it needs the recorded binaries and kernel, and
	_/tmp/perf-PID.map_ for JIT code. It shows 127 frames of a stack unless given
	its own *--max-stack*. The file has no regions, marks of cut stacks,
	stack snapshots or branch counters, and its attrs end before *config3*, so that
	older versions of perf can read it. *off-cpu* becomes an ordinary event, whose
	periods are nanoseconds.

*aux* (_.aux_, or a final slash)
	A new or empty folder with the raw bytes of each AUX stream, in files such as
	_stream0-cpu0.bin_. Pieces are joined without marks; *pmrec info* lists the gaps.
	Only *--event*, *--cpu* and *--time* apply, to whole pieces.

# OPTIONS

*--format* _FORMAT_
	One of the formats above.

*-o*, *--output* _FILE_
	Where to write. The default is *-*, standard output. The file appears only once
	it is whole.

*--open*
	Write the web page, by default to _pmrec-profile.html_, and show it with the
	program that *BROWSER* names, or else with *xdg-open*(1).

*-i*, *--input* _TRACE_
	A trace or perf.data file, as an argument is. The default is _trace.pmr_.

*--critical-path*, *--latency*
	Weigh the samples by the wall clock, as *pmrec-report*(1) describes.

*--inline*, *--no-inline*, *--max-stack* _N_
	Whether to expand inlined calls, and how many frames of each stack to keep.

*-e*, *--event*; *-c*, *--comm*; *--pid*; *--tid*; *-C*, *--cpu*; *--time*; *--region*; *-d*, *--dso*; *-S*, *--symbol*
	The filters of *pmrec-report*(1).

*--symfs*, *--debug-dir*, *--debuginfod*, *--source-map*, *--kallsyms*
	Where to find binaries and names; see *pmrec-report*(1) and *pmrec-import*(1).

# EXAMPLES

```
pmrec export --open
pmrec export --format folded | flamegraph.pl > flame.svg
pmrec export --comm server -o server.pb.gz && pprof -top server.pb.gz
pmrec export -o profile.json.gz rank-*.pmr
pmrec export -o perf.data && perf script --itrace=b
```

# SEE ALSO

*pmrec*(1), *pmrec-import*(1), *pmrec-report*(1), *pmrec-script*(1)
