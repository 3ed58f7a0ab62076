pmrec-push(1)

# NAME

pmrec-push - store traces in ClickHouse, to read a fleet as one

# SYNOPSIS

*pmrec push* [_options_] _URL_ [_trace_...]

# DESCRIPTION

Adds up each trace's samples by stack, over spans of about a minute, and stores the
sums with their labels, names, lines, inlined calls, losses and warnings. Command lines
and source text are not stored. It makes the database and its tables if they are
missing. *pmrec report*, *diff*, *export*, *annotate* and *info* then take the URL in
place of a trace, and *pmrec record --push* runs this command for each trace it finishes.

A _trace_ may also be a folder of them, or a perf.data file. The default is _trace.pmr_,
or none with *--cluster* or *--retention*. Lines come from the trace or from local
files, so push where the binaries are, or pack first.

A trace counts once for each host label, however often it, a copy or a packed copy is
pushed. One that is only partly pushed does not count at all, so after any failure just
push again. A trace that is still being recorded is left out, with a warning. One that
has no date, as perf.data files mostly do, is taken to have ended when its file last
changed.

# THE URL

*clickhouse://*[_USER_*@*]_HOST_[*:*_PORT_][*/*_DATABASE_]

_PORT_ is the server's HTTP port, by default 8123, and the default database is
_pmrec_. *clickhouses://* uses TLS, by default on port 8443, and the server's
certificate must be valid for _HOST_. A URL with a password is refused.

# OPTIONS

*--label* _KEY_=_VALUE_
	Add a label to all the samples, or replace the trace's label of that key. It can
	be given many times. A key has no comma and at most 63 bytes. The label *host*
	is always there: by default it is the recorded machine's name.

*--cluster* _NAME_
	When the tables are made, shard them over this cluster of the server's
	*remote_servers*. If the cluster has no ZooKeeper or Keeper, only the URL's server
	gets them: run the same command with the URL of each other server.

*--retention* _AGE_
	Drop the days, in UTC, that ended longer ago than this by the server's clock,
	such as *30d*; and the stacks and frames of the months before the oldest day that
	is left. This happens once, so run it daily. Nothing else ever drops data. On a
	cluster without ZooKeeper, run it for each server.

*-q*, *--quiet*
	Print only warnings and errors.

The options for finding files are those of *pmrec-report*(1).

# ENVIRONMENT

These apply to every command that is given a URL.

*PMREC_STORE_PASSWORD*
	The user's password.

*PMREC_STORE_PASSWORD_FILE*
	A file whose first line is the password, if that variable is unset or empty.

*SSL_CERT_FILE*, *CURL_CA_BUNDLE*
	A file of the authorities to trust, in place of the system's.

*http_proxy*, *https_proxy*, *no_proxy*
	As for *curl*(1), but a server on loopback is always reached directly.

# EXIT STATUS

0 if the store has every finished trace. 1 if the store failed, and a later try may
succeed. 2 for wrong usage. 3 if a trace cannot be read, or is a longer or shorter copy
of one that the store has; the other traces are then stored.

# LIMITS

A store has no single samples: no thread ids, CPUs, times within a span, data addresses,
branches, wakers or lengths of waits. A view that needs them says so. A wait counts as a
sample in the span where it began. The kernel's addresses count from its start, and those
of JIT code and kernel modules from the start of each function. A store that is silent
for two minutes is given up.

# EXAMPLES

```
pmrec push --label service=api clickhouse://db:8123/pmrec *.pmr
pmrec report --label service=api --since 2h clickhouse://db:8123/pmrec

pmrec push --cluster fleet clickhouses://admin@db1/pmrec
pmrec push --retention 30d clickhouses://admin@db1/pmrec
```

# SEE ALSO

*pmrec*(1), *pmrec-record*(1), *pmrec-report*(1), *pmrec-diff*(1), *pmrec-info*(1)
