#include "report/sql/nesting.h"

#include "common/bytes.h"
#include "common/text.h"

/* The event's name, then a '/' and a name for each cgroup from the root down. */
static char *path_of(const struct event *event, struct pool *pool)
{
	string_vec names = { 0 };
	size_t depth = 0;
	text_split(pool, event->cgroup, "/", &names);
	vec_each (name, &names) {
		if (strcmp(*name, "..") == 0)
			depth -= MIN(depth, 1);
		else if (strcmp(*name, ".") != 0)
			names.at[depth++] = *name;
	}
	struct buffer path = { 0 };
	buffer_printf(&path, "%s\n", event->name);
	for (size_t i = 0; i < depth; i++)
		buffer_printf(&path, "/%s", names.at[i]);
	vec_free(&names);
	return pool_keep(pool, buffer_take_string(&path));
}

void find_nested_cgroups(const struct recording *recording, bool_vec *is_nested)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(intern) paths = { 0 };
	string_vec first_spelling = { 0 };
	vec_each (event, &recording->events)
		if (!*event->failure &&
		    intern_text(&paths, path_of(event, &pool)) == first_spelling.count)
			vec_push(&first_spelling, event->cgroup);
	is_nested->count = 0;
	vec_each (event, &recording->events) {
		const char *path = path_of(event, &pool);
		/* One cgroup under two spellings lies inside itself. */
		uint32_t own = intern_find(&paths, path, strlen(path));
		bool *nested = vec_push(is_nested,
					own < first_spelling.count &&
						strcmp(first_spelling.at[own], event->cgroup) != 0);
		for (const char *slash = strchr(path + strlen(event->name), '/'); slash && !*nested;
		     slash = strchr(slash + 1, '/'))
			*nested = intern_find(&paths, path, (size_t)(slash - path)) != NONE;
	}
	vec_free(&first_spelling);
}
