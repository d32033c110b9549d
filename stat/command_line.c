#include "stat/command_line.h"

#include <getopt.h>
#include <unistd.h>

#include "common/bytes.h"
#include "common/flags.h"
#include "common/text.h"
#include "stat/reporting.h"

enum route { TO_REC = 1 << 0, TO_REP = 1 << 1, REFUSED = 1 << 2 };

/* What we ourselves make of a flag. */
enum own_flag {
	OWN_NONE,
	OWN_AGGREGATION, /* For perf, the last of these is the only one. */
	OWN_ALL_CPUS,
	OWN_APPEND,
	OWN_CLEAR,
	OWN_CPU,
	OWN_HELP,
	OWN_INHERIT,
	OWN_LOG_FD,
	OWN_METRIC_ONLY,
	OWN_NO_INHERIT,
	OWN_NO_METRIC_ONLY,
	OWN_NO_SCALE,
	OWN_OUTPUT,
	OWN_QUIET,
	OWN_RECORD,
	OWN_SCALE,
	OWN_TABLE,
	OWN_TASKS,
	OWN_TOP,
	OWN_TOPDOWN,
	OWN_VERBOSE,
	OWN_VERSION,
	OWN_FLAGS,
};

struct flag {
	const char *name;
	int letter;
	int has_arg;
	unsigned routes;
	enum own_flag own;
	const char *instead; /* Its spelling there, if that differs; or why it is refused. */
};

#define NO_BPF "counters are never shared through BPF; leave it out"
#define NO_ROTATION "a recording that rotates is rec's job"

/* rep's other flags follow these. A name that is here wins. */
static const struct flag listed_flags[] = {
	/* perf stat's. */
	{ "event", 'e', required_argument, TO_REC },
	{ "filter", 0, required_argument, TO_REC },
	{ "metrics", 'M', required_argument, TO_REC },
	{ "topdown", 0, no_argument, TO_REC | TO_REP, OWN_TOPDOWN },
	{ "td-level", 0, required_argument, TO_REC | TO_REP },
	{ "detailed", 'd', no_argument, TO_REC },
	{ "transaction", 'T', no_argument, TO_REC },
	{ "null", 'n', no_argument, TO_REC },
	{ "metric-no-group", 0, no_argument, TO_REC },
	{ "metric-no-merge", 0, no_argument, TO_REC },
	{ "metric-no-threshold", 0, no_argument, TO_REC },
	{ "all-user", 0, no_argument, TO_REC },
	{ "all-kernel", 0, no_argument, TO_REC },
	{ "cputype", 0, required_argument, TO_REC },
	{ "all-cpus", 'a', no_argument, 0, OWN_ALL_CPUS },
	{ "cpu", 'C', required_argument, 0, OWN_CPU },
	{ "pid", 'p', required_argument, TO_REC, OWN_TASKS },
	{ "tid", 't', required_argument, TO_REC, OWN_TASKS },
	{ "cgroup", 'G', required_argument, TO_REC },
	{ "for-each-cgroup", 0, required_argument, TO_REC },
	{ "no-inherit", 'i', no_argument, 0, OWN_NO_INHERIT },
	{ "inherit", 0, no_argument, 0, OWN_INHERIT },
	{ "interval-print", 'I', required_argument, TO_REC },
	{ "interval-count", 0, required_argument, TO_REC },
	{ "interval-clear", 0, no_argument, 0, OWN_CLEAR },
	{ "delay", 'D', required_argument, TO_REC },
	{ "timeout", 0, required_argument, TO_REC },
	{ "time", 0, required_argument, TO_REC, .instead = "--timeout" },
	{ "control", 0, required_argument, TO_REC },
	{ "repeat", 'r', required_argument, TO_REC },
	{ "table", 0, no_argument, 0, OWN_TABLE },
	{ "pre", 0, required_argument, TO_REC },
	{ "post", 0, required_argument, TO_REC },
	{ "sync", 'S', no_argument, TO_REC, .instead = "-S" },
	{ "no-aggr", 'A', no_argument, 0, OWN_AGGREGATION, "--per-cpu" },
	{ "per-socket", 0, no_argument, 0, OWN_AGGREGATION },
	{ "per-die", 0, no_argument, 0, OWN_AGGREGATION },
	{ "per-cluster", 0, no_argument, 0, OWN_AGGREGATION },
	{ "per-cache", 0, optional_argument, 0, OWN_AGGREGATION },
	{ "per-core", 0, no_argument, 0, OWN_AGGREGATION },
	{ "per-node", 0, no_argument, 0, OWN_AGGREGATION },
	{ "per-thread", 0, no_argument, 0, OWN_AGGREGATION },
	{ "no-merge", 0, no_argument, TO_REP, .instead = "--per-pmu" },
	{ "field-separator", 'x', required_argument, TO_REP },
	{ "json-output", 'j', no_argument, TO_REP },
	{ "big-num", 'B', no_argument, TO_REP },
	{ "scale", 0, no_argument, 0, OWN_SCALE },
	{ "no-scale", 0, no_argument, 0, OWN_NO_SCALE },
	{ "metric-only", 0, no_argument, 0, OWN_METRIC_ONLY },
	{ "no-metric-only", 0, no_argument, 0, OWN_NO_METRIC_ONLY },
	{ "output", 'o', required_argument, 0, OWN_OUTPUT },
	{ "append", 0, no_argument, 0, OWN_APPEND },
	{ "log-fd", 0, required_argument, 0, OWN_LOG_FD },
	{ "quiet", 'q', no_argument, 0, OWN_QUIET },
	{ "verbose", 'v', no_argument, TO_REC, OWN_VERBOSE },
	{ "help", 'h', no_argument, 0, OWN_HELP },
	{ "version", 'V', no_argument, 0, OWN_VERSION },
	{ "group", 'g', no_argument, REFUSED, .instead = "write a group as -e '{A,B}'" },
	{ "bpf-prog", 'b', required_argument, REFUSED,
	  .instead = "BPF programs cannot be counted" },
	{ "bpf-counters", 0, no_argument, REFUSED, .instead = NO_BPF },
	{ "bpf-attr-map", 0, required_argument, REFUSED, .instead = NO_BPF },
	{ "pfm-events", 0, required_argument, REFUSED,
	  .instead = "name events with -e; rec --list shows them" },
	{ "record-tpebs", 0, no_argument, REFUSED,
	  .instead = "retirement latencies cannot be sampled" },
	{ "smi-cost", 0, no_argument, REFUSED,
	  .instead = "-a -e msr/smi/,msr/aperf/,cycles has its inputs" },
	{ "iostat", 0, optional_argument, REFUSED,
	  .instead = "name the uncore_iio events with -e" },
	{ "percore-show-thread", 0, no_argument, REFUSED,
	  .instead = "--per-core shows the same sums" },

	/* rec's, and our one. */
	{ "record", 0, required_argument, TO_REC, OWN_RECORD, "--output" },
	{ "tables", 0, required_argument, TO_REC | TO_REP },
	{ "split", 0, required_argument, TO_REC },
	{ "collector", 0, required_argument, TO_REC },
	{ "ptrace", 0, no_argument, TO_REC },
	{ "own-cgroup", 0, no_argument, TO_REC },
	{ "regions", 0, no_argument, TO_REC },
	{ "no-args", 0, no_argument, TO_REC },
	{ "all-args", 0, no_argument, TO_REC },
	{ "read", 0, required_argument, TO_REC },
	{ "warmup", 0, required_argument, TO_REC },
	{ "single", 0, no_argument, TO_REC },
	{ "input", 0, required_argument, TO_REC },
	{ "parameter-list", 'L', required_argument, TO_REC },
	{ "rotate-size", 0, required_argument, REFUSED, .instead = NO_ROTATION },
	{ "rotate-age", 0, required_argument, REFUSED, .instead = NO_ROTATION },

	/* rep's that need more than passing on. */
	{ "top", 0, required_argument, TO_REP, OWN_TOP },
	{ "follow", 0, no_argument, REFUSED, .instead = "-I prints intervals as they end" },
	{ "browse", 0, no_argument, REFUSED,
	  .instead = "give --record FILE, and run rep FILE --browse" },
};

/* After the word "report", -i names the file. */
static const struct flag data_input = { "input", 'i', required_argument, TO_REP };

enum { FIRST_LONG_FLAG = 256 };

struct parser {
	struct command_line *line;
	VEC(struct flag) flags;
	VEC(struct option) options;
	struct buffer letters;

	const char *aggregation;
	bool all_cpus, attaches, no_inherit, no_scale, topdown;
	enum { UNSAID, SAID_YES, SAID_NO } metric_only;
};

static void parser_clear(struct parser *parser)
{
	vec_free(&parser->flags);
	vec_free(&parser->options);
	buffer_clear(&parser->letters);
}

static void add_flag(struct parser *parser, struct flag flag)
{
	vec_each (known, &parser->flags) {
		if (strcmp(known->name, flag.name) == 0)
			return;
		if (known->letter == flag.letter)
			flag.letter = 0;
	}
	const int value = flag.letter ?: FIRST_LONG_FLAG + (int)parser->flags.count;
	vec_push(&parser->flags, flag);
	vec_push(&parser->options, { flag.name, flag.has_arg, NULL, value });
	if (flag.letter)
		buffer_printf(&parser->letters, "%c%s", flag.letter, flag.has_arg ? ":" : "");
}

static void list_flags(struct parser *parser)
{
	parser->flags.count = parser->options.count = parser->letters.count = 0;
	buffer_text(&parser->letters, "+:");
	if (parser->line->task == TASK_REPORT)
		add_flag(parser, data_input);
	for (size_t i = 0; i < ARRAY_SIZE(listed_flags); i++)
		add_flag(parser, listed_flags[i]);
	const struct option *theirs = reporting_flags(&parser->line->pool);
	for (const struct option *flag = theirs; flag->name; flag++)
		if (!flags_is_short_form(flag, theirs))
			add_flag(parser, (struct flag){ flag->name, 0, flag->has_arg, TO_REP });
	vec_push(&parser->options, { 0 });
}

static struct error *take_log_fd(struct command_line *line, const char *value)
{
	uint64_t fd = 0;
	TRY(flag_u64("--log-fd", value, 0, INT32_MAX, &fd));
	line->log_fd = fd ? (int)fd : STDERR_FILENO;
	return NULL;
}

static struct error *take_own_flag(struct parser *parser, enum own_flag own, const char *value)
{
	struct command_line *line = parser->line;
	bool *const switches[OWN_FLAGS] = {
		[OWN_ALL_CPUS] = &parser->all_cpus, [OWN_APPEND] = &line->appends,
		[OWN_CLEAR] = &line->clears_screen, [OWN_QUIET] = &line->is_quiet,
		[OWN_TABLE] = &line->lists_runs,    [OWN_TASKS] = &parser->attaches,
		[OWN_TOP] = &line->has_top,	    [OWN_TOPDOWN] = &parser->topdown,
		[OWN_VERBOSE] = &line->is_verbose,
	};
	const char **const texts[OWN_FLAGS] = {
		[OWN_CPU] = &line->cpu_list,
		[OWN_OUTPUT] = line->task == TASK_RECORD ? &line->perf_data : &line->output,
		[OWN_RECORD] = &line->record_path,
	};
	if (switches[own])
		*switches[own] = true;
	else if (texts[own])
		*texts[own] = value;
	else if (own == OWN_INHERIT || own == OWN_NO_INHERIT)
		parser->no_inherit = own == OWN_NO_INHERIT;
	else if (own == OWN_SCALE || own == OWN_NO_SCALE)
		parser->no_scale = own == OWN_NO_SCALE;
	else if (own == OWN_METRIC_ONLY || own == OWN_NO_METRIC_ONLY)
		parser->metric_only = own == OWN_METRIC_ONLY ? SAID_YES : SAID_NO;
	else if (own == OWN_HELP || own == OWN_VERSION)
		line->task = own == OWN_HELP ? TASK_HELP : TASK_VERSION;
	return own == OWN_LOG_FD ? take_log_fd(line, value) : NULL;
}

static struct error *take_flag(struct parser *parser, const struct flag *flag, const char *value)
{
	struct command_line *line = parser->line;
	if (flag->routes & REFUSED)
		return error_new(ERROR_USAGE, "%s--%s is left out of recstat: %s",
				 flag->letter ? pool_printf(&line->pool, "-%c or ", flag->letter)
					      : "",
				 flag->name, flag->instead);
	const char *word = flag->instead ?: pool_printf(&line->pool, "--%s", flag->name);
	if (value)
		word = pool_printf(&line->pool, "%s=%s", word, value);
	if (flag->routes & TO_REC)
		vec_push(&line->for_rec, word);
	if (flag->routes & TO_REP)
		vec_push(&line->for_rep, word);
	if (flag->own == OWN_AGGREGATION)
		parser->aggregation = word;
	return take_own_flag(parser, flag->own, value);
}

/* Takes those from argv[1] on, and sets *end to the first word that is none. */
static struct error *take_flags(struct parser *parser, int argc, char **argv, int *end)
{
	list_flags(parser);
	opterr = optind = 0;
	while (parser->line->task < TASK_HELP) {
		int answer = getopt_long(argc, argv, buffer_string(&parser->letters),
					 parser->options.at, NULL);
		if (answer == -1)
			break;
		if (answer == '?' || answer == ':')
			return flags_refusal(answer, argv, parser->options.at);
		size_t index = 0;
		while (parser->options.at[index].val != answer)
			index++;
		TRY(take_flag(parser, &parser->flags.at[index], optarg));
	}
	*end = optind;
	return NULL;
}

/* Passes on what depends on several flags, or on the last of them. */
static void settle_flags(struct parser *parser)
{
	struct command_line *line = parser->line;
	line->has_dropped_cpus = parser->attaches && (parser->all_cpus || line->cpu_list);
	if (parser->all_cpus && !parser->attaches)
		vec_push(&line->for_rec, "--all-cpus");
	if (line->cpu_list && !parser->attaches)
		vec_push(&line->for_rec, pool_printf(&line->pool, "--cpu=%s", line->cpu_list));
	if (parser->no_inherit)
		vec_push(&line->for_rec, "--no-inherit");
	if (parser->aggregation)
		vec_push(&line->for_rep, parser->aggregation);
	if (parser->no_scale)
		vec_push(&line->for_rep, "--no-scale");
	if (parser->metric_only == SAID_YES || (parser->topdown && parser->metric_only == UNSAID))
		vec_push(&line->for_rep, "--metric-only");
	if (line->output && strcmp(line->output, "-") == 0)
		line->output = NULL;
}

static enum task task_named(char **word)
{
	if (!*word || strcmp(word[-1], "--") == 0)
		return TASK_COUNT;
	if (strcmp(*word, "record") == 0)
		return TASK_RECORD;
	return strcmp(*word, "report") == 0 ? TASK_REPORT : TASK_COUNT;
}

struct error *command_line_parse(int argc, char **argv, struct command_line *line)
{
	SCOPED(parser) parser = { .line = line };
	line->whole =
		pool_keep(&line->pool, text_shell_join((const char *const *)argv, (size_t)argc));
	line->log_fd = STDERR_FILENO;
	line->perf_data = "perf.data";
	vec_push(&line->for_rec, argv[0]);
	vec_push(&line->for_rec, "--interval-print=0");
	vec_push(&line->for_rep, argv[0]);
	int end = 0, more = 0;
	TRY(take_flags(&parser, argc, argv, &end));
	if (line->task == TASK_COUNT)
		line->task = task_named(argv + end);
	if (line->task == TASK_RECORD || line->task == TASK_REPORT)
		TRY(take_flags(&parser, argc - end, argv + end, &more));
	end += more;
	if (line->task >= TASK_HELP)
		return NULL;
	settle_flags(&parser);
	string_vec *words = line->task == TASK_REPORT ? &line->for_rep : &line->for_rec;
	if (line->task != TASK_REPORT)
		vec_push(words, "--");
	while (end < argc)
		vec_push(words, argv[end++]);
	if (line->output && line->log_fd != STDERR_FILENO)
		return error_new(ERROR_USAGE, "give -o or --log-fd, not both");
	if (strcmp(line->perf_data, "-") == 0)
		return error_new(
			ERROR_USAGE,
			"perf.data cannot go to a pipe; --record - sends a recording to rep");
	if (line->record_path && strcmp(line->record_path, "-") == 0 &&
	    line->log_fd == STDOUT_FILENO)
		return error_new(ERROR_USAGE, "--record - and --log-fd 1 would share stdout");
	return NULL;
}

void command_line_clear(struct command_line *line)
{
	vec_free(&line->for_rec);
	vec_free(&line->for_rep);
	pool_clear(&line->pool);
}
