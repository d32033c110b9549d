rep(1)

# NAME

rep - replay recordings of performance counters

# SYNOPSIS

*rep* [_FILE_...] [_options_]

# DESCRIPTION

*rep* turns the raw reads that *rec*(1) or *perf stat record* wrote into counts and metrics. It needs
nothing but the file. _FILE_, or *-i* _FILE_, is run.dat by default, and - is stdin. Several files are
added up, aligned by the wall clock; those of a rotated set are read as one run.

Each number has a state: idle, exact, scaled, lagged, partial, undefined, not-counted or not-supported.

# OPTIONS

*--per-socket*, *--per-die*, *--per-cluster*, *--per-cache*[=L_n_], *--per-core*, *--per-node*, *--per-cpu*, *--per-pmu*, *--per-thread*, *--per-process*, *--per-comm*, *--per-region*, *--per-trial*, *--per-host*
	Keep rows apart by this, in any combination. *-A* is *--per-cpu --per-pmu*.

*-e* _PATTERNS_, *-C* _CPUS_, *-p* _PIDS_, *-t* _TIDS_
	Only these events, CPUs, processes or threads.

*--ticks*, *-I* _MS_, *--summary*
	Every recorded interval; coarser ones; the totals after them.

*--time* _A_,_B_
	A window in seconds. Either side may be empty.

*-M* _NAMES_, *--metric* _NAME_=_EXPR_, *--const* _NAME_=_VALUE_, *--tables* _PATH_
	Metrics or groups; one of your own; a constant; more definitions, of which the last given wins.

*--topdown*, *--td-level* _N_
	The top-down tree, to that depth.

*--metric-only*, *--no-scale*, *--hybrid-merge*
	No events; raw counts; core types added up.

*--margins*
	Add half the width of each estimate's 95% interval to CSV, JSON, SQL and the exports. The table
	and the page always have it.

*--format*=table|csv|json, *-x* _SEP_, *-j*
	The form of the output. The last two are perf's.

*-o* _FILE_, *--append*, *--top* _N_, *--no-big-num*, *--no-csv-summary*
	Where it goes; how many threads a table shows (25, or 0 for all; a comparison shows all); no
	thousands separators; no summary column.

*--sql* _QUERY_
	Query recordings, events, cpus, threads, marks, gaps, reads, deltas, thread_deltas and results.

*--follow*
	Print a growing file or a pipe as it is written.

*--compare*, *--fail-above* _PERCENT_, *--higher-is-better* _NAMES_
	Set each file or command against the first, and fail on a regression.

*--sqlite*, *--html*, *--perfetto*, *--openmetrics*, *--perf-data*, *--convert* _FILE_
	Export.

*--info*, *--dump*, *--list*, *--check*
	Describe the file; print its raw reads; list the metrics that it can answer; read all of it.

*--help*, *--version*

# ENVIRONMENT

*RECREP_TABLES*
	Tables that lie under those of *--tables*.

# EXIT STATUS

0 fine; 1 failed; 2 bad usage; 3 results came from a file that is cut short or damaged; 4 a regression.
3 outranks 4.

# EXAMPLES

```
rep --per-comm
rep --per-socket -I 1000 --summary
rep --compare before.dat after.dat -e task-clock --fail-above 2
```

# SEE ALSO

*rec*(1), and the manual in share/doc/recrep.
