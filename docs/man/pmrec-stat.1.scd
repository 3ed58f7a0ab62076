pmrec-stat(1)

# NAME

pmrec-stat - count events in a program, its regions or the machine

# SYNOPSIS

*pmrec stat* [_OPTIONS_] [*--*] [_COMMAND_...]

# DESCRIPTION

Counts events in _COMMAND_ and its children, from its exec to its exit. With
another target, a command only says for how long; without one, counting lasts
until the target ends or Ctrl-C. Results go to standard error.

Without *-e*, *-M* or *--config* it counts the group _default_: CPU time,
context switches, migrations, page faults, cycles, instructions, branches and
branch misses. The first four need no PMU.

An event is never swapped for another. The modifiers *p* and *P* apply only to
sampling, and are dropped with a notice.

# OPTIONS

## What to count

*-e*, *--event* _EVENTS_
	Events, spelled as for *pmrec-record*(1). May be repeated. Here
	_duration_time_ is an event too: the nanoseconds of the run, interval or region.
	So are _user_time_ and _system_time_, for the total of a command.

*-M*, *--metrics* _GROUPS_
	Metric groups by name or file, and the vendor's metrics by name or group,
	separated by commas. May be repeated.

*--topdown*[=_LEVEL_]
	Say what limits the core, down to this level (default: 2). See *TOP-DOWN*.

*--input* _FILE_
	Work on saved counts and run nothing. See *SAVED COUNTS*.

*-d*, *--detailed*
	Add the group _caches_; given twice, _tlb_ too.

*--config* _FILE_
	The events of a config file; see below.

*--regions*
	Count in each region that the command marks with *libpmrec*(3), in place of
	the whole command. Threads are summed unless *--per-thread* is given.

*-I*, *--interval-print* _MS_
	Print the counts of each interval, and their rates per second.

*--interval-count* _N_
	Stop after _N_ intervals.

*-r*, *--repeat* _N_
	Run _N_ times. Print each value's mean, and its standard deviation (as a
	percentage in text). *perf stat* prints the standard error instead.

*--duration* _SECONDS_, *--timeout* _MS_
	Stop after this long, and end the command with SIGTERM.

*--pre* _COMMAND_, *--post* _COMMAND_
	Shell commands to run before and after each run, while nothing is counted. If
	one fails, no further run is made: those so far are shown, and pmrec ends with
	its status, or with 125 if there was none.

## Where

*-p*, *--pid* _PIDS_
	Running processes, with their threads and new children.

*--with-children*
	With *-p*, also the descendants that are running already, such as a server's
	workers. Without it pmrec says how many it leaves out.

*-t*, *--tid* _TIDS_
	Running threads, and only those.

*-a*, *--all-cpus*
	Everything that runs on the machine.

*-C*, *--cpu* _CPUS_
	Everything that runs on these CPUs, such as 0-3,8.

*-G*, *--cgroup* _CGROUPS_
	Everything in these cgroups, each counted apart.

*-i*, *--no-inherit*
	Leave out new threads and children.

## Output

*-A*, *--per-cpu*, *--per-core*, *--per-socket*
	A count for each CPU, core or socket, with any target. Where core ids repeat
	within a socket, a core has the number of its first CPU.

*--per-thread*
	A count for each thread. With *-p*, only the threads that exist at the start
	are counted. For a command it needs a kernel that reports each thread's
	counts as it exits, which Linux 6.12 does not, and cannot be used with *-I*.
	With *--regions* it works on any kernel.

*--format* _text_|_csv_|_json_|_perf_
	*-j* is short for _json_. _perf_ gives the columns of *perf stat -x*.

*-x*, *--field-separator* _TEXT_
	CSV with this separator; _\\t_ is a tab. *The columns are not perf's* unless
	*--format perf* is given too.

*-o*, *--output* _FILE_
	Write the results to a file. With _-_ they go to standard output, and the
	command's own output goes to standard error.

*-q*, *--quiet*
	Print no notices. Warnings and errors remain.

# READING THE RESULTS

_running_ is the share of the time in which an event had a counter. Below 100%,
events took turns and the value is an estimate, scaled to the whole time. A
metric shows the lowest share among its inputs. Values have their sysfs scale
applied, and clocks are in milliseconds. Three words take the place of a value:

*<not supported>*
	The machine lacks the event or refused it, or its virtual PMU always reads 0.

*<not counted>*
	It never got a counter, or cannot be seen from user mode.

*<undefined>*
	A formula divided by zero.

A note qualifies a value, and every metric made from it:

*user mode only*
	kernel.perf_event_paranoid keeps the kernel's share from this user.

*happens only in kernel mode*
	Context switches and migrations would read 0 under *:u*, so they are not
	counted. Use sudo, or set kernel.perf_event_paranoid to 1.

*from getrusage*
	The same, but for a command's total the switches come from *getrusage*(2).
	That covers the children it waited for, and one or two before its exec.

*whole machine*
	The event, such as energy, counts for a package and not for the target.

*not on every core type*
	On a hybrid CPU, only one core type counts it. It is not scaled up for the
	time on the others, except in regions and a command's threads.

*incomplete*
	One of the event's PMUs refused it, or some of a region's calls are missing.

*needs* _EVENT_, *not in the file*
	Why a vendor's metric, or one from saved counts, has no value.

*with this machine's constants*
	The saved counts do not state a constant that the formula uses.

## CSV and JSON

CSV has a row for each event or metric. JSON is one object, with the same fields
in _rows_, and _target_, _runs_, _elapsed_seconds_, _elapsed_stddev_,
_user_seconds_ and _system_seconds_. A missing value is null there.

[[ *field*
:< *meaning*
|  event
:  the event as typed, or the metric's name
|  value, unit, running_percent
:  as above
|  time, rate
:  with *-I*: the interval's end in seconds, and the value per second
|  cpu, socket, core, tid, comm, cgroup
:  where they apply
|  region, calls
:  with *--regions*
|  stddev, runs
:  with *-r*: the deviation in the value's unit, and the runs with a value
|  seconds
:  the length of the run or interval, or the time spent in the region
|  kind
:  event, metric or constant
|  status
:  counted, not counted, not supported or undefined
|  note
:  the notes, separated by semicolons
|  threshold
:  with vendors' metrics, as are those below: above or below, if it has one
|  level, parent
:  its place in the top-down tree
|  core_type, cpuid
:  the PMU on a hybrid CPU, and the CPU whose formulas were used

## perf's columns

*--format perf* has no heading. A row has the time with *-I*; the CPU or thread, or
the core or socket and its number of CPUs; the value, unit and event; the cgroup with
*-G*; the standard error with *-r*; the nanoseconds and the percentage of the time
with a counter; and a metric's value and name. A metric has a row of its own, with
an event's columns empty. An event that was kept to user mode ends in _:u_; other
notes and regions have no column. Unlike perf's, a field that holds the separator
is quoted.

# METRIC GROUPS

*pmrec list metrics* shows the groups, and whether each can run here. Built in
are _default_, _ipc_, _branches_, _caches_, _tlb_, _topdown_, _frequency_,
_energy_ and _os_; copies to start from are in _share/pmrec/groups_, under
the installation's prefix. A file _NAME.ini_ in _~/.config/pmrec/groups_
($XDG_CONFIG_HOME is honoured) adds a group or replaces one.

```
description = Page faults for the work done

[events]
instructions
page-faults
loads = cpu/event=0xd0,umask=0x81/

[metrics]
faults-per-load = page-faults / loads
fault-rate [/s] = page-faults / seconds
```

*[events]* has one event a line, with an optional name for formulas.
*[events together]* schedules them as one group. A metric has a name, an optional
unit, and a formula of numbers, events, earlier metrics, _seconds_, *+ - \* /*,
*%*, brackets, *min*(a, b), *max*(a, b) and *d_ratio*(a, b), which is 0 where b
is. It may compare, join conditions with *&*, *|* and *^*, and choose with
a *if* condition *else* b. The longest name wins, so put spaces around a minus
sign.

A further *[events]* section starts an alternative, for processors with other
events. The first whose events all open is used, or else the one with the most.
A line *needs* = _TEXT_ beside the description is shown where an event is unknown.

# VENDORS' METRICS

With the vendor's files (see *pmrec-list*(1)), *-M* also takes their metrics and
groups, in any letter case and with or without _tma\__. _TopdownL2_ and the like
are the tree's levels. pmrec's and the user's groups win a clash; *vendor:*_NAME_
is the vendor's. A value is in the metric's own unit, and *\** marks one above its
threshold.

The core events of each formula are counted as one group where they fit, so an
event may be counted several times. Its row shows the first count. The machine's
constants that were used have rows too, such as _#smt_on_.

# TOP-DOWN

*--topdown* splits the pipeline's slots by what became of them. Text opens only the
branches above their thresholds, says what limits the program, and gives the
*pmrec record* command that finds the place. CSV and JSON have every node. A hybrid
CPU has a tree for each type of core.

Two levels are built in for Intel from Sapphire Rapids and Alder Lake on and for AMD
from Zen 4 on, and one for Ice Lake and Arm's Neoverse. The vendor's files take
their place, and pmrec prints the command that gets those. Where there is no tree,
it says why and counts the group _default_.

# SAVED COUNTS

*--input* reads what *pmrec stat* wrote as CSV or JSON, what *perf stat -x* or *-j*
wrote, or a table with the columns _event_ and _value_. _-_ is standard input. CPUs,
threads and intervals are added up; different regions and cgroups are refused. An
event may have the vendor's, perf's or pmrec's spelling. The time measured is the
column _seconds_, or a row _duration_time_ in nanoseconds.

Without *-M* or *--topdown* it shows the counts, and each metric that they are
enough for. The formulas are for the CPU that *PMREC_CPUID* or the column _cpuid_
names, or else for this one; AMD's cores are also told from their counts. A constant
is a row such as _#smt_on,1_ or _#slots,8_, also under Intel's name. A file may have
256 MiB and 10,000 events.

# CONFIG FILES

```
[dynamic]
cpu.branch-instructions
msr.tsc
software.page-faults
```

Each line of *[dynamic]* is _PMU_._EVENT_, or an event as for *-e*. Only those are
opened. The form is that of Performance Co-Pilot's _perfevent.conf_, whose other
sections are ignored.

Both kinds of file are UTF-8 of at most 1 MiB, with any line ending, and names in
any letter case. *#* and *;* start comments. An event that this machine lacks is
shown as not supported, with a notice that names its line.

# EXIT STATUS

The command's, or 128 plus the signal that killed it; with *-r*, the first that is
not 0. 125 if pmrec fails, 126 if the command cannot run, 127 if it is not found.

# LIMITS

Software events are tested on real machines. Multiplexing, hybrid CPUs and the
groups of hardware events are tested only on virtual PMUs in QEMU. Top-down, vendors' metrics and
_energy_ have counted on no real processor. Unlike *--topdown*, the group _topdown_
applies no corrections for errata or for SMT on Intel cores before Ice Lake.

# EXAMPLES

```
pmrec stat ./app
pmrec stat -r 5 -M ipc,caches ./app
pmrec stat --topdown ./app
pmrec stat --input counts.csv -M PipelineL1
pmrec stat -e r003c:u -a -A sleep 1
pmrec stat -a -I 1000 -M os --format csv -o machine.csv
pmrec stat --regions --per-thread -M ipc ./app
```

# SEE ALSO

*pmrec*(1), *pmrec-list*(1), *libpmrec*(3)
