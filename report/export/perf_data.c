#include "common/clock.h"
#include "format/perfdata/writer.h"
#include "report/export/export.h"

/* A thread map must fit in one record of 64 KB. */
enum { MOST_THREADS = 2700 };

struct survey {
	uint64_t ticks;
	bool has_notes;
};

/* Reads the first recording to its end, where all its series are known. */
static struct error *survey_first(struct walk *walk, struct survey *survey)
{
	enum step step = STEP_BEGIN;
	while (step != STEP_END) {
		TRY(walk_next(walk, &step));
		if (step == STEP_DONE)
			return error_new(ERROR_INPUT, "nothing in the recording can be read");
		survey->ticks += step == STEP_TICKS ? walk->source->ticks.count : 0;
		survey->has_notes |= step == STEP_NOTES;
		if (survey->ticks > 1)
			source_skip_to(walk->source, TIME_NEVER, SPAN_HAS_NOTES);
	}
	if (walk->source->recording.threads.count > MOST_THREADS)
		return error_new(ERROR_INPUT,
				 "perf.data holds at most %d threads; use --sqlite or --format=csv",
				 MOST_THREADS);
	return NULL;
}

static void say_what_is_left_out(struct inputs *inputs, const struct recording *recording,
				 const struct survey *survey)
{
	bool has_cgroups = false, has_flags = false;
	vec_each (event, &recording->events) {
		has_cgroups |= *event->cgroup;
		has_flags |= event->flags & (EVENT_PER_PKG | EVENT_SNAPSHOT | EVENT_CANNOT_FIRE);
	}
	const struct {
		bool applies;
		const char *what;
	} losses[] = {
		{ recording->run.wall_ns != 0, "the time of day" },
		{ recording->run.follows_children, "which thread made each count" },
		{ recording->run.keeps_regions, "regions" },
		{ survey->has_notes, "marks and notes" },
		{ recording->metrics.count > 0, "metric definitions" },
		{ has_cgroups, "the names of cgroups" },
		{ has_flags, "which events are per-package, snapshots or unable to fire" },
		{ recording->run.has_trials || recording->run.has_sides,
		  "every trial but the first" },
	};
	SCOPED(buffer) list = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (losses[i].applies)
			buffer_printf(&list, "%s%s", list.count ? "; " : "", losses[i].what);
	if (list.count)
		inputs_remark(inputs, "perf.data leaves out: %s", buffer_string(&list));
}

struct error *export_perf_data(struct inputs *inputs, const struct request *request UNUSED,
			       const struct outfile *file)
{
	if (inputs->origins.count > 1 || !file->temporary)
		return error_new(ERROR_USAGE, "--perf-data writes one recording to a regular file");
	SCOPED(walk) ahead = { .inputs = inputs, .options.skip_parts = true };
	SCOPED(walk) walk = { .inputs = inputs, .options.skip_parts = true };
	SCOPED(perfdata_writer) writer = { 0 };
	struct survey survey = { 0 };
	TRY(survey_first(&ahead, &survey));
	say_what_is_left_out(inputs, &ahead.source->recording, &survey);
	perfdata_writer_start(&writer, file->fd, &ahead.source->recording, survey.ticks > 1);
	for (enum step step = STEP_BEGIN; step != STEP_END && step != STEP_DONE;) {
		TRY(walk_next(&walk, &step));
		if (step == STEP_TICKS)
			TRY(perfdata_writer_ticks(&writer, &walk.source->ticks));
	}
	return perfdata_writer_finish(&writer);
}
