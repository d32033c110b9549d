#include "report/command.h"

#include <glob.h>

#include "common/text.h"
#include "report/output/out.h"

static void put_words(struct buffer *text, const char *words)
{
	if (*words)
		buffer_printf(text, "%s%s", text->count ? " " : "", words);
}

static void put_quoted(struct buffer *text, const char *word)
{
	AUTO_FREE char *quoted = text_shell_join(&word, 1);
	put_words(text, quoted);
}

static void put_flag(struct buffer *text, const char *flag, const char *value)
{
	put_words(text, flag);
	put_quoted(text, value);
}

static const char *finish(struct pool *pool, struct buffer *text)
{
	return pool_keep(pool, buffer_take_string(text));
}

/* What a star would follow to give all of @paths and no other file; NULL if there is no such stem.
 */
static const char *find_stem(struct pool *pool, const string_vec *paths)
{
	size_t length = paths->count > 1 ? strlen(paths->at[0]) : 0;
	vec_each (path, paths)
		while (strncmp(*path, paths->at[0], length) != 0)
			length--;
	if (!length)
		return NULL;
	const char *stem = pool_strndup(pool, paths->at[0], length);
	glob_t found = { 0 };
	const bool fits = !strpbrk(stem, "*?[\\") &&
			  glob(pool_printf(pool, "%s*", stem), 0, NULL, &found) == 0 &&
			  found.gl_pathc == paths->count;
	globfree(&found);
	return fits ? stem : NULL;
}

const char *command_files(struct pool *pool, const origin_vec *origins)
{
	struct buffer text = { 0 };
	string_vec paths = { 0 };
	vec_each (origin, origins) {
		vec_each (file, &origin->files) {
			const char *path = file->fd >= 0 ? "FILE" : file->path;
			vec_push(&paths, *path == '-' ? pool_printf(pool, "./%s", path) : path);
		}
	}
	pool_keep(pool, paths.at);
	/* Only for a rotated set, since the order of other files can matter. */
	const char *stem = paths.count > origins->count ? find_stem(pool, &paths) : NULL;
	if (stem) {
		put_quoted(&text, stem);
		buffer_byte(&text, '*');
		return finish(pool, &text);
	}
	vec_each (path, &paths)
		put_quoted(&text, *path);
	return finish(pool, &text);
}

static void put_list(struct buffer *text, const char *flag, const string_vec *items)
{
	SCOPED(buffer) list = { 0 };
	vec_each (item, items)
		buffer_printf(&list, "%s%s", list.count ? "," : "", *item);
	if (items->count)
		put_flag(text, flag, buffer_string(&list));
}

static void put_ids(struct buffer *text, const char *flag, const u32_vec *ids)
{
	if (ids->count)
		put_words(text, flag);
	vec_each (id, ids)
		buffer_printf(text, "%c%u", id == ids->at ? ' ' : ',', *id);
}

const char *command_filters(struct pool *pool, const struct view_filter *filter)
{
	struct buffer text = { 0 };
	if (filter->cpus.count)
		put_flag(&text, "-C", cpus_format(pool, filter->cpus));
	put_ids(&text, "-p", &filter->pids);
	put_ids(&text, "-t", &filter->tids);
	put_list(&text, "--comm", &filter->comms);
	put_list(&text, "-G", &filter->cgroups);
	put_list(&text, "-e", &filter->event_patterns);
	return finish(pool, &text);
}

static void put_short_seconds(struct buffer *text, uint64_t ns)
{
	put_seconds(text, ns);
	while (text->at[text->count - 1] == '0')
		text->count--;
	text->count -= text->at[text->count - 1] == '.';
}

const char *command_window(struct pool *pool, const struct view_time *time)
{
	struct buffer text = { 0 };
	if (!time->window_start_ns && time->window_end_ns == TIME_NEVER)
		return "";
	buffer_text(&text, "--time ");
	put_short_seconds(&text, time->window_start_ns);
	buffer_byte(&text, ',');
	if (time->window_end_ns != TIME_NEVER)
		put_short_seconds(&text, time->window_end_ns);
	return finish(pool, &text);
}

static void put_keys(struct buffer *text, const struct view *view)
{
	uint32_t keys = view->keeps;
	for (enum key key = 0; key < KEYS; key++)
		if (keys_have(view->keeps, key))
			keys &= ~key_table[key].implies;
	for (enum key key = 0; key < KEYS; key++) {
		if (!keys_have(keys, key) || !key_table[key].flag)
			continue;
		buffer_printf(text, " --per-%s", key_table[key].flag);
		if (key_table[key].has_levels && view->cache_level)
			buffer_printf(text, "=L%d", view->cache_level);
	}
}

static void put_metrics(struct pool *pool, struct buffer *text, const struct view_metrics *metrics)
{
	put_list(text, "-M", &metrics->names);
	vec_each (metric, &metrics->own)
		put_flag(text, "--metric", pool_printf(pool, "%s=%s", metric->name, metric->expr));
	vec_each (constant, &metrics->constants)
		put_flag(text, "--const",
			 pool_printf(pool, "%s=%.15g", constant->name, constant->value));
	vec_each (path, &metrics->tables)
		put_flag(text, "--tables", *path);
	if (metrics->topdown)
		put_words(text, "--topdown");
	if (metrics->topdown_depth)
		buffer_printf(text, " --td-level %d", metrics->topdown_depth);
	if (metrics->hides_events)
		put_words(text, "--metric-only");
}

const char *command_spell(struct pool *pool, const char *files, const struct view *view)
{
	struct buffer text = { 0 };
	put_words(&text, "rep");
	put_words(&text, files);
	put_keys(&text, view);
	put_words(&text, command_filters(pool, &view->filter));
	put_words(&text, command_window(pool, &view->time));
	put_metrics(pool, &text, &view->metrics);
	if (view->no_scale)
		put_words(&text, "--no-scale");
	if (view->hybrid_merge)
		put_words(&text, "--hybrid-merge");
	return finish(pool, &text);
}
