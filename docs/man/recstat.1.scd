recstat(1)

# NAME

recstat - count events as perf stat does

# SYNOPSIS

*recstat* [_options_] [--] _COMMAND_ [_ARGS_] [::: _COMMAND_ [_ARGS_]]...

*recstat* [_options_] *-a* | *-C* _CPUS_ | *-p* _PIDS_ | *-t* _TIDS_ [-- _COMMAND_]

*recstat* [_options_] *record* [*-o* _FILE_] [_options_] _COMMAND_

*recstat* [_options_] *report* [*-i* _FILE_] [_options_]

# DESCRIPTION

*recstat* takes the flags of *perf-stat*(1) and prints what it would, on stderr. It is *rec*(1) and
*rep*(1) in one step, and leaves no file. *record* also writes perf.data, and *report* prints such a file.

A line that ends in (partial) or (lagged) cannot be trusted as the others can. With *-x* and *-j*, that
word is in the metric's unit, and a run that succeeds prints nothing but rows.

# OPTIONS

## What to count

*-e*, *--event* _EVENTS_
	Count these events, written as for perf stat. Commas separate them, and the flag can be repeated.
	uprobe:_FILE_:_FUNCTION_, uretprobe:_FILE_:_FUNCTION_ and usdt:_FILE_:_PROVIDER_:_NAME_ count calls,
	returns and static probes. The default is CPU time, context switches, migrations, page faults,
	cycles, instructions, branches and branch misses.

*--filter* _EXPR_
	Count the tracepoints of the last *-e* only where _EXPR_ holds, as in 'fd == 1'.

*-M*, *--metrics* _NAMES_
	Count and show these metrics or groups.

*--topdown*
	Count and show the top-down metrics.

*--td-level* _N_
	Go _N_ levels deep with *--topdown* (1; 0 is all).

*-d*, *--detailed*
	Add events of the L1 data cache and the last-level cache. Twice adds the instruction cache and the
	TLBs, and three times prefetches.

*-T*, *--transaction*
	Count the events of transactional memory.

*-n*, *--null*
	Leave out the default events, and only take times.

*--all-user*
	Count every event in user mode only.

*--all-kernel*
	Count every event in kernel mode only.

*--cputype* _TYPE_
	Count on one core type of a hybrid CPU, such as core or atom.

*--metric-no-group*
	Do not keep a metric's events in one group. They can then be counted at different times.

*--metric-no-merge*
	Do not let metrics share a group of events.

*--metric-no-threshold*
	Leave out events that only thresholds need.

*--tables* _PATH_
	Take vendor events and metrics from this folder or file; of several, the last wins. With none, they
	come from RECREP_TABLES, or else from an installed perf.

## Whose events

By default, those of the command and its children.

*-a*, *--all-cpus*
	Count everything on all CPUs. This is the default if there is no command.

*-C*, *--cpu* _CPUS_
	Count everything on these CPUs, such as 0-3,8.

*-p*, *--pid* _PIDS_
	Attach to these processes. It overrides *-a* and *-C*.

*-t*, *--tid* _TIDS_
	Attach to these threads. It overrides *-a* and *-C*.

*-i*, *--no-inherit*
	Do not count new threads and child processes.

*--inherit*
	Count new threads and children (the default). It undoes *-i*.

*-G*, *--cgroup* _CGROUPS_
	Count each event in the cgroup at its position in this list; a single one serves for all.

*--for-each-cgroup* _CGROUPS_
	Count every event in each of these cgroups. Each is a name or a regular expression.

## Rows

Of the flags from *-A* to *--per-thread*, the last one given holds.

*-A*, *--no-aggr*
	Give each logical CPU a row.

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

*--per-thread*
	Give each thread a row.

*--no-merge*
	Keep an event's PMUs apart, such as each memory controller.

*--hybrid-merge*
	Add up the core types of a hybrid CPU.

## When

*-I*, *--interval-print* _MS_
	Print the counts every _MS_ milliseconds.

*--interval-count* _N_
	Stop after _N_ intervals.

*--interval-clear*
	Clear the screen before each interval.

*--summary*
	Print the totals after the intervals.

*-D*, *--delay* _MS_
	Start to count after _MS_; with -1, wait for *--control*.

*--timeout* _MS_
	Stop after _MS_, end the command, and exit 0.

*--time* _MS_
	Do the same as *--timeout*.

*--control* _CHANNEL_
	Obey the lines enable, disable, ping and stop from fifo:_CTL_[,_ACK_] or fd:_N_[,_M_]. The second
	path or descriptor gets an ack for each. An event's name after enable or disable switches only its
	group.

## Trials

Commands with ::: between them take turns, and are compared with the first.

*-r*, *--repeat* _N_
	Print the mean of _N_ runs; with 0, print each run until a signal.

*--table*
	List the time of each run of *-r*.

*--warmup* _N_
	Run each command _N_ times first, uncounted.

*--pre* _CMD_
	Run this shell command before each run.

*--post* _CMD_
	Run this shell command after each run.

*-S*, *--sync*
	Call *sync*(2) before each run.

*-L*, *--parameter-list* _NAME_=_A_,_B_,_C_
	Run the command with each value in place of {_NAME_}. It is replaced in *--input*, *--pre* and
	*--post* too. The copies take turns. Repeat the flag for every combination.

*--input* _FILE_
	Give every run this file as its standard input. Without it, a file on standard input is rewound for
	each.

*--single*
	Pass ::: to the command as an ordinary argument. GNU *parallel*(1) needs no flag.

*--compare*
	Set each command against the first (the default with several).

*--fail-above* _PERCENT_
	Exit 4 if a compared row is worse by more than this, and not by chance. It needs *-r*. It judges
	what *-e* and *-M* name, or else all events, the times and peak memory.

*--higher-is-better* _NAMES_
	Take a fall in these rows for the regression.

*--ignore-failure*
	Judge although a trial crashed, or exit statuses differ. Without it, *--fail-above* then exits 1.

## Output

*-x*, *--field-separator* _SEP_
	Print perf's fields, with _SEP_ between them.

*-j*, *--json-output*
	Print perf's JSON.

*--format* _FORMAT_
	Print a table (the default), or rep's csv, json or markdown.

*--metric-only*
	Print only metrics, and no events.

*--no-metric-only*
	Print events too, even with *--topdown*.

*--no-scale*
	Print raw counts where events took turns on the counters, not estimates.

*--scale*
	Print estimates where events took turns on the counters (the default). It undoes *--no-scale*.

*-B*, *--big-num*
	Separate thousands as the locale does (the default).

*--no-big-num*
	Do not separate thousands.

*--no-csv-summary*
	Leave the word summary out of the totals of *-x*.

*-o*, *--output* _FILE_
	Print to this file, not to stderr. After the word *record*, it names the perf.data file instead.

*--append*
	Add to the file of *-o*, and do not replace it.

*--log-fd* _N_
	Print to this file descriptor.

*-q*, *--quiet*
	Print no counts.

*-v*, *--verbose*
	Say how each event is opened, or why it cannot be.

*-h*, *--help*
	Print a summary of the flags.

*-V*, *--version*
	Print the version.

## Questions that perf cannot ask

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
	Give each named region or phase a row. See *recrep*(3).

*--per-trial*
	Show each of the repeated runs, not their mean.

*--per-cpu*
	Give each logical CPU a row, beside other keys.

*--per-pmu*
	Do the same as *--no-merge*.

*--per-host*
	Put the host's name on each row.

*--comm* _PATTERNS_
	Sum only threads with these names, or whose processes have them; globs work.

*--top* _N_
	Show the _N_ largest threads, processes or the like for each event of a table (25; 0 is all). A
	comparison shows all.

*--ticks*
	Print every interval of *-I*, or else of 100 ms.

*--wall-clock*
	Print times of day, not seconds from the start. CSV, JSON, SQL, *-x* and *-j* get a last column
	wall_ns.

*--metric* _NAME_=_EXPR_
	Compute a metric of your own from events. An example is 'ipc=instructions/cycles'.

*--const* _NAME_=_VALUE_
	Set the constant #_NAME_ in metrics.

*--margins*
	Add each estimate's 95% margin to CSV, JSON, SQL and exports. That is half the width of its
	interval. The table and the page always have it.

## Files to write as well

*--record* _FILE_
	Keep the recording, for *rep*. It keeps CPUs and threads apart only if the other flags need that, or
	*--split* asks for it.

*--html* _FILE_
	Write a web page that needs nothing else.

*--perfetto* _FILE_
	Write a trace for Perfetto. It has a counter for each row, and a slice for each phase, process and
	thread.

*--prometheus* _FILE_
	Write the latest values for node_exporter.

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
	Write a copy of the recording; after the word report, of perf.data.

## Instead of the counts

*--sql* _QUERY_
	Run SQLite's SQL over deltas, thread_deltas, results and other tables. The others are recordings,
	events, cpus, threads, marks, gaps and reads. schema.md lists their columns.

*--info*
	Describe the machine, the run and its events.

*--list*
	List the metrics that the events can answer.

*--dump*
	Print every raw read.

*--check*
	Read the whole recording, and report any damage.

## How to count

*--split* _KEYS_
	Keep counts apart by cpu, thread or cpu,thread, even if no other flag needs that.

*--collector* _NAME_
	Tell threads apart by switch (needs root), inherit or ptrace; the default, auto, chooses. *rec*(1)
	describes them.

*--ptrace*
	Trace the command, for exact threads on any kernel. It slows forks and signals, and the command
	cannot be debugged or gain privileges.

*--own-cgroup*
	Run the command in a new cgroup, and count that. Forks then cost nothing extra, but threads are not
	told apart. It needs root.

*--regions*
	Count the regions that the command names in its code. See *recrep*(3).

*--no-args*
	Store no process's arguments.

*--all-args*
	Store the arguments of every user's processes. They may hold secrets, so a recording gets mode 0600.

*--read* _METHOD_
	Read CPUs' counters by syscall, or from user space with user; the default, auto, chooses.

# EXIT STATUS

The command's own, or 128 plus its signal. 125 if *recstat* fails, 126 if the command cannot be run, and
127 if it is not found. With *--fail-above*: 0 if the gate passes, 4 on a regression, and 1 if it cannot judge.

# EXAMPLES

```
recstat make -j8
recstat -a -I 1000 -x, -e cycles,instructions
recstat -r 20 --fail-above 2 ./old ::: ./new
recstat -r 5 -L jobs=1,2,4 --pre 'make clean' make -j{jobs}
```

# SEE ALSO

*rec*(1), *rep*(1), and from-perf.md in share/doc/recrep.
