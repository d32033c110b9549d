/*
 * The command that the self-test records, which is rec itself. It runs a loop of known length on
 * one CPU, moves to a second and runs it there, and then has a child run it on the first. Each of
 * the three is inside a region.
 */
#pragma once

#include "record/host/host.h"

#define OWN_PROGRAM "/proc/self/exe"

/* Each stage runs so many laps. They differ, so that one cannot pass for another. */
enum {
	LAPS_FIRST = 3,
	LAPS_MOVED = 2,
	LAPS_CHILD = 1,
	LAPS_ALL = LAPS_FIRST + LAPS_MOVED + LAPS_CHILD,
	INSTRUCTIONS_PER_TURN = 2,
};

/* Where it runs. The two CPUs are of one type, and are the same if there is no other. */
struct route {
	int32_t first, second;
	const char *core_type; /* The name of their PMU on a hybrid machine, else NULL. */
};

struct subject {
	struct route route;
	uint64_t lap_turns;
};

/* Finds a route among the CPUs that we may use, and binds us to its first. */
MUST_CHECK struct error *route_enter(struct route *route, const struct host *host);

/* How many turns of the loop take a millisecond here; 0 if this architecture has no loop. */
uint64_t subject_turns_per_ms(void);
/* Appends the command to @argv. */
void subject_add_command(const struct subject *subject, struct pool *pool, string_vec *argv);
/* Is that command, given the words after --self-test. Returns only if it fails. */
MUST_CHECK struct error *subject_run(const char *const *words);
