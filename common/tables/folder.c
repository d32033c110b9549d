/* Finds the files of a table that are for one CPU. */
#include <sys/stat.h>
#include <unistd.h>

#include "common/cpuid.h"
#include "common/file.h"
#include "common/tables/entry.h"
#include "common/text.h"

enum use { USE_ENTRIES, USE_AS_STANDARD };

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct error *load_file(const struct table_loader *loader, const char *path, enum use use)
{
	SCOPED(pool) pool = { 0 };
	const char *text = "";
	json_auto_t *root = NULL;
	TRY(table_read_text(&pool, path, &text));
	TRY(error_wrap(
		table_parse_json(text, loader->is_vendors ? 0 : JSON_REJECT_DUPLICATES, &root),
		"%s", path));
	if (use == USE_ENTRIES)
		return error_wrap(table_add_json(loader, root), "%s", path);
	table_add_standard(loader, root);
	return NULL;
}

static struct error *load_folder(const struct table_loader *loader, const char *folder,
				 enum use use)
{
	SCOPED(pool) pool = { 0 };
	struct listing names = file_list(&pool, "%s", folder);
	vec_each (name, &names)
		if (text_ends_with(*name, ".json"))
			TRY(load_file(loader, pool_printf(&pool, "%s/%s", folder, *name), use));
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

/* Intel lists one file a row. Those that a partial copy lacks are passed over. */
static struct error *load_intel_row(struct table_loader loader, const char *folder,
				    const char *const *fields)
{
	SCOPED(pool) pool = { 0 };
	const char *kind = fields[MAP_KIND],
		   *path = pool_printf(&pool, "%s/%s", folder, fields[MAP_PATH]);
	if (strcasecmp(kind, "metrics") == 0) {
		const char *name = strrchr(path, '/');
		path = pool_printf(&pool, "%.*s/perf%.*s_perf.json", (int)(name - path), path,
				   (int)(strlen(name) - strlen(".json")), name);
	} else if (strcasecmp(kind, "hybridcore") == 0) {
		if (strcasecmp(fields[MAP_ROLE], "Core") == 0)
			loader.core_pmu = "cpu_core";
		else if (strcasecmp(fields[MAP_ROLE], "Atom") == 0)
			loader.core_pmu = "cpu_atom";
		else
			loader.core_pmu = "cpu_lowpower";
	} else if (strcasecmp(kind, "core") != 0 &&
		   strncasecmp(kind, "uncore", strlen("uncore")) != 0) {
		return NULL;
	}
	return access(path, F_OK) == 0 ? load_file(&loader, path, USE_ENTRIES) : NULL;
}

static struct error *load_mapped(const struct table_loader *loader, const char *folder,
				 const char *cpuid)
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
		if (**line == '#' || !cpuid_matches(fields[MAP_PATTERN], cpuid))
			continue;
		if (text_ends_with(fields[MAP_PATH], ".json")) {
			TRY(load_intel_row(*loader, folder, fields));
			continue;
		}
		const char *model = pool_printf(&pool, "%s/%s", folder, fields[MAP_PATH]);
		if (!is_folder(model))
			return error_new(ERROR_INPUT,
					 "%s is missing; it holds the tables for CPU %s", model,
					 cpuid);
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
		TRY(load_file(loader, path, USE_ENTRIES));
	return error_wrap(refuse_redefinitions(loader->tables), "%s", path);
}

static struct error *load_path(struct table_loader loader, const char *path, const char *cpuid)
{
	SCOPED(pool) pool = { 0 };
	loader.is_vendors = access(pool_printf(&pool, "%s/mapfile.csv", path), F_OK) == 0;
	if (loader.is_vendors)
		return load_mapped(&loader, path, cpuid);
	if (is_folder(pool_printf(&pool, "%s/arch", path)))
		path = pool_printf(&pool, "%s/arch", path);
	const char *architecture =
		pool_printf(&pool, "%s/%s", path, cpuid_is_arm(cpuid) ? "arm64" : "x86");
	loader.is_vendors = is_folder(architecture);
	if (!loader.is_vendors)
		return load_unmapped(&loader, path);
	TRY(load_mapped(&loader, architecture, cpuid));
	/* Its events are the kernel's generic ones, which we know. */
	loader.metrics_only = true;
	return load_folder(&loader, pool_printf(&pool, "%s/common/common", path), USE_ENTRIES);
}

struct error *tables_load(struct tables *tables, const char *path, const char *cpuid)
{
	json_auto_t *standard = json_object();
	TRY(load_path((struct table_loader){ .tables = tables, .standard = standard }, path,
		      cpuid));
	if (tables->events.count || tables->metrics.count)
		return NULL;
	return error_new(ERROR_INPUT,
			 "%s has no events or metrics for CPU '%s'; --tables takes perf's "
			 "pmu-events/arch, Intel's perfmon, or a JSON file of metrics",
			 path, cpuid);
}

struct error *tables_load_layers(struct tables *tables, const string_vec *paths, const char *cpuid)
{
	vec_each (path, paths)
		TRY(tables_load(tables, *path, cpuid));
	return NULL;
}
