#include <inttypes.h>

#include "common/clock.h"
#include "common/progress.h"
#include "format/definitions.h"
#include "format/writer.h"
#include "report/export/export.h"

struct conversion {
	struct writer *writer;
	struct buffer records;
	struct tick_log log;
	struct ticks ticks;
	size_t series;	      /* How many the copy has been told of. */
	size_t damage_before; /* In earlier recordings of the source. */
	size_t damage_seen;
	uint64_t last_tick_ns; /* Before the current item. */
	bool lacks_roster;     /* The copy may not know of threads what the source does. */
	bool is_in_doubt;      /* Nor may the source. */
};

static void conversion_clear(struct conversion *conversion)
{
	writer_cleanup(&conversion->writer);
	buffer_clear(&conversion->records);
	tick_log_clear(&conversion->log);
	ticks_clear(&conversion->ticks);
}

static void copy_definitions(struct conversion *conversion, const struct source *source,
			     bool begins)
{
	const struct recording *recording = &source->recording;
	conversion->records.count = 0;
	conversion->series = recording->series.count;
	definitions_put(&conversion->records, recording);
	if (begins)
		writer_begin(conversion->writer, &conversion->records, recording->anchor);
	else
		writer_amend(conversion->writer, &conversion->records);
}

static void copy_records(struct conversion *conversion, const struct source *source,
			 enum block_type type)
{
	struct buffer *records = &conversion->records;
	records->count = 0;
	vec_each (thread, &source->threads_defined)
		record_put(records, RECORD_THREAD, &source->recording.threads.at[*thread]);
	vec_each (region, &source->regions_defined)
		record_put(records, RECORD_REGION, &source->recording.regions.at[*region]);
	vec_each (part, &source->parts)
		record_put(records, RECORD_PART, part);
	vec_each (note, &source->notes)
		record_put(records, RECORD_NOTE, note);
	writer_records(conversion->writer, type, records);
}

static void note_lost_threads(struct conversion *conversion, const struct source *source)
{
	if (!source->recording.run.has_slices)
		return;
	conversion->lacks_roster = conversion->is_in_doubt = true;
	conversion->records.count = 0;
	record_put(&conversion->records, RECORD_NOTE,
		   &(struct note){ .kind = NOTE_THREADS_LOST,
				   .time_ns = conversion->last_tick_ns,
				   .text = "" });
	writer_records(conversion->writer, BLOCK_NOTES, &conversion->records);
}

/* The copy makes its own rosters, and would vouch for names that damage has left out of date. */
static void copy_slices(struct conversion *conversion, struct source *source)
{
	struct slices *slices = &source->slices;
	if (slices->is_roster && (!conversion->lacks_roster ||
				  (conversion->is_in_doubt && source_is_amid_damage(source))))
		return;
	if (slices->is_roster)
		conversion->lacks_roster = conversion->is_in_doubt = false;
	for (size_t i = 0; conversion->is_in_doubt && i < slices_count(slices); i++)
		slices->words.at[i * slices->width + SLICE_FLAGS] |= SLICE_MIXED;
	writer_slices(conversion->writer, slices);
}

static void flush_ticks(struct conversion *conversion)
{
	tick_log_transpose(&conversion->log, &conversion->ticks);
	writer_ticks(conversion->writer, &conversion->ticks);
}

/* perf's files have only ticks, in no blocks, so they get the blocks that rec would make. */
static void copy_ticks(struct conversion *conversion, const struct source *source)
{
	if (source->ops != &perfdata_source_ops) {
		writer_ticks(conversion->writer, &source->ticks);
		return;
	}
	tick_log_add_ticks(&conversion->log, &source->ticks);
	if (tick_log_is_full(&conversion->log))
		flush_ticks(conversion);
}

/* The copy is whole, but must not pass for a recording that lost nothing. */
static void copy_outcome(struct conversion *conversion, const struct source *source)
{
	struct outcome outcome = source->recording.outcome;
	flush_ticks(conversion);
	conversion->records.count = 0;
	for (size_t i = conversion->damage_before; i < source->damage.count; i++) {
		const struct damage *damage = &source->damage.at[i];
		AUTO_FREE char *until = damage->to_ns == TIME_NEVER
						? xstrdup("the end")
						: xasprintf("%.6f s", clock_seconds(damage->to_ns));
		AUTO_FREE char *text = xasprintf("this is a copy of a damaged recording, which "
						 "lacked the reads from %.6f s to %s",
						 clock_seconds(damage->from_ns), until);
		record_put(&conversion->records, RECORD_NOTE,
			   &(struct note){ .kind = NOTE_WARNING,
					   .time_ns = damage->from_ns,
					   .text = text });
		outcome.was_damaged = true;
	}
	conversion->damage_before = source->damage.count;
	writer_records(conversion->writer, BLOCK_NOTES, &conversion->records);
	writer_end(conversion->writer, &outcome);
}

static void copy_item(struct conversion *conversion, struct source *source, enum step step)
{
	const struct recording *recording = &source->recording;
	if (step == STEP_BEGIN || recording->series.count != conversion->series)
		copy_definitions(conversion, source, step == STEP_BEGIN);
	writer_set_wall_clock(conversion->writer, recording->anchor.time_ns,
			      recording->anchor.wall_ns);
	if (step == STEP_BEGIN) {
		conversion->lacks_roster = recording->anchor.piece > 0;
		conversion->is_in_doubt = false;
	} else if (source->damage_count != conversion->damage_seen) {
		note_lost_threads(conversion, source);
	}
	conversion->damage_seen = source->damage_count;
	conversion->last_tick_ns = source->last_tick_ns;
	if (step == STEP_SLICES)
		copy_slices(conversion, source);
	else if (step == STEP_TICKS)
		copy_ticks(conversion, source);
	else if (step == STEP_PARTS || step == STEP_NOTES)
		copy_records(conversion, source, step == STEP_PARTS ? BLOCK_PARTS : BLOCK_NOTES);
	else if (step == STEP_END)
		copy_outcome(conversion, source);
}

struct error *export_convert(struct inputs *inputs, const struct request *request UNUSED,
			     const struct outfile *file)
{
	if (inputs->origins.count > 1)
		return error_new(ERROR_USAGE,
				 "--convert takes one recording, or the files of one rotated set");
	/* With no id, the copy is never taken for a piece of the set that it came from. */
	SCOPED(conversion) conversion = { .writer = writer_new(file->fd, 0) };
	SCOPED(walk) walk = { .inputs = inputs };
	for (enum step step;;) {
		TRY(walk_next(&walk, &step));
		if (step == STEP_DONE && !walk.recording)
			return error_new(ERROR_INPUT, "nothing in %s can be read",
					 inputs->origins.at[0].name);
		if (step == STEP_DONE)
			return writer_finish(conversion.writer);
		progress_show(file->path, walk.source->position, walk.source->size);
		copy_item(&conversion, walk.source, step);
		TRY(writer_flush(conversion.writer));
	}
}
