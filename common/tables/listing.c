/* Reads what `perf list` prints: JSON from perf 6.2 on, and indented text before that. */
#include <ctype.h>

#include "common/tables/entry.h"
#include "common/text.h"

enum { LONGEST_GROUP_LIST = 4096 };

struct listing_reader {
	struct tables *tables;

	const char *heading, *name, *description;
	bool is_in_metrics;
};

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
	return tables_add_event(
		reader->tables,
		(struct table_event){
			.name = reader->name,
			.description = pool_strdup(pool, reader->description),
			.pmu = strcmp(pmu, "cpu") == 0 || text_starts_with(pmu, "armv") ? "" : pmu,
			.terms = pool_strndup(pool, terms, strcspn(terms, "/")),
			.may_lack_bits = strstr(terms, "offcore_rsp") || strstr(terms, "config") ||
					 (umask && strcspn(umask, ",/") > strlen("umask=0xffff")),
			.scale_unit = "",
			.compat = "" });
}

static struct error *add_listed_metric(struct listing_reader *reader, const char *expr)
{
	struct metric metric = metric_new(reader->name, expr);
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

static struct error *take_line(struct listing_reader *reader, struct pool *pool, char *line)
{
	size_t indent = strspn(line, " ");
	size_t length = strlen(text_trim(line));
	if (!length)
		return NULL;
	if (indent == 0) {
		reader->is_in_metrics |= text_starts_with(line, "Metric Groups") ||
					 text_starts_with(line, "Metrics");
		reader->heading = pool_strndup(pool, line, strcspn(line, ":"));
	} else if (indent <= 2) {
		reader->name = pool_strndup(pool, line, strcspn(line, " "));
		reader->description = NULL;
	} else if (reader->name && line[0] == '[' && !reader->description) {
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

struct error *tables_add_perf_list(struct tables *tables, const char *text)
{
	SCOPED(pool) pool = { 0 };
	struct listing_reader reader = { .tables = tables, .heading = "" };
	json_auto_t *root = NULL;
	if (text[strspn(text, " \n")] == '[') {
		TRY(table_parse_json(text, 0, &root));
		TRY(table_add_json(&(struct table_loader){ .tables = tables, .is_listing = true },
				   root));
	}
	char *rest = root ? NULL : pool_strdup(&pool, text);
	while (rest)
		TRY(take_line(&reader, &pool, strsep(&rest, "\n")));
	merge_repeats(tables);
	return NULL;
}
