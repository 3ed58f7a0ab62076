pmrec-diff(1)

# NAME

pmrec-diff - compare two profiles, and tell changes from noise

# SYNOPSIS

*pmrec diff* [_OPTIONS_] [_BEFORE_ _AFTER_]

*pmrec diff* [_OPTIONS_] *--runs* _N_ _BEFORE_... _AFTER_...

*pmrec diff* [_OPTIONS_] *--before* _KEY_=_VALUE_ *--after* _KEY_=_VALUE_ _URL_|_FOLDER_

# DESCRIPTION

Shows each function's own cost before and after a change, the change in its share,
and a verdict: *slower*, *faster* or *noise*. Cost is the sum of periods, so both
sides must do the same work, though they may be sampled at different rates. Without
operands it compares _trace.pmr.old_ with _trace.pmr_. A folder is one operand, and
each trace in it is a run: *pmrec diff before/ after/*.

Events are matched by name, or else by encoding. Functions are matched by binary and
name, without parameters or suffixes such as *.isra.0*. Binaries that only one side has, such as
_app-old_ and _app-new_, are matched with each other. In a binary that was rebuilt,
all code without symbols is one row, *[unnamed]*.

Time that a thread was blocked (*record --off-cpu*) is a cost of the wait's *origin*:
the innermost function of the program itself, as in *pmrec-report*(1).

With a store's URL (*pmrec-push*(1)), or with *--before* or *--after*, the sides are
stretches of recording and not runs. Costs are then for an hour on one host: a side's sums
are divided by the length of those of its traces in which some sample has its labels. Each
side counts as one run, and a change in load looks like one in speed.

# NOISE

Three things move a function's cost between runs of one program: which instants were
sampled; drift, when the machine runs everything slower or faster; and scatter,
because that hits some code harder than other code. Sampling noise follows from the
counts. Drift and scatter start from the *--noise* allowance, and are then estimated
from the other functions and from repeated runs. Waits are measured, not sampled, so
each millisecond of one counts as a sample.

A function has changed if it moved by at least three standard deviations, both in
absolute terms and against the other functions, or if the whole program moved further
than drift explains and the function with it. The bar is higher for a function with a
small share. A change below 0.5% of the whole, or 3% in the kernel, counts as noise;
these floors rise with *--noise* and fall with the number of runs.

When many functions really change, one pair of runs looks like a noisy machine. The
estimate therefore stops at what a busy machine does, so that large changes are
still found, and a warning says that the bar was raised. With *--noise*, or four runs
in all, real changes do not raise it.

On a quiet machine, one run a side finds a 20% slowdown in a function that has about
5,000 samples. On a shared machine one function's speed can double from run to run
while the others' stays, and no single pair of runs can tell that from a change. Record
five runs of each version there, taking turns, and use *--runs*. pmrec warns when a
command was preempted often, but it cannot see a virtual machine's neighbours.

The events of *record --heap* have neither drift nor scatter. An amount has changed if it
moved by three standard errors of its sampling, or of the repeated runs if those differ
more; with *--heap=1*, any change is real. Text says *more* and *less* where CSV and JSON say
*slower* and *faster*. So *-e peak-bytes --fail-above 10* is a memory gate. It fails too if a
side lost allocations or frees, or has none.

# OPTIONS

*-s*, *--sort* _KEYS_
	Compare by these keys of *pmrec-report*(1), other than *time*, in place of
	*dso,symbol*. They are then the columns of CSV and JSON, and what *--fail-above*
	looks at. With *srcline*, lines are matched by file and number, so one that an edit
	moved is gone in one place and new in another; a warning says so if the binaries
	differ. Both builds must be at hand, or packed with *pmrec-pack*(1).

*--fail-above* _PERCENT_
	Exit with 1 if the total or a function is *slower* by more than _PERCENT_ of its
	earlier cost. A function must also have grown by 1% of the total, beyond the
	cost of functions that are gone, so renaming or inlining one does not fail.
	Since missing work would pass for an improvement, it also fails if a trace is
	incomplete, a side lost 1% of its samples, or the runs' exit statuses differ.

*--critical-path*, *--latency*
	Compare by these weights of *pmrec-report*(1).

*--runs* _N_
	The first _N_ traces are from before the change, and the rest from after it.
	Costs are means.

*--before* _KEY_=_VALUE_, *--after* _KEY_=_VALUE_
	What *--label* is, for one side; or with the keys *since* and *until*, what those
	options are. Each can be given many times, and replaces a common filter of the same
	key. A single store or folder then serves for both sides.

*--noise* _PERCENT_
	How far the machine alone can move the cost of a whole run. The default is 12, or
	60 if the command had to compete for CPUs. For an event such as *instructions*,
	which hardly depends on the machine, 1 serves.

*-o*, *--output* _FILE.html_
	Also write a web page with a differential flame graph. *-* writes just the page,
	to standard output.

*--format* *text*|*csv*|*json*
	A row has *event*, *dso*, *symbol*; *before_samples*, *before_period* and
	*before_percent*; the same for *after*; *change_percent*, which is empty for a
	new function; and *verdict*. In JSON each of *events* has these for its total,
	and its *rows*; *costs_per* is *run* or *host-hour*.

*--percent-limit* _PERCENT_
	Hide unchanged functions with a smaller share. The default is 0.5 in text, else 0.

*--no-pager*
	Print straight to the terminal.

The filters, *--inline* and the options that find files are those of
*pmrec-report*(1), and apply to both sides.

# EXAMPLES

```
pmrec record ./app; make; pmrec record ./app; pmrec diff

for i in 1 2 3 4 5; do
	pmrec record -o old-$i.pmr old/app
	pmrec record -o new-$i.pmr new/app
done
pmrec diff --fail-above 10 -o diff.html --runs 5 old-*.pmr new-*.pmr
```

# SEE ALSO

*pmrec*(1), *pmrec-record*(1), *pmrec-report*(1)
