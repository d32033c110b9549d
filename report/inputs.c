#include "report/inputs.h"

#include "common/clock.h"

static void review_note(struct diagnostics *diagnostics, const struct note *note, bool follows)
{
	if (note->kind == NOTE_WARNING || note->kind == NOTE_GAP)
		diagnose(diagnostics, DIAG_RECORDER_WARNING, .note = note);
	else if (note->kind == NOTE_THROTTLED)
		diagnose(diagnostics, DIAG_THROTTLED);
	else if (note->kind == NOTE_LOST && follows)
		diagnose(diagnostics, DIAG_LOSING_RECORDS);
	else if (note->kind == NOTE_CPU_OFFLINE || note->kind == NOTE_CPU_ONLINE)
		diagnose(diagnostics, DIAG_CPU_HOTPLUG, .note = note);
}

static void review_failure(struct diagnostics *diagnostics, const struct recording *recording)
{
	const struct run *run = &recording->run;
	bool is_named = !run->is_timed_by_command || run->has_sides;
	if (run->has_trials)
		diagnose(diagnostics, DIAG_TRIAL_FAILED, .name = run->command,
			 .outcome = &recording->outcome);
	else
		diagnose(diagnostics, DIAG_COMMAND_FAILED, .name = is_named ? run->command : NULL,
			 .outcome = &recording->outcome);
}

static void review_outcome(struct diagnostics *diagnostics, const struct source *source)
{
	SCOPED(pool) pool = { 0 };
	const struct recording *recording = &source->recording;
	const struct outcome *outcome = &recording->outcome;
	const char *file = source->origin->name;
	if (recording->run.trial <= 1 && outcome_split_cost(outcome, &pool))
		diagnose(diagnostics, DIAG_SPLIT_COST, .outcome = outcome);
	if (recording->start_ns)
		diagnose(diagnostics, DIAG_STARTS_LATE, .file = file,
			 .time_ns = recording->start_ns);
	if (outcome->continues && !source->damage_count)
		diagnose(diagnostics, DIAG_ENDS_EARLY, .file = file);
	if (outcome_failure(outcome, &pool))
		review_failure(diagnostics, recording);
	if (outcome->records_lost)
		diagnose(diagnostics, DIAG_RECORDS_LOST, .outcome = outcome);
}

/* A reader that follows may never come to the end. */
static void review_so_far(struct diagnostics *diagnostics, const struct source *source)
{
	const char *file = source->origin->name;
	if (source->recording.start_ns)
		diagnose(diagnostics, DIAG_STARTS_LATE, .file = file,
			 .time_ns = source->recording.start_ns);
	vec_each (damage, &source->damage)
		if (damage->to_ns != TIME_NEVER)
			diagnose(diagnostics, DIAG_DAMAGE, .file = file, .damage = damage);
}

void inputs_review(struct inputs *inputs, const struct source *source, enum item item)
{
	vec_each (note, &source->notes)
		review_note(&inputs->diagnostics, note, source->options.follow);
	if (item == ITEM_END)
		review_outcome(&inputs->diagnostics, source);
	if (source->options.follow)
		review_so_far(&inputs->diagnostics, source);
}

static void review_damage(struct diagnostics *diagnostics, const struct source *source)
{
	const char *file = source->origin->name;
	/* A pass that skips the ticks cannot tell the times. */
	if (source->options.skip_ticks) {
		diagnose(diagnostics, DIAG_DAMAGE_SOMEWHERE, .file = file);
		return;
	}
	vec_each (damage, &source->damage)
		diagnose(diagnostics, DIAG_DAMAGE, .file = file, .damage = damage);
}

void inputs_close(struct inputs *inputs, struct source **source)
{
	if (*source && (*source)->damage_count) {
		inputs->is_damaged = true;
		review_damage(&inputs->diagnostics, *source);
	}
	source_cleanup(source);
}

void inputs_clear(struct inputs *inputs)
{
	origins_clear(&inputs->origins);
	diagnostics_clear(&inputs->diagnostics);
}

struct aside aside_of(struct inputs *inputs)
{
	return (struct aside){ .inputs.origins = inputs->origins, .owner = inputs };
}

void aside_list_news(const struct aside *aside, size_t most, string_vec *lines)
{
	const struct diagnostics *found = &aside->inputs.diagnostics;
	for (uint32_t i = 0; i < diagnostics_count(found) && lines->count < most; i++) {
		const char *line = diagnostics_line(found, i);
		if (intern_find(&aside->owner->diagnostics.lines, line, strlen(line)) == NONE)
			vec_push(lines, line);
	}
}

void aside_clear(struct aside *aside)
{
	struct inputs *owner = aside->owner;
	if (aside->inputs.is_damaged && !owner->is_damaged) {
		owner->is_damaged = true;
		diagnose(&owner->diagnostics, DIAG_DAMAGE_SOMEWHERE,
			 .file = owner->origins.count == 1 ? owner->origins.at->name : "a file");
	}
	diagnostics_clear(&aside->inputs.diagnostics);
}

struct error *walk_next(struct walk *walk, enum step *step)
{
	if (walk->is_in_recording) {
		enum item item;
		TRY(source_next(walk->source, &item));
		walk->is_in_recording = item != ITEM_END;
		*step = (enum step)item;
		return NULL;
	}
	for (*step = STEP_DONE; walk->origin < walk->inputs->origins.count; walk->origin++) {
		if (!walk->source)
			TRY(source_open(&walk->inputs->origins.at[walk->origin], walk->options,
					&walk->source));
		TRY(source_next_recording(walk->source, &walk->is_in_recording));
		if (walk->is_in_recording) {
			walk->recording++;
			*step = STEP_BEGIN;
			break;
		}
		inputs_close(walk->inputs, &walk->source);
	}
	return NULL;
}

void walk_clear(struct walk *walk)
{
	inputs_close(walk->inputs, &walk->source);
}
