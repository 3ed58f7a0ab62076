libpmrec(3)

# NAME

libpmrec - measure regions of code, and count events from inside a program

# SYNOPSIS

```
#include <pmrec.h>

void pmrec_region_begin(const char *name);
void pmrec_region_end(const char *name);

struct pmrec_counters *pmrec_counters_create(const char *events,
        char *error, size_t error_size);
void pmrec_counters_destroy(struct pmrec_counters *counters);
int pmrec_counters_start(struct pmrec_counters *counters);
int pmrec_counters_stop(struct pmrec_counters *counters);
int pmrec_counters_freeze(struct pmrec_counters *counters);
int pmrec_counters_unfreeze(struct pmrec_counters *counters);
int pmrec_counters_reset(struct pmrec_counters *counters);
int pmrec_counters_read(struct pmrec_counters *counters,
        struct pmrec_count *counts, size_t capacity);
size_t pmrec_counters_size(const struct pmrec_counters *counters);
const char *pmrec_counters_name(const struct pmrec_counters *counters,
        size_t index);
```

Compile C or C++ with *pkg-config --cflags --libs pmrec*. The library is shared or
static, and needs only libc.

# DESCRIPTION

The library never prints, exits or installs handlers. It is safe with threads and
*fork*(2), but not in signal handlers.

## Regions

A region is the code that one thread runs between *pmrec_region_begin*() and
*pmrec_region_end*() with the same name. No other call is needed first, and
neither changes _errno_. What they do depends on how the program was started:

*pmrec stat --regions*
	Each region gets its calls, its time, and the events and metrics chosen on
	the command line. A call costs one read of the counters, or one for each
	event if they do not fit on the PMU together.

*pmrec record*
	Regions go into the trace, and *pmrec report --region* _NAME_ keeps only
	their samples. A call never waits for the recorder.

Otherwise
	They return at once, in a few nanoseconds.

Regions may nest and overlap, and a region's counts include those of the regions
inside it. When a region is entered recursively, every call is counted and the
outermost is measured. Names are copied; only their first 255 bytes matter.

pmrec names each region that is begun and never ended, or the reverse. Finished
calls survive a crash, *\_exit*(2) and *exec*(3). A forked child measures its own
calls. It may end those that were open at the fork, which count for the parent.

## Counter sets

A set counts events of the thread that created it, on whichever CPU that runs. It
needs no pmrec. Any one thread at a time may use it; a forked child can only
destroy it.

*pmrec_counters_create*() takes up to 128 generic, raw and sysfs spellings, such
as "cycles,r01c2:u,cpu/event=0xb7,umask=1,offcore_rsp=0x10001/". For a vendor's
name, *pmrec list --encode* shows the encoding. The events are opened as one group
if they fit, and otherwise take turns. The new set is stopped. On failure the
function returns NULL, sets _errno_, and writes the reason to _error_ unless that
is NULL.

*start* zeroes the counts and begins; *stop* ends and keeps them. *freeze* pauses
a started set and *unfreeze* goes on; they nest. *reset* zeroes the counts and
changes nothing else. *size* and *name* give the events as they were spelled.

*read* works in any state, and fills one of these for each event:

```
struct pmrec_count {
	uint64_t value;   /* scaled; clocks count nanoseconds */
	uint64_t raw;     /* as the kernel has it */
	double running;   /* share of the time on a counter, 0 to 1 */
	uint64_t flags;
};
```

A scale that sysfs gives an event is not applied. The clocks count time in both
modes, whatever *:u* or *:k* say. Later releases may add flags.

*PMREC_COUNT_MISSING*
	There is no value. The event never got a counter; or it happens only in the
	kernel and the kernel is excluded; or it is on a virtual PMU that always reads
	0, which a trial at creation finds out.

*PMREC_COUNT_SCALED*
	The events took turns, so the value is an estimate.

*PMREC_COUNT_USER_ONLY*
	The kernel's share is left out, because this user may not count it.

*PMREC_COUNT_RDPMC*
	The read needed no system call.

*PMREC_COUNT_SOME_CORES*
	Some of a hybrid CPU's core types lack the event. The value is for the time on
	the others.

Regions and sets use rdpmc when the kernel offers it for all of the events, which
rules out software events. On arm64 that needs the sysctl
kernel.perf_user_access=1. Otherwise they make one group read.

A hybrid CPU has a further group for each core type, and their counts are added.
An event of only one core type is scaled to the time on that type alone. A pinned
cycles event measures that time, and takes one counter there.

# RETURN VALUE

The functions that return an int give 0, or -1 with _errno_ set: *EINVAL* for a
NULL argument or a freeze or unfreeze out of turn, *ERANGE* if _capacity_ is too
small, *ESRCH* in a forked child, *EBADF* if the program closed the descriptors,
*EBUSY* if a pinned event found no free counter.

# ENVIRONMENT

*PMREC_CHANNEL*
	Set by pmrec; names the System V shared memory through which regions reach
	it. A program is not heard if it starts without the variable, as another
	user than pmrec's or root, set-user-ID, or in another IPC namespace. pmrec
	warns of a library that is too old or too new for it.

# LIMITS

pmrec warns whenever one of these costs a result.

- There is room for some 100,000 pairs of a thread and a region, and for fewer
  with many events.
- Under *stat*, each thread holds a descriptor for each event. Closing them costs
  the calls that are open. They take at most a quarter of the program's soft limit,
  and none of a limit up to 4,096 while there is room below the hard one: the
  library raises the soft limit for one system call to put each above it. Threads
  that find no room are timed but not counted.
- The memory shared with pmrec takes 64 MiB of the program's address space.
- Under *record*, some 390,000 calls can wait for the recorder, which takes them
  four times a second. Regions need a command that pmrec starts, in its own pid
  and time namespaces.

Hybrid CPUs are tested with a virtual PMU only. The rdpmc path is tested on arm64 in
QEMU, and against a simulated page. The x86 instruction itself has not been run.

# EXAMPLES

_docs/examples/regions.c_ in the source, installed in _share/doc/pmrec_, is a
complete program.

# SEE ALSO

*pmrec-stat*(1), *pmrec-record*(1), *pmrec-report*(1), *perf_event_open*(2)
