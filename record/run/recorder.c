#include "record/run/recorder.h"

static void hold_all(struct plan *plan, bool is_held)
{
	vec_each (group, &plan->groups)
		group->is_held = is_held && group->members.count;
}

struct error *recorder_open(struct recorder *recorder, struct plan *plan, struct collector model,
			    const struct sink_settings *settings)
{
	recorder->plan = plan;
	hold_all(plan, false);
	while (true) {
		recorder->sink = sink_new(plan, settings);
		model.plan = plan;
		model.sink = recorder->sink;
		struct error *error = collectors_open(&recorder->collectors, &model);
		if (!error || error->kind != ERROR_EXHAUSTED)
			return error;
		recorder_clear(recorder);
		TRY(plan_shrink(plan, error));
	}
}

void recorder_start(struct recorder *recorder, struct spool *spool, bool is_on)
{
	recorder->spool = spool;
	recorder->is_on = is_on;
	collectors_line_up(&recorder->collectors);
	sink_start(recorder->sink, spool);
	collectors_enable(&recorder->collectors,
			  (struct enabling){ .is_on = is_on, .begins = true });
}

void recorder_announce(struct recorder *recorder)
{
	sink_announce(recorder->sink, recorder->is_on);
	recorder_flush(recorder);
}

/* Puts the plan's holds into effect too. */
static void switch_counting(struct recorder *recorder, bool is_on)
{
	uint64_t now = sink_now(recorder->sink);
	collectors_enable(&recorder->collectors, (struct enabling){ .is_on = is_on });
	if (is_on == recorder->is_on)
		return;
	recorder->is_on = is_on;
	if (is_on)
		recorder->off_ns += now - recorder->paused_ns;
	else
		recorder->paused_ns = now;
	enum note_kind kind = is_on ? NOTE_ENABLED : NOTE_DISABLED;
	sink_put_note(recorder->sink, &(struct note){ kind, now, 0, "" });
}

void recorder_enable(struct recorder *recorder, bool is_on)
{
	hold_all(recorder->plan, false);
	if (is_on != recorder->is_on || recorder->plan->request->holds_events)
		switch_counting(recorder, is_on);
}

struct error *recorder_enable_event(struct recorder *recorder, const char *name, bool is_on)
{
	struct plan *plan = recorder->plan;
	TRY(plan_check_holding(plan, name));
	if (!recorder->is_on)
		hold_all(plan, true);
	bool is_any_on = false;
	vec_each (group, &plan->groups) {
		if (plan_is_led_by(plan, group, name))
			group->is_held = !is_on;
		is_any_on |= group->members.count && !group->is_held;
	}
	sink_put_note(recorder->sink, &(struct note){ is_on ? NOTE_ENABLED : NOTE_DISABLED,
						      sink_now(recorder->sink), 0, name });
	switch_counting(recorder, is_any_on);
	return NULL;
}

/* @tick needs only its time and, for the last, what goes with that. True if a flush is due. */
static bool take_tick(struct recorder *recorder, struct tick tick)
{
	tick.time_ns = MAX(tick.time_ns, recorder->last_tick_ns + 1);
	uint64_t off_ns = recorder->off_ns;
	if (!recorder->is_on && tick.time_ns > recorder->paused_ns)
		off_ns += tick.time_ns - recorder->paused_ns;
	tick.counted_ns = tick.time_ns - off_ns;

	collectors_tick(&recorder->collectors, &tick);
	uint64_t now = sink_now(recorder->sink);
	const uint64_t columns[TICK_COLUMNS] = {
		[TICK_TIME] = tick.time_ns,
		[TICK_SWEEP] = now > tick.time_ns ? now - tick.time_ns : 0,
		[TICK_MISSED] = recorder->missed,
		[TICK_OFF] = off_ns,
	};
	bool is_full = sink_close_tick(recorder->sink, columns);
	recorder->ticks++;
	recorder->last_tick_ns = tick.time_ns;
	collectors_after_tick(&recorder->collectors, &tick);
	return is_full;
}

void recorder_tick(struct recorder *recorder, const char *mark)
{
	bool is_full = take_tick(recorder, (struct tick){ .time_ns = sink_now(recorder->sink) });
	if (mark)
		sink_put_mark(recorder->sink, mark);
	if (is_full)
		recorder_flush(recorder);
}

void recorder_drain(struct recorder *recorder)
{
	bool is_stalled = spool_is_stalled(recorder->spool);
	collectors_drain(&recorder->collectors, is_stalled);
	sink_take_threads(recorder->sink, is_stalled);
	if (sink_wants_tick(recorder->sink)) {
		take_tick(recorder, (struct tick){ .time_ns = sink_now(recorder->sink) });
		sink_flush(recorder->sink);
	}
}

void recorder_flush(struct recorder *recorder)
{
	recorder_drain(recorder);
	sink_flush(recorder->sink);
}

void recorder_stop(struct recorder *recorder, const struct outcome *death)
{
	uint64_t end_ns = sink_now(recorder->sink);
	collectors_enable(&recorder->collectors, (struct enabling){ .ends = true });
	take_tick(recorder, (struct tick){ .time_ns = end_ns, .is_last = true, .death = death });
	collectors_finish(&recorder->collectors, recorder->last_tick_ns);
	sink_stop(recorder->sink);
	/* The outcome may be long in coming, and the reads need not wait for it. */
	if (!death)
		sink_flush(recorder->sink);
}

void recorder_clear(struct recorder *recorder)
{
	collectors_clear(&recorder->collectors);
	sink_cleanup(&recorder->sink);
}
