#include "report/options.h"

#include <ctype.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/flags.h"
#include "common/text.h"

enum {
	FLAG_TICKS = 256,
	FLAG_SUMMARY,
	FLAG_TIME,
	FLAG_METRIC,
	FLAG_TABLES,
	FLAG_CONST,
	FLAG_TOPDOWN,
	FLAG_TD_LEVEL,
	FLAG_METRIC_ONLY,
	FLAG_NO_SCALE,
	FLAG_MARGINS,
	FLAG_HYBRID_MERGE,
	FLAG_FORMAT,
	FLAG_APPEND,
	FLAG_TOP,
	FLAG_NO_BIG_NUM,
	FLAG_NO_CSV_SUMMARY,
	FLAG_FOLLOW,
	FLAG_COMPARE,
	FLAG_FAIL_ABOVE,
	FLAG_HIGHER_IS_BETTER,
	FLAG_IGNORE_FAILURE,
	FLAG_TABLE,
	FLAG_COMM,
	FLAG_TREE,
	FLAG_WALL_CLOCK,
	FLAG_MAX_SERIES,
	/* Each of these is followed by one value for each entry of its table. */
	FLAG_ACTIONS = 512,
	FLAG_EXPORTS = 768,
	FLAG_KEYS = 1024,
};

static const struct {
	const char *name;
	export_fn *write;
} exporters[] = {
	{ "convert", export_convert },	       { "sqlite", export_sqlite },
	{ "perf-data", export_perf_data },     { "perfetto", export_perfetto },
	{ "openmetrics", export_openmetrics }, { "html", export_html },
	{ "prometheus", export_prometheus },
};

static const struct option plain_flags[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "comm", required_argument, NULL, FLAG_COMM },
	{ "tree", no_argument, NULL, FLAG_TREE },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "metrics", required_argument, NULL, 'M' },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "json-output", no_argument, NULL, 'j' },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "no-merge", no_argument, NULL, 'A' },
	{ "big-num", no_argument, NULL, 'B' },
	{ "ticks", no_argument, NULL, FLAG_TICKS },
	{ "summary", no_argument, NULL, FLAG_SUMMARY },
	{ "time", required_argument, NULL, FLAG_TIME },
	{ "wall-clock", no_argument, NULL, FLAG_WALL_CLOCK },
	{ "metric", required_argument, NULL, FLAG_METRIC },
	{ "tables", required_argument, NULL, FLAG_TABLES },
	{ "const", required_argument, NULL, FLAG_CONST },
	{ "topdown", no_argument, NULL, FLAG_TOPDOWN },
	{ "td-level", required_argument, NULL, FLAG_TD_LEVEL },
	{ "metric-only", no_argument, NULL, FLAG_METRIC_ONLY },
	{ "no-scale", no_argument, NULL, FLAG_NO_SCALE },
	{ "margins", no_argument, NULL, FLAG_MARGINS },
	{ "hybrid-merge", no_argument, NULL, FLAG_HYBRID_MERGE },
	{ "format", required_argument, NULL, FLAG_FORMAT },
	{ "append", no_argument, NULL, FLAG_APPEND },
	{ "top", required_argument, NULL, FLAG_TOP },
	{ "no-big-num", no_argument, NULL, FLAG_NO_BIG_NUM },
	{ "no-csv-summary", no_argument, NULL, FLAG_NO_CSV_SUMMARY },
	{ "follow", no_argument, NULL, FLAG_FOLLOW },
	{ "compare", no_argument, NULL, FLAG_COMPARE },
	{ "fail-above", required_argument, NULL, FLAG_FAIL_ABOVE },
	{ "higher-is-better", required_argument, NULL, FLAG_HIGHER_IS_BETTER },
	{ "ignore-failure", no_argument, NULL, FLAG_IGNORE_FAILURE },
	{ "max-series", required_argument, NULL, FLAG_MAX_SERIES },
	{ "sql", required_argument, NULL, FLAG_ACTIONS + ACTION_SQL },
	{ "info", no_argument, NULL, FLAG_ACTIONS + ACTION_INFO },
	{ "dump", no_argument, NULL, FLAG_ACTIONS + ACTION_DUMP },
	{ "list", no_argument, NULL, FLAG_ACTIONS + ACTION_LIST },
	{ "check", no_argument, NULL, FLAG_ACTIONS + ACTION_CHECK },
	{ "browse", no_argument, NULL, FLAG_ACTIONS + ACTION_BROWSE },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	/* Short forms that later flags would make ambiguous. */
	{ "b", no_argument, NULL, 'B' },
	{ "com", no_argument, NULL, FLAG_COMPARE },
	{ "ta", required_argument, NULL, FLAG_TABLES },
	{ "tab", required_argument, NULL, FLAG_TABLES },
	{ "tabl", required_argument, NULL, FLAG_TABLES },
	/* perf's, which would otherwise pass for the start of --tables. */
	{ "table", optional_argument, NULL, FLAG_TABLE },
};

const struct option *options_list_flags(struct pool *pool)
{
	VEC(struct option) flags = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(plain_flags); i++)
		vec_push(&flags, plain_flags[i]);
	for (int i = 0; i < (int)ARRAY_SIZE(exporters); i++)
		vec_push(&flags, { exporters[i].name, required_argument, NULL, FLAG_EXPORTS + i });
	/* A mistyped flag gets the first few that are close, so the most used come first. */
	static const enum key_side sides[SIDES] = { SIDE_CPU, SIDE_EVENT, SIDE_THREAD, SIDE_REGION,
						    SIDE_RUN };
	for (size_t i = 0; i < SIDES; i++) {
		for (enum key key = 0; key < KEYS; key++) {
			const struct key_info *info = &key_table[key];
			if (info->flag && info->side == sides[i])
				vec_push(&flags,
					 { pool_printf(pool, "per-%s", info->flag),
					   info->has_levels ? optional_argument : no_argument, NULL,
					   FLAG_KEYS + (int)key });
		}
	}
	vec_push(&flags, { 0 });
	return pool_keep(pool, flags.at);
}

static struct error *take_key(struct view *view, enum key key, const char *level)
{
	view->keeps |= keys_of_flag(key);
	if (!level)
		return NULL;
	view->cache_level =
		tolower((uint8_t)level[0]) == 'l' && level[1] && !level[2] ? level[1] - '0' : 0;
	if (view->cache_level < 1 || view->cache_level > CACHE_LEVELS)
		return error_new(ERROR_USAGE, "--per-cache takes a level from L1 to L%d, not '%s'",
				 CACHE_LEVELS, level);
	return NULL;
}

struct error *options_parse_window(struct pool *pool, const char *text, struct window *window,
				   struct view_time *time)
{
	char *start = pool_strdup(pool, text), *end = strchr(start, ',');
	if (!end || strchr(end + 1, ','))
		return error_new(
			ERROR_USAGE,
			"--time takes two times with one comma between them, such as 1.5,3 or "
			"14:05,14:06:30.5 or ,2 or -10,");
	*end++ = '\0';
	if (*text_trim(start))
		TRY(when_parse(start, &window->start));
	if (*text_trim(end))
		TRY(when_parse(end, &window->end));
	time->window_start_ns = window->start.kind == WHEN_FROM_START ? window->start.ns : 0;
	time->window_end_ns = window->end.kind == WHEN_FROM_START ? window->end.ns : TIME_NEVER;
	return time->window_start_ns < time->window_end_ns
		       ? NULL
		       : error_new(ERROR_USAGE, "--time %s ends before it starts", text);
}

static struct error *take_definition(struct options *options, int flag, const char *text)
{
	char *name = pool_strdup(&options->pool, text), *value = strchr(name, '=');
	if (value)
		*value++ = '\0';
	if (!value || !*text_trim(name) || !*text_trim(value))
		return error_new(ERROR_USAGE, flag == FLAG_METRIC ? "--metric takes NAME=EXPRESSION"
								  : "--const takes NAME=NUMBER");
	vec_each (metric, &options->request.view.metrics.own)
		if (flag == FLAG_METRIC && strcasecmp(metric->name, name) == 0)
			return error_new(ERROR_USAGE, "--metric defines %s twice", name);
	double number;
	if (flag == FLAG_METRIC)
		vec_push(&options->request.view.metrics.own, metric_new(name, value));
	else if (text_to_double(value, &number))
		vec_push(&options->request.view.metrics.constants,
			 { name + (*name == '#'), number });
	else
		return error_new(ERROR_USAGE, "--const %s takes a number, not '%s'", name, value);
	return NULL;
}

static struct error *take_format(struct style *style, const char *name)
{
	static const char *const names[] = { [FORMAT_TABLE] = "table",
					     [FORMAT_CSV] = "csv",
					     [FORMAT_JSON] = "json",
					     [FORMAT_MARKDOWN] = "markdown" };
	for (style->format = 0; style->format < ARRAY_SIZE(names); style->format++)
		if (strcasecmp(name, names[style->format]) == 0)
			return NULL;
	return error_new(ERROR_USAGE, "--format takes markdown, table, csv or json, not '%s'",
			 name);
}

static struct error *take_comms(struct pool *pool, const char *text, string_vec *comms)
{
	size_t before = comms->count;
	text_split(pool, text, ",\n", comms);
	return comms->count > before
		       ? NULL
		       : error_new(ERROR_USAGE, "--comm takes a list of names, such as cc1,'ld*'");
}

static struct error *take_cgroups(struct pool *pool, const char *text, string_vec *cgroups)
{
	/* Paths get pasted from the file system, and from /proc/PID/cgroup. */
	static const char *const roots[] = { "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/", "0::/" };
	size_t before = cgroups->count;
	text_split(pool, text, ",\n", cgroups);
	for (size_t i = before; i < cgroups->count; i++)
		for (size_t root = 0; root < ARRAY_SIZE(roots); root++)
			if (text_starts_with(cgroups->at[i], roots[root]))
				cgroups->at[i] += strlen(roots[root]) - 1;
	return cgroups->count > before
		       ? NULL
		       : error_new(ERROR_USAGE,
				   "-G takes a list of cgroups, such as user.slice,'*redis*'");
}

static struct error *take_filter(struct pool *pool, int flag, const char *value,
				 struct view_filter *filter)
{
	switch (flag) {
	case 'C':
		TRY(error_wrap(cpus_parse(pool, value, &filter->cpus), "-C"));
		return filter->cpus.count
			       ? NULL
			       : error_new(ERROR_USAGE, "-C takes a list of CPUs, such as 0-3,8");
	case 'p':
		return flag_ids("-p", value, &filter->pids);
	case 't':
		return flag_ids("-t", value, &filter->tids);
	case 'G':
		return take_cgroups(pool, value, &filter->cgroups);
	default:
		return take_comms(pool, value, &filter->comms);
	}
}

struct error *options_parse_filter(struct pool *pool, const char *flag, const char *value,
				   struct view_filter *filter)
{
	struct error *error =
		take_filter(pool, flag[1] == '-' ? FLAG_COMM : flag[1], value, filter);
	pool_keep(pool, filter->pids.at);
	pool_keep(pool, filter->tids.at);
	pool_keep(pool, filter->comms.at);
	pool_keep(pool, filter->cgroups.at);
	return error;
}

static struct error *take_view_flag(struct options *options, int flag, const char *value)
{
	struct view *view = &options->request.view;
	uint64_t level = 0;
	switch (flag) {
	case 'e':
		text_split_events(&options->pool, value, &view->filter.event_patterns);
		return NULL;
	case 'C':
	case 'p':
	case 't':
	case 'G':
	case FLAG_COMM:
		return take_filter(&options->pool, flag, value, &view->filter);
	case FLAG_TREE:
		view->keeps |= keys_of_flag(KEY_PID);
		view->has_process_tree = true;
		return NULL;
	case 'I':
		TRY(flag_duration("-I", value, NS_PER_MS, &view->time.interval_ns));
		return view->time.interval_ns
			       ? NULL
			       : error_new(ERROR_USAGE, "-I must be above 0; --ticks "
							"gives every recorded interval");
	case 'M':
		text_split(&options->pool, value, ",", &view->metrics.names);
		return NULL;
	case 'A':
		view->keeps |= KEEP(CPU) | KEEP(PMU);
		return NULL;
	case FLAG_TIME:
		return options_parse_window(&options->pool, value, &options->window, &view->time);
	case FLAG_METRIC:
	case FLAG_CONST:
		return take_definition(options, flag, value);
	case FLAG_TABLES:
		vec_push(&view->metrics.tables, value);
		return NULL;
	default:
		TRY(flag_u64("--td-level", value, 0, TOPDOWN_LEVELS, &level));
		view->metrics.topdown_depth = (int)level;
		return NULL;
	}
}

static bool *switch_of(struct options *options, int flag)
{
	struct modes *modes = &options->request.modes;
	struct view *view = &options->request.view;
	const struct {
		int flag;
		bool *setting;
	} switches[] = {
		{ FLAG_TICKS, &view->time.every_tick },
		{ FLAG_SUMMARY, &view->time.has_totals },
		{ FLAG_WALL_CLOCK, &view->has_wall_clock },
		{ FLAG_TOPDOWN, &view->metrics.topdown },
		{ FLAG_METRIC_ONLY, &view->metrics.hides_events },
		{ FLAG_NO_SCALE, &view->no_scale },
		{ FLAG_MARGINS, &view->has_margins },
		{ FLAG_HYBRID_MERGE, &view->hybrid_merge },
		{ FLAG_FOLLOW, &modes->follow },
		{ FLAG_COMPARE, &modes->compare },
		{ FLAG_IGNORE_FAILURE, &options->request.criteria.ignores_failure },
		{ FLAG_APPEND, &options->appends },
		{ FLAG_NO_BIG_NUM, &options->style.plain_numbers },
		{ FLAG_NO_CSV_SUMMARY, &options->style.no_csv_summary },
	};
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (switches[i].flag == flag)
			return switches[i].setting;
	return NULL;
}

static struct error *take_listed_flag(struct options *options, int flag, const char *value)
{
	if (flag >= FLAG_KEYS)
		return take_key(&options->request.view, (enum key)(flag - FLAG_KEYS), value);
	if (flag >= FLAG_EXPORTS) {
		if (text_starts_with(value, "--"))
			return error_new(ERROR_USAGE, "--%s needs the name of a file, not %s",
					 exporters[flag - FLAG_EXPORTS].name, value);
		vec_push(&options->exports, { exporters[flag - FLAG_EXPORTS].write, value });
		return NULL;
	}
	if (options->action != ACTION_REPORT)
		return error_new(
			ERROR_USAGE,
			"give only one of --sql, --info, --dump, --list, --check and --browse");
	options->action = (enum action)(flag - FLAG_ACTIONS);
	options->sql = value;
	return NULL;
}

static struct error *take_flag(struct options *options, int flag, const char *value)
{
	struct style *style = &options->style;
	struct criteria *criteria = &options->request.criteria;
	bool *setting = switch_of(options, flag);
	if (setting) {
		*setting = true;
		return NULL;
	}
	switch (flag) {
	case 1:
	case 'i':
		vec_push(&options->paths, value);
		return NULL;
	case 'o':
		options->output = value;
		return NULL;
	case 'x':
		style->format = FORMAT_PERF_CSV;
		style->separator = strcmp(value, "\\t") == 0 ? "\t" : value;
		return *value ? NULL : error_new(ERROR_USAGE, "-x takes a separator, as in -x,");
	case 'j':
		style->format = FORMAT_PERF_JSON;
		return NULL;
	case 'B':
		style->plain_numbers = false;
		return NULL;
	case FLAG_TABLE:
		return error_new(ERROR_USAGE, "perf's --table is --per-trial here; vendor tables "
					      "are given with --tables");
	case FLAG_FORMAT:
		return take_format(style, value);
	case FLAG_TOP:
		return flag_u64("--top", value, 0, UINT32_MAX, &style->top);
	case FLAG_MAX_SERIES:
		return flag_u64("--max-series", value, 1, UINT32_MAX,
				&options->request.most_series);
	case FLAG_FAIL_ABOVE:
		criteria->has_gate = true;
		if (!text_to_double(pool_strndup(&options->pool, value, strcspn(value, "%")),
				    &criteria->limit_percent) ||
		    criteria->limit_percent < 0)
			return error_new(ERROR_USAGE,
					 "--fail-above takes a percentage, such as 2, not '%s'",
					 value);
		return NULL;
	case FLAG_HIGHER_IS_BETTER:
		text_split_events(&options->pool, value, &criteria->higher_is_better);
		return NULL;
	default:
		if (flag >= FLAG_ACTIONS)
			return take_listed_flag(options, flag, value);
		return take_view_flag(options, flag, value);
	}
}

static bool can_follow(const struct options *options)
{
	if (options->exports.count)
		return options->exports.count == 1 &&
		       options->exports.at->write == export_prometheus &&
		       options->action == ACTION_REPORT;
	return options->action == ACTION_REPORT || options->action == ACTION_DUMP ||
	       options->action == ACTION_BROWSE;
}

static struct error *reconcile(struct options *options)
{
	struct modes *modes = &options->request.modes;
	struct view *view = &options->request.view;
	bool is_perf_style = format_has_perfs_columns(options->style.format);
	const bool has_gate = options->request.criteria.has_gate;
	if (view->time.every_tick && view->time.interval_ns)
		return error_new(ERROR_USAGE, "give --ticks or -I, not both");
	if (modes->compare &&
	    (view_has_intervals(view) || modes->follow || (view->keeps & KEEP(TRIAL))))
		return error_new(ERROR_USAGE,
				 "--compare works on the totals of trials; --time narrows them");
	if (view->has_process_tree && (view->keeps & KEEP(TID)))
		return error_new(ERROR_USAGE, "--tree shows processes; for the threads of one, use "
					      "-p PID --per-thread without it");
	if (view->has_process_tree && !request_lists_by_event(&options->request))
		return error_new(ERROR_USAGE,
				 "--tree adds up events; with --compare, --metric-only "
				 "or --topdown, use --per-process or --per-comm");
	if (options->action == ACTION_BROWSE &&
	    (modes->compare || options->output || options->style.format != FORMAT_TABLE))
		return error_new(ERROR_USAGE,
				 "--browse draws on the terminal, so it takes no -o and no format; "
				 "for a comparison, use --compare alone or with --html");
	if (has_gate && (!modes->compare || options->action != ACTION_REPORT))
		return error_new(ERROR_USAGE,
				 "--fail-above judges the report of --compare, and needs it");
	if (modes->follow && !can_follow(options))
		return error_new(
			ERROR_USAGE,
			"--follow prints rows as they come; it cannot export or query them, "
			"but for one file of --prometheus");
	if (is_perf_style && options->action != ACTION_REPORT)
		return error_new(ERROR_USAGE, "-x and -j print counts in perf's columns; use "
					      "--format=csv or --format=json here");
	if (options->exports.count && options->action == ACTION_REPORT && !has_gate)
		options->action = ACTION_NONE;
	view->time.every_tick |= modes->follow && !view->time.interval_ns;
	view->time.has_totals |= !view_has_intervals(view);
	const char *tables = getenv("RECREP_TABLES");
	if (!view->metrics.tables.count && tables && *tables &&
	    (metrics_are_chosen(&view->metrics) || options->action == ACTION_LIST)) {
		vec_push(&view->metrics.tables, tables);
		view->metrics.tables_are_optional = true;
	}
	if (!options->paths.count)
		vec_push(&options->paths, options->default_path ?: "run.dat");
	return NULL;
}

/* perf's --table takes no value. Before what can only be tables, it is short for --tables. */
static bool names_tables(const char *word)
{
	struct stat status;
	return word && (text_ends_with(word, ".json") ||
			(stat(word, &status) == 0 && S_ISDIR(status.st_mode)));
}

struct error *options_parse(int argc, char **argv, struct options *options)
{
	enum { USUAL_TOP = 25, USUAL_MOST_SERIES = 10000 };
	const struct option *flags = options_list_flags(&options->pool);
	options->request.view.time.window_end_ns = TIME_NEVER;
	options->window.start.text = options->window.end.text = "";
	options->style.top = USUAL_TOP;
	options->request.most_series = USUAL_MOST_SERIES;
	opterr = optind = 0;
	for (;;) {
		int flag = getopt_long(argc, argv, "-:i:o:e:C:p:t:G:I:M:x:jABhV", flags, NULL);
		if (flag == -1)
			break;
		if (flag == '?' || flag == ':')
			return flags_refusal(flag, argv, flags);
		if (flag == 'h' || flag == 'V') {
			options->action = flag == 'h' ? ACTION_HELP : ACTION_VERSION;
			return NULL;
		}
		const char *value = optarg;
		if (flag == FLAG_TABLE && (value || names_tables(argv[optind]))) {
			flag = FLAG_TABLES;
			value = value ?: argv[optind++];
		}
		TRY(take_flag(options, flag, value));
	}
	while (optind < argc)
		vec_push(&options->paths, argv[optind++]);
	return reconcile(options);
}

void options_clear(struct options *options)
{
	struct view *view = &options->request.view;
	vec_free(&options->paths);
	vec_free(&options->exports);
	vec_free(&options->request.criteria.higher_is_better);
	vec_free(&view->filter.event_patterns);
	vec_free(&view->filter.pids);
	vec_free(&view->filter.tids);
	vec_free(&view->filter.comms);
	vec_free(&view->filter.cgroups);
	vec_free(&view->metrics.names);
	vec_free(&view->metrics.own);
	vec_free(&view->metrics.tables);
	vec_free(&view->metrics.constants);
	pool_clear(&options->pool);
}
