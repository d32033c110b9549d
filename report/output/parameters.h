/* A column for each parameter of rec -L. */
#pragma once

#include "report/query/query.h"

struct parameters {
	struct pool pool;
	string_vec names;
	string_vec columns; /* The same, but parameter_NAME where the schema has NAME. */
};

/* There are none unless rows are kept apart by command. */
void parameters_find(struct parameters *parameters, const struct query *query);
/* The value of @name on the side that @row is from, or NULL. */
const char *parameter_value(struct pool *pool, const struct query *query, const struct row *row,
			    const char *name);
void parameters_clear(struct parameters *parameters);

/* Those of a struct run as one object, or "" if it has none. */
const char *parameters_as_json(struct pool *pool, const char *lines);
