#include "report/output/parameters.h"

#include "common/text.h"
#include "report/output/schema.h"

static bool is_in_schema(const char *name)
{
	for (enum field field = 0; field < FIELDS; field++)
		if (strcasecmp(field_name(field), name) == 0)
			return true;
	return false;
}

void parameters_find(struct parameters *parameters, const struct query *query)
{
	struct pool *pool = &parameters->pool;
	SCOPED(intern) seen = { 0 };
	string_vec lines = { 0 };
	vec_each (site, query_sites(query))
		if (query_keeps(query) & KEEP(COMMAND))
			text_split(pool, site->run.parameters, "\n", &lines);
	vec_each (line, &lines) {
		const char *name = pool_strndup(pool, *line, strcspn(*line, "="));
		if (intern_text(&seen, name) < parameters->names.count)
			continue;
		vec_push(&parameters->names, name);
		vec_push(&parameters->columns,
			 is_in_schema(name) ? pool_printf(pool, "parameter_%s", name) : name);
	}
	vec_free(&lines);
}

const char *parameter_value(struct pool *pool, const struct query *query, const struct row *row,
			    const char *name)
{
	const char *start = pool_printf(pool, "\n%s=", name);
	const char *at = strstr(pool_printf(pool, "\n%s", query_row_parameters(query, row)), start);
	if (!at)
		return NULL;
	at += strlen(start);
	return pool_strndup(pool, at, strcspn(at, "\n"));
}

void parameters_clear(struct parameters *parameters)
{
	vec_free(&parameters->names);
	vec_free(&parameters->columns);
	pool_clear(&parameters->pool);
}

const char *parameters_as_json(struct pool *pool, const char *lines)
{
	struct buffer json = { 0 };
	for (char *rest = pool_strdup(pool, lines); rest && *rest;) {
		char *value = strsep(&rest, "\n");
		buffer_byte(&json, json.count ? ',' : '{');
		put_json_string(&json, strsep(&value, "="));
		buffer_byte(&json, ':');
		put_json_string(&json, value ?: "");
	}
	buffer_text(&json, json.count ? "}" : "");
	return pool_keep(pool, buffer_take_string(&json));
}
