#include "record/options.h"

#include "common/text.h"

const char rec_options_help[] =
	"Usage: rec [options] [--] COMMAND [ARGS] [::: COMMAND [ARGS]]...\n"
	"       rec [options] -a | -C CPUS | -p PIDS | -t TIDS | -G CGROUPS [-- COMMAND]\n"
	"Record raw counter reads, by CPU and thread, for rep to replay.\n"
	"\n"
	"What to count:\n"
	"  -e, --event EVENTS       Count these events, written as for perf stat.\n"
	"      --filter EXPR        Count the tracepoints of the last -e only where EXPR\n"
	"                           holds, as in 'fd == 1'.\n"
	"  -M, --metrics NAMES      Count the events of these metrics or groups.\n"
	"      --topdown            Count the events of the top-down metrics.\n"
	"      --td-level N         Go N levels deep with --topdown (1; 0 is all).\n"
	"  -d, --detailed           Add cache events; give it up to three times.\n"
	"  -T, --transaction        Count the events of transactional memory.\n"
	"  -n, --null               Leave out the default events, and only take times.\n"
	"      --all-user           Count every event in user mode only.\n"
	"      --all-kernel         Count every event in kernel mode only.\n"
	"      --cputype TYPE       Count on one core type of a hybrid CPU, such as core\n"
	"                           or atom.\n"
	"      --metric-no-group    Do not keep a metric's events in one group.\n"
	"      --metric-no-merge    Do not let metrics share a group of events.\n"
	"      --metric-no-threshold\n"
	"                           Leave out events that only thresholds need.\n"
	"      --tables PATH        Take vendor events and metrics from this folder or\n"
	"                           file; of several, the last wins.\n"
	"\n"
	"Whose events (by default the command's and its children's):\n"
	"  -a, --all-cpus           Count everything on all CPUs.\n"
	"  -C, --cpu CPUS           Count everything on these CPUs, such as 0-3,8.\n"
	"  -p, --pid PIDS           Attach to these processes.\n"
	"  -t, --tid TIDS           Attach to these threads.\n"
	"  -i, --no-inherit         Do not count new threads and child processes.\n"
	"  -G, --cgroup CGROUPS     Count each event in the cgroup at its position in\n"
	"                           this list; a single one serves for all.\n"
	"      --for-each-cgroup CGROUPS\n"
	"                           Count every event in each of these cgroups.\n"
	"      --own-cgroup         Run the command in a new cgroup, and count that.\n"
	"\n"
	"What to keep:\n"
	"      --split KEYS         Keep counts apart by cpu,thread (the default), cpu,\n"
	"                           thread or none.\n"
	"      --per-thread         Keep threads apart, as --split cpu,thread does.\n"
	"      --collector NAME     Tell threads apart by switch (needs root), inherit or\n"
	"                           ptrace; the default, auto, chooses.\n"
	"      --ptrace             Trace the command, for exact threads on any kernel.\n"
	"      --regions            Count the regions that the command names in its code.\n"
	"      --no-args            Store no process's arguments.\n"
	"      --all-args           Store the arguments of every user's processes.\n"
	"\n"
	"When:\n"
	"  -I, --interval-print MS  Read the counters every MS milliseconds (100; 0 reads\n"
	"                           only at the end).\n"
	"  -D, --delay MS           Start to count after MS; with -1, wait for --control.\n"
	"      --timeout MS         Stop after MS, end the command, and exit 0.\n"
	"      --interval-count N   Stop after N ticks, end the command, and exit 0.\n"
	"      --control CHANNEL    Obey the lines enable, disable, ping and stop from\n"
	"                           fifo:CTL[,ACK] or fd:N[,M].\n"
	"\n"
	"Trials (commands with ::: between them take turns):\n"
	"  -r, --repeat N           Run each command N times (0: until a signal).\n"
	"      --warmup N           Run each command N times first, uncounted.\n"
	"      --pre CMD            Run this shell command before each run.\n"
	"      --post CMD           Run this shell command after each run.\n"
	"  -S                       Call sync(2) before each run.\n"
	"  -L, --parameter-list NAME=A,B,C\n"
	"                           Run the command with each value in place of {NAME}.\n"
	"      --input FILE         Give every run this file as its standard input.\n"
	"      --single             Pass ::: to the command as an ordinary argument.\n"
	"\n"
	"The file:\n"
	"  -o, --output FILE        Write to FILE (run.dat; - is stdout). In it, %h is\n"
	"                           the host, %p rec's pid and %q{VAR} a variable.\n"
	"      --flush MS           Write to the file every MS (1000).\n"
	"      --sync               Wait for the disk after each write.\n"
	"      --rotate-size SIZE   Start a new file at this size, such as 100M.\n"
	"      --rotate-age SECONDS\n"
	"                           Start a new file after this time.\n"
	"      --keep N             Keep only the last N files of a rotation.\n"
	"\n"
	"Instead of recording:\n"
	"      --list [PATTERN]     List the events and metrics, or those that match.\n"
	"      --mark NAME          Start a named phase in a running recording.\n"
	"      --dry-run            Print the events that would be opened, as JSON.\n"
	"      --self-test          Check this machine's counts of known loops.\n"
	"  -h, --help               Print a summary of the flags.\n"
	"  -V, --version            Print the version.\n"
	"\n"
	"Other:\n"
	"      --read METHOD        Read CPUs' counters by syscall, or from user space\n"
	"                           with user; the default, auto, chooses.\n"
	"      --sysfs DIR          Take the machine from this copy of /sys, for --list\n"
	"                           and --dry-run.\n"
	"      --cpuid ID           Look up vendor tables for this CPU, such as\n"
	"                           GenuineIntel-6-55-4.\n"
	"  -q, --quiet              Print only errors, and warnings of lost counts.\n"
	"  -v, --verbose            Say how each event is opened, or why it cannot be.\n"
	"\n"
	"Examples:\n"
	"  rec make -j8; rep --per-comm\n"
	"  rec -a -I 10 -e cycles,instructions sleep 60; rep --per-socket -I 1000\n"
	"  rec -r 10 ./old ::: ./new; rep --compare\n"
	"\n"
	"Exit status: the command's, or 128 + its signal; 125 if rec fails. See man rec.\n";

struct error *rec_options_redirect(const char *flag)
{
	static const struct {
		const char *flags, *instead; /* NULL is the same flag; "" is nothing. */
	} elsewhere[] = {
		{ " -A --no-aggr --no-merge --per-socket --per-die --per-cluster --per-cache "
		  "--per-core --per-node --per-cpu"
		  " --per-cgroup --comm --tree --wall-clock --per-process --per-comm --per-region "
		  "--hybrid-merge --no-scale -j "
		  "--json-output --metric-only -B --big-num"
		  " --no-big-num --summary --no-csv-summary --compare --ticks --fail-above "
		  "--format --browse ",
		  NULL },
		{ " -x --field-separator ", "-x SEP" },
		{ " --table ", "--per-trial" },
		{ " --append --log-fd ", "-o FILE --append" },
		{ " --interval-clear ", "--follow" },
		{ " --percore-show-thread -b --bpf-prog --bpf-counters "
		  "--bpf-attr-map --pfm-events"
		  " --record-tpebs --smi-cost --iostat ",
		  "" },
	};
	int length = text_starts_with(flag, "--") ? (int)strcspn(flag, "=") : 2;
	AUTO_FREE char *word = xasprintf(" %.*s ", length, flag);
	for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++) {
		if (!strstr(elsewhere[i].flags, word))
			continue;
		if (elsewhere[i].instead && !*elsewhere[i].instead)
			return error_new(ERROR_USAGE,
					 "%.*s is a flag of perf stat that neither rec nor rep has",
					 length, flag);
		return error_new(ERROR_USAGE,
				 "%.*s is decided after recording; use recstat, or leave it out, "
				 "then run: rep run.dat %s",
				 length, flag, elsewhere[i].instead ?: flag);
	}
	return NULL;
}
