/* Reads what `perf list` prints: JSON from perf 6.2 on, and indented text before that. */
#include <ctype.h>

#include "common/bytes.h"
#include "common/tables/entry.h"
#include "common/text.h"

enum { LONGEST_GROUP_LIST = 4096 };

struct listing_reader {
	struct tables *tables;

	const char *heading, *name, *description;
	bool is_in_metrics;
};

/* Old perfs, 5.4 for one, print this for the name of period, and of config1 and its kin. */
#define NAMELESS_TERM "(null)="

static const char *named_terms(struct pool *pool, const char *terms)
{
	AUTO_FREE char *copy = xstrndup(terms, strcspn(terms, "/"));
	struct buffer named = { 0 };
	for (char *rest = copy; rest;) {
		const char *term = strsep(&rest, ",");
		if (!text_starts_with(term, NAMELESS_TERM))
			buffer_printf(&named, "%s%s", named.count ? "," : "", term);
	}
	return pool_keep(pool, buffer_take_string(&named));
}

static struct error *add_listed_event(struct listing_reader *reader, const char *encoding)
{
	struct pool *pool = &reader->tables->pool;
	size_t pmu_length = strcspn(encoding, "/");
	const char *terms = encoding + pmu_length + 1;
	/* perf names the first instance, where the event is for all of them. */
	size_t stem = pmu_length;
	while (stem && isdigit((uint8_t)encoding[stem - 1]))
		stem--;
	const char *pmu = pool_strndup(
		pool, encoding,
		stem && stem < pmu_length && encoding[stem - 1] == '_' ? stem - 1 : pmu_length);
	const char *umask = strstr(terms, "umask=");
	bool is_core = strcmp(pmu, "cpu") == 0 || text_starts_with(pmu, "armv");
	/* Only the events of a core have a period. */
	bool hides_config =
		!is_core && !text_starts_with(pmu, "cpu_") && strstr(terms, NAMELESS_TERM);
	return tables_add_event(
		reader->tables,
		(struct table_event){
			.name = TAKE(reader->name),
			.description = pool_strdup(pool, reader->description),
			.pmu = is_core ? "" : pmu,
			.terms = named_terms(pool, terms),
			.may_lack_bits = hides_config || strstr(terms, "offcore_rsp") ||
					 strstr(terms, "config") ||
					 (umask && strcspn(umask, ",/") > strlen("umask=0xffff")),
			.scale_unit = "",
			.compat = "" });
}

static struct error *add_listed_metric(struct listing_reader *reader, const char *expr)
{
	struct metric metric = metric_new(TAKE(reader->name), expr);
	metric.description = reader->description;
	metric.groups = reader->heading;
	return tables_add_metric(reader->tables, metric);
}

/* perf lists a metric again under each of its groups. */
static void merge_repeats(struct tables *tables)
{
	SCOPED(intern) names = { 0 };
	size_t kept = 0;
	vec_each (metric, &tables->metrics) {
		AUTO_FREE char *key = xasprintf("%s\n%s", metric->name, metric->pmu);
		struct metric *first = &tables->metrics.at[intern_text(&names, key)];
		if (intern_count(&names) > kept)
			tables->metrics.at[kept++] = *metric;
		else if (strlen(first->groups) < LONGEST_GROUP_LIST)
			first->groups =
				pool_printf(&tables->pool, "%s;%s", first->groups, metric->groups);
	}
	tables->metrics.count = kept;
}

/* A heading ends in a colon, and a name stands alone or has its kind in brackets. */
static bool is_stray(const char *line, size_t indent)
{
	if (indent == 0)
		return !text_ends_with(line, ":");
	return indent <= 2 && strchr(line, ' ') && !text_ends_with(line, "]");
}

static struct error *take_line(struct listing_reader *reader, struct pool *pool, char *line)
{
	size_t indent = strspn(line, " ");
	size_t length = strlen(text_trim(line));
	if (!length)
		return NULL;
	if (is_stray(line, indent))
		return NULL;
	if (indent == 0) {
		reader->is_in_metrics |= text_starts_with(line, "Metric Groups") ||
					 text_starts_with(line, "Metrics");
		reader->heading = pool_strndup(pool, line, strcspn(line, ":"));
	} else if (indent <= 2) {
		reader->name = pool_strndup(pool, line, strcspn(line, " "));
		reader->description = NULL;
	} else if (!reader->name) {
		return NULL;
	} else if (line[0] == '[' && !reader->description) {
		reader->description =
			pool_strndup(pool, line + 1, length - 1 - (line[length - 1] == ']'));
	} else if (reader->description && reader->is_in_metrics && line[0] == '[' &&
		   line[length - 1] == ']') {
		return add_listed_metric(reader, pool_strndup(pool, line + 1, length - 2));
	} else if (reader->description) {
		/* A metric that goes with the event may follow on the line. */
		const char *word = pool_strndup(pool, line, strcspn(line, " "));
		if (text_ends_with(word, "/") && strchr(word, '=') &&
		    strchr(word, '/') != strrchr(word, '/'))
			return add_listed_event(reader, word);
	}
	return NULL;
}

static struct error *add_text(struct tables *tables, char *text)
{
	SCOPED(pool) pool = { 0 };
	struct listing_reader reader = { .tables = tables, .heading = "" };
	while (text)
		TRY(take_line(&reader, &pool, strsep(&text, "\n")));
	return NULL;
}

/* Where a message starts in @line, or NULL. A description may use the same words. */
static char *find_message(char *line)
{
	static const char *const openings[] = { "Error:", "ERROR:", "Warning:", "WARNING:",
						"FATAL:" };
	static const char *const usual_ends[] = { "\"", "\",", "}", "},", "]" };
	for (size_t i = 0; i < ARRAY_SIZE(usual_ends); i++)
		if (text_ends_with(line, usual_ends[i]))
			return NULL;
	char *last = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		for (char *at = last ?: line; (at = strstr(at, openings[i])); at++)
			last = at;
	return last;
}

/*
 * perf 6.4 to 6.7 print an error wherever the listing has got to. Taking it out with its newline
 * puts the line that it broke together again. The caller frees the result.
 */
static char *without_messages(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct buffer kept = { 0 };
	for (char *rest = copy; rest;) {
		char *line = strsep(&rest, "\n"), *message = find_message(line);
		if (message)
			buffer_put(&kept, line, (size_t)(message - line));
		else
			buffer_printf(&kept, "%s\n", line);
	}
	return buffer_take_string(&kept);
}

/* Takes the JSON string at *at, or returns NULL and leaves *at alone if its line ends first. */
static json_t *take_string(const char **at)
{
	size_t length = 1;
	for (; (*at)[length] != '"'; length++) {
		length += (*at)[length] == '\\';
		if (!(*at)[length] || (*at)[length] == '\n')
			return NULL;
	}
	json_t *string = json_loadb(*at, length + 1, JSON_DECODE_ANY, NULL);
	if (string)
		*at += length + 1;
	return string;
}

/*
 * The entries of a listing that is not valid JSON. Each is a flat object of strings, so anything
 * else is skipped to the end of its line. Inside a string there is no telling where that began, and
 * the entry is counted in *lost.
 */
static json_t *salvage_entries(const char *at, size_t *lost)
{
	json_t *entries = json_array();
	json_auto_t *entry = json_object(), *key = NULL;
	bool has_colon = false, is_broken = false;
	while (*(at += strspn(at, " \t\r\n[]{,"))) {
		json_t *string = *at == '"' ? take_string(&at) : NULL;
		if (string && key && has_colon) {
			json_object_set_new(entry, json_string_value(key), string);
			json_decref(TAKE(key));
		} else if (string) {
			json_decref(key);
			key = string;
			has_colon = false;
		} else if (*at == ':') {
			has_colon = true;
			at++;
		} else if (*at == '}') {
			if (!is_broken)
				json_array_append_new(entries, json_copy(entry));
			*lost += is_broken;
			is_broken = has_colon = false;
			json_object_clear(entry);
			at++;
		} else {
			is_broken |= *at == '"';
			at += strcspn(at, "\n");
		}
	}
	return entries;
}

struct error *tables_add_perf_list(struct tables *tables, const char *text)
{
	AUTO_FREE char *mended = without_messages(text);
	json_auto_t *root = json_loads(text, 0, NULL);
	size_t lost = 0;
	if (!root && (strstr(mended, "\"EventName\"") || strstr(mended, "\"MetricName\"")))
		root = salvage_entries(mended, &lost);
	if (lost)
		tables->fault = pool_printf(
			&tables->pool, "other output broke into %zu of the entries that perf lists",
			lost);
	tables->is_from_perf = true;
	struct table_loader loader = { .tables = tables, .is_listing = true };
	TRY(root ? table_add_json(&loader, root) : add_text(tables, mended));
	merge_repeats(tables);
	return NULL;
}
