#include "common/tables/entry.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/bounds.h"
#include "common/file.h"
#include "common/tables/intel_metrics.h"
#include "common/text.h"

struct entry {
	const json_t *own, *standard;
	struct pool *pool;
	bool is_intel; /* From Intel's own files, whose fields differ a little from perf's. */
};

struct error *table_read_text(struct pool *pool, const char *path, const char **ret)
{
	SCOPED(buffer) contents = { 0 };
	TRY(file_read(path, LIMIT_TABLE_BYTES, &contents));
	if (contents.count && memchr(contents.at, '\0', contents.count))
		return error_new(ERROR_INPUT,
				 "%s: it holds NUL bytes, so it is not text that we read; if it is "
				 "UTF-16, save it as UTF-8",
				 path);
	*ret = pool_keep(pool, buffer_take_string(&contents));
	*ret += text_starts_with(*ret, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
	return NULL;
}

struct error *table_parse_json(const char *text, size_t flags, json_t **ret)
{
	json_error_t problem;
	*ret = json_loads(text, flags, &problem);
	return *ret ? NULL
		    : error_new(ERROR_INPUT, "line %d is not valid JSON: %s", problem.line,
				problem.text);
}

const json_t *table_member(const json_t *object, const char *name)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)object, key, value)
	{
		if (strcasecmp(key, name) == 0)
			return value;
	}
	return NULL;
}

/* Tables write numbers as strings, but people may not. */
const char *table_text(struct pool *pool, const json_t *value)
{
	if (json_is_integer(value))
		return pool_printf(pool, "%lld", json_integer_value(value));
	if (json_is_real(value))
		return pool_printf(pool, "%.17g", json_real_value(value));
	if (json_is_array(value) || json_is_object(value))
		return pool_keep(pool, json_dumps(value, 0));
	const char *text = json_is_true(value) ? "1" : json_string_value(value) ?: "";
	text = text_trim(pool_strdup(pool, text));
	return strcasecmp(text, "na") == 0 || strcasecmp(text, "null") == 0 ? "" : text;
}

static const char *field(const struct entry *entry, const char *name)
{
	return table_text(entry->pool,
			  table_member(entry->own, name) ?: table_member(entry->standard, name));
}

/* The first of a list such as "0x2A,0x2B"; 0 if absent. */
static struct error *number(const struct entry *entry, const char *name, uint64_t *ret)
{
	const char *text = field(entry, name);
	const char *first = text_trim(pool_strndup(entry->pool, text, strcspn(text, ",")));
	*ret = 0;
	if (*first && !text_to_u64(first, ret))
		return error_new(ERROR_INPUT, "%s is '%s', which is not a number", name, text);
	return NULL;
}

static char *lower_case(struct pool *pool, const char *text)
{
	char *copy = pool_strdup(pool, text);
	for (char *c = copy; *c; c++)
		*c = (char)tolower((uint8_t)*c);
	return copy;
}

static const char *pmu_of_unit(struct pool *pool, const char *unit)
{
	static const char *const renamed[][2] = {
		{ "CBO", "uncore_cbox" },
		{ "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" },
		{ "SBO", "uncore_sbox" },
		{ "iMPH-U", "uncore_arb" },
		{ "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" },
		{ "UMCPMC", "amd_umc" },
		{ "CPU-M-CF", "cpum_cf" },
		{ "CPU-M-SF", "cpum_sf" },
		{ "PAI-CRYPTO", "pai_crypto" },
		{ "PAI-EXT", "pai_ext" },
		{ "", "" },
		{ "cpu", "" },
		{ "core", "" },
		{ "default_core", "" },
	};
	static const char *const kept[] = { "cpu_",    "arm_", "ali_",	   "imx", "hisi_",
					    "uncore_", "amd_", "software", "tool" };
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (strcasecmp(unit, renamed[i][0]) == 0)
			return renamed[i][1];
	const char *lower = lower_case(pool, unit);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (text_starts_with(lower, kept[i]))
			return lower;
	return pool_printf(pool, "uncore_%s", lower);
}

static const char *pmu_of_entry(const struct table_loader *loader, struct pool *pool,
				const char *unit)
{
	return *unit || !loader->core_pmu ? pmu_of_unit(pool, unit) : loader->core_pmu;
}

/* Fixed counters have no code of their own, so these go by the code of their general twin. */
static const char *fixed_counter_terms(const char *name)
{
	static const char *const fixed[][2] = {
		{ "inst_retired.any", "event=0xc0" },
		{ "inst_retired.any_p", "event=0xc0" },
		{ "cpu_clk_unhalted.thread", "event=0x3c" },
		{ "cpu_clk_unhalted.core", "event=0x3c" },
		{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=1" },
		{ "cpu_clk_unhalted.ref", "event=0x0,umask=0x3" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (strcasecmp(name, fixed[i][0]) == 0)
			return fixed[i][1];
	return NULL;
}

static struct error *put_code(const struct entry *entry, struct buffer *terms)
{
	const char *name = "EventCode", *term = "event";
	if (*field(entry, "ConfigCode")) {
		name = "ConfigCode";
		term = "config";
	} else if (*field(entry, "EventidCode")) {
		name = "EventidCode";
		term = "eventid";
	}
	uint64_t code, extension, umask, umask_extension, ports, classes;
	TRY(number(entry, name, &code));
	TRY(number(entry, "ExtSel", &extension));
	TRY(number(entry, "UMask", &umask));
	TRY(number(entry, "UMaskExt", &umask_extension));
	TRY(number(entry, "PortMask", &ports));
	TRY(number(entry, "FCMask", &classes));
	if (entry->is_intel && *field(entry, "Unit") &&
	    strcasecmp(field(entry, "Counter"), "FIXED") == 0) {
		buffer_text(terms, "event=0xff");
		return NULL;
	}
	/* Where Intel gives a port or a class, UMaskExt only repeats them. */
	if (!ports && !classes)
		umask |= umask_extension << 8;
	buffer_printf(terms, "%s=0x%" PRIx64, term, code | extension << 8);
	if (umask)
		buffer_printf(terms, ",umask=0x%" PRIx64, umask);
	return NULL;
}

static const char *term_of_msr(uint64_t msr)
{
	switch (msr) {
	case 0x1a6:
	case 0x1a7:
		return "offcore_rsp";
	case 0x3f6:
		return "ldlat";
	case 0x3f7:
		return "frontend";
	default:
		return "config1";
	}
}

static struct error *put_filters(const struct entry *entry, struct buffer *terms)
{
	uint64_t msr, value, filter_value;
	TRY(number(entry, "MSRIndex", &msr));
	TRY(number(entry, "MSRValue", &value));
	TRY(number(entry, "FILTER_VALUE", &filter_value));
	if (msr && value)
		buffer_printf(terms, ",%s=0x%" PRIx64, term_of_msr(msr), value);
	const char *filter = field(entry, "Filter");
	if (entry->is_intel && filter_value)
		buffer_printf(terms, ",config1=0x%" PRIx64,
			      filter_value << (strcasecmp(filter, "Filter1") == 0 ? 32 : 0));
	else if (!entry->is_intel && *filter)
		buffer_printf(terms, ",%s", filter);
	return NULL;
}

static struct error *put_terms(const struct entry *entry, struct buffer *terms)
{
	static const char *const plain[][2] = {
		{ "CounterMask", "cmask" },
		{ "Invert", "inv" },
		{ "EdgeDetect", "edge" },
		{ "AnyThread", "any" },
		{ "Equal", "eq" },
		{ "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },
		{ "NodeType", "type" },
		{ "RdWrMask", "rdwrmask" },
		{ "EnAllCores", "enallcores" },
		{ "EnAllSlices", "enallslices" },
		{ "SliceId", "sliceid" },
		{ "ThreadMask", "threadmask" },
	};
	TRY(put_code(entry, terms));
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		uint64_t value;
		TRY(number(entry, plain[i][0], &value));
		if (value)
			buffer_printf(terms, ",%s=0x%" PRIx64, plain[i][1], value);
	}
	return put_filters(entry, terms);
}

/* A decimal comma would be taken for the start of the unit. */
static struct error *check_scale(const struct entry *entry)
{
	const char *text = field(entry, "ScaleUnit"), *unit;
	scale_unit_parse(text, &unit);
	return *unit != ',' ? NULL
			    : error_new(ERROR_INPUT,
					"ScaleUnit is '%s'; write its number with a point", text);
}

/* Vendors leave out a code of 0, but then have one of these other fields. */
static bool has_encoding(const struct entry *entry)
{
	static const char *const signs[] = { "EventCode", "ConfigCode", "EventidCode",	   "UMask",
					     "Unit",	  "Counter",	"SampleAfterValue" };
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (*field(entry, signs[i]))
			return true;
	return false;
}

static struct error *add_event(const struct table_loader *loader, const struct entry *entry)
{
	struct pool *pool = &loader->tables->pool;
	const char *name = field(entry, "EventName"), *unit = field(entry, "Unit");
	/* Intel's files do not say how the kernel numbers its free-running counters. */
	if (entry->is_intel && strcasecmp(field(entry, "CounterType"), "FREERUN") == 0)
		return NULL;
	if (!has_encoding(entry))
		return error_new(ERROR_INPUT, "it has no EventCode");
	SCOPED(buffer) terms = { 0 };
	uint64_t per_pkg, deprecated;
	TRY(put_terms(entry, &terms));
	TRY(number(entry, "PerPkg", &per_pkg));
	TRY(number(entry, "Deprecated", &deprecated));
	return tables_add_event(
		loader->tables,
		(struct table_event){
			.name = name,
			.description = pool_strdup(pool, field(entry, "BriefDescription")),
			.pmu = pmu_of_entry(loader, pool, unit),
			.terms = fixed_counter_terms(name)
					 ?: pool_strdup(pool, buffer_string(&terms)),
			.scale_unit = pool_strdup(pool, field(entry, "ScaleUnit")),
			.compat = pool_strdup(pool, field(entry, "Compat")),
			.per_pkg = per_pkg || (entry->is_intel && *unit),
			.deprecated = deprecated,
		});
}

static struct error *add_metric(const struct table_loader *loader, const struct entry *entry)
{
	const char *pmu = pmu_of_entry(loader, entry->pool, field(entry, "Unit"));
	struct metric metric = {
		.name = field(entry, "MetricName"),
		.expr = field(entry, "MetricExpr"),
		.groups = field(entry, "MetricGroup"),
		.scale_unit = field(entry, "ScaleUnit"),
		.threshold = field(entry, "MetricThreshold"),
		.constraint = field(entry, "MetricConstraint"),
		.description = field(entry, "BriefDescription"),
		.ungrouped_in = field(entry, "MetricgroupNoGroup"),
		.pmu = text_starts_with(pmu, "cpu_") ? pmu : "",
	};
	if (!*metric.name)
		metric.name = field(entry, "EventName");
	if (!*metric.name)
		return error_new(ERROR_INPUT, "a MetricExpr has no MetricName");
	return tables_add_metric(loader->tables, metric);
}

static struct error *add_entry(const struct table_loader *loader, const json_t *object,
			       bool is_intel)
{
	SCOPED(pool) pool = { 0 };
	struct entry entry = { .own = object, .pool = &pool, .is_intel = is_intel };
	const char *standard = field(&entry, "ArchStdEvent");
	entry.standard = json_object_get(loader->standard, lower_case(&pool, standard));
	if (*standard && !entry.standard)
		return error_new(ERROR_INPUT,
				 "ArchStdEvent %s is not defined; the shared files of perf's "
				 "pmu-events/arch define such names, so put that folder in an "
				 "earlier --tables",
				 standard);
	TRY(check_scale(&entry));
	/* What perf lists comes with its encoding worked out. */
	const char *encoding = strchr(field(&entry, "Encoding"), '/');
	if (encoding && *field(&entry, "EventName"))
		return tables_add_event(
			loader->tables,
			(struct table_event){
				.name = field(&entry, "EventName"),
				.compat = "",
				.description = pool_strdup(&loader->tables->pool,
							   field(&entry, "BriefDescription")),
				.pmu = pmu_of_unit(&loader->tables->pool, field(&entry, "Unit")),
				.terms = pool_strndup(&loader->tables->pool, encoding + 1,
						      strcspn(encoding + 1, "/")),
				.scale_unit = pool_strdup(&loader->tables->pool,
							  field(&entry, "ScaleUnit")) });
	if (*field(&entry, "EventName") && !loader->metrics_only && !loader->is_listing)
		TRY(error_wrap(add_event(loader, &entry), "event %s", field(&entry, "EventName")));
	return *field(&entry, "MetricExpr") ? add_metric(loader, &entry) : NULL;
}

struct error *table_add_json(const struct table_loader *loader, const json_t *root)
{
	const json_t *intel_events = table_member(root, "Events");
	TRY(intel_metrics_add(loader, table_member(root, "Metrics")));
	if (table_member(root, "MetricExpr") || table_member(root, "EventName"))
		return add_entry(loader, root, false);
	const json_t *list = intel_events ?: root;
	for (size_t i = 0; i < json_array_size(list); i++)
		TRY(add_entry(loader, json_array_get(list, i), intel_events != NULL));
	return NULL;
}

void table_add_standard(const struct table_loader *loader, const json_t *root)
{
	for (size_t i = 0; i < json_array_size(root); i++) {
		SCOPED(pool) pool = { 0 };
		struct entry entry = { .own = json_array_get(root, i), .pool = &pool };
		const char *name = *field(&entry, "EventName") ? field(&entry, "EventName")
							       : field(&entry, "MetricName");
		if (*name)
			json_object_set(loader->standard, lower_case(&pool, name),
					json_array_get(root, i));
	}
}
