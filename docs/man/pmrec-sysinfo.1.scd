pmrec-sysinfo(1)

# NAME

pmrec-sysinfo - find out what each PMU can do, and what this user may do

# SYNOPSIS

*pmrec sysinfo* [*--format* text|json] [*--skid*] [_PMU_...]

# DESCRIPTION

For each PMU, *sysinfo* finds an event that opens, then varies one feature at a time,
and runs the event where opening proves too little. It needs no privilege and changes
no setting. It ends with what you can do now, and the command that would unlock each
missing thing.

A result is yes, no, or *?* (null in JSON) if it could not be tested, with the reason.
Missing permission is never shown as no. Instances with equal results share a row.

A _PMU_ is a name, a family such as *uncore_imc*, or a glob; *cpu* means every core
PMU. Each trial of a uprobe or kprobe takes the kernel tens of milliseconds, so these
two get the full set of trials only when they are named, and then take many seconds.

# OPTIONS

*--format* text|json
	JSON has *machine*, *pmus* and *abilities*. In each PMU, *untested* gives the
	reason for every null.

*--skid*
	Sample the only branch of a long loop at each precise level, and show how many
	instructions later the samples land. It needs a core PMU that samples branches.

# RESULTS

*open*, *per_task*, *per_cpu*
	Whether an event opens at all, for a thread, and for a whole CPU.

*count*, *sample*, *sampling_opens*
	The event really counts, and samples really arrive. In some virtual machines a
	sampling event opens and never interrupts. An AUX PMU does neither, and AMD's
	IBS only samples.

*max_precise*, *exact*
	The highest precise level that opens, and whether the hardware then marks
	samples as exact. Software events and Arm accept every level and mark none.

*max_group_size*
	How many copies of the trial event run as one group, up to 64. For a core PMU
	that event is cycles, so a fixed counter for cycles is included, and one that
	the NMI watchdog holds is not.

*leader_sampling*, *software_grouping*, *pinned*, *exclusive*, *acr*
	Such an event or group gets onto the PMU. *acr* is auto counter reload.

*inherit*, *freq*, *write_backward*, *format_lost*
	An event with that attr opens.

*aux*, *aux_start_paused*, *aux_pause*, *aux_resume*, *aux_sample*
	An AUX buffer can be mapped, and the kernel accepts each way to use it.

*mem_loads*, *mem_stores*
	The event opens precisely, with addresses, sources and latencies.

*exclusions*, *sample_types*, *branch_filters*, and the register masks
	What the kernel accepts, which is not always something that the PMU fills in.
	*precise_interrupt_registers* are those that only a precise event can have.
	*branch_depth* is the driver's own figure.

*user_page*, *counter_width*
	Whether a thread can read its counter with rdpmc, and convert times.

# LIMITS

The answers about core and AUX PMUs are tested on virtual PMUs under emulation, not on
hardware; so is *--skid*, whose figures mean nothing there. A hypervisor is recognized
only on x86.

# EXIT STATUS

0 whatever the results; 1 for a failure; 2 for wrong usage or an unknown PMU.

# EXAMPLES

```
pmrec sysinfo
pmrec sysinfo --skid cpu
pmrec sysinfo --format json | jq '.pmus[] | {name, max_precise}'
```

# SEE ALSO

*pmrec*(1), *pmrec-list*(1), *pmrec-record*(1), *perf_event_open*(2)
