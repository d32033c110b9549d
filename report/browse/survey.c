/* The answers that take only the files' indexes: how far they go, and when a time of day was. */
#include "report/browse/reading.h"
#include "report/command.h"

struct error *ask_survey(const void *context, struct buffer *answer)
{
	SCOPED(reading) reading = { 0 };
	struct extent extent;
	TRY(reading_find_files(&reading, context));
	const origin_vec *origins = &reading.inputs.origins;
	/* In this order, so that nothing is added after the last survey. */
	const bool is_growing = origins_are_growing(origins);
	TRY(extent_find(origins, &extent));
	const uint64_t facts[] = { MIN(extent.first.time_ns, extent.last.time_ns),
				   extent.undated ? 0 : extent.first.wall_ns,
				   extent.last.time_ns,
				   extent.undated ? 0 : extent.last.wall_ns,
				   extent.longest_interval_ns,
				   is_growing,
				   extent.has_trials };
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		buffer_varint(answer, facts[i]);
	answer_put_text(answer, command_files(&reading.pool, origins));
	return NULL;
}

void survey_take(struct survey *survey, struct cursor answer)
{
	answer_keep(&answer, &survey->bytes);
	survey->first.time_ns = cursor_varint(&answer);
	survey->first.wall_ns = cursor_varint(&answer);
	survey->last.time_ns = cursor_varint(&answer);
	survey->last.wall_ns = cursor_varint(&answer);
	const uint64_t tick_ns = cursor_varint(&answer);
	survey->is_growing = cursor_varint(&answer);
	survey->has_trials = cursor_varint(&answer);
	survey->files = answer_take_text(&answer);
	const uint64_t length_ns = survey->last.time_ns - survey->first.time_ns;
	survey->range = (struct range){ survey->first.time_ns, survey->last.time_ns,
					tick_ns ?: MAX(length_ns, 1) };
}

void survey_clear(struct survey *survey)
{
	buffer_clear(&survey->bytes);
}

struct error *ask_window(const void *context, struct buffer *answer)
{
	const struct inquiry *inquiry = context;
	SCOPED(reading) reading = { 0 };
	struct request request = inquiry->question.request;
	TRY(reading_find_files(&reading, inquiry));
	TRY(window_resolve(&inquiry->typed, &reading.inputs.origins, &request));
	buffer_varint(answer, request.view.time.window_start_ns);
	buffer_varint(answer, request.view.time.window_end_ns);
	return NULL;
}
