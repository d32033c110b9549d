rec(1)

# NAME

rec - record raw reads of performance counters

# SYNOPSIS

*rec* [_options_] [--] _COMMAND_ [_ARGS_] [::: _COMMAND_ [_ARGS_]]...

*rec* [_options_] *-a* | *-C* _CPUS_ | *-p* _PIDS_ | *-t* _TIDS_ | *-G* _CGROUPS_ [-- _COMMAND_]

# DESCRIPTION

*rec* stores what the kernel's counters read, by CPU and thread, at every tick. *rep*(1) decides later
how to sum and show them. With a target and a command, the command only sets how long to record.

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
	Count the events of these metrics or groups. Their definitions go in the file.

*--topdown*
	Count the events of the top-down metrics. They say what share of the CPU's pipeline does useful
	work, and what holds up the rest.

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
	Attach to these processes.

*-t*, *--tid* _TIDS_
	Attach to these threads.

*-i*, *--no-inherit*
	Do not count new threads and child processes.

*-G*, *--cgroup* _CGROUPS_
	Count each event in the cgroup at its position in this list; a single one serves for all.

*--for-each-cgroup* _CGROUPS_
	Count every event in each of these cgroups. Each is a name or a regular expression.

*--own-cgroup*
	Run the command in a new cgroup, and count that. Forks then cost nothing extra, but threads are not
	told apart. It needs root.

## What to keep

*--split* _KEYS_
	Keep counts apart by cpu,thread (the default), cpu, thread or none. Without this flag, *rec* keeps
	less if the limits on descriptors or locked memory demand it; with it, *rec* refuses. A task's
	hardware events that must take turns on the counters are kept by CPU only if _KEYS_ names cpu, or
	under the switch collector.

*--per-thread*
	Keep threads apart, as *--split* cpu,thread does.

*--collector* _NAME_
	Tell threads apart by switch (needs root), inherit or ptrace; the default, auto, chooses.

	*switch* reads the counters at each context switch, with BPF. It keeps every thread, process and
	cgroup exact at every tick, and adds wait-clock, blocked-clock and preemptions to the default
	events. *inherit* has children inherit the counters, as perf does. Where it is permitted, auto takes
	*switch* for *-a*, *-C*, *-G*, *-p* and *-t*, and for a command that *inherit* would count less
	well. *rep --info* says which ran, and why.

*--ptrace*
	Trace the command, for exact threads on any kernel. It slows forks and signals, and the command
	cannot be debugged or gain privileges.

*--regions*
	Count the regions that the command names in its code. See *recrep*(3).

*--no-args*
	Store no process's arguments. By default up to 4 KB are stored for each of the command's processes,
	for attached ones, and for those of the recording user or of whoever called *sudo*. The command line
	of *rec* itself, which includes the command, is stored even with this flag.

*--all-args*
	Store the arguments of every user's processes. They may hold secrets, so the file, and each piece of
	a rotated set, gets mode 0600.

## When

*-I*, *--interval-print* _MS_
	Read the counters every _MS_ milliseconds (100; 0 reads only at the end). Each such moment is a
	tick. Fractions are allowed, down to 0.01.

*-D*, *--delay* _MS_
	Start to count after _MS_; with -1, wait for *--control*.

*--timeout* _MS_
	Stop after _MS_, end the command, and exit 0.

*--interval-count* _N_
	Stop after _N_ ticks, end the command, and exit 0.

*--control* _CHANNEL_
	Obey the lines enable, disable, ping and stop from fifo:_CTL_[,_ACK_] or fd:_N_[,_M_]. The second
	path or descriptor gets an ack for each.

## Trials

Commands with ::: between them take turns, for *rep --compare*.

*-r*, *--repeat* _N_
	Run each command _N_ times (0: until a signal). Each run is a trial, and all are kept.

*--warmup* _N_
	Run each command _N_ times first, uncounted.

*--pre* _CMD_
	Run this shell command before each run.

*--post* _CMD_
	Run this shell command after each run.

*-S*
	Call *sync*(2) before each run.

*-L*, *--parameter-list* _NAME_=_A_,_B_,_C_
	Run the command with each value in place of {_NAME_}. It is replaced in *--input*, *--pre* and
	*--post* too. The copies take turns. Repeat the flag for every combination.

*--input* _FILE_
	Give every run this file as its standard input. Without it, a file on standard input is rewound for
	each.

*--single*
	Pass ::: to the command as an ordinary argument. GNU *parallel*(1) needs no flag.

## The file

*-o*, *--output* _FILE_
	Write to _FILE_ (run.dat; - is stdout). In it, %h is the host, %p rec's pid and %q{_VAR_} a
	variable. %% is a percent sign. An older file becomes _FILE_.old, and one that another *rec* is
	writing is refused.

*--flush* _MS_
	Write to the file every _MS_ (1000). A crash loses at most that much.

*--sync*
	Wait for the disk after each write. This is not perf's flag of that name, which is *-S*.

*--rotate-size* _SIZE_
	Start a new file at this size, such as 100M. Older ones are _FILE_.000001 and so on.

*--rotate-age* _SECONDS_
	Start a new file after this time.

*--keep* _N_
	Keep only the last _N_ files of a rotation. The one being written counts.

## Instead of recording

*--list* [_PATTERN_]
	List the events and metrics, or those that match.

*--mark* _NAME_
	Start a named phase in a running recording. It is the recording that the caller runs under, or the
	one that *-o* names.

*--dry-run*
	Print the events that would be opened, as JSON.

*--self-test*
	Check this machine's counts of known loops.

*-h*, *--help*
	Print a summary of the flags.

*-V*, *--version*
	Print the version.

## Other

*--read* _METHOD_
	Read CPUs' counters by syscall, or from user space with user; the default, auto, chooses.

*--sysfs* _DIR_
	Take the machine from this copy of /sys, for *--list* and *--dry-run*.

*--cpuid* _ID_
	Look up vendor tables for this CPU, such as GenuineIntel-6-55-4.

*-q*, *--quiet*
	Print only errors, and warnings of lost counts.

*-v*, *--verbose*
	Say how each event is opened, or why it cannot be.

# ENVIRONMENT

*RECREP_TABLES*, *PERF_CPUID*
	Tables that lie under those of *--tables*; the default for *--cpuid*.

*RECREP_BPF_LOG*
	If it is set, libbpf prints why the kernel refuses the programs of *switch*.

*RECREP_CONTROL*, *RECREP_REGIONS*
	Set for the command, so that marks and regions find the recorder.

# EXIT STATUS

The command's own, or 128 plus its signal. 125 if *rec* fails, 126 if the command cannot be run, and 127
if it is not found.

# EXAMPLES

```
rec make -j8; rep --per-comm
rec -a -I 10 -e cycles,instructions sleep 60
rec -r 10 ./old ::: ./new; rep --compare
mpirun -n 4 rec -o run.%q{OMPI_COMM_WORLD_RANK}.dat ./app; rep run.*.dat
```

# SEE ALSO

*rep*(1), *recstat*(1), *recrep*(3), and the manual in share/doc/recrep.
