#include "format/ticks.h"

/* Its values, and the list of its ticks if it missed any. */
static uint32_t columns_of(const struct ticks *ticks, const struct track *track)
{
	return track->width + (track->count < ticks->count);
}

size_t ticks_size(const struct ticks *ticks)
{
	size_t size = (size_t)TICK_COLUMNS * ticks->count;
	vec_each (track, &ticks->tracks)
		size += (size_t)track->count * columns_of(ticks, track);
	return size;
}

void ticks_reserve(struct ticks *ticks)
{
	size_t size = ticks_size(ticks), columns = TICK_COLUMNS;
	vec_each (track, &ticks->tracks)
		columns += columns_of(ticks, track);
	/* Thinning copies the first columns. */
	vec_reserve(&ticks->storage, size + (size_t)TICK_COLUMNS * ticks->count);
	vec_resize(&ticks->columns, columns);
}

void ticks_link(struct ticks *ticks)
{
	const uint64_t *const *next = ticks->columns.at;
	for (int column = 0; column < TICK_COLUMNS; column++)
		ticks->column[column] = *next++;
	vec_each (track, &ticks->tracks) {
		track->ticks = track->count < ticks->count ? *next++ : NULL;
		track->columns = next;
		next += track->width;
	}
}

void ticks_clear(struct ticks *ticks)
{
	vec_free(&ticks->tracks);
	vec_free(&ticks->columns);
	vec_free(&ticks->storage);
	vec_free(&ticks->renumbered);
}

VECTORIZED bool column_falls(const uint64_t *values, size_t count)
{
	uint64_t falls = 0;
	for (size_t i = 1; i < count; i++)
		falls |= values[i] < values[i - 1];
	return falls;
}

void tick_log_close_tick(struct tick_log *log, const uint64_t column[TICK_COLUMNS])
{
	struct logged_tick *tick = vec_push(&log->ticks, { .end = log->words.count });
	memcpy(tick->column, column, sizeof(tick->column));
}

void tick_log_add_ticks(struct tick_log *log, const struct ticks *ticks)
{
	AUTO_FREE uint32_t *taken = xcalloc(ticks->tracks.count, sizeof(*taken));
	for (uint32_t tick = 0; tick < ticks->count; tick++) {
		vec_each (track, &ticks->tracks) {
			uint32_t *read = &taken[vec_index(&ticks->tracks, track)];
			if (*read == track->count || track_tick(track, *read) != tick)
				continue;
			uint64_t *values = tick_log_add(log, track->series, track->width);
			for (uint32_t column = 0; column < track->width; column++)
				values[column] = track->columns[column][*read];
			++*read;
		}
		uint64_t column[TICK_COLUMNS];
		for (int i = 0; i < TICK_COLUMNS; i++)
			column[i] = ticks->column[i][tick];
		tick_log_close_tick(log, column);
	}
}

bool tick_log_is_full(const struct tick_log *log)
{
	/* Short columns compress badly, so a wide machine gets larger blocks, up to a point. */
	enum { MOST_TICKS = 1024, FEW_TICKS = 64, USUAL_WORDS = 1 << 13, MOST_WORDS = 1 << 19 };
	return log->ticks.count >= MOST_TICKS || log->words.count >= MOST_WORDS ||
	       (log->ticks.count >= FEW_TICKS && log->words.count >= USUAL_WORDS);
}

/* Makes a track for each series that was read. @track_of maps the one to the other. */
static void plan_tracks(const struct tick_log *log, size_t end, struct ticks *ticks,
			u32_vec *track_of)
{
	VEC(struct { uint32_t count, width; }) seen = { 0 };
	for (size_t at = 0; at < end;) {
		uint32_t series = (uint32_t)log->words.at[at];
		uint32_t width = (uint32_t)(log->words.at[at] >> 32);
		if (series >= seen.count)
			vec_resize(&seen, series + 1);
		seen.at[series].count++;
		seen.at[series].width = width;
		at += 1 + (size_t)width;
	}
	vec_resize(track_of, seen.count);
	ticks->tracks.count = 0;
	for (uint32_t series = 0; series < seen.count; series++) {
		track_of->at[series] = (uint32_t)ticks->tracks.count;
		if (seen.at[series].count)
			vec_push(&ticks->tracks, { .series = series,
						   .width = seen.at[series].width,
						   .count = seen.at[series].count });
	}
	vec_free(&seen);
}

/* Gives every column its own room, one after another. */
static void lay_out(struct ticks *ticks)
{
	ticks_reserve(ticks);
	const uint64_t *room = ticks->storage.at, **column = ticks->columns.at;
	for (int i = 0; i < TICK_COLUMNS; i++) {
		*column++ = room;
		room += ticks->count;
	}
	vec_each (track, &ticks->tracks) {
		const uint32_t columns = columns_of(ticks, track);
		for (uint32_t i = 0; i < columns; i++) {
			*column++ = room;
			room += track->count;
		}
	}
	ticks_link(ticks);
}

void tick_log_transpose(struct tick_log *log, struct ticks *ticks)
{
	u32_vec track_of = { 0 };
	ticks->count = (uint32_t)log->ticks.count;
	plan_tracks(log, ticks->count ? log->ticks.at[ticks->count - 1].end : 0, ticks, &track_of);
	lay_out(ticks);

	AUTO_FREE uint32_t *filled = xcalloc(ticks->tracks.count, sizeof(*filled));
	uint64_t *storage = ticks->storage.at;
	const uint64_t *word = log->words.at;
	for (uint32_t tick = 0; tick < ticks->count; tick++) {
		for (size_t column = 0; column < TICK_COLUMNS; column++)
			storage[column * ticks->count + tick] = log->ticks.at[tick].column[column];
		while (word != log->words.at + log->ticks.at[tick].end) {
			uint32_t index = track_of.at[(uint32_t)*word++];
			const struct track track = ticks->tracks.at[index];
			uint64_t *read = storage + (track.columns[0] - storage) + filled[index]++;
			if (track.ticks)
				*(read - track.count) = tick;
			for (size_t column = 0; column < track.width; column++)
				read[column * track.count] = *word++;
		}
	}
	vec_free(&track_of);
	log->words.count = log->ticks.count = 0;
}

void tick_log_clear(struct tick_log *log)
{
	vec_free(&log->words);
	vec_free(&log->ticks);
}
