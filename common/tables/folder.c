#include "common/tables/folder.h"

#include <fnmatch.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cpuid.h"
#include "common/file.h"
#include "common/tables/entry.h"
#include "common/text.h"

#define FORMATS                                                                                    \
	"what is read is JSON in perf's format (a list of entries with MetricName and "            \
	"MetricExpr, or EventName and EventCode) or in that of Intel's perfmon"

enum use {
	USE_ENTRIES,
	USE_AS_TABLE, /* The user named this very file, so it must have entries. */
	USE_AS_STANDARD,
};

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool has_mapfile(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/mapfile.csv", folder);
	return access(path, F_OK) == 0;
}

static bool is_empty(const struct tables *tables)
{
	return !tables->events.count && !tables->metrics.count;
}

/* Its first keys are quoted, since they tell the user whose file it is. */
static struct error *not_a_table(const json_t *root)
{
	enum { MOST_KEYS = 6 };
	const json_t *object = json_is_array(root) ? json_array_get(root, 0) : root;
	SCOPED(buffer) keys = { 0 };
	size_t count = 0;
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)object, key, value)
	{
		if (count++ < MOST_KEYS)
			buffer_printf(&keys, "%s%.40s", keys.count ? ", " : " (its keys are ", key);
	}
	if (count)
		buffer_text(&keys, count > MOST_KEYS ? ", ...)" : ")");
	return error_new(ERROR_INPUT,
			 "it has no events or metrics in perf's format or Intel's%s; " FORMATS,
			 buffer_string(&keys));
}

static struct error *load_folder(const struct table_loader *loader, const char *folder,
				 enum use use);

/* A file from within perf's tree leans on the shared files beside its architecture's mapfile. */
static struct error *load_standard_above(const struct table_loader *loader, const char *path)
{
	enum { MOST_LEVELS = 3 }; /* As from arm64/VENDOR/MODEL/FILE. */
	AUTO_FREE char *whole = realpath(path, NULL);
	char *folder = whole;
	for (int level = 0; whole && level < MOST_LEVELS; level++) {
		folder = dirname(folder);
		if (has_mapfile(folder))
			return load_folder(loader, folder, USE_AS_STANDARD);
	}
	return NULL;
}

static struct error *load_text(const struct table_loader *loader, const char *path,
			       const char *text, enum use use)
{
	json_auto_t *root = NULL;
	if (!strchr("[{", text[strspn(text, " \t\r\n")]))
		return error_new(ERROR_INPUT, "it is not JSON; " FORMATS);
	TRY(table_parse_json(text, loader->is_vendors ? 0 : JSON_REJECT_DUPLICATES, &root));
	if (use == USE_AS_STANDARD) {
		table_add_standard(loader, root);
		return NULL;
	}
	if (!loader->is_vendors && !json_object_size(loader->standard) &&
	    strcasestr(text, "ArchStdEvent"))
		TRY(load_standard_above(loader, path));
	TRY(table_add_json(loader, root));
	return use == USE_AS_TABLE && is_empty(loader->tables) ? not_a_table(root) : NULL;
}

/* Intel's files for a hybrid CPU say only in their names which core type they are for. */
static const char *core_pmu_of_file(const char *path, const char *cpuid)
{
	static const char *const types[][2] = {
		{ "*lake_*cove_core*", "cpu_core" },
		{ "arrowlake_crestmont_core*", "cpu_lowpower" },
		{ "*lake_*mont_core*", "cpu_atom" },
		{ "*lake_*wolf_core*", "cpu_atom" },
	};
	/* Alder Lake-N shares a file with the hybrids, but has one type of core. */
	if (cpuid_matches("GenuineIntel-6-BE", cpuid))
		return NULL;
	const char *slash = strrchr(path, '/');
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (fnmatch(types[i][0], slash ? slash + 1 : path, FNM_CASEFOLD) == 0)
			return types[i][1];
	return NULL;
}

static struct error *load_file(struct table_loader loader, const char *path, enum use use)
{
	SCOPED(pool) pool = { 0 };
	const char *text = "";
	TRY(table_read_text(&pool, path, &text));
	if (!loader.is_vendors)
		loader.core_pmu = core_pmu_of_file(path, loader.cpuid);
	return error_wrap(load_text(&loader, path, text, use), "%s", path);
}

static struct error *load_folder(const struct table_loader *loader, const char *folder,
				 enum use use)
{
	SCOPED(pool) pool = { 0 };
	struct listing names = file_list(&pool, "%s", folder);
	vec_each (name, &names)
		if (text_ends_with(*name, ".json"))
			TRY(load_file(*loader, pool_printf(&pool, "%s/%s", folder, *name), use));
	return NULL;
}

enum { MAP_PATTERN, MAP_VERSION, MAP_PATH, MAP_KIND, MAP_ROLE = 6, MAP_FIELDS };

static void split_row(struct pool *pool, const char *line, const char *fields[MAP_FIELDS])
{
	char *rest = pool_strdup(pool, line);
	for (int i = 0; i < MAP_FIELDS; i++) {
		char *field = rest ? text_trim(strsep(&rest, ",")) : NULL;
		size_t length = field ? strlen(field) : 0;
		/* As a spreadsheet saves it. */
		bool is_quoted = length >= 2 && field[0] == '"' && field[length - 1] == '"';
		fields[i] = is_quoted ? pool_strndup(pool, field + 1, length - 2) : field ?: "";
	}
}

static const char *core_pmu_of_role(const char *role)
{
	if (!*role)
		return NULL;
	if (strcasecmp(role, "Core") == 0)
		return "cpu_core";
	return strcasecmp(role, "Atom") == 0 ? "cpu_atom" : "cpu_lowpower";
}

/* A partial copy is of use too, so a file that it lacks is only noted in *absent. */
static struct error *load_listed(struct table_loader loader, const char *path, const char **absent)
{
	if (access(path, F_OK) == 0)
		return load_file(loader, path, USE_ENTRIES);
	if (!*absent)
		*absent = pool_strdup(&loader.tables->pool, path);
	return NULL;
}

/* Intel repeats some metrics in perf's format, in perf/. For servers, top-down is not among them.
 */
static struct error *load_intel_metrics(struct table_loader loader, const char *path)
{
	const char *name = strrchr(path, '/');
	AUTO_FREE char *for_perf = xasprintf("%.*s/perf%.*s_perf.json", (int)(name - path), path,
					     (int)(strlen(name) - strlen(".json")), name);
	if (access(for_perf, F_OK) == 0)
		TRY(load_file(loader, for_perf, USE_ENTRIES));
	return load_listed(loader, path, &loader.tables->absent_metrics);
}

/* Intel lists one file a row. */
static struct error *load_intel_row(struct table_loader loader, const char *folder,
				    const char *const *fields)
{
	const char *kind = fields[MAP_KIND], *file = fields[MAP_PATH];
	AUTO_FREE char *path = xasprintf("%s/%s", folder, file + strspn(file, "/"));
	bool is_metrics = strcasecmp(kind, "metrics") == 0;
	bool is_hybrid = strcasecmp(kind, "hybridcore") == 0;
	if (is_metrics || is_hybrid)
		loader.core_pmu = core_pmu_of_role(fields[MAP_ROLE]);
	if (is_metrics)
		return load_intel_metrics(loader, path);
	if (is_hybrid || strcasecmp(kind, "core") == 0 ||
	    strncasecmp(kind, "uncore", strlen("uncore")) == 0)
		return load_listed(loader, path, &loader.tables->absent_events);
	return NULL;
}

static struct error *load_mapped(const struct table_loader *loader, const char *folder)
{
	SCOPED(pool) pool = { 0 };
	const char *text = "", *fields[MAP_FIELDS];
	TRY(table_read_text(&pool, pool_printf(&pool, "%s/mapfile.csv", folder), &text));
	string_vec lines = { 0 };
	text_split(&pool, text, "\r\n", &lines);
	pool_keep(&pool, lines.at);
	vec_each (line, &lines) {
		split_row(&pool, *line, fields);
		if (**line != '#' && *fields[MAP_PATTERN] && !*fields[MAP_PATH])
			return error_new(ERROR_INPUT,
					 "%s/mapfile.csv: '%s' is not CPU,VERSION,PATH,KIND with "
					 "commas between",
					 folder, *line);
		if (**line == '#' || !cpuid_matches(fields[MAP_PATTERN], loader->cpuid))
			continue;
		if (text_ends_with(fields[MAP_PATH], ".json")) {
			TRY(load_intel_row(*loader, folder, fields));
			continue;
		}
		const char *model = pool_printf(&pool, "%s/%s", folder, fields[MAP_PATH]);
		if (!is_folder(model))
			return error_new(ERROR_INPUT,
					 "%s is missing; it holds the tables for CPU %s", model,
					 loader->cpuid);
		TRY(load_folder(loader, folder, USE_AS_STANDARD));
		return load_folder(loader, model, USE_ENTRIES);
	}
	return NULL;
}

static struct error *refuse_redefinitions(const struct tables *tables)
{
	SCOPED(library) library = { 0 };
	vec_each (metric, &tables->metrics) {
		library_add(&library, metric);
		const struct metric *first = library_find(&library, metric->name, metric->pmu);
		if (strcmp(first->name, metric->name) == 0 &&
		    strcmp(first->expr, metric->expr) != 0)
			return error_new(ERROR_INPUT,
					 "metric %s is defined twice; rename or remove one",
					 metric->name);
	}
	return NULL;
}

static struct error *load_unmapped(const struct table_loader *loader, const char *path)
{
	if (is_folder(path))
		TRY(load_folder(loader, path, USE_ENTRIES));
	else
		TRY(load_file(*loader, path, USE_AS_TABLE));
	return error_wrap(refuse_redefinitions(loader->tables), "%s", path);
}

static struct error *load_path(struct table_loader loader, const char *path)
{
	SCOPED(pool) pool = { 0 };
	loader.is_vendors = has_mapfile(path);
	if (loader.is_vendors)
		return load_mapped(&loader, path);
	if (is_folder(pool_printf(&pool, "%s/arch", path)))
		path = pool_printf(&pool, "%s/arch", path);
	const char *architecture =
		pool_printf(&pool, "%s/%s", path, cpuid_is_arm(loader.cpuid) ? "arm64" : "x86");
	loader.is_vendors = is_folder(architecture);
	if (!loader.is_vendors)
		return load_unmapped(&loader, path);
	TRY(load_mapped(&loader, architecture));
	/* Its events are the kernel's generic ones, which we know. */
	loader.metrics_only = true;
	return load_folder(&loader, pool_printf(&pool, "%s/common/common", path), USE_ENTRIES);
}

struct error *table_load_path(struct tables *tables, const char *path, const char *cpuid,
			      json_t *standard)
{
	TRY(load_path(
		(struct table_loader){ .tables = tables, .cpuid = cpuid, .standard = standard },
		path));
	tables->paths = pool_strdup(&tables->pool, path);
	tables->has_event_folder = tables->events.count && is_folder(path);
	if (!is_empty(tables))
		return NULL;
	struct error *error =
		error_new(ERROR_INPUT, "%s has no events or metrics for CPU '%s'", path, cpuid);
	if (tables->absent_events)
		return error_hint(error, "its mapfile.csv lists %s, which is missing",
				  tables->absent_events);
	if (has_mapfile(path))
		return error_hint(error, "its mapfile.csv lists none");
	return error_hint(error, "a folder must be perf's pmu-events/arch, the top of Intel's "
				 "perfmon, or hold JSON files in the format of either");
}
