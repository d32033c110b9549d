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

*-e* _EVENTS_, *--filter* _EXPR_
	Count these events; filter the tracepoints of the last *-e*. *rec --list* shows events.

*-M* _METRICS_, *--topdown*, *--td-level* _N_, *--tables* _PATH_
	Count and show these metrics, or the top-down ones to that depth; take definitions from _PATH_.

*--metric-no-group*, *--metric-no-merge*, *--metric-no-threshold*
	Do not group a metric's events; do not share them; leave out those of thresholds.

*-d*, *-T*, *-n*, *--all-user*, *--all-kernel*, *--cputype* _TYPE_
	More cache events (up to three times); transaction events; none; one level; one core type.

*-a*, *-C* _CPUS_, *-p* _PIDS_, *-t* _TIDS_, *-i*
	Count all CPUs; these CPUs; these processes; these threads; not their children. *-p* and *-t*
	override *-a* and *-C*.

*-G* _CGROUPS_, *--for-each-cgroup* _CGROUPS_
	Count each event in the cgroup at its position; count every event in each.

*-A*, *--per-socket*, *--per-die*, *--per-cluster*, *--per-cache*[=L_n_], *--per-core*, *--per-node*, *--per-thread*
	Print a row for each CPU, or for each of these. The last one given holds.

*--no-merge*, *--hybrid-merge*
	Keep PMUs apart; add core types up.

*--per-process*, *--per-comm*, *--per-cgroup*, *--per-region*, *--tree*
	As in *rep*(1), and in its table. Its other flags work too, where perf has none of that name.

*-I* _MS_, *--interval-count* _N_, *--interval-clear*, *--summary*, *--no-csv-summary*
	Print the counts of each interval as it ends; stop after _N_; clear the screen before each; end
	with the totals; give those no time field in *-x*.

*-D* _MS_, *--timeout* _MS_
	Start to count late, or with -1 disabled; stop after a time, end the command, and exit 0.

*--control* fifo:_CTL_[,_ACK_] | fd:_N_[,_M_]
	Take the lines enable, disable, enable _EVENT_, disable _EVENT_, ping and stop.

*-r* _N_, *--table*
	Print the mean of _N_ runs, or with 0 each run until a signal; list the time of each.

*--warmup* _N_, *--pre* _CMD_, *--post* _CMD_, *-S*
	Run uncounted first; run a shell command before or after each run; sync before each.

*-L* _NAME_=_A_,_B_,_C_, *--input* _FILE_
	Run the command with each value in place of {_NAME_}; give every run this standard input.

*--fail-above* _PERCENT_, *--higher-is-better* _NAMES_, *--ignore-failure*
	Several commands or values take turns, and are compared with the first. These make a gate of
	that, as in *rep*(1). It judges what *-e* and *-M* name, or else all events, the times and peak memory.

*-x* _SEP_, *-j*, *--format*=csv|json|markdown
	Print perf's fields or its JSON; print *rep*'s columns, or a table for a pull request.

*--metric-only*, *--no-scale*, *--no-big-num*
	Print only metrics, as columns; do not scale multiplexed counts; leave out the locale's
	thousands separator.

*-o* _FILE_, *--append*, *--log-fd* _N_
	Print to this file; add to it; print to this descriptor.

*--record* _FILE_
	Keep the recording, for *rep*(1). It holds only the split that the other flags need, unless
	*--split* asks for more.

*--split*, *--collector*, *--ptrace*, *--own-cgroup*, *--regions*, *--no-args*, *--all-args*, *--read*, *--single*
	As in *rec*(1).

*--quiet*, *-v*, *--help*, *--version*
	Print no counts; say how each event is opened, and why any is not supported.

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
