#include "report/browse/files.h"

#include <libgen.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

bool origins_are_growing(const origin_vec *origins)
{
	vec_each (origin, origins)
		if (file_is_being_written(origin->files.at[origin->files.count - 1].path))
			return true;
	return false;
}

struct error *files_start(struct files *files, const origin_vec *origins)
{
	vec_each (origin, origins)
		if (origin->files.at[0].fd >= 0)
			return error_new(
				ERROR_USAGE,
				"--browse needs a file, not %s; record to one with rec -o, "
				"and browse it as it grows",
				origin->name);
	*files = (struct files){ origins, origins_are_growing(origins) };
	return NULL;
}

/* A rotation renames PATH to PATH.000001, and so on. */
static void add_renamed(struct pool *pool, const char *path, string_vec *paths)
{
	const char *stem = pool_printf(pool, "%s.", basename(pool_strdup(pool, path)));
	const struct listing names = file_list(pool, "%s", dirname(pool_strdup(pool, path)));
	for (size_t i = 0; i < names.count; i++) {
		const char *number = names.at[i] + MIN(strlen(stem), strlen(names.at[i]));
		if (text_starts_with(names.at[i], stem) && *number &&
		    !number[strspn(number, "0123456789")])
			vec_push(paths, pool_printf(pool, "%s.%s", path, number));
	}
}

static bool was_named(const struct files *files, const char *path)
{
	vec_each (origin, files->origins)
		vec_each (file, &origin->files)
			if (strcmp(file->path, path) == 0)
				return true;
	return false;
}

/* True if it is of the run of @set, and not older than the files of that which were named. */
static bool continues(const struct origin *set, const char *path)
{
	origin_vec found = { 0 };
	OWNED(error) error = origins_find(&(string_vec){ &path, 1 }, false, &found);
	const bool fits = !error && found.at->id == set->id &&
			  found.at->files.at->piece >= set->files.at->piece;
	origins_clear(&found);
	return fits;
}

struct error *files_find(const struct files *files, struct pool *pool, origin_vec *origins)
{
	string_vec paths = { 0 }, renamed = { 0 };
	vec_each (origin, files->origins) {
		vec_each (file, &origin->files)
			if (!files->were_growing || access(file->path, F_OK) == 0)
				vec_push(&paths, file->path);
		renamed.count = 0;
		if (files->were_growing && origin->id)
			add_renamed(pool, origin->files.at[origin->files.count - 1].path, &renamed);
		vec_each (path, &renamed)
			if (!was_named(files, *path) && continues(origin, *path))
				vec_push(&paths, *path);
	}
	vec_free(&renamed);
	pool_keep(pool, paths.at);
	if (!paths.count)
		return error_new(ERROR_INPUT, "%s is gone", files->origins->at->name);
	return origins_find(&paths, false, origins);
}
