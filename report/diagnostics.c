#include "report/diagnostics.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"
#include "report/keys.h"

enum { MOST_LINES = 200 };

static const char *word_lost_time(struct pool *pool, const struct damage *damage)
{
	double from = clock_seconds(damage->from_ns);
	if (damage->to_ns != TIME_NEVER)
		return pool_printf(pool,
				   "reads between %.6f s and %.6f s are lost; their counts fall in "
				   "the next interval, but not under their threads or regions",
				   from, clock_seconds(damage->to_ns));
	if (strcmp(damage->what, DAMAGE_STILL_RECORDING) == 0)
		return pool_printf(
			pool,
			"this is incomplete, and ends at %.6f s; rep --follow waits for the rest",
			from);
	return pool_printf(pool, "the recording is incomplete; anything after %.6f s is lost",
			   from);
}

static const char *word_damage(struct pool *pool, const char *file, const struct damage *damage)
{
	const char *which = damage->recording
				    ? pool_printf(pool, " (recording %u)", damage->recording + 1)
				    : "";
	return pool_printf(pool, "%s: %s at byte %" PRIu64 "%s: %s", file, damage->what,
			   damage->offset, which, word_lost_time(pool, damage));
}

static const char *word_machine(struct pool *pool, const struct machine *machine)
{
	return pool_printf(pool, "%s (%s, Linux %s)", machine->host, machine->cpuid,
			   machine->kernel);
}

static const char *word_losses(struct pool *pool, const bool *losses)
{
	static const char *const names[LOSSES] = {
		[LOSS_TIME_OF_DAY] = "the time of day",
		[LOSS_THREADS] = "which thread made each count",
		[LOSS_UNKNOWN_CPUS] =
			"that some events were kept on no CPU (it has them on the first)",
		[LOSS_REGIONS] = "regions",
		[LOSS_NOTES] = "marks and notes",
		[LOSS_GAPS] = "that some counts are partial (read from it, they will look exact)",
		[LOSS_METRICS] = "metric definitions",
		[LOSS_CGROUPS] = "the names of cgroups",
		[LOSS_EVENT_FLAGS] = "which events are per-package, snapshots or unable to fire",
		[LOSS_TRIALS] = "every trial but the first",
	};
	SCOPED(buffer) list = { 0 };
	for (enum loss loss = 0; loss < LOSSES; loss++)
		if (losses[loss])
			buffer_printf(&list, "%s%s", list.count ? "; " : "", names[loss]);
	return pool_printf(pool, "perf.data leaves out: %s", buffer_string(&list));
}

static const char *word_change(struct pool *pool, const char *name, const struct regression *change)
{
	return pool_printf(pool, "%s went from %s to %s with '%s'", name,
			   unit_spell(pool, change->base, change->unit),
			   unit_spell(pool, change->value, change->unit), change->side);
}

/* With no default, so that the compiler names a kind that has no words. */
static const char *word(struct pool *pool, const struct diagnostic *d)
{
	switch (d->kind) {
	case DIAG_RECORDER_WARNING:
		return d->note->text;
	case DIAG_THROTTLED:
		return THROTTLED;
	case DIAG_CPU_HOTPLUG:
		return pool_printf(pool, "CPU %" PRIu64 " %s at %.3f s", d->note->number,
				   d->note->kind == NOTE_CPU_ONLINE ? "came online"
								    : "went offline",
				   clock_seconds(d->note->time_ns));
	case DIAG_SPLIT_COST:
		return outcome_split_cost(d->outcome, pool);
	case DIAG_STARTS_LATE:
		return pool_printf(pool,
				   "%s starts %.3f s into its run; name the earlier files of its "
				   "set too, for the rest",
				   d->file, clock_seconds(d->time_ns));
	case DIAG_ENDS_EARLY:
		return pool_printf(
			pool, "%s ends before its run does; later files of its set have the rest",
			d->file);
	case DIAG_TRIAL_FAILED:
		return pool_printf(pool, "'%s' %s in some trials; --per-trial shows each", d->name,
				   outcome_failure(d->outcome, pool));
	case DIAG_COMMAND_FAILED:
		return pool_printf(pool, "%s %s",
				   d->name ? pool_printf(pool, "'%s'", d->name) : "the command",
				   outcome_failure(d->outcome, pool));
	case DIAG_TIME_UNCOUNTED:
		return pool_printf(pool,
				   "'%s' took %.3f s user and %.3f s sys, but was counted for only "
				   "%.3f s, so the counts are partial; it may have run a setuid "
				   "program, or left its cgroup. rec -a as root counts everything",
				   d->name, clock_seconds(d->uncounted->outcome->user_ns),
				   clock_seconds(d->uncounted->outcome->system_ns),
				   clock_seconds(d->uncounted->counted_ns));
	case DIAG_RECORDS_LOST:
		return pool_printf(
			pool,
			"%" PRIu64
			" records of threads were lost; totals are right, and what they held is in "
			"the row '%s'; a thread whose renaming was lost has its earlier name",
			d->outcome->records_lost, key_table[KEY_COMM].remainder);
	case DIAG_LOSING_RECORDS:
		return "records of threads are being lost, so rows by thread lack counts";
	case DIAG_DAMAGE:
		return word_damage(pool, d->file, d->damage);
	case DIAG_DAMAGE_SOMEWHERE:
		return pool_printf(
			pool, "%s is damaged or cut short; rep --check says what is lost", d->file);
	case DIAG_WENT_BACKWARDS:
		return pool_printf(
			pool, "%s: a counter went backwards before %.6f s; that step is left out",
			d->file, clock_seconds(d->time_ns));
	case DIAG_THREADS_ALIVE:
		return pool_printf(
			pool,
			"threads that were still alive at the end (%" PRIu64
			") have lagged rows, and the rest of their counts is in the row '%s'",
			d->outcome->threads_alive, key_table[KEY_COMM].remainder);
	case DIAG_THREADS_LAG:
		return "a thread born during the run is read at its exit, and at most once for "
		       "each rec -I of its own CPU time, so lagged counts can fall in a much later "
		       "bin; for exact histories, record with rec --ptrace, or as root with "
		       "--collector=switch, or attach later with rec -p";
	case DIAG_MIXED_SLICES:
		return SLICES_WERE_MIXED;
	case DIAG_NOT_BY_CPU:
		return "events that took turns on the counters were not kept by CPU, so they are "
		       "unattributed, and under -C not counted; record fewer at once, or use rec "
		       "-a or --own-cgroup";
	case DIAG_NOT_BY_THREAD:
		return pool_printf(pool,
				   "events that took turns on the counters were not kept by "
				   "thread, so they are in the row '%s', which -p and -t leave "
				   "out; record fewer at once, or use rec --ptrace, or as root "
				   "--collector=switch",
				   key_table[KEY_COMM].remainder);
	case DIAG_NO_REGION_ENTERED:
		return "no region was entered; the command must call recrep_begin()";
	case DIAG_NO_REGION_IN_TRIAL:
		return "in one trial or more, no region was entered; the command must call "
		       "recrep_begin()";
	case DIAG_REGIONS_UNTIMED:
		return "regions that were recorded through the first librecrep have no wall time, "
		       "and so no duration_time; link the program with this one";
	case DIAG_REGION_COST:
		return pool_printf(pool, "each entry adds about %g%s%s to a region's count of %s",
				   (double)d->note->number * d->event->scale,
				   *d->event->unit ? " " : "", d->event->unit, d->note->text);
	case DIAG_USER_MODE_ONLY:
		return "only user mode was counted (:u), for want of permission; events that "
		       "happen in the kernel, such as context switches, are not counted";
	case DIAG_RSS_OF_RECORDER:
		return "a partial max_rss may be too high: the command was no larger than the copy "
		       "of the recorder that started it";
	case DIAG_OVERFLOW:
		return pool_printf(pool, "%s has no value: its sum does not fit in 64 bits",
				   d->name);
	case DIAG_EVENT_NEVER_RAN:
		return pool_printf(pool,
				   "%s never ran in some rows: it got no turn on a counter; use "
				   "longer bins or fewer events",
				   d->name);
	case DIAG_GROUP_NEVER_RAN:
		return "a group never ran in some rows: a group needs a free counter for every "
		       "member at once, and the NMI watchdog may hold one; split the group, or "
		       "sysctl kernel.nmi_watchdog=0";
	case DIAG_INSTANCE_MISSING:
		return pool_printf(pool,
				   "%s was not counted on every PMU, or at the same levels in "
				   "every file; see rep --info",
				   d->name);
	case DIAG_INPUTS_MULTIPLEXED:
		return pool_printf(pool,
				   "the inputs of %s were multiplexed apart, so it compares "
				   "different stretches of time; record them as one {group}",
				   d->name);
	case DIAG_RATE_OF_USER_MODE:
		return "rates of user-mode counts are per second of a clock that includes kernel "
		       "time";
	case DIAG_METRIC_REDEFINED:
		return pool_printf(
			pool, "%s has several definitions; the first is used for every file: %s",
			d->name, d->metric->expr);
	case DIAG_METRIC_LEFT_OUT:
		return d->cause->message;
	case DIAG_METRICS_LEFT_OUT:
		return pool_printf(pool, "part of %s is left out: %s", d->name, d->cause->message);
	case DIAG_TABLES_UNUSABLE:
		return pool_printf(pool, "RECREP_TABLES: %s", d->cause->message);
	case DIAG_THRESHOLD_IGNORED:
		return pool_printf(pool, "a MetricThreshold is ignored: %s", d->cause->message);
	case DIAG_SAME_RUN:
		return "some files hold the same run, which is therefore counted more than once";
	case DIAG_RUNS_ADDED:
		return pool_printf(
			pool, "separate runs on %s are added up; rep --compare keeps them apart",
			d->name);
	case DIAG_RUNS_AVERAGED:
		return pool_printf(pool,
				   "separate runs on %s are averaged as trials of one command; rep "
				   "--compare keeps them apart",
				   d->name);
	case DIAG_IDS_DIFFER:
		return "ids differ from trial to trial; --per-comm matches threads by name";
	case DIAG_TRIAL_CUT_SHORT:
		return "a trial that was cut short is left out of the mean; --per-trial shows it";
	case DIAG_MACHINES_DIFFER:
		return pool_printf(
			pool, "the sides differ in machine: %s is from %s, %s from %s",
			d->sides->first.file, word_machine(pool, d->sides->first.machine),
			d->sides->other.file, word_machine(pool, d->sides->other.machine));
	case DIAG_LEVELS_DIFFER:
		return pool_printf(
			pool, "the sides differ in privilege level for %s: %s against %s", d->name,
			event_levels(d->sides->first.event), event_levels(d->sides->other.event));
	case DIAG_ENCODINGS_DIFFER:
		return pool_printf(pool, "the sides differ in the encoding of %s", d->name);
	case DIAG_ONE_TRIAL:
		return "one trial says nothing about noise, so there is no verdict; record each "
		       "side with rec -r 10";
	case DIAG_NO_BASELINE:
		return pool_printf(pool, "some rows of %s have no counterpart in the baseline",
				   d->name);
	case DIAG_NOT_JUDGED:
		return pool_printf(pool, "--fail-above passes over rows with no verdict: %s",
				   d->name);
	case DIAG_NONE_IS_BETTER_HIGHER:
		return pool_printf(pool,
				   "--higher-is-better names '%s', which no row is called, so "
				   "lower is still taken for better",
				   d->name);
	case DIAG_HEAVY_TAIL:
		return pool_printf(
			pool, "%s, but in too few trials to fail the gate; --per-trial shows them",
			word_change(pool, d->name, d->regression));
	case DIAG_INCONCLUSIVE:
		return pool_printf(pool,
				   "inconclusive: in some rows these trials could not have shown a "
				   "change of %g%%; record more, or judge fewer rows with -e",
				   d->limit_percent);
	case DIAG_REGRESSION:
		return pool_printf(pool, "regression: %s, past --fail-above %g",
				   word_change(pool, d->name, d->regression),
				   d->regression->limit_percent);
	case DIAG_PERF_LACKS_STATE:
		return pool_printf(
			pool,
			"some rows are %s, which perf's columns cannot say; --format=csv does",
			state_name(d->state));
	case DIAG_PROMETHEUS_ROUNDS:
		return pool_printf(pool, "%s passes 2^53, past which Prometheus rounds", d->name);
	case DIAG_OPENMETRICS_ESTIMATE:
		return pool_printf(pool,
				   "%s is an estimate, which OpenMetrics cannot say; it is the sum "
				   "of its intervals",
				   d->name);
	case DIAG_OPENMETRICS_PARTIAL:
		return pool_printf(pool,
				   "%s is partial in some intervals, which its series cannot say",
				   d->name);
	case DIAG_TOO_MANY_SERIES:
		return "some rows are summed under the label overflow=\"1\"; raise --max-series, "
		       "or choose events with -e, or group by less";
	case DIAG_PERF_DATA_LOSSES:
		return word_losses(pool, d->losses);
	}
	abort();
}

static bool passes_filter(const struct diagnostics *diagnostics, enum diagnostic_kind kind)
{
	switch (kind) {
	case DIAG_DAMAGE:
	case DIAG_DAMAGE_SOMEWHERE:
	case DIAG_METRIC_LEFT_OUT:
	case DIAG_NOT_JUDGED:
	case DIAG_NONE_IS_BETTER_HIGHER:
	case DIAG_HEAVY_TAIL:
	case DIAG_INCONCLUSIVE:
	case DIAG_REGRESSION:
		return true;
	/* The recorder has said these, the rows or the exit status do, or perf's users know. */
	case DIAG_RECORDER_WARNING:
	case DIAG_COMMAND_FAILED:
	case DIAG_USER_MODE_ONLY:
	case DIAG_RATE_OF_USER_MODE:
	case DIAG_INPUTS_MULTIPLEXED:
	case DIAG_SPLIT_COST:
	case DIAG_PERF_DATA_LOSSES:
		return diagnostics->filter == SAY_ALL;
	default:
		return diagnostics->filter != SAY_ONLY_VITAL;
	}
}

void diagnostics_add(struct diagnostics *diagnostics, const struct diagnostic *diagnostic)
{
	if (!passes_filter(diagnostics, diagnostic->kind))
		return;
	SCOPED(pool) pool = { 0 };
	const char *words = diagnostics_count(diagnostics) < MOST_LINES
				    ? word(&pool, diagnostic)
				    : "there is more to say; see rep --info";
	AUTO_FREE char *line = text_escape(words, ESCAPE_LINE);
	intern_text(&diagnostics->lines, line);
	if (diagnostics->prints_at_once)
		diagnostics_print(diagnostics);
}

uint32_t diagnostics_count(const struct diagnostics *diagnostics)
{
	return intern_count(&diagnostics->lines);
}

const char *diagnostics_line(const struct diagnostics *diagnostics, uint32_t index)
{
	return intern_key(&diagnostics->lines, index);
}

void diagnostics_print(struct diagnostics *diagnostics)
{
	for (; diagnostics->printed < diagnostics_count(diagnostics); diagnostics->printed++)
		say("%s", diagnostics_line(diagnostics, diagnostics->printed));
}

void diagnostics_clear(struct diagnostics *diagnostics)
{
	intern_clear(&diagnostics->lines);
}
