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

## Rows

These can be combined.

*--per-socket*
	Give each socket a row.

*--per-die*
	Give each die a row.

*--per-cluster*
	Give each cluster of cores a row.

*--per-cache*[=L_n_]
	Give the CPUs that share a cache a row; the default level is the last.

*--per-core*
	Give each physical core a row.

*--per-node*
	Give each NUMA node a row.

*--per-cpu*
	Give each logical CPU a row.

*--per-pmu*
	Keep an event's PMUs apart, such as each memory controller.

*-A*, *--no-aggr*
	Keep CPUs and PMUs apart: *--per-cpu* *--per-pmu*.

*--no-merge*
	Do the same as *-A*.

*--per-thread*
	Give each thread a row. Of threads, processes, names and cgroups, a table shows the largest first.

*--per-process*
	Give each process a row, with its arguments. A table shows all of them if they are short, or else
	the words in which it differs from others of its name. CSV, JSON and SQL have them in full.

*--per-comm*
	Give each program or thread name a row.

*--per-cgroup*
	Give each cgroup a row, for its own tasks. So rows add up. Unless threads are kept apart too, the
	table puts each cgroup after the one that holds it, and adds inclusive totals. The idle tasks have
	the row <idle>. Where *rec -G* kept no threads, its rows stay as they are, each with the cgroups
	inside it.

*--tree*
	Show each process under its parent, with its own total and one that includes its descendants. It has
	its arguments too, and the time of its fork if that was recorded. A ~ marks a total that is not
	exact. Ancestors appear even if they counted nothing. What a filter leaves out counts as 0; what
	*--top* leaves out is still in the inclusive totals.

*--per-region*
	Give each named region or phase a row. They come from *rec --regions* and *rec --mark*.

*--per-trial*
	Show each of the repeated runs, not their mean.

*--per-host*
	Keep the files of different machines apart.

*--hybrid-merge*
	Add up the core types of a hybrid CPU.

## Filters

*-i*, *--input* _FILE_
	Read this file, as if it were named without a flag.

*-e*, *--event* _PATTERNS_
	Show only these events or metrics; globs work. Any command also has duration_time, user_time,
	system_time and max_rss.

*-C*, *--cpu* _CPUS_
	Sum only these CPUs, such as 0-3,8.

*-p*, *--pid* _PIDS_
	Sum only these processes.

*-t*, *--tid* _TIDS_
	Sum only these threads.

*-G*, *--cgroup* _PATTERNS_
	Sum only tasks in these cgroups, or inside them. A pattern is a path, with or without a leading
	slash, or a glob, in which \* matches slashes too. Commas separate patterns, and the flag can be
	repeated. If every pattern matches a cgroup that *rec -G* named, it selects those rows.

*--comm* _PATTERNS_
	Sum only threads with these names, or whose processes have them; globs work. A thread must pass
	*--comm*, *-G*, and one of *-p* and *-t*, of those that are given.

## Time

By default, *rep* prints the totals of the whole run.

*--ticks*
	Print every recorded interval.

*-I*, *--interval-print* _MS_
	Print intervals of _MS_ milliseconds. Their edges move to the nearest tick.

*--summary*
	Print the totals after the intervals.

*--time* _A_,_B_
	Use only this window, whose ends move to the nearest tick. Either side may be empty, or one of:

	- seconds from the start, such as 1.5, or from the end, such as -10;
	- a time of day, such as 14:05 or 14:05:30.25;
	- an ISO 8601 date, or date and time, such as 2025-03-30T14:05:30;
	- @ and seconds since 1970, such as @1743336330.5.

	A time is local unless Z or an offset such as +02:00 follows it. One that comes twice in the
	recording, on two days or where clocks go back, is refused, with the spellings that tell them apart.
	Trials, *--compare* and a pipe under *--follow* take only seconds from the start.

*--wall-clock*
	Print times of day, not seconds from the start. CSV, JSON, SQL, *-x* and *-j* get a last column
	wall_ns.

*--follow*
	Print a growing file or a pipe as it is written.

## Metrics and estimates

*-M*, *--metrics* _NAMES_
	Compute these metrics or groups. Their definitions come from the file, or from *--tables*.

*--metric* _NAME_=_EXPR_
	Compute a metric of your own from events. An example is 'ipc=instructions/cycles'.

*--const* _NAME_=_VALUE_
	Set the constant #_NAME_ in metrics.

*--tables* _PATH_
	Take more metrics from this folder or file; of several, the last wins.

*--topdown*
	Show the top-down tree, and mark the bottleneck.

*--td-level* _N_
	Go _N_ levels deep with *--topdown* (0 is all).

*--metric-only*
	Print only metrics, and no events.

*--no-scale*
	Print raw counts where events took turns on the counters, not estimates.

*--margins*
	Add each estimate's 95% margin to CSV, JSON, SQL and exports. That is half the width of its
	interval. The table and the page always have it.

## Comparing

*--compare*
	Set each file or command against the first. Unless *-e* or *-M* chooses rows, wall, user and system
	time and peak memory are compared beside the events. Trials that took turns are compared as pairs.

*--fail-above* _PERCENT_
	Exit 4 if a compared row is worse by more than this, and not by chance. If the trials were too few
	to show so small a change, it says so, and exits 0.

*--higher-is-better* _NAMES_
	Take a fall in these rows for the regression.

*--ignore-failure*
	Judge although a trial crashed, or exit statuses differ. Without it, *--fail-above* then exits 1.

## Output

*--format* _FORMAT_
	Print a table (the default), csv, json or markdown. JSON has one object on each line.

*-x*, *--field-separator* _SEP_
	Print perf's fields, with _SEP_ between them.

*-j*, *--json-output*
	Print perf's JSON.

*-o*, *--output* _FILE_
	Print to this file.

*--append*
	Add to the file of *-o*, and do not replace it.

*--top* _N_
	Show the _N_ largest threads, processes or the like for each event of a table (25; 0 is all). A
	comparison shows all.

*-B*, *--big-num*
	Separate thousands in a table (the default).

*--no-big-num*
	Do not separate thousands.

*--no-csv-summary*
	Leave the word summary out of the totals of *-x*.

*--sql* _QUERY_
	Run SQLite's SQL over deltas, thread_deltas, results and other tables. The others are recordings,
	events, cpus, threads, marks, gaps and reads. schema.md lists their columns.

*--browse*
	Explore on a full screen, as in top. It shows a ranked table for one window, under a sparkline of
	the run. The files may be a rotated set, and may still be growing. The flags for rows, the filters,
	*--time* and *-I* say what it opens with. ? lists the keys, and q quits.

## Exports

*--html* _FILE_
	Write a web page that needs nothing else. A window that is selected in it ranks programs, processes,
	threads, cgroups, regions and CPUs. *-I* sets its narrowest bin.

*--perfetto* _FILE_
	Write a trace for Perfetto. It has a counter for each row, and a slice for each phase, process and
	thread.

*--prometheus* _FILE_
	Write the latest values for node_exporter. They are for its textfile collector. With *--follow*, the
	file is replaced as the recording grows.

*--max-series* _N_
	Write at most _N_ series with *--prometheus* (10000). The other rows are summed under the label
	overflow="1".

*--openmetrics* _FILE_
	Write every interval, to load into Prometheus.

*--sqlite* _FILE_
	Write the tables of *--sql* as a database.

*--perf-data* _FILE_
	Write a file for perf stat report.

*--convert* _FILE_
	Write a recording from perf.data, a rotated set or a damaged file.

## Instead of a report

*--info*
	Describe the machine, the run and its events.

*--list*
	List the metrics that the file can answer.

*--dump*
	Print every raw read.

*--check*
	Read the whole file, and report any damage.

*-h*, *--help*
	Print a summary of the flags.

*-V*, *--version*
	Print the version.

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
