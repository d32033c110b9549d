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
	Keep rows apart by this, in any combination. *-A* is *--per-cpu --per-pmu*. Of threads, processes,
	names and cgroups, a table shows the largest first.

	With *--per-process*, a table shows each process's arguments: all of them if they are short, or else
	the words in which it differs from others of its name. CSV, JSON and SQL have them in full.

*--per-cgroup*
	Keep rows apart by the cgroup that each thread was in. A row holds the cgroup's own tasks, so rows
	add up. Unless threads are kept apart too, the table puts each cgroup after the one that holds it,
	and adds inclusive totals. The idle tasks have the row <idle>. Where *rec -G* kept no threads, its
	rows stay as they are, each with the cgroups inside it.

*--tree*
	Show each process under the one that started it, with its arguments, the time of its fork if that
	was recorded, its inclusive total and its own. A ~ marks a total that is not exact.
	Ancestors appear even if they counted nothing. What a
	filter leaves out counts as 0; what *--top* leaves out is still in the inclusive totals.

*-e* _PATTERNS_, *-C* _CPUS_, *-p* _PIDS_, *-t* _TIDS_
	Only these events, CPUs, processes or threads. For any recording of a command, *-e* can name
	duration_time, user_time, system_time and max_rss.

*-G*, *--cgroup* _PATTERNS_
	Only the tasks in cgroups that match, or in those inside them. A pattern is a path, with or without
	a leading slash, or a glob, in which \* matches slashes too. Commas separate patterns, and the flag
	can be repeated. If every pattern matches a cgroup that *rec -G* named, it selects those rows.

*--comm* _PATTERNS_
	Only the threads whose name, or whose process's name, matches one of these names or globs. A thread
	must pass *--comm*, *-G*, and one of *-p* and *-t*, of those that are given.

*--ticks*, *-I* _MS_, *--summary*
	Every recorded interval; coarser ones; the totals after them.

*--time* _A_,_B_
	Only this window, whose ends move to the nearest tick. Either side may be empty, or one of:

	- seconds from the start, such as 1.5, or from the end, such as -10;
	- a time of day, such as 14:05 or 14:05:30.25;
	- an ISO 8601 date, or date and time, such as 2025-03-30T14:05:30;
	- @ and seconds since 1970, such as @1743336330.5.

	A time is local unless Z or an offset such as +02:00 follows it. One that comes twice in the
	recording, on two days or where clocks go back, is refused, with the spellings that tell them apart.
	Trials, *--compare* and a pipe under *--follow* take only seconds from the start.

*--wall-clock*
	Print the end of each interval as a local time of day, under a line with the date. CSV, JSON, SQL,
	*-x* and *-j* get a last column wall_ns.

*-M* _NAMES_, *--metric* _NAME_=_EXPR_, *--const* _NAME_=_VALUE_, *--tables* _PATH_
	Metrics or groups; one of your own; a constant; more definitions, of which the last given wins.

*--topdown*, *--td-level* _N_
	The top-down tree, to that depth.

*--metric-only*, *--no-scale*, *--hybrid-merge*
	No events; raw counts; core types added up.

*--margins*
	Add half the width of each estimate's 95% interval to CSV, JSON, SQL and the exports. The table
	and the page always have it.

*--format*=table|csv|json|markdown, *-x* _SEP_, *-j*
	The form of the output. The last two are perf's.

*-o* _FILE_, *--append*, *--top* _N_, *--no-big-num*, *--no-csv-summary*
	Where it goes; how many threads a table shows (25, or 0 for all; a comparison shows all); no
	thousands separators; no summary column.

*--sql* _QUERY_
	Query recordings, events, cpus, threads, marks, gaps, reads, deltas, thread_deltas and results.

*--follow*
	Print a growing file or a pipe as it is written.

*--compare*, *--fail-above* _PERCENT_, *--higher-is-better* _NAMES_
	Set each file or command against the first, and fail on a regression. Unless *-e* or *-M* chooses
	rows, wall, user and system time and peak memory are compared beside the events. Trials that took
	turns are compared as pairs. A gate that could not have shown so small a change says so, and exits 0.

*--ignore-failure*
	Judge although a trial died of a signal, or exit statuses differ. Without it such a gate exits 1.

*--browse*
	Explore on a full screen: a ranked table for one window, under a sparkline of the run. The files may
	be a rotated set, and may still be growing. Keys and filters, *--time* and *-I* say what it opens
	with. ? lists the keys, and q quits.

*--html* _FILE_
	Write one page that needs nothing else, in which a selected window ranks programs, processes,
	threads, cgroups, regions and CPUs. *-I* sets its narrowest bin.

*--perfetto* _FILE_
	Write a trace with a counter for each row, and a slice for each phase, process and thread.

*--prometheus* _FILE_, *--max-series* _N_
	Write the latest values for node_exporter's textfile collector; with *--follow*, anew at each block.
	It has at most _N_ series (10000), and sums the other rows under the label overflow="1".

*--sqlite*, *--openmetrics*, *--perf-data*, *--convert* _FILE_
	Write the SQL tables; every interval, for loading into Prometheus; a file for *perf stat report*; a
	clean copy in our own format.

*--info*, *--dump*, *--list*, *--check*
	Describe the file; print its raw reads; list the metrics that it can answer; read all of it.

*--help*, *--version*

# ENVIRONMENT

*TZ*
	The time zone of *--time*, *--wall-clock*, *--browse* and *--html*. A recording does not store that of its machine.

*RECREP_TABLES*
	Tables that lie under those of *--tables*.

# EXIT STATUS

0 fine; 1 failed; 2 bad usage; 3 results came from a file that is cut short or damaged; 4 a regression.
3 outranks 4.

# EXAMPLES

```
rep --per-comm
rep --per-process --comm cc1 -e task-clock
rep --tree -G system.slice -e cpu-clock
rep --comm redis-server -e wait-clock -I 1000
rep --per-cgroup --time 14:05,14:06 -I 1000 --wall-clock
rep --per-thread --time -10,
rep --per-socket -I 1000 --summary
rep --compare before.dat after.dat -e task-clock --fail-above 2
```

# SEE ALSO

*rec*(1), *recstat*(1), and the manual in share/doc/recrep.
