#include "report/export/export.h"
#include "report/sql/sql.h"

struct error *export_sqlite(struct inputs *inputs, const struct request *request,
			    const struct outfile *file)
{
	if (!file->temporary)
		return error_new(ERROR_USAGE, "--sqlite needs the name of a regular file");
	return sql_export(inputs, request, file->temporary);
}
