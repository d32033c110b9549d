/*
 * What happened when, apart from counts: the lives of threads, and the recorder's notes. Times are
 * on the clock of a query's rowsets. What lies outside that query's window may be left out.
 */
#pragma once

#include "report/query/query.h"

struct life {
	uint32_t pid, tid;
	uint32_t process; /* The index of the life of its process's first thread. */
	uint32_t twin; /* The next life with the same ids, which is from another file; or NONE. */
	bool has_twins;
	bool is_confusable; /* A twin or itself was renamed, so a row may hold any of them. */
	uint64_t birth_ns, exit_ns; /* The exit is TIME_NEVER if it was not seen. */
	uint64_t process_exit_ns;   /* For a first thread: the last exit in its process. */
	const char *host, *args;
	/* Oldest first. Only a recording with slices has more than the last. */
	VEC(struct naming {
		uint64_t since_ns;
		const char *comm;
		uint32_t tid; /* An exec gives a thread its leader's. */
	}) names;
};

struct notice {
	uint32_t kind, origin, round;
	uint64_t time_ns, number;
	uint64_t end_ns; /* For a mark: the time of the next, or TIME_NEVER. */
	const char *text;
};

/* All zeros is an empty one. Equal texts have equal addresses. */
struct history {
	VEC(struct life) lives;
	VEC(struct notice) notices;
	struct intern texts, ids;
	u32_vec life_of_id;
	bool may_lag; /* Some thread is read only now and then, and not at every tick. */
};

/* Reads the first @rounds recordings of one origin, or the first of each of several. */
MUST_CHECK struct error *history_read(struct history *history, struct inputs *inputs,
				      const struct query *query, uint32_t rounds);
/* That of a row by thread, or of the first thread of a row by process. NULL if there is none. */
const struct life *history_find(const struct history *history, const struct query *query,
				const struct row *row);
/* The name that holds at the tick at @time_ns. */
const struct naming *life_name_at(const struct life *life, uint64_t time_ns);
void history_clear(struct history *history);
