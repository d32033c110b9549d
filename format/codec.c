#include "format/codec.h"

static void list_column(struct codec *codec, uint64_t *values, uint32_t count, bool is_wanted)
{
	vec_push(&codec->columns, { .values = values, .count = count, .is_wanted = is_wanted });
}

void codec_list_columns(struct codec *codec, const struct ticks *ticks, struct column_filter filter)
{
	codec->columns.count = 0;
	for (int column = 0; column < TICK_COLUMNS; column++)
		list_column(codec, ticks->column[column], ticks->count, true);
	vec_each (track, &ticks->tracks) {
		if (track->ticks)
			list_column(codec, track->ticks, track->count, true);
		for (uint32_t column = 0; column < track->width; column++)
			list_column(codec, track_column(track, column), track->count,
				    !filter.wants ||
					    filter.wants(filter.context, track->series, column));
	}
}

void codec_clear(struct codec *codec)
{
	vec_free(&codec->columns);
	vec_free(&codec->residuals);
	for (size_t i = 0; i < ARRAY_SIZE(codec->sections); i++)
		buffer_clear(&codec->sections[i]);
}
