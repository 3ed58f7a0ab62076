pmrec-top(1)

# NAME

pmrec-top - show the hottest functions as they run

# SYNOPSIS

*pmrec top* [_options_] [[*--*] _command_...]

# DESCRIPTION

Runs *pmrec record* and shows its recent samples in the browser of
*pmrec report --tui*. It writes no file. Without a target it samples the whole
machine, which usually needs root.

When the recording ends, its last samples stay on the screen. Quitting sends a
_command_ SIGTERM. The command has no input, and the last 8 KiB of its output
are printed after the browser closes.

Memory is bounded: samples are dropped as they leave the window, and names and
stacks whenever the recorder starts its own afresh, which also empties the
window.

# OPTIONS

*-d*, *--delay* _seconds_
	The time between refreshes. The default is 1.

*--window* _seconds_
	How long a sample counts. The default is 10.

*--inline*, *--no-inline*, *--max-stack* _n_
	As in *pmrec-report*(1), as are the options for finding files. Inlined calls
	are not shown by default.

These are passed to *pmrec-record*(1): *-e*/*--event*, *-F*/*--freq*,
*-c*/*--count*, *-g*/*--stacks*, *--call-graph*, *--off-cpu*, *-m*/*--mmap-pages*,
*--strict*, *--all-user*, *--all-kernel*, *--duration*, *-p*/*--pid*, *-t*/*--tid*,
*-a*/*--all-cpus*, *-C*/*--cpu* and *-G*/*--cgroup*.

# KEYS

*?* lists them all.

[[ Up, Down, PgUp, PgDn, Home, End
:[ move; also *k*, *j*, Space, *g*, *G*
|  */*, *n*, *N*
:  search; the next and the previous match
|  Enter, Right, Left
:  open or close callers and callees (with *-g*)
|  *s*
:  sort by self or by total
|  *a*
:  annotate; there, Tab goes to the next hot instruction and Enter follows a jump
|  *t*, *b*, *d*, Esc
:  zoom to a thread, a binary, or this row's binary; zoom out
|  *e*
:  the next event
|  *v*
:  the list of views: events, and in *report --tui* also weights, frames and tables
|  *c*, *f*
:  in *report --tui*: the critical path; Python, native or all frames
|  Enter, *t*, *s*, Left, Right, Tab
:  in a table: the whole row; its thread's functions; sort; scroll; the next table
|  *w*
:  warnings
|  *p*, *z*
:  pause; forget the samples so far
|  *q*
:  go back, or quit

# LIMITS

It needs a terminal, and a build with ncurses. An annotation and the lists of
threads and binaries show the moment at which they were opened.

# EXAMPLES

```
sudo pmrec top
pmrec top -g -p $(pidof server)
pmrec top -e page-faults --window 60 ./app
```

# SEE ALSO

*pmrec*(1), *pmrec-record*(1), *pmrec-report*(1)
