#include "report/inputs.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"

enum { MOST_REMARKS = 200 };

void inputs_remark(struct inputs *inputs, const char *fmt, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(fmt);
	AUTO_FREE char *line = text_escape(text, ESCAPE_LINE);
	bool has_room = intern_count(&inputs->remarks) < MOST_REMARKS;
	intern_text(&inputs->remarks, has_room ? line : "there is more to say; see rep --info");
}

static void review_note(struct inputs *inputs, const struct note *note)
{
	if (note->kind == NOTE_WARNING)
		inputs_remark(inputs, "%s", note->text);
	else if (note->kind == NOTE_THROTTLED)
		inputs_remark(inputs,
			      "the kernel throttled the samples of threads, so counts may be "
			      "wrong; record again with a longer -I or with --split=cpu");
	else if (note->kind == NOTE_CPU_OFFLINE || note->kind == NOTE_CPU_ONLINE)
		inputs_remark(inputs, "CPU %" PRIu64 " %s at %.3f s", note->number,
			      note->kind == NOTE_CPU_ONLINE ? "came online" : "went offline",
			      clock_seconds(note->time_ns));
}

void inputs_review(struct inputs *inputs, const struct source *source, enum item item)
{
	vec_each (note, &source->notes)
		review_note(inputs, note);
	if (item != ITEM_END)
		return;
	SCOPED(pool) pool = { 0 };
	const struct recording *recording = &source->recording;
	const char *cost = outcome_split_cost(&recording->outcome, &pool);
	if (cost && recording->run.trial <= 1)
		inputs_remark(inputs, "%s", cost);
	if (recording->start_ns)
		inputs_remark(inputs,
			      "%s starts %.3f s into its run; name the earlier files of its set "
			      "too, for the rest",
			      source->origin->name, clock_seconds(recording->start_ns));
	if (recording->outcome.continues && !source->damage_count)
		inputs_remark(inputs,
			      "%s ends before its run does; later files of its set have the rest",
			      source->origin->name);
	if (recording->run.has_trials && recording->outcome.status)
		inputs_remark(inputs,
			      "'%s' ended with status %u in some trials; --per-trial shows each",
			      recording->run.command, recording->outcome.status);
	if (recording->outcome.records_lost)
		inputs_remark(
			inputs,
			"%" PRIu64 " records of threads were lost; totals are right, and "
			"what they held is in the row 'other'; a thread whose renaming was lost "
			"has its earlier name",
			recording->outcome.records_lost);
}

static void remark_damage(struct inputs *inputs, const struct source *source,
			  const struct damage *damage)
{
	SCOPED(pool) pool = { 0 };
	const char *loss;
	if (damage->to_ns == TIME_NEVER && strcmp(damage->what, DAMAGE_STILL_RECORDING) == 0)
		loss = pool_printf(
			&pool,
			"this is incomplete, and ends at %.6f s; rep --follow waits for the rest",
			clock_seconds(damage->from_ns));
	else if (damage->to_ns != TIME_NEVER)
		loss = pool_printf(&pool,
				   "reads between %.6f s and %.6f s are lost; their counts fall in "
				   "the next interval, but not under their threads or regions",
				   clock_seconds(damage->from_ns), clock_seconds(damage->to_ns));
	else
		loss = pool_printf(&pool,
				   "the recording is incomplete; anything after %.6f s is lost",
				   clock_seconds(damage->from_ns));
	inputs_remark(inputs, "%s: %s at byte %" PRIu64 "%s: %s", source->origin->name,
		      damage->what, damage->offset,
		      damage->recording
			      ? pool_printf(&pool, " (recording %u)", damage->recording + 1)
			      : "",
		      loss);
}

void inputs_close(struct inputs *inputs, struct source **source)
{
	if (*source) {
		inputs->is_damaged |= (*source)->damage_count > 0;
		/* A pass that skips the ticks cannot tell the times. */
		if ((*source)->options.skip_ticks && (*source)->damage_count)
			inputs_remark(inputs,
				      "%s is damaged or cut short; rep --check says what is lost",
				      (*source)->origin->name);
		else
			vec_each (damage, &(*source)->damage)
				remark_damage(inputs, *source, damage);
	}
	source_cleanup(source);
}

void inputs_say_remarks(const struct inputs *inputs)
{
	for (uint32_t i = 0; i < intern_count(&inputs->remarks); i++)
		say("%s", (const char *)intern_key(&inputs->remarks, i));
}

void inputs_clear(struct inputs *inputs)
{
	origins_clear(&inputs->origins);
	intern_clear(&inputs->remarks);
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
