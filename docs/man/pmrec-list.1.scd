pmrec-list(1)

# NAME

pmrec-list - list this machine's events, and show how a spelling is encoded

# SYNOPSIS

*pmrec list* [*--format* text|json] [_PATTERN_...]

*pmrec list* [*--format* text|json] *--encode* _EVENTS_

# DESCRIPTION

Lists the generic events, those in sysfs, the vendor's and the tracepoints, by PMU,
with their encoding, unit and description. The instances of an uncore PMU are shown
once. No event is opened for this, so a listed one may still be refused: see
*pmrec-sysinfo*(1). Last come the metric groups of *pmrec-stat*(1), which are opened
on trial to show whether they can run, and the vendor's metrics with their groups
and descriptions. The pattern *metrics* shows only those two.

A _PATTERN_ is a glob for, or a part of, the name of an event, a metric or a PMU, in any letter
case. It can also be a kind: *hardware*, *cache*, *software*, *sysfs*, *vendor*,
*libpfm4* or *tracepoint*; or perf's *hw*, *hwcache*, *sw* or *pmu*.
Without a core PMU, the generic hardware events appear only
for a pattern, and are marked. libpfm4's names are listed only without vendor JSON.

A malformed entry in sysfs or in the JSON is named on standard error and skipped.

# OPTIONS

*-e*, *--encode* _EVENTS_
	Show the attr that each spelling gives, for each PMU that it would open on.
	Nothing is opened, so the modifier *P* shows the level that is tried first. May
	be repeated.

*--format* text|json
	The list is an array of objects with *name*, *kind*, *synonym*, *pmu*,
	*instances*, *available*, *description*, *unit*, *scale* and *encoding*. A vendor's
	metric has *groups*, *parent*, *formula*, *threshold*, *events* and *problem*. With
	*--encode* the objects have *name*, *pmu*, *type*, *config* to *config4* (as
	hexadecimal strings), *precise_ip*, *exclude_user*, *exclude_kernel*, and the
	other fields that a spelling can set.

# SPELLINGS

```
r003c:upp                          a raw code, with modifiers
cycles, page-faults                generic events
cpu/event=0x3c,umask=0x0/upp       a PMU's terms
cpu/mem-loads,ldlat=30/P, msr.tsc  names in sysfs
FRONTEND_RETIRED.L1I_MISS          a vendor's name
hardware:r003c,flags=up:1000000    a probe, with its period
sched:sched_switch                 a tracepoint, or a glob
mem:0x404028/8:w                   a breakpoint
mem:counters:w                     the same by name, for record and stat
uprobe:./app:parse                 a function's entry; also uretprobe
{cycles,instructions}:S            a group
```

The modifiers are *u k h G H I p P S D e W*. docs/events.md in pmrec's source has the
whole grammar.

# ENVIRONMENT

*PMREC_EVENTS_DIR*
	The folder of vendor JSON: a copy of https://github.com/intel/perfmon, of
	Linux's _tools/perf/pmu-events_, or of Arm's telemetry files. The default is the first that exists of
	_~/.local/share/pmrec/events_ (or under *XDG_DATA_HOME*),
	_/usr/local/share/pmrec/events_ and _/usr/share/pmrec/events_. A file may have
	64 MiB, and a CPU 200,000 events and 10,000 metrics.

*PMREC_CPUID*
	The CPU whose vendor events and metrics are used, as _mapfile.csv_ spells it.

*PMREC_SYSFS*
	A folder that stands in for _/sys_.

# EXIT STATUS

0, also if nothing matches; 1 for a failure; 2 for wrong usage or a wrong spelling.

# EXAMPLES

```
pmrec list cache
pmrec list 'sched:*'
pmrec list --encode cpu/mem-loads,ldlat=30/upp --format json
```

# SEE ALSO

*pmrec*(1), *pmrec-record*(1), *pmrec-stat*(1), *pmrec-sysinfo*(1)
