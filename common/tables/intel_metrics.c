#include "common/tables/intel_metrics.h"

#include <ctype.h>

#include "common/bytes.h"
#include "common/tables/intel_formula.h"
#include "common/text.h"

static const char *text_of(struct pool *pool, const json_t *object, const char *name)
{
	return table_text(pool, table_member(object, name));
}

static bool is_metric(struct pool *pool, const json_t *entry)
{
	return *text_of(pool, entry, "MetricName") && *text_of(pool, entry, "Formula") &&
	       json_is_array(table_member(entry, "Events"));
}

static bool is_tma(struct pool *pool, const json_t *entry)
{
	return strcasecmp(text_of(pool, entry, "Category"), "TMA") == 0;
}

static bool is_percent(struct pool *pool, const json_t *entry)
{
	return strcasecmp(text_of(pool, entry, "UnitOfMeasure"), "percent") == 0;
}

/* Frontend_Bound is tma_frontend_bound in the files that Intel writes for perf. */
static const char *tma_name(struct pool *pool, const char *name)
{
	char *result = pool_printf(pool, "tma_%s", name);
	for (char *c = result; *c; c++)
		*c = (char)tolower((uint8_t)*c);
	return result;
}

static const char *name_of(struct pool *pool, const json_t *entry)
{
	const char *name = text_of(pool, entry, "MetricName");
	return is_tma(pool, entry) ? tma_name(pool, name) : name;
}

/* Intel's name becomes a group of one, so that -M takes it too. */
static const char *groups_of(struct pool *pool, const json_t *entry)
{
	const char *groups = text_of(pool, entry, "MetricGroup"),
		   *name = text_of(pool, entry, "MetricName");
	const char *parent = text_of(pool, entry, "ParentCategory");
	const char *level = text_of(pool, entry, "Level");
	if (!is_tma(pool, entry))
		return groups;
	struct buffer all = { 0 };
	buffer_printf(&all, "%s%s%s", groups, *groups ? ";" : "", name);
	bool is_root = strcmp(level, "1") == 0 && is_percent(pool, entry) &&
		       !text_starts_with(name, "Info_") && !text_starts_with(name, "Bottleneck_");
	if (is_root || *parent)
		buffer_printf(&all, ";TopdownL%s;tma_L%s_group", level, level);
	if (*parent)
		buffer_printf(&all, ";%s_group", tma_name(pool, parent));
	return pool_keep(pool, buffer_take_string(&all));
}

static const char *scale_unit_of(struct pool *pool, const json_t *entry)
{
	const char *unit = text_of(pool, entry, "UnitOfMeasure");
	if (is_percent(pool, entry))
		return "100%";
	return *unit ? pool_printf(pool, "1 %s", unit) : "";
}

static struct error *formula_of(struct pool *pool, const json_t *entry, const char **ret)
{
	SCOPED(intel_formula) formula = { .is_tma = is_tma(pool, entry) };
	const json_t *events = table_member(entry, "Events");
	const json_t *constants = table_member(entry, "Constants");
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		TRY(intel_formula_add_event(&formula, text_of(pool, event, "Alias"),
					    text_of(pool, event, "Name")));
	}
	for (size_t i = 0; i < json_array_size(constants); i++) {
		const json_t *constant = json_array_get(constants, i);
		TRY(intel_formula_add_constant(&formula, text_of(pool, constant, "Alias"),
					       text_of(pool, constant, "Name")));
	}
	*ret = intel_formula_translate(&formula, text_of(pool, entry, "Formula"), pool);
	/* A share is a fraction to the metrics of other layers that name it. */
	if (is_percent(pool, entry))
		*ret = pool_printf(pool, "(%s)/100", *ret);
	return NULL;
}

/* A threshold names metrics by their LegacyName. It is "" if one of those is not in the file. */
static const char *threshold_of(struct pool *pool, const json_t *entry,
				const json_t *by_legacy_name)
{
	SCOPED(intel_formula) formula = { 0 };
	const json_t *threshold = table_member(entry, "Threshold");
	const json_t *inputs = table_member(threshold, "ThresholdMetrics");
	if (!json_array_size(inputs))
		return "";
	for (size_t i = 0; i < json_array_size(inputs); i++) {
		const json_t *input = json_array_get(inputs, i);
		const json_t *named =
			json_object_get(by_legacy_name, text_of(pool, input, "Value"));
		if (!named)
			return "";
		intel_formula_add_metric(&formula, text_of(pool, input, "Alias"),
					 text_of(pool, named, "name"),
					 json_is_true(json_object_get(named, "is_percent")));
	}
	return intel_formula_translate(&formula, text_of(pool, threshold, "Formula"), pool);
}

static struct error *add_metric(const struct table_loader *loader, const json_t *entry,
				const json_t *by_legacy_name)
{
	SCOPED(pool) pool = { 0 };
	struct metric metric = metric_new(name_of(&pool, entry), "");
	OWNED(error) error = formula_of(&pool, entry, &metric.expr);
	/* One slip must not cost the user a whole repository. */
	if (error)
		return loader->is_vendors ? NULL
					  : error_wrap(TAKE(error), "metric %s", metric.name);
	metric.groups = groups_of(&pool, entry);
	metric.scale_unit = scale_unit_of(&pool, entry);
	metric.threshold = threshold_of(&pool, entry, by_legacy_name);
	metric.description = text_of(&pool, entry, "BriefDescription");
	metric.pmu = loader->core_pmu ?: "";
	return tables_add_metric(loader->tables, metric);
}

static json_t *index_by_legacy_name(const json_t *list)
{
	json_t *index = json_object();
	for (size_t i = 0; i < json_array_size(list); i++) {
		SCOPED(pool) pool = { 0 };
		const json_t *entry = json_array_get(list, i);
		const char *name = name_of(&pool, entry);
		if (is_metric(&pool, entry) && strlen(name) <= INTEL_LONGEST_NAME)
			json_object_set_new(index, text_of(&pool, entry, "LegacyName"),
					    json_pack("{ss sb}", "name", name, "is_percent",
						      is_percent(&pool, entry)));
	}
	return index;
}

struct error *intel_metrics_add(const struct table_loader *loader, const json_t *list)
{
	json_auto_t *by_legacy_name = index_by_legacy_name(list);
	SCOPED(intern) names = { 0 };
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		SCOPED(pool) pool = { 0 };
		uint32_t known = intern_count(&names);
		/* A repeated name is the vendor's slip, so the first holds. */
		if (is_metric(&pool, entry) &&
		    intern_name(&names, text_of(&pool, entry, "MetricName")) == known)
			TRY(add_metric(loader, entry, by_legacy_name));
	}
	return NULL;
}
