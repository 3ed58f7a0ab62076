pmrec-info(1)

# NAME

pmrec-info - say how a trace was recorded and what it holds

# SYNOPSIS

*pmrec info* [*--verify*] [*-v*] [*--format* *text*|*json*] [_TRACE_...]

# DESCRIPTION

Shows the command, the machine and the span of time that a trace covers; each event
with its samples and how its stacks end; each AUX stream with its gaps; and the
warnings that were recorded.

It also says what the trace holds beyond addresses: symbols, lines, machine code,
source text, registers and snapshots of stack memory. Read that before sharing a
trace. Command lines, thread names and the paths of binaries are always there.

For a store's URL (*pmrec-push*(1)) it lists the time that the traces cover, their events,
and each label with its ten most common values, or with *--verbose* up to 100,000. JSON
then has *traces*, *hosts*, *start*, *end*, *recorded_ns*, *lost*, *events*, *labels* and
*warnings*.

# OPTIONS

*--verify*
	Decode every column of every chunk, and exit with 1 unless the trace is complete
	and undamaged. Without it, a trace that is partly readable gives 0.

*-v*, *--verbose*
	Also list each event's encoding, the sampled binaries with their build-ids,
	every AUX gap, and the bytes that each table takes.

*--format* *text*|*json*
	JSON has *samples* (sample records, however many counts each carries), *lost*,
	*lost_switch_records*, *thinned_waits*,
	*throttled*, *complete*, *events* (each with *name*, *requested*, *samples*,
	*period*, *stacks* and its encoding), *recordings*, *aux*, *holds*, *binaries*
	and *warnings*. A gap's *position* counts the bytes of its stream before it, as
	*pmrec export --format aux* writes them.

*-i*, *--label*, *--since*, *--until* and the options that find files are those of
*pmrec-report*(1). The last matter only for perf.data files. In a store, the events' totals
are those of the whole traces that match.

# EXAMPLES

```
pmrec info
pmrec info --verify copy.pmr && rm original.pmr
pmrec info --format json | jq .lost
```

# SEE ALSO

*pmrec*(1), *pmrec-report*(1), *pmrec-pack*(1)
