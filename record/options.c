#include "record/options.h"

#include <ctype.h>
#include <getopt.h>

#include "common/bounds.h"
#include "common/clock.h"
#include "common/flags.h"
#include "common/metric.h"
#include "common/text.h"
#include "record/host/binary.h"
#include "record/host/cgroup.h"

enum {
	FLAG_FILTER = 256,
	FLAG_TOPDOWN,
	FLAG_TD_LEVEL,
	FLAG_NO_GROUP,
	FLAG_NO_MERGE,
	FLAG_NO_THRESHOLD,
	FLAG_ALL_USER,
	FLAG_ALL_KERNEL,
	FLAG_CPUTYPE,
	FLAG_TABLES,
	FLAG_EACH_CGROUP,
	FLAG_SPLIT,
	FLAG_PER_THREAD,
	FLAG_COLLECTOR,
	FLAG_PTRACE,
	FLAG_OWN_CGROUP,
	FLAG_REGIONS,
	FLAG_NO_ARGS,
	FLAG_ALL_ARGS,
	FLAG_TIMEOUT,
	FLAG_TICK_LIMIT,
	FLAG_CONTROL,
	FLAG_WARMUP,
	FLAG_SINGLE,
	FLAG_PRE,
	FLAG_POST,
	FLAG_INPUT,
	FLAG_FLUSH,
	FLAG_SYNC,
	FLAG_ROTATE_SIZE,
	FLAG_ROTATE_AGE,
	FLAG_KEEP,
	FLAG_READ,
	FLAG_SYSFS,
	FLAG_CPUID,
	FLAG_NOT_OURS,
	FLAG_ACTIONS = 512,
};

static const struct option flags[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "filter", required_argument, NULL, FLAG_FILTER },
	{ "metrics", required_argument, NULL, 'M' },
	{ "topdown", no_argument, NULL, FLAG_TOPDOWN },
	{ "td-level", required_argument, NULL, FLAG_TD_LEVEL },
	{ "detailed", no_argument, NULL, 'd' },
	{ "transaction", no_argument, NULL, 'T' },
	{ "null", no_argument, NULL, 'n' },
	{ "metric-no-group", no_argument, NULL, FLAG_NO_GROUP },
	{ "metric-no-merge", no_argument, NULL, FLAG_NO_MERGE },
	{ "metric-no-threshold", no_argument, NULL, FLAG_NO_THRESHOLD },
	{ "all-user", no_argument, NULL, FLAG_ALL_USER },
	{ "all-kernel", no_argument, NULL, FLAG_ALL_KERNEL },
	{ "cputype", required_argument, NULL, FLAG_CPUTYPE },
	{ "tables", required_argument, NULL, FLAG_TABLES },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "for-each-cgroup", required_argument, NULL, FLAG_EACH_CGROUP },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "split", required_argument, NULL, FLAG_SPLIT },
	{ "per-thread", no_argument, NULL, FLAG_PER_THREAD },
	{ "collector", required_argument, NULL, FLAG_COLLECTOR },
	{ "ptrace", no_argument, NULL, FLAG_PTRACE },
	{ "own-cgroup", no_argument, NULL, FLAG_OWN_CGROUP },
	{ "regions", no_argument, NULL, FLAG_REGIONS },
	{ "no-args", no_argument, NULL, FLAG_NO_ARGS },
	{ "all-args", no_argument, NULL, FLAG_ALL_ARGS },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "delay", required_argument, NULL, 'D' },
	{ "timeout", required_argument, NULL, FLAG_TIMEOUT },
	{ "interval-count", required_argument, NULL, FLAG_TICK_LIMIT },
	{ "control", required_argument, NULL, FLAG_CONTROL },
	{ "repeat", required_argument, NULL, 'r' },
	{ "warmup", required_argument, NULL, FLAG_WARMUP },
	{ "single", no_argument, NULL, FLAG_SINGLE },
	{ "pre", required_argument, NULL, FLAG_PRE },
	{ "post", required_argument, NULL, FLAG_POST },
	{ "input", required_argument, NULL, FLAG_INPUT },
	{ "parameter-list", required_argument, NULL, 'L' },
	{ "output", required_argument, NULL, 'o' },
	{ "flush", required_argument, NULL, FLAG_FLUSH },
	{ "sync", no_argument, NULL, FLAG_SYNC },
	{ "rotate-size", required_argument, NULL, FLAG_ROTATE_SIZE },
	{ "rotate-age", required_argument, NULL, FLAG_ROTATE_AGE },
	{ "keep", required_argument, NULL, FLAG_KEEP },
	{ "read", required_argument, NULL, FLAG_READ },
	{ "sysfs", required_argument, NULL, FLAG_SYSFS },
	{ "cpuid", required_argument, NULL, FLAG_CPUID },
	{ "quiet", no_argument, NULL, 'q' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "dry-run", no_argument, NULL, FLAG_ACTIONS + ACTION_DRY_RUN },
	{ "list", optional_argument, NULL, FLAG_ACTIONS + ACTION_LIST },
	{ "mark", required_argument, NULL, FLAG_ACTIONS + ACTION_MARK },
	{ "self-test", no_argument, NULL, FLAG_ACTIONS + ACTION_SELF_TEST },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	/* Short forms that later flags would make ambiguous. */
	{ "co", required_argument, NULL, FLAG_CONTROL },
	{ "no", no_argument, NULL, 'i' },
	{ "no-", no_argument, NULL, 'i' },
	/* perf's, which would otherwise pass for the start of --tables. */
	{ "table", no_argument, NULL, FLAG_NOT_OURS },
	{ 0 },
};

static struct error *take_split(struct rec_options *options, const char *text)
{
	struct target *target = &options->settings.request.target;
	string_vec words = { 0 };
	text_split(&options->pool, text, ",", &words);
	pool_keep(&options->pool, words.at);
	target->split = 0;
	target->split_is_chosen = true;
	bool is_valid = words.count;
	vec_each (word, &words) {
		if (strcasecmp(*word, "cpu") == 0)
			target->split |= SPLIT_CPU;
		else if (strcasecmp(*word, "thread") == 0)
			target->split |= SPLIT_THREAD;
		else if (strcasecmp(*word, "none") != 0 || words.count > 1)
			is_valid = false;
	}
	if (!is_valid)
		return error_new(ERROR_USAGE,
				 "--split takes cpu,thread or cpu or thread or none, not '%s'",
				 text);
	return NULL;
}

static struct error *take_collector(struct target *target, const char *text)
{
	static const char *const names[] = {
		[CHOOSE_AUTO] = "auto",
		[CHOOSE_SWITCH] = "switch",
		[CHOOSE_INHERIT] = "inherit",
		[CHOOSE_PTRACE] = "ptrace",
	};
	for (enum collector_choice choice = 0; choice < ARRAY_SIZE(names); choice++) {
		if (strcasecmp(text, names[choice]) == 0) {
			target->collector = choice;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "--collector takes auto, switch, inherit or ptrace, not '%s'",
			 text);
}

static struct error *take_read_method(enum read_method *method, const char *text)
{
	static const char *const names[] = {
		[READ_AUTO] = "auto", [READ_SYSCALL] = "syscall", [READ_USER] = "user"
	};
	for (enum read_method candidate = 0; candidate < ARRAY_SIZE(names); candidate++) {
		if (strcasecmp(text, names[candidate]) == 0) {
			*method = candidate;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "--read takes auto, syscall or user, not '%s'", text);
}

static struct error *take_args_policy(struct target *target, enum args_policy policy)
{
	if (target->args != ARGS_OWN && target->args != policy)
		return error_new(ERROR_USAGE, "give --no-args or --all-args, not both");
	target->args = policy;
	return NULL;
}

static struct error *take_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMGT";
	char *end;
	double number = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
	if (unit) {
		number *= (double)(UINT64_C(1024) << 10 * (unit - units));
		end++;
	}
	if (!(number >= 1 && number < 1e18) ||
	    (*end && strcasecmp(end, "B") != 0 && strcasecmp(end, "iB") != 0))
		return error_new(ERROR_USAGE, "--rotate-size takes a size such as 100M, not '%s'",
				 text);
	*bytes = (uint64_t)number;
	return NULL;
}

static struct error *take_cgroups(struct rec_options *options, const char *text, bool for_each)
{
	struct request *request = &options->settings.request;
	if (request->cgroups.count && request->for_each_cgroup != for_each)
		return error_new(ERROR_USAGE, "give -G or --for-each-cgroup, not both");
	request->for_each_cgroup = for_each;
	TRY(cgroup_root(&options->pool, &request->cgroup_root));
	request->has_cgroups_v1 =
		strcmp(request->cgroup_root, cgroup_unified_root(&options->pool) ?: "") != 0;
	for (char *rest = pool_strdup(&options->pool, text); rest;) {
		const char *name = text_trim(strsep(&rest, ","));
		if (!for_each)
			vec_push(&request->cgroups, name);
		else if (*name)
			TRY(cgroup_expand(&options->pool, request->cgroup_root, name,
					  &request->cgroups));
	}
	return NULL;
}

static struct error *take_event_flag(struct rec_options *options, int flag, const char *value)
{
	struct request *request = &options->settings.request;
	uint64_t level = 0;
	switch (flag) {
	case 'e':
		vec_push(&request->event_lists, { .text = value });
		return NULL;
	case FLAG_FILTER: {
		if (!request->event_lists.count)
			return error_new(ERROR_USAGE,
					 "--filter must follow an -e that has a tracepoint");
		const char **filter =
			&request->event_lists.at[request->event_lists.count - 1].filter;
		*filter = *filter ? pool_printf(&options->pool, "(%s) && (%s)", *filter, value)
				  : value;
		return NULL;
	}
	case 'M':
		text_split(&options->pool, value, ",", &request->metrics);
		return NULL;
	case 'd':
		request->detail++;
		return NULL;
	case FLAG_ALL_USER:
	case FLAG_ALL_KERNEL:
		request->levels = pool_printf(&options->pool, "%s%c", request->levels,
					      flag == FLAG_ALL_USER ? 'u' : 'k');
		return NULL;
	case FLAG_TD_LEVEL:
		TRY(flag_u64("--td-level", value, 0, TOPDOWN_LEVELS, &level));
		request->topdown_depth = level ? (int)level : TOPDOWN_LEVELS;
		return NULL;
	default:
		return take_cgroups(options, value, flag == FLAG_EACH_CGROUP);
	}
}

static struct error *take_valued_flag(struct rec_options *options, int flag, const char *value)
{
	struct settings *settings = &options->settings;
	struct target *target = &settings->request.target;
	switch (flag) {
	case 'C':
		TRY(error_wrap(cpus_parse(&options->pool, value, &target->cpus), "-C"));
		if (!target->cpus.count)
			return error_new(ERROR_USAGE, "-C takes a list of CPUs, such as 0-3,8");
		return NULL;
	case 'p':
		return flag_ids("-p", value, &target->pids);
	case 't':
		return flag_ids("-t", value, &target->tids);
	case FLAG_SPLIT:
		TRY(take_split(options, value));
		target->cpus_are_chosen = target->split & SPLIT_CPU;
		return NULL;
	case FLAG_COLLECTOR:
		return take_collector(target, value);
	case FLAG_PTRACE:
		return take_collector(target, "ptrace");
	case FLAG_PER_THREAD:
		return take_split(options, "cpu,thread");
	case FLAG_NO_ARGS:
		return take_args_policy(target, ARGS_NONE);
	case FLAG_ALL_ARGS:
		return take_args_policy(target, ARGS_ALL);
	case 'I':
		return flag_duration("-I", value, NS_PER_MS, &settings->request.interval_ns);
	case 'D':
		if (strcmp(value, "-1") != 0)
			return flag_duration("-D", value, NS_PER_MS, &settings->delay_ns);
		settings->delay_ns = TIME_NEVER;
		return NULL;
	case FLAG_TIMEOUT:
		return flag_duration("--timeout", value, NS_PER_MS, &settings->timeout_ns);
	case FLAG_TICK_LIMIT:
		return flag_u64("--interval-count", value, 0, INT64_MAX, &settings->tick_limit);
	case 'r':
		settings->repeats = true;
		return flag_u64("-r", value, 0, LIMIT_TRIALS, &settings->trials);
	case 'L':
		return sweeps_add(&options->sweeps, &options->pool, value);
	case FLAG_WARMUP:
		return flag_u64("--warmup", value, 0, LIMIT_TRIALS, &settings->warmups);
	case FLAG_FLUSH:
		return flag_duration("--flush", value, NS_PER_MS, &settings->flush_ns);
	case FLAG_ROTATE_SIZE:
		return take_size(value, &settings->output.rotate_bytes);
	case FLAG_ROTATE_AGE:
		return flag_duration("--rotate-age", value, NS_PER_S, &settings->output.rotate_ns);
	case FLAG_KEEP:
		return flag_u64("--keep", value, 1, UINT32_MAX, &settings->output.keep);
	case FLAG_TABLES:
		vec_push(&settings->tables, value);
		return NULL;
	case FLAG_READ:
		return take_read_method(&settings->request.read_method, value);
	default:
		return take_event_flag(options, flag, value);
	}
}

static struct error *take_flag(struct rec_options *options, int flag, const char *value)
{
	struct settings *settings = &options->settings;
	struct request *request = &settings->request;
	const struct {
		int flag;
		bool *is_set;
		const char **text;
	} plain[] = {
		{ FLAG_TOPDOWN, &request->topdown },
		{ 'T', &request->transactions },
		{ 'n', &request->no_events },
		{ FLAG_NO_GROUP, &request->metric_no_group },
		{ FLAG_NO_MERGE, &request->metric_no_merge },
		{ FLAG_NO_THRESHOLD, &request->metric_no_threshold },
		{ 'a', &options->all_cpus },
		{ 'i', &request->target.no_inherit },
		{ FLAG_OWN_CGROUP, &request->target.own_cgroup },
		{ FLAG_REGIONS, &request->regions },
		{ FLAG_SINGLE, &options->is_single },
		{ 'S', &settings->syncs_first },
		{ FLAG_SYNC, &settings->output.syncs },
		{ 'q', &settings->quiet },
		{ 'v', &settings->verbose },
		{ 'o', &options->has_output, &settings->output.path },
		{ FLAG_CPUTYPE, NULL, &request->core_type },
		{ FLAG_CONTROL, NULL, &settings->control },
		{ FLAG_PRE, NULL, &settings->common.pre },
		{ FLAG_POST, NULL, &settings->common.post },
		{ FLAG_INPUT, NULL, &settings->common.input },
		{ FLAG_SYSFS, NULL, &options->sysfs },
		{ FLAG_CPUID, NULL, &options->cpuid },
	};
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (plain[i].flag != flag)
			continue;
		if (plain[i].is_set)
			*plain[i].is_set = true;
		if (plain[i].text)
			*plain[i].text = value;
		return NULL;
	}
	if (flag < FLAG_ACTIONS)
		return take_valued_flag(options, flag, value);
	options->action = (enum action)(flag - FLAG_ACTIONS);
	options->argument = value;
	return NULL;
}

/* True for a program that runs the rest of its arguments as a command. */
static bool is_wrapper(const char *program)
{
	AUTO_FREE char *word = xasprintf(" %s ", basename(program));
	return strstr(
		" chrt env ionice nice nohup numactl setsid stdbuf sudo taskset time timeout ",
		word);
}

/* GNU parallel has a ::: of its own. A relative path is more likely a program of the user's. */
static bool runs_gnu_parallel(struct pool *pool, const string_vec *argv)
{
	vec_each (word, argv) {
		if (strcmp(*word, "parallel") == 0 ||
		    (**word == '/' && text_ends_with(*word, "/bin/parallel")))
			return true;
		if (!is_wrapper(*word) && (word == argv->at || binary_find_program(pool, *word)))
			return false;
	}
	return false;
}

static struct error *take_commands(struct rec_options *options, char **words, int count)
{
	if (!count)
		return NULL;
	struct settings *settings = &options->settings;
	string_vec *argv = &vec_push(&settings->commands, settings->common)->argv;
	for (int i = 0; i <= count; i++) {
		if (i < count && (strcmp(words[i], ":::") != 0 || options->is_single ||
				  runs_gnu_parallel(&options->pool, argv))) {
			vec_push(argv, words[i]);
			continue;
		}
		if (!argv->count)
			return error_new(ERROR_USAGE, "::: goes between two commands");
		vec_push(argv, NULL);
		if (i < count)
			argv = &vec_push(&settings->commands, settings->common)->argv;
	}
	return sweeps_expand(&options->sweeps, &options->pool, &settings->commands);
}

static const char *find_conflict(const struct rec_options *options)
{
	const struct settings *settings = &options->settings;
	const struct target *target = &settings->request.target;
	bool has_command = settings->commands.count, counts_cpus = target->counts_cpus;
	bool ends_by_itself = settings->timeout_ns || settings->tick_limit;
	const struct {
		bool holds;
		const char *message;
	} conflicts[] = {
		{ target_attaches(target) && counts_cpus,
		  "-p and -t count tasks, and -a, -C and -G count CPUs; give one kind (rep -C "
		  "picks CPUs later)" },
		{ target->own_cgroup && (!has_command || counts_cpus || target_attaches(target)),
		  "--own-cgroup counts a command, and nothing else" },
		{ target->collector == CHOOSE_PTRACE && !target_is_command_tree(target),
		  "--ptrace follows the threads of a command, so no -a, -C, -G, -p, -t, -i or "
		  "--own-cgroup" },
		{ target->collector == CHOOSE_PTRACE && !(target->split & SPLIT_THREAD),
		  "--ptrace keeps threads apart, so --split must include thread" },
		{ target->own_cgroup && target->split_is_chosen && (target->split & SPLIT_THREAD),
		  "--own-cgroup keeps no threads; leave it out for those" },
		{ target->collector == CHOOSE_INHERIT && target_is_cpu_wide(target),
		  "--collector=inherit counts a command, -p or -t; for CPUs alone give "
		  "--split=cpu" },
		{ target->collector == CHOOSE_SWITCH && !(target->split & SPLIT_THREAD),
		  "--collector=switch keeps threads apart, so --split must include thread" },
		{ target->collector == CHOOSE_SWITCH &&
			  (target->own_cgroup || settings->request.regions),
		  "--collector=switch cannot be had with --own-cgroup or --regions" },
		{ settings->request.regions && (!has_command || !target_is_command_tree(target)),
		  "--regions needs a command whose threads are counted, so no -a, -C, -G, -p, -t "
		  "or -i" },
		{ !has_command && (settings->warmups || (settings->repeats && !ends_by_itself)),
		  "-r and --warmup need a command; for -r, --timeout will do" },
		{ (options->sweeps.count || settings->common.input) && !has_command,
		  "-L and --input need a command" },
		{ output_rotates(&settings->output) &&
			  (settings->repeats || settings->commands.count > 1),
		  "rotation is for one long run, not for trials" },
		{ settings->output.keep && !output_rotates(&settings->output),
		  "--keep needs --rotate-size or --rotate-age" },
		{ settings->tick_limit && !settings->request.interval_ns,
		  "--interval-count needs ticks, so give -I, which cannot be 0" },
		{ output_rotates(&settings->output) && !settings->request.interval_ns,
		  "rotation needs ticks, so -I cannot be 0" },
		{ settings->request.interval_ns && settings->request.interval_ns < 10 * NS_PER_US,
		  "-I must be 0, or at least 0.01" },
		{ settings->flush_ns < NS_PER_MS, "--flush must be at least 1" },
		{ options->sysfs && options->action == ACTION_RECORD,
		  "--sysfs describes another machine, so it needs --dry-run or --list" },
		{ options->action == ACTION_MARK && has_command,
		  "--mark takes one name, and no command" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		if (conflicts[i].holds)
			return conflicts[i].message;
	return NULL;
}

static struct error *complete_options(struct rec_options *options)
{
	struct settings *settings = &options->settings;
	struct request *request = &settings->request;
	struct target *target = &settings->request.target;
	target->counts_cpus = options->all_cpus || target->cpus.count || request->cgroups.count ||
			      (!settings->commands.count && !target_attaches(target));
	request->starts_paused = settings->delay_ns != 0;
	settings->output.is_private = target->args == ARGS_ALL;
	target->split_is_chosen |= target->collector == CHOOSE_PTRACE;
	request->adds_default_metrics = settings->tables.count && request_names_no_events(request);
	const char *tables = getenv("RECREP_TABLES");
	if (!settings->tables.count && tables && *tables)
		vec_push(&settings->tables, tables);
	TRY(output_expand(&options->pool, settings->output.path, &settings->output.path));
	const char *conflict = find_conflict(options);
	return conflict ? error_new(ERROR_USAGE, "%s", conflict) : NULL;
}

/* @flag is what getopt_long() has just returned. */
static struct error *refuse_flag(int flag, char **argv)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	bool is_letter = flag == '?' && optopt > 0 && optopt < 0x7f;
	struct error *redirection = rec_options_redirect(is_letter ? letter : argv[optind - 1]);
	return redirection ?: flags_refusal(flag, argv, flags);
}

struct error *rec_options_parse(int argc, char **argv, struct rec_options *options)
{
	struct settings *settings = &options->settings;
	*settings = (struct settings){
		.request = { .levels = "",
			     .topdown_depth = 1,
			     .target.split = SPLIT_CPU | SPLIT_THREAD,
			     .interval_ns = DEFAULT_INTERVAL_NS },
		.output = { .path = "run.dat", .flag = "-o" },
		.flush_ns = NS_PER_S,
		.common = { .parameters = "", .name_suffix = "" },
		.trials = 1,
		.grace_ns = 2 * NS_PER_S,
		.command_line = pool_keep(&options->pool,
					  text_shell_join((const char *const *)argv, (size_t)argc)),
	};
	opterr = optind = 0;
	while (true) {
		int flag =
			getopt_long(argc, argv, "+:e:M:dTnaC:p:t:G:iI:D:r:L:So:qvhV", flags, NULL);
		if (flag == -1)
			break;
		if (flag == '?' || flag == ':' || flag == FLAG_NOT_OURS)
			return refuse_flag(flag, argv);
		if (flag == 'h' || flag == 'V') {
			options->action = flag == 'h' ? ACTION_HELP : ACTION_VERSION;
			return NULL;
		}
		TRY(take_flag(options, flag, optarg));
		if (flag == FLAG_ACTIONS + ACTION_LIST && !optarg && optind < argc &&
		    argv[optind][0] != '-')
			options->argument = argv[optind++];
	}
	TRY(take_commands(options, argv + optind, argc - optind));
	return complete_options(options);
}

void rec_options_clear(struct rec_options *options)
{
	struct settings *settings = &options->settings;
	sweeps_clear(&options->sweeps);
	commands_clear(&settings->commands);
	vec_free(&settings->output.copies);
	vec_free(&settings->tables);
	vec_free(&settings->request.event_lists);
	vec_free(&settings->request.metrics);
	vec_free(&settings->request.cgroups);
	vec_free(&settings->request.target.pids);
	vec_free(&settings->request.target.tids);
	pool_clear(&options->pool);
}
