#include "report/browse/question.h"

#include "report/options.h"

static uint64_t end_of(const struct question *question, struct range range)
{
	return MIN(question->end_ns, range.end_ns);
}

struct request question_request(const struct question *question, struct range range)
{
	struct request request = question->request;
	struct view_time *time = &request.view.time;
	*time = (struct view_time){ .has_totals = true, .window_end_ns = TIME_NEVER };
	if (question->length_ns) {
		time->window_end_ns = MAX(end_of(question, range), 1);
		time->window_start_ns =
			time->window_end_ns - MIN(time->window_end_ns, question->length_ns);
	}
	return request;
}

static void leave_whole_run(struct question *question, struct range range)
{
	question->length_ns = question->length_ns ?: MAX(question->usual_length_ns, range.tick_ns);
}

/* A window that reaches the end stays with it. */
static void set_end(struct question *question, struct range range, uint64_t end_ns)
{
	end_ns = MAX(end_ns, range.start_ns + question->length_ns);
	question->end_ns = end_ns >= range.end_ns ? TIME_NEVER : end_ns;
}

void question_step(struct question *question, struct range range, int64_t steps)
{
	if (!question->length_ns) {
		question_go_to(question, range, steps > 0 ? 0 : TIME_NEVER);
		return;
	}
	const uint64_t end_ns = end_of(question, range);
	const uint64_t distance_ns = (uint64_t)llabs(steps) * question->length_ns;
	set_end(question, range,
		steps > 0 ? end_ns + distance_ns : end_ns - MIN(end_ns, distance_ns));
}

void question_leap(struct question *question, struct range range, int direction)
{
	const uint64_t tenth_ns = (range.end_ns - range.start_ns) / 10;
	question_step(question, range,
		      direction * (int64_t)MAX(tenth_ns / MAX(question->length_ns, 1), 1));
}

void question_go_to(struct question *question, struct range range, uint64_t time_ns)
{
	leave_whole_run(question, range);
	set_end(question, range, MIN(time_ns, range.end_ns) + question->length_ns);
}

void question_set_window(struct question *question, struct range range, uint64_t start_ns,
			 uint64_t end_ns)
{
	end_ns = MIN(end_ns, range.end_ns);
	question->length_ns = MAX(end_ns - MIN(end_ns, MAX(start_ns, range.start_ns)), 1);
	set_end(question, range, end_ns);
}

void question_zoom(struct question *question, struct range range, bool is_in)
{
	const uint64_t tick_ns = range.tick_ns, whole_ns = range.end_ns - range.start_ns;
	const uint64_t old_ns = question->length_ns ?: whole_ns;
	const uint64_t new_ns = is_in ? MAX(old_ns / 2 / tick_ns, 1) * tick_ns : 2 * old_ns;
	if (new_ns >= whole_ns) {
		question->length_ns = 0;
		return;
	}
	const bool stays_at_end = question->length_ns && question->end_ns == TIME_NEVER;
	const uint64_t end_ns = question->length_ns ? end_of(question, range) : range.end_ns;
	const uint64_t middle_ns = end_ns - MIN(end_ns, old_ns / 2);
	question->length_ns = new_ns;
	if (!stays_at_end)
		set_end(question, range,
			(middle_ns + new_ns / 2 + tick_ns / 2) / tick_ns * tick_ns);
}

void question_group_by(struct question *question, enum key key)
{
	struct view *view = &question->request.view;
	view->keeps = (view->keeps & KEEP(PMU)) | (key == KEYS ? 0 : keys_of_flag(key));
}

enum key question_grouping(const struct question *question)
{
	static const enum key narrowest_first[] = { KEY_TID, KEY_PID,  KEY_COMM,   KEY_CGROUP,
						    KEY_CPU, KEY_CORE, KEY_CACHE,  KEY_CLUSTER,
						    KEY_DIE, KEY_NODE, KEY_SOCKET, KEY_REGION,
						    KEY_HOST };
	for (size_t i = 0; i < ARRAY_SIZE(narrowest_first); i++)
		if (keys_have(question->request.view.keeps, narrowest_first[i]))
			return narrowest_first[i];
	return KEYS;
}

const char *question_flag_of_rows(enum key key)
{
	static const char *const flags[KEYS + 1] = {
		[KEY_PID] = "-p", [KEY_TID] = "-t", [KEY_COMM] = "--comm", [KEY_CGROUP] = "-G"
	};
	return key < KEYS && key_table[key].side == SIDE_CPU ? "-C" : flags[key];
}

struct error *question_filter(struct question *question, struct pool *pool, const char *flag,
			      const char *value)
{
	struct view_filter *filter = &question->request.view.filter, given = { 0 };
	if (*value)
		TRY(options_parse_filter(pool, flag, value, &given));
	if (strcmp(flag, "-C") == 0) {
		filter->cpus = given.cpus;
	} else if (strcmp(flag, "-G") == 0) {
		filter->cgroups = given.cgroups;
	} else if (strcmp(flag, "--comm") == 0) {
		filter->comms = given.comms;
	} else {
		/* A thread passes if it is in either list, so one replaces both. */
		filter->pids = given.pids;
		filter->tids = given.tids;
	}
	return NULL;
}
