/* Reads what `perf list` prints: JSON from perf 6.2 on, and indented text before that. */
#include <ctype.h>

#include "common/tables/entry.h"
#include "common/text.h"

struct listing_reader {
	struct tables *tables;
	struct intern metric_names;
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
	return tables_add_event(
		reader->tables,
		(struct table_event){
			.name = reader->name,
			.description = pool_strdup(pool, reader->description),
			.pmu = strcmp(pmu, "cpu") == 0 || text_starts_with(pmu, "armv") ? "" : pmu,
			.terms = pool_strndup(pool, terms, strcspn(terms, "/")),
			.scale_unit = "",
			.compat = "" });
}

/* A metric is listed again under each of its groups. */
static struct error *add_listed_metric(struct listing_reader *reader, const char *expr)
{
	struct tables *tables = reader->tables;
	uint32_t index = intern_text(&reader->metric_names, reader->name);
	if (index == tables->metrics.count)
		TRY(tables_add_metric(tables, metric_new(reader->name, expr)));
	struct metric *metric = &tables->metrics.at[index];
	metric->description = pool_strdup(&tables->pool, reader->description);
	metric->groups = pool_printf(&tables->pool, "%s%s%s", metric->groups,
				     *metric->groups ? ";" : "", reader->heading);
	return NULL;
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
	} else if (reader->description && line[length - 1] == '/' && strchr(line, '=') &&
		   !strchr(line, ' ') && strchr(line, '/') != line + length - 1) {
		return add_listed_event(reader, line);
	}
	return NULL;
}

struct error *tables_add_perf_list(struct tables *tables, const char *text)
{
	if (text[strspn(text, " \n")] == '[') {
		json_auto_t *root = NULL;
		TRY(table_parse_json(text, &root));
		return table_add_json(
			&(struct table_loader){ .tables = tables, .is_listing = true }, root);
	}
	SCOPED(pool) pool = { 0 };
	struct listing_reader reader = { .tables = tables, .heading = "" };
	struct error *error = NULL;
	for (char *rest = pool_strdup(&pool, text); rest && !error;)
		error = take_line(&reader, &pool, strsep(&rest, "\n"));
	intern_clear(&reader.metric_names);
	return error;
}
