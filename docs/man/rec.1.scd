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

*-e* _EVENTS_, *--filter* _EXPR_
	Events as for *perf-stat*(1), and uprobe:_FILE_:_FUNCTION_, uretprobe: and
	usdt:_FILE_:_PROVIDER_:_NAME_; a filter for the tracepoints of the last *-e*.

*-M* _METRICS_, *--topdown*, *--td-level* _N_
	The events of these metrics or groups. The definitions go in the file.

*--metric-no-group*, *--metric-no-merge*, *--metric-no-threshold*
	Do not group a metric's events; do not share them; leave out those of thresholds.

*-d*, *-T*, *-n*, *--all-user*, *--all-kernel*, *--cputype* _TYPE_
	More cache events (up to three times); transaction events; none; one level; one core type.

*--tables* _PATH_
	A folder or file of vendor tables. Repeat it to add more; the last wins for a name in two.

*--list* [_PATTERN_]
	List events and metrics.

*-a*, *-C* _CPUS_, *-p* _PIDS_, *-t* _TIDS_, *-i*
	All CPUs; these CPUs; these processes; these threads; not their children.

*-G* _CGROUPS_, *--for-each-cgroup* _CGROUPS_, *--own-cgroup*
	A cgroup for each event in turn; every event for each; the command in a new one.

*--split*=cpu,thread|cpu|thread|none, *--per-thread*
	What to keep apart. The default is the finest that fits the limits. Hardware events that must take
	turns on the counters are kept by CPU only if *--split* names cpu.

*--collector*=auto|switch|inherit|ptrace
	How threads are told apart. *switch* reads the counters at each context switch, with BPF: it
	keeps every thread, process and cgroup exact at every tick, adds the events wait-clock,
	blocked-clock and preemptions to the default ones, and needs root. Where it is permitted, auto takes
	it for *-a*, *-C*, *-G*, *-p* and *-t*, and for a command that *inherit* would count less well.
	*rep --info* says which ran, and why.

*--ptrace*
	Follow the command's threads by tracing it, for kernels that do not report their totals.

*--no-args*
	Store no process's arguments. By default up to 4 KB are stored for each of the command's processes,
	for attached ones, and for those of the recording user or of whoever called *sudo*. The command
	line of *rec* itself, which includes the command, is stored even with this flag.

*--all-args*
	Store the arguments of every user's processes. They may hold secrets, so the file, and each piece
	of a rotated set, gets mode 0600.

*--regions*, *--mark* _NAME_
	Count the regions of *recrep*(3); start a phase in a running recording.

*-I* _MS_
	The interval between ticks: 100 by default, fractions allowed, 0 for none.

*-D* _MS_, *--timeout* _MS_, *--interval-count* _N_
	Start late (-1: disabled); stop after a time, or after so many ticks, and exit 0.

*--control* fifo:_CTL_[,_ACK_] | fd:_N_[,_M_]
	Take the lines enable, disable, ping and stop.

*-r* _N_, *--warmup* _N_, *--pre* _CMD_, *--post* _CMD_, *-S*
	Trials (0: until a signal); runs before them; shell commands and a sync around each.

*-L*, *--parameter-list* _NAME_=_A_,_B_,_C_
	Run the command once for each value, which takes the place of {_NAME_} in it, *--input*, *--pre* and
	*--post*. The copies take turns, as commands with ::: between them do. Repeat it for every combination.

*--input* _FILE_
	The standard input of every trial. Without it, a file on standard input is rewound for each.

*--single*
	Pass ::: to the command instead of starting another. GNU *parallel*(1) needs no flag.

*-o* _FILE_, *--flush* _MS_, *--sync*
	The recording (run.dat; - is stdout; an older one becomes _FILE_.old); how often it is written
	(1000); wait for the disk each time. In _FILE_, %h is the host, %p the pid of *rec*, %q{_VAR_} a
	variable, and %% a percent sign. A file that another *rec* is writing is refused.

*--rotate-size* _SIZE_, *--rotate-age* _SECONDS_, *--keep* _N_
	Start a new file now and then, and keep the last _N_.

*--read*=auto|syscall|user, *--self-test*
	How CPUs' counters are read; check this machine's counts of known loops.

*--dry-run*, *--sysfs* _DIR_, *--cpuid* _ID_
	Print the plan as JSON; plan for another machine.

*-q*, *-v*, *--help*, *--version*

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
