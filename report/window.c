#include "report/window.h"

#include "common/clock.h"

/* What a pass over an origin finds, in its own time. */
struct glance {
	bool has_recording, has_trials;
	uint64_t zero_wall_ns, interval_ns;
	struct instant first, last;
};

static struct instant instant_at(const struct recording *recording, uint64_t time_ns)
{
	return (struct instant){ time_ns, recording_wall_time(recording, time_ns) };
}

static void want_no_columns(struct source *source)
{
	struct column_filter *filter = &source->filter;
	vec_each (series, &source->recording.series) {
		vec_push(&filter->first_flag, (uint32_t)filter->flags.count);
		vec_resize(&filter->flags, filter->flags.count + series_width(series));
	}
}

/* Goes as far as @time_ns. The passes that follow meet any damage again, and report it. */
static struct error *glance_at(const struct origin *origin, uint64_t time_ns, struct glance *ret)
{
	OWNED(source) source = NULL;
	*ret = (struct glance){ 0 };
	TRY(source_open(origin, (struct source_options){ .skip_parts = true }, &source));
	TRY(source_next_recording(source, &ret->has_recording));
	if (!ret->has_recording)
		return NULL;
	const struct recording *recording = &source->recording;
	ret->has_trials = recording->run.has_trials || recording->run.has_sides;
	ret->zero_wall_ns = recording->run.wall_ns;
	ret->interval_ns = recording->run.interval_ns;
	ret->first = instant_at(recording, recording->start_ns);
	want_no_columns(source);
	for (enum item item = ITEM_NOTES; item != ITEM_END && source->last_tick_ns <= time_ns;) {
		source_skip_to(source, time_ns, 0);
		TRY(source_next(source, &item));
	}
	ret->last = instant_at(recording, MAX(source->last_tick_ns, recording->start_ns));
	return NULL;
}

static struct error *refuse_trials(void)
{
	return error_new(ERROR_USAGE,
			 "each trial or side has a start and an end of its own, so here "
			 "--time takes only seconds from the start, such as 1.5,3");
}

struct error *extent_find(const origin_vec *origins, struct extent *extent)
{
	AUTO_FREE struct glance *glances = xcalloc(origins->count, sizeof(*glances));
	*extent = (struct extent){ .zero_wall_ns = TIME_NEVER, .first.time_ns = TIME_NEVER };
	vec_each (origin, origins) {
		struct glance *glance = &glances[vec_index(origins, origin)];
		TRY(glance_at(origin, TIME_NEVER, glance));
		extent->has_trials |= glance->has_trials;
		extent->longest_interval_ns = MAX(extent->longest_interval_ns, glance->interval_ns);
		if (glance->has_recording && !glance->zero_wall_ns)
			extent->undated = origin->name;
		if (glance->zero_wall_ns && glance->zero_wall_ns < extent->zero_wall_ns) {
			extent->zero_wall_ns = glance->zero_wall_ns;
			extent->earliest = origin;
		}
	}
	for (struct glance *glance = glances; glance < glances + origins->count; glance++) {
		uint64_t offset_ns =
			glance->zero_wall_ns ? glance->zero_wall_ns - extent->zero_wall_ns : 0;
		glance->first.time_ns += offset_ns;
		glance->last.time_ns += offset_ns;
		if (glance->has_recording && glance->first.time_ns < extent->first.time_ns)
			extent->first = glance->first;
		if (glance->has_recording && glance->last.time_ns >= extent->last.time_ns)
			extent->last = glance->last;
	}
	return NULL;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* When it was @wall_ns, if the wall clock was not set between then and @known. */
static uint64_t time_by(struct instant known, uint64_t wall_ns)
{
	if (wall_ns >= known.wall_ns)
		return known.time_ns + (wall_ns - known.wall_ns);
	return known.time_ns - MIN(known.time_ns, known.wall_ns - wall_ns);
}

/* The wall clock jumps when it is set, and when the machine sleeps. Each keyframe says how it
 * stands. */
static struct error *find_time(const struct extent *extent, uint64_t wall_ns, uint64_t *ret)
{
	struct instant before = extent->first, after = extent->last;
	uint64_t low_ns = before.time_ns, high_ns = after.time_ns;
	while (distance(time_by(before, wall_ns), time_by(after, wall_ns)) > NS_PER_MS &&
	       low_ns + NS_PER_MS < high_ns) {
		struct glance glance;
		uint64_t middle_ns = low_ns + (high_ns - low_ns) / 2;
		TRY(glance_at(extent->earliest, middle_ns, &glance));
		if (time_by(glance.last, wall_ns) >= middle_ns) {
			before = glance.last;
			low_ns = middle_ns;
		} else {
			after = glance.last;
			high_ns = middle_ns;
		}
	}
	/* A time that the clock jumped over stands for the jump. */
	*ret = MAX(MIN(time_by(before, wall_ns), high_ns), time_by(after, wall_ns));
	if (wall_ns <= extent->first.wall_ns)
		*ret = time_by(extent->first, wall_ns);
	return NULL;
}

static const char *spell_extent(struct pool *pool, const struct extent *extent)
{
	return pool_printf(pool, "the recording runs from %s to %s",
			   when_spell(pool, extent->first.wall_ns),
			   when_spell(pool, extent->last.wall_ns));
}

static uint64_t distance_from(const struct extent *extent, uint64_t wall_ns)
{
	if (wall_ns < extent->first.wall_ns)
		return extent->first.wall_ns - wall_ns;
	return wall_ns - MIN(wall_ns, extent->last.wall_ns);
}

/* Of the times that @when can stand for, the only one in the recording, or else the nearest. */
static struct error *choose_wall_time(const struct when *when, const struct extent *extent,
				      uint64_t *ret)
{
	SCOPED(pool) pool = { 0 };
	u64_vec times = { 0 };
	when_list(when, MIN(extent->first.wall_ns, extent->last.wall_ns),
		  MAX(extent->first.wall_ns, extent->last.wall_ns), &times);
	pool_keep(&pool, times.at);
	if (!times.count)
		return error_new(
			ERROR_USAGE,
			"--time: local clocks skipped %s; give its offset from UTC too, or "
			"set TZ (%s)",
			when->text, spell_extent(&pool, extent));
	*ret = times.at[0];
	for (size_t i = 1; i < times.count; i++) {
		if (!distance_from(extent, *ret) && !distance_from(extent, times.at[i]))
			return error_new(
				ERROR_USAGE,
				"--time: %s comes more than once in the recording; say which, "
				"as in %s or %s",
				when->text, when_spell(&pool, *ret),
				when_spell(&pool, times.at[i]));
		if (distance_from(extent, times.at[i]) < distance_from(extent, *ret))
			*ret = times.at[i];
	}
	return NULL;
}

static struct error *resolve(const struct when *when, const struct extent *extent, uint64_t *ret)
{
	if (!when_needs_files(when))
		return NULL;
	if (when->kind == WHEN_FROM_END) {
		*ret = extent->last.time_ns - MIN(extent->last.time_ns, when->ns);
		return NULL;
	}
	if (extent->undated)
		return error_new(ERROR_INPUT,
				 "%s has no time of day, as perf.data never does; give --time in "
				 "seconds, or record with rec",
				 extent->undated);
	uint64_t wall_ns = 0;
	TRY(choose_wall_time(when, extent, &wall_ns));
	return find_time(extent, wall_ns, ret);
}

static struct error *check_overlap(const struct window *window, const struct extent *extent,
				   const struct request *request)
{
	SCOPED(pool) pool = { 0 };
	const struct view_time *time = &request->view.time;
	bool is_outside = time->window_end_ns <= extent->first.time_ns ||
			  (time->window_start_ns > extent->last.time_ns && !request->modes.follow);
	if (!is_outside && time->window_start_ns < time->window_end_ns)
		return NULL;
	const char *length = pool_printf(
		&pool, "%.3f s", clock_seconds(extent->last.time_ns - extent->first.time_ns));
	return error_new(is_outside ? ERROR_INPUT : ERROR_USAGE, "--time %s,%s %s; %s",
			 window->start.text, window->end.text,
			 is_outside ? "lies outside what was recorded" : "ends before it starts",
			 extent->undated ? pool_printf(&pool, "the recording is %s long", length)
					 : pool_printf(&pool, "%s (%s)",
						       spell_extent(&pool, extent), length));
}

struct error *window_resolve(const struct window *window, const origin_vec *origins,
			     struct request *request)
{
	if (!window_needs_files(window))
		return NULL;
	if (request->modes.compare)
		return refuse_trials();
	vec_each (origin, origins)
		if (request->modes.follow && origin->files.at[0].fd >= 0)
			return error_new(ERROR_USAGE,
					 "--follow cannot look ahead in a pipe; give "
					 "--time in seconds from the start, or follow a file");
	struct extent extent;
	TRY(extent_find(origins, &extent));
	if (extent.has_trials)
		return refuse_trials();
	/* The query says what is wrong with files that hold no recording. */
	if (extent.first.time_ns == TIME_NEVER)
		return NULL;
	TRY(resolve(&window->start, &extent, &request->view.time.window_start_ns));
	TRY(resolve(&window->end, &extent, &request->view.time.window_end_ns));
	return check_overlap(window, &extent, request);
}
