#include "common/metric.h"

#include <math.h>

#include "common/expr.h"
#include "common/text.h"

struct metric metric_new(const char *name, const char *expr)
{
	return (struct metric){ .name = name,
				.expr = expr,
				.groups = "",
				.scale_unit = "",
				.threshold = "",
				.constraint = "",
				.description = "",
				.pmu = "",
				.ungrouped_in = "" };
}

struct metric metric_copy(const struct metric *metric, struct pool *pool)
{
	struct metric copy = *metric;
	const char **texts[] = { &copy.name,	    &copy.expr,	     &copy.groups,
				 &copy.scale_unit,  &copy.threshold, &copy.constraint,
				 &copy.description, &copy.pmu,	     &copy.ungrouped_in };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = pool_strdup(pool, *texts[i]);
	return copy;
}

bool groups_contain(const char *groups, const char *name)
{
	while (*groups) {
		groups += strspn(groups, " ");
		size_t length = strcspn(groups, ";"), wanted = strlen(name);
		if (strncasecmp(groups, name, wanted) == 0 &&
		    wanted + strspn(groups + wanted, " ") == length)
			return true;
		groups += length + (groups[length] != '\0');
	}
	return false;
}

bool metric_is_selected(const struct metric *metric, const char *name)
{
	return strcasecmp(name, metric->name) == 0 || strcasecmp(name, "all") == 0 ||
	       groups_contain(*metric->groups ? metric->groups : "No_group", name);
}

double scale_unit_parse(const char *scale_unit, const char **unit)
{
	char *end;
	double scale = strtod(scale_unit, &end);
	bool has_number = end != scale_unit && isfinite(scale);
	*unit = has_number ? end + strspn(end, " ") : scale_unit;
	return has_number ? scale : 1;
}

void library_add(struct library *library, const struct metric *metric)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", metric->name, metric->pmu);
	if (intern_name(&library->names, key) == library->metrics.count)
		vec_push(&library->metrics, metric);
}

const struct metric *library_find(const struct library *library, const char *name, const char *pmu)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", name, pmu);
	uint32_t index = intern_find_name(&library->names, key);
	if (index != NONE)
		return library->metrics.at[index];
	return *pmu ? library_find(library, name, "") : NULL;
}

char *library_suggest(const struct library *library, const char *name)
{
	SCOPED(pool) pool = { 0 };
	string_vec known = { 0 };
	vec_each (metric, &library->metrics) {
		vec_push(&known, (*metric)->name);
		text_split(&pool, (*metric)->groups, ";", &known);
	}
	const char *suggestion = text_suggest(&pool, name, &known);
	vec_free(&known);
	return suggestion ? xstrdup(suggestion) : NULL;
}

void library_clear(struct library *library)
{
	vec_free(&library->metrics);
	intern_clear(&library->names);
}

struct lookup {
	const struct library *library;
	const char *pmu;
};

static const struct metric *look_up(const void *context, const char *name)
{
	const struct lookup *lookup = context;
	return library_find(lookup->library, name, lookup->pmu);
}

struct error *library_parse(const struct library *library, const struct metric *metric,
			    const char *text, struct expr *expr)
{
	struct expr_scope scope = { look_up, &(struct lookup){ library, metric->pmu } };
	return error_wrap(expr_parse(text, scope, expr), "metric %s", metric->name);
}

/* Some of Intel's files put these in TopdownL1, although they are not among its shares. */
static bool is_beside_tree(const struct metric *metric)
{
	return text_starts_with(metric->name, "tma_info") ||
	       text_starts_with(metric->name, "tma_bottleneck");
}

/* Intel, AMD and Arm all put the children of X in a group named X_group. */
static void add_subtree(const struct library *library, const struct metric *parent, int depth,
			int max_depth, bool *is_listed, topdown_vec *nodes)
{
	AUTO_FREE char *children = xasprintf("%s_group", parent ? parent->name : "");
	for (size_t i = 0; depth <= max_depth && i < library->metrics.count; i++) {
		const struct metric *metric = library->metrics.at[i];
		bool belongs = parent ? groups_contain(metric->groups, children) &&
						strcmp(metric->pmu, parent->pmu) == 0
				      : groups_contain(metric->groups, "TopdownL1") ||
						groups_contain(metric->groups, "PipelineL1");
		if (!belongs || is_listed[i] || is_beside_tree(metric))
			continue;
		is_listed[i] = true;
		vec_push(nodes, { metric, depth });
		add_subtree(library, metric, depth + 1, max_depth, is_listed, nodes);
	}
}

void library_topdown(const struct library *library, int max_depth, topdown_vec *nodes)
{
	AUTO_FREE bool *is_listed = xcalloc(library->metrics.count, sizeof(*is_listed));
	add_subtree(library, NULL, 1, max_depth, is_listed, nodes);
}
