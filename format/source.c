#include "format/source.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/clock.h"
#include "format/perfdata/layout.h"

enum { DAMAGE_LISTED = 100 };

struct error *source_open_file(struct source *source, size_t index)
{
	const struct origin_file *file = &source->origin->files.at[index];
	int fd = file->fd >= 0 ? dup(file->fd) : open(file->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os("cannot open %s", file->path);
	input_clear(&source->input);
	input_start(&source->input, fd, source->options.follow);
	source->input.path = file->fd < 0 ? file->path : NULL;
	return NULL;
}

struct error *source_open(const struct origin *origin, struct source_options options,
			  struct source **ret)
{
	struct source opened = { .origin = origin, .options = options };
	TRY(source_open_file(&opened, 0));
	const uint8_t *magic = input_peek(&opened.input, FILE_MAGIC_SIZE);
	bool is_perf = magic && (memcmp(magic, PERFDATA_MAGIC, FILE_MAGIC_SIZE) == 0 ||
				 memcmp(magic, PERFDATA_SWAPPED_MAGIC, FILE_MAGIC_SIZE) == 0);
	/* Anything else may be ours with a damaged header; our reader finds out. */
	opened.ops = is_perf ? &perfdata_source_ops : &recrep_source_ops;
	*ret = xcalloc(1, opened.ops->size);
	**ret = opened;
	return NULL;
}

bool source_wants_slices(const struct source *source)
{
	return !source->options.skip_parts && source->slices_from_ns != TIME_NEVER;
}

bool source_reads_ahead(const struct source *source)
{
	enum { BLOCKS_IN_A_LONG_TURN = 4 };
	const struct source_options *options = &source->options;
	return source->input.is_file && !options->follow && !options->skip_ticks &&
	       (!options->is_one_of_many || source->blocks_since_rest >= BLOCKS_IN_A_LONG_TURN);
}

/* A failed read is the cause of whatever else went wrong. */
static struct error *with_context(struct source *source, struct error *error)
{
	return error_wrap(error_first(TAKE(source->input.error), error), "%s",
			  source->origin->name);
}

struct error *source_next_recording(struct source *source, bool *found)
{
	source->filter.first_flag.count = source->filter.flags.count = 0;
	source->filter.has_grid = false;
	*found = false;
	TRY(input_wake(&source->input));
	return with_context(source, source->ops->next_recording(source, found));
}

struct error *source_next(struct source *source, enum item *item)
{
	pool_clear(&source->item_pool);
	source->parts.count = source->notes.count = 0;
	source->threads_defined.count = source->regions_defined.count = 0;
	*item = ITEM_END;
	TRY(input_wake(&source->input));
	TRY(with_context(source, source->ops->next(source, item)));
	source->position = source->input.offset;
	source->size = source->input.size;
	if (*item == ITEM_SLICES && !source->options.sums_slices)
		slices_unpack(&source->slices);
	if (*item == ITEM_TICKS) {
		source->blocks_since_rest++;
		source->last_tick_ns = source->ticks.column[TICK_TIME][source->ticks.count - 1];
		source->missed_ticks = source->ticks.column[TICK_MISSED][source->ticks.count - 1];
		if (source_reads_ahead(source))
			source->ops->read_ahead(source);
	}
	return NULL;
}

bool source_skip_to(struct source *source, uint64_t time_ns, uint32_t stop_flags)
{
	uint64_t before = source->input.offset;
	OWNED(error) error = input_wake(&source->input); /* source_next() will meet it again. */
	if (!error && source->ops->skip_to && source->input.is_file && !source->options.follow)
		source->ops->skip_to(source, time_ns, stop_flags);
	return source->input.offset != before;
}

void source_add_damage(struct source *source, uint32_t recording, const char *what)
{
	const struct damage *last =
		source->damage.count ? &source->damage.at[source->damage.count - 1] : NULL;
	if (last && last->to_ns == TIME_NEVER && last->recording == recording)
		return;
	if (source->damage_count++ < DAMAGE_LISTED)
		vec_push(&source->damage, { .offset = source->input.offset,
					    .from_ns = source->last_tick_ns,
					    .to_ns = TIME_NEVER,
					    .recording = recording,
					    .what = what });
}

bool source_is_amid_damage(const struct source *source)
{
	return source->damage.count &&
	       source->damage.at[source->damage.count - 1].to_ns == TIME_NEVER;
}

void source_rest(struct source *source, bool keeps_ticks)
{
	source->ops->rest(source, keeps_ticks);
	source->blocks_since_rest = 0;
	input_rest(&source->input);
}

void source_cleanup(struct source **source_pointer)
{
	struct source *source = TAKE(*source_pointer);
	if (!source)
		return;
	source->ops->clear(source);
	input_clear(&source->input);
	recording_clear(&source->recording);
	ticks_clear(&source->ticks);
	slices_clear(&source->slices);
	vec_free(&source->filter.first_flag);
	vec_free(&source->filter.flags);
	vec_free(&source->parts);
	vec_free(&source->threads_defined);
	vec_free(&source->regions_defined);
	vec_free(&source->notes);
	vec_free(&source->damage);
	pool_clear(&source->item_pool);
	free(source);
}
