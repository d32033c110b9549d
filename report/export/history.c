#include "report/export/history.h"

#include "common/text.h"

struct life_id {
	uint32_t round, pid, incarnation;
};

/* Of one recording. */
struct reading {
	struct history *history;
	const struct recording *recording;
	uint32_t origin, round;
	uint64_t offset_ns;
	size_t first_life;
	uint32_t last_mark;
	struct intern threads; /* The id of each life from @first_life on. */
	struct intern pids;
	u32_vec process_of_pid; /* The latest. */
};

static void reading_clear(struct reading *reading)
{
	intern_clear(&reading->threads);
	intern_clear(&reading->pids);
	vec_free(&reading->process_of_pid);
}

/* As the query's catalog spells it. */
static const char *keep_text(struct history *history, const char *text)
{
	AUTO_FREE char *valid = text_escape(text ?: "", ESCAPE_INVALID);
	return intern_key(&history->texts, intern_text(&history->texts, valid));
}

static struct life *find_life(const struct reading *reading, uint64_t id)
{
	const uint32_t index = intern_find(&reading->threads, &id, sizeof(id));
	return index == NONE ? NULL : &reading->history->lives.at[reading->first_life + index];
}

/* Only a recording with slices names a thread's process. Others list its first thread first. */
static uint32_t find_process(struct reading *reading, const struct thread *thread, uint32_t own)
{
	const struct life *kin = find_life(reading, thread->process ?: thread->parent);
	const uint32_t pid = intern_add(&reading->pids, &thread->pid, sizeof(thread->pid));
	if (pid == reading->process_of_pid.count)
		vec_push(&reading->process_of_pid, own);
	if (kin && kin->pid == thread->pid && thread->process != thread->id)
		reading->process_of_pid.at[pid] = kin->process;
	else if (thread->tid == thread->pid)
		reading->process_of_pid.at[pid] = own;
	return reading->process_of_pid.at[pid];
}

static struct life *add_life(struct reading *reading, const struct thread *thread)
{
	struct history *history = reading->history;
	const uint32_t own = (uint32_t)history->lives.count;
	const struct life_id id = { reading->round, thread->pid, (uint32_t)thread->id };
	const uint32_t known = intern_add(&history->ids, &id, sizeof(id));
	if (known == history->life_of_id.count)
		vec_push(&history->life_of_id, NONE);
	struct life *life = vec_push(&history->lives,
				     { .pid = thread->pid,
				       .process = find_process(reading, thread, own),
				       .twin = history->life_of_id.at[known],
				       .birth_ns = reading->offset_ns + thread->birth_ns,
				       .host = keep_text(history, reading->recording->machine.host),
				       .args = "" });
	history->life_of_id.at[known] = own;
	intern_add(&reading->threads, &thread->id, sizeof(thread->id));
	return life;
}

static void take_thread(struct reading *reading, const struct thread *thread)
{
	if (thread->flags & THREAD_FORGOTTEN)
		return;
	struct life *life = find_life(reading, thread->id) ?: add_life(reading, thread);
	life->tid = thread->tid;
	life->exit_ns =
		thread->flags & THREAD_EXITED ? reading->offset_ns + thread->exit_ns : TIME_NEVER;
	if (thread->args && *thread->args && strcmp(life->args, thread->args) != 0)
		life->args = keep_text(reading->history, thread->args);
	const char *comm = keep_text(reading->history, thread->comm);
	const struct naming *last =
		life->names.count ? &life->names.at[life->names.count - 1] : NULL;
	if (!last || last->comm != comm || last->tid != thread->tid)
		vec_push(&life->names,
			 { reading->offset_ns + thread->since_ns, comm, thread->tid });
}

static void take_note(struct reading *reading, const struct note *note)
{
	struct history *history = reading->history;
	const uint64_t time_ns = reading->offset_ns + note->time_ns;
	if (note->kind == NOTE_MARK) {
		if (reading->last_mark != NONE)
			history->notices.at[reading->last_mark].end_ns = time_ns;
		reading->last_mark = (uint32_t)history->notices.count;
	}
	vec_push(&history->notices, { note->kind, reading->origin, reading->round, time_ns,
				      note->number, TIME_NEVER, keep_text(history, note->text) });
}

/* A keyframe lists the threads that live, so of slices only those in the window need be read. */
static void skip_ahead(const struct reading *reading, struct source *source,
		       const struct view_time *time)
{
	const struct slices *slices = &source->slices;
	const uint64_t start_ns = time->window_start_ns;
	/* The window's ends move to the nearest tick. */
	const uint64_t slack_ns = reading->recording->run.interval_ns + NS_PER_S;
	if (!reading->recording->run.has_slices)
		source_skip_to(source, TIME_NEVER, SPAN_HAS_NOTES | SPAN_HAS_PARTS);
	else if (slices->times.count &&
		 reading->offset_ns + slices->times.at[0] > time->window_end_ns)
		source_skip_to(source, TIME_NEVER, 0);
	else
		source_skip_to(source, start_ns - MIN(start_ns, reading->offset_ns + slack_ns),
			       SPAN_HAS_LASTING_NOTES);
}

static struct error *read_recording(struct reading *reading, struct source *source,
				    const struct view_time *time)
{
	for (enum item item = ITEM_NOTES; item != ITEM_END;) {
		skip_ahead(reading, source, time);
		TRY(source_next(source, &item));
		vec_each (note, &source->notes)
			take_note(reading, note);
		if (item == ITEM_SLICES)
			vec_each (thread, &source->slices.threads)
				take_thread(reading, thread);
	}
	vec_each (thread, &reading->recording->threads) {
		take_thread(reading, thread);
		reading->history->may_lag |=
			thread->root != thread->id && !(thread->flags & THREAD_READ_AT_TICKS);
	}
	return NULL;
}

static uint64_t find_offset(const struct query *query, const struct recording *recording)
{
	const uint64_t wall_ns = recording->run.wall_ns;
	return query_sites(query)->count > 1 ? wall_ns - MIN(wall_ns, query_first_wall_time(query))
					     : 0;
}

/* The query meets any damage too, and reports it. */
static struct error *read_origin(struct history *history, const struct origin *origin,
				 uint32_t index, const struct query *query, uint32_t rounds)
{
	OWNED(source) source = NULL;
	TRY(source_open(origin, (struct source_options){ .skip_ticks = true }, &source));
	for (uint32_t round = 1; round <= rounds; round++) {
		bool is_found;
		TRY(source_next_recording(source, &is_found));
		if (!is_found)
			break;
		SCOPED(reading) reading = { .history = history,
					    .recording = &source->recording,
					    .origin = index,
					    .round = round,
					    .offset_ns = find_offset(query, &source->recording),
					    .first_life = history->lives.count,
					    .last_mark = NONE };
		TRY(read_recording(&reading, source, &query_view(query)->time));
	}
	return NULL;
}

/* Their rows are summed, so each gets the lifetime of them all. */
static void join_twins(struct life *lives, uint32_t first)
{
	struct life all = lives[first];
	if (all.twin == NONE)
		return;
	for (uint32_t twin = first; twin != NONE; twin = lives[twin].twin) {
		all.is_confusable |= lives[twin].names.count > 1;
		all.birth_ns = MIN(all.birth_ns, lives[twin].birth_ns);
		all.exit_ns = MAX(all.exit_ns, lives[twin].exit_ns);
		all.process_exit_ns = MAX(all.process_exit_ns, lives[twin].process_exit_ns);
	}
	for (uint32_t twin = first; twin != NONE; twin = lives[twin].twin) {
		lives[twin].has_twins = true;
		lives[twin].is_confusable = all.is_confusable;
		lives[twin].birth_ns = all.birth_ns;
		lives[twin].exit_ns = all.exit_ns;
		lives[twin].process_exit_ns = all.process_exit_ns;
	}
}

struct error *history_read(struct history *history, struct inputs *inputs,
			   const struct query *query, uint32_t rounds)
{
	vec_each (origin, &inputs->origins)
		TRY(read_origin(history, origin, vec_index(&inputs->origins, origin), query,
				inputs->origins.count > 1 ? 1 : rounds));
	vec_each (life, &history->lives) {
		struct life *first = &history->lives.at[life->process];
		first->process_exit_ns = MAX(first->process_exit_ns, life->exit_ns);
	}
	vec_each (first, &history->life_of_id)
		join_twins(history->lives.at, *first);
	return NULL;
}

const struct naming *life_name_at(const struct life *life, uint64_t time_ns)
{
	size_t low = 0, high = life->names.count;
	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;
		if (life->names.at[middle].since_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return &life->names.at[low];
}

static bool was_named(const struct life *life, const char *comm)
{
	vec_each (naming, &life->names)
		if (strcmp(naming->comm, comm) == 0)
			return true;
	return false;
}

const struct life *history_find(const struct history *history, const struct query *query,
				const struct row *row)
{
	const int32_t pid = row->place->id[KEY_PID];
	const struct life_id id = { query_round(query), pid == ID_ABSENT ? 0 : (uint32_t)pid,
				    row->place->incarnation };
	const uint32_t known = intern_find(&history->ids, &id, sizeof(id));
	if (known == NONE || place_has_no_owner(row->place))
		return NULL;
	const char *comm = query_row_text(query, row, KEY_COMM);
	const struct life *life = &history->lives.at[history->life_of_id.at[known]];
	while (life->twin != NONE && !was_named(life, comm))
		life = &history->lives.at[life->twin];
	return life;
}

void history_clear(struct history *history)
{
	vec_each (life, &history->lives)
		vec_free(&life->names);
	vec_free(&history->lives);
	vec_free(&history->notices);
	intern_clear(&history->texts);
	intern_clear(&history->ids);
	vec_free(&history->life_of_id);
}
