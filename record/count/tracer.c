#include "record/count/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <uthash.h>

#include "common/clock.h"
#include "common/file.h"

struct traced {
	UT_hash_handle hh;
	uint32_t tid; /* An exec can change it. */
	struct tracked *tracked;
	counter_vec counters; /* Like the root's, or none. The root's own are borrowed. */
	bool is_new;	      /* It has not reached its first stop. */
	bool has_news;	      /* It has run since its last part. */
	uint64_t values[];    /* Its last reads. */
};

static uint64_t now_ns(const struct tracer *tracer)
{
	return clock_now() - tracer->tracker->start_ns;
}

static struct traced *find(const struct tracer *tracer, uint32_t tid)
{
	struct traced *traced;
	HASH_FIND(hh, tracer->by_tid, &tid, sizeof(tid), traced);
	return traced;
}

static void list_under(struct tracer *tracer, struct traced *traced, uint32_t tid)
{
	traced->tid = tid;
	HASH_ADD(hh, tracer->by_tid, tid, sizeof(traced->tid), traced);
}

static struct traced *add(struct tracer *tracer, struct tracked *tracked)
{
	struct traced *traced = xcalloc(1, sizeof(*traced) + tracer->width * sizeof(uint64_t));
	traced->tracked = tracked;
	list_under(tracer, traced, tracked_thread(tracked)->tid);
	return traced;
}

void tracer_start(struct tracer *tracer, const struct layout *layout, struct tracker *tracker,
		  bool is_on)
{
	struct root *root = tracker->roots->at;
	*tracer = (struct tracer){
		.layout = layout, .tracker = tracker, .root = root, .is_on = is_on
	};
	vec_each (counter, &root->counters)
		tracer->width += counter_width(counter);
	tracer->sums = xcalloc(tracer->width + 1, sizeof(*tracer->sums));
	tracer->first = add(tracer, tracker_hold(tracker, root->pid, root->tid));
	tracer->first->counters = root->counters;
	tracker_promise_ticks(tracker, tracer->first->tracked);
}

static void close_counters(struct traced *traced)
{
	vec_each (counter, &traced->counters)
		counter_close(counter);
	vec_free(&traced->counters);
}

static void discard(struct traced *traced)
{
	close_counters(traced);
	tracker_release(traced->tracked);
	free(traced);
}

/* Descriptors are given out lowest first. The last few are kept for names, marks and files. */
static bool leaves_spare_descriptors(const struct counter *counter)
{
	enum { SPARE = 8 };
	return counter->fds[counter->fd_count - 1] < sysconf(_SC_OPEN_MAX) - SPARE;
}

static struct error *open_counters(const struct tracer *tracer, struct traced *traced)
{
	vec_each (model, &tracer->root->counters) {
		struct counter counter;
		bool lacks_memory;
		TRY(counter_open(&counter, tracer->layout, model->group, USE_TASK,
				 (pid_t)traced->tid, model->cpu, &lacks_memory));
		counter.series = model->series;
		counter.is_dormant = false;
		vec_push(&traced->counters, counter);
		if (!leaves_spare_descriptors(&counter))
			return error_new(ERROR_INPUT, "out of descriptors; raise ulimit -Hn");
		if (tracer->is_on)
			counter_enable(&counter, true);
	}
	return NULL;
}

/* While it is off its CPU, so that its clocks and counters all start at the same moment. */
static void equip(struct tracer *tracer, struct traced *traced, const struct tracee_report *report)
{
	traced->is_new = false;
	tracee_await_rest(report);
	OWNED(error) error = open_counters(tracer, traced);
	if (!error) {
		tracker_promise_ticks(tracer->tracker, traced->tracked);
		return;
	}
	close_counters(traced);
	/* One that was killed at birth has nothing to count. */
	if (error->code != ESRCH) {
		tracer->uncounted++;
		tracer->refusal = error_first(tracer->refusal, TAKE(error));
	}
}

static void read_name(struct tracer *tracer, const struct traced *traced)
{
	SCOPED(pool) pool = { 0 };
	const char *comm = file_text(&pool, "/proc/%u/task/%u/comm",
				     tracked_thread(traced->tracked)->pid, traced->tid);
	if (comm)
		tracker_rename(tracer->tracker, traced->tracked, comm);
}

/* Brings its values, and the sums, up to date. False if there is nothing new. */
static bool read_counters(struct tracer *tracer, struct traced *traced)
{
	size_t at = 0;
	vec_each (counter, &traced->counters) {
		uint64_t ena_before = counter->last_ena;
		tracer->scratch.words.count = 0;
		bool is_read = counter_read(counter, &tracer->scratch, false);
		/*
		 * The first clock's ena is the thread's time on all CPUs, so it speaks for the
		 * rest, unless it has been switched off ahead of them.
		 */
		if (at == 0 && is_read && counter->last_ena == ena_before && tracer->is_on)
			return false;
		tracer->root->counters.at[vec_index(&traced->counters, counter)].has_failed |=
			counter->has_failed;
		for (size_t i = 0; tracer->scratch.words.count && i < counter_width(counter); i++) {
			uint64_t value = tracer->scratch.words.at[1 + i];
			traced->has_news |= value != traced->values[at + i];
			tracer->sums[at + i] += value - traced->values[at + i];
			traced->values[at + i] = value;
		}
		at += counter_width(counter);
	}
	return traced->has_news;
}

/* Only for the counters on which it has run. */
static void put_parts(struct tracer *tracer, struct traced *traced, enum part_kind kind,
		      uint64_t time_ns)
{
	const uint64_t *values = traced->values;
	vec_each (counter, &traced->counters) {
		if (values[COLUMN_RUN])
			tracker_put_part(tracer->tracker, kind, traced->tracked, counter, time_ns,
					 values);
		values += counter_width(counter);
	}
	traced->has_news = false;
}

/* Until the root forks, its series are its own. */
static void put_sample(struct tracer *tracer, struct traced *traced, uint64_t time_ns)
{
	if (traced->has_news && tracer->tracker->forks)
		put_parts(tracer, traced, PART_SAMPLE, time_ns);
}

static void take_death(struct tracer *tracer, struct traced *traced)
{
	uint64_t time_ns = now_ns(tracer);
	read_counters(tracer, traced);
	HASH_DEL(tracer->by_tid, traced);
	tracker_end(tracer->tracker, traced->tracked, time_ns);
	if (traced == tracer->first) {
		put_sample(tracer, traced, time_ns);
		return;
	}
	put_parts(tracer, traced, PART_EXIT, time_ns);
	if (traced->counters.count || !tracer->width)
		tracker_complete(tracer->tracker, traced->tracked);
	discard(traced);
}

static struct traced *add_child(struct tracer *tracer, const struct traced *parent, uint32_t tid)
{
	SCOPED(pool) pool = { 0 };
	uint32_t pid = parent ? tracked_thread(parent->tracked)->pid : tid;
	/* Signal 0 only asks whether the task belongs to that process. */
	if (syscall(SYS_tgkill, pid, tid, 0) != 0 && errno == ESRCH)
		pid = tid;
	const char *comm = file_text(&pool, "/proc/%u/task/%u/comm", pid, tid);
	struct traced *child =
		add(tracer, tracker_add_child(tracer->tracker, parent ? parent->tracked : NULL, pid,
					      tid, comm ?: "", now_ns(tracer)));
	child->is_new = true;
	return child;
}

/* Takes @tid off the list of early births. False if it is not there. */
static bool claim_early(struct tracer *tracer, pid_t tid, struct tracee_report *report)
{
	vec_each (birth, &tracer->early) {
		if (birth->report.tid != tid)
			continue;
		*report = birth->report;
		*birth = tracer->early.at[--tracer->early.count];
		return true;
	}
	return false;
}

static void welcome(struct tracer *tracer, const struct traced *parent, pid_t tid)
{
	struct tracee_report first_stop;
	bool is_waiting = claim_early(tracer, tid, &first_stop);
	/* It may have been adopted already, or killed and reaped. */
	if (!is_waiting && (find(tracer, (uint32_t)tid) || (kill(tid, 0) != 0 && errno == ESRCH)))
		return;
	struct traced *child = add_child(tracer, parent, (uint32_t)tid);
	if (is_waiting) {
		equip(tracer, child, &first_stop);
		tracee_resume(&first_stop);
	}
}

void tracer_adopt_orphans(struct tracer *tracer)
{
	for (size_t i = tracer->early.count; i-- > 0;)
		if (tracer->is_idle && now_ns(tracer) - tracer->early.at[i].time_ns > NS_PER_S)
			welcome(tracer, NULL, tracer->early.at[i].report.tid);
}

/* A thread that calls exec takes over the tid of its leader, whose death is never reported. */
static void take_exec(struct tracer *tracer, const struct tracee_report *report)
{
	uint32_t tid = (uint32_t)report->tid;
	struct traced *leader = find(tracer, tid),
		      *caller = find(tracer, (uint32_t)tracee_other_tid(report));
	if (caller && caller != leader) {
		take_death(tracer, leader);
		HASH_DEL(tracer->by_tid, caller);
		list_under(tracer, caller, tid);
		tracker_move(tracer->tracker, caller->tracked, tid);
	}
	if (caller)
		read_name(tracer, caller);
}

static void take_stop(struct tracer *tracer, struct traced *traced,
		      const struct tracee_report *report)
{
	enum tracee_news news = tracee_news(report);
	pid_t child = news == TRACEE_FORKED ? tracee_other_tid(report) : 0;
	if (traced->is_new)
		equip(tracer, traced, report);
	if (news == TRACEE_EXECED)
		take_exec(tracer, report);
	else if (news == TRACEE_EXITING)
		read_name(tracer, traced);
	tracee_resume(report);
	if (child)
		welcome(tracer, traced, child);
}

static void take_report(struct tracer *tracer, const struct tracee_report *report)
{
	struct traced *traced = find(tracer, (uint32_t)report->tid);
	enum tracee_news news = tracee_news(report);
	if (traced && news == TRACEE_DIED) {
		take_death(tracer, traced);
	} else if (traced) {
		take_stop(tracer, traced, report);
	} else if (news == TRACEE_STOPPED) {
		vec_push(&tracer->early, { *report, now_ns(tracer) });
	} else {
		/* It was killed before it ever ran. */
		claim_early(tracer, report->tid, &(struct tracee_report){ 0 });
		if (news != TRACEE_DIED)
			tracee_resume(report);
	}
}

bool tracer_serve(struct tracer *tracer, struct tracee_report *death)
{
	enum { MOST_REPORTS = 64 };
	struct tracee_report report;
	for (int count = 0; count < MOST_REPORTS; count++) {
		tracer->is_idle = !tracee_poll(&report);
		if (tracer->is_idle)
			return false;
		take_report(tracer, &report);
		if ((uint32_t)report.tid == tracer->root->pid &&
		    tracee_news(&report) == TRACEE_DIED) {
			*death = report;
			return true;
		}
	}
	/* A storm of forks must not hold up the ticks, so we come back for the rest. */
	raise(SIGCHLD);
	return false;
}

void tracer_enable(struct tracer *tracer, bool is_on)
{
	tracer->is_on = is_on;
	for (struct traced *traced = tracer->by_tid; traced; traced = traced->hh.next)
		if (traced != tracer->first)
			vec_each (counter, &traced->counters)
				counter_enable(counter, is_on);
}

void tracer_read(struct tracer *tracer, struct tick_log *log, uint64_t time_ns)
{
	for (struct traced *traced = tracer->by_tid; traced; traced = traced->hh.next) {
		if (read_counters(tracer, traced))
			read_name(tracer, traced);
		put_sample(tracer, traced, time_ns);
	}
	const uint64_t *sums = tracer->sums;
	vec_each (counter, &tracer->root->counters) {
		uint32_t width = counter_width(counter);
		if (!counter->is_dormant || sums[COLUMN_RUN])
			memcpy(tick_log_add(log, counter->series, width), sums,
			       width * sizeof(*sums));
		sums += width;
	}
}

void tracer_finish(struct tracer *tracer)
{
	for (struct traced *traced = tracer->by_tid; traced; traced = traced->hh.next) {
		tracer->tracker->alive += traced != tracer->first;
		tracee_interrupt((pid_t)traced->tid);
	}
	vec_each (birth, &tracer->early)
		tracee_detach(&birth->report);
	tracer->early.count = 0;
}

void tracer_clear(struct tracer *tracer)
{
	if (!tracer->layout)
		return;
	struct traced *next = tracer->by_tid;
	HASH_CLEAR(hh, tracer->by_tid);
	for (struct traced *traced; (traced = next);) {
		next = traced->hh.next;
		if (traced != tracer->first)
			discard(traced);
	}
	tracer->first->counters = (counter_vec){ 0 };
	discard(tracer->first);
	vec_free(&tracer->early);
	free(tracer->sums);
	tick_log_clear(&tracer->scratch);
	error_free(tracer->refusal);
	*tracer = (struct tracer){ 0 };
}
