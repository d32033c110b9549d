#include "record/options.h"

#include "common/text.h"

const char rec_options_help[] =
	"Usage: rec [options] [--] COMMAND [ARGS] [::: COMMAND [ARGS]]...\n"
	"       rec [options] -a | -C CPUS | -p PIDS | -t TIDS | -G CGROUPS [-- COMMAND]\n"
	"Record raw counter reads, by CPU and thread, for rep to replay.\n"
	"\n"
	"What:\n"
	"  -e EVENTS [--filter EXPR]  as for perf stat; also uprobe:FILE:FUNC and "
	"usdt:FILE:PROV:NAME\n"
	"  -M METRICS                 the events of metrics or groups; --topdown [--td-level N]\n"
	"  -d  -T  -n                 more events; transactions; none\n"
	"  --all-user  --all-kernel  --cputype TYPE\n"
	"  --metric-no-group  --metric-no-merge  --metric-no-threshold\n"
	"  --tables PATH              vendor tables (or RECREP_TABLES; else an installed perf);\n"
	"                             repeat it to add more, and the last wins\n"
	"  --list [PATTERN]           events and metrics\n"
	"Whose:\n"
	"  -a  -C CPUS  -p PIDS  -t TIDS  -G CGROUPS  --for-each-cgroup CGROUPS  -i (no inherit)\n"
	"  --split=cpu,thread|cpu|thread|none   --own-cgroup\n"
	"  --collector=auto|switch|inherit|ptrace   how threads are told apart; switch reads the\n"
	"                             counters at each context switch, and needs root\n"
	"  --ptrace                   exact threads on any kernel, by tracing the command\n"
	"  --no-args  --all-args      store no process's arguments; or every user's, in mode 0600\n"
	"  --regions                  count the regions that the command names\n"
	"  --mark NAME                start a phase in the recording that is running\n"
	"When:\n"
	"  -I MS                      tick interval (100; 0 reads only at the end)\n"
	"  -D MS  --timeout MS  --interval-count N  --control fifo:CTL[,ACK]|fd:N[,M]\n"
	"  -r N  --warmup N  --pre CMD  --post CMD  -S\n"
	"  -L NAME=A,B,C              a command for each value, which takes the place of {NAME}\n"
	"  --input FILE               the standard input of every trial\n"
	"  --single                   ::: belongs to the command, as it does for GNU parallel\n"
	"Where:\n"
	"  -o FILE                    run.dat; - is stdout; %h is the host, %p our pid, %q{VAR} a "
	"variable\n"
	"  --flush MS  --sync         write every MS (1000); wait for the disk too\n"
	"  --rotate-size SIZE  --rotate-age SECONDS  --keep N\n"
	"How:\n"
	"  --read=auto|syscall|user  --self-test  --dry-run [--sysfs DIR] [--cpuid ID]  -q  -v\n"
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
