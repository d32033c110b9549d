/*
 * The names behind the numbers of one query, shared by all its recordings.
 *
 * A measure is what a row counts: an event, after merging. A place is where it was counted: a value
 * for each kept key. A slot is a measure at a place. Each is numbered as it is first met and never
 * removed. Texts and places stay where they are, so equal ones have equal addresses; the list of
 * measures moves as it grows.
 */
#pragma once

#include "report/engine/measure.h"
#include "report/engine/processes.h"
#include "report/request.h"

struct slot {
	uint32_t place, measure;
};

/* Whether a filter lets each of some names through. */
struct verdicts {
	struct intern texts;
	VEC(bool) passes;
};

struct catalog {
	const struct view *view;
	const struct hints *hints;
	bool sums_sites; /* Rows add up several files. */
	uint32_t keeps;	 /* The view's keys, and those that the recordings force apart. */
	struct pool pool;
	struct intern texts, places, slots, measure_ids;
	struct intern
		texts_as_given; /* Numbered apart from the others, so that ids keep their order. */
	measure_vec measures;
	site_vec sites;
	string_vec parameters_of_side; /* By the id of its command. */
	struct processes processes;    /* Only for rows by process. */
	struct verdicts comm_verdicts, cgroup_verdicts;
};

/* Key by key, each as its type says, with absent keys last. */
int catalog_compare_places(const struct catalog *catalog, const struct place *a,
			   const struct place *b);
/* Sets the kept CPU-side keys of @place to those of CPU @number. */
void place_set_cpu(struct place *place, const struct catalog *catalog,
		   const struct machine *machine, int32_t number);

/* Bytes that are not UTF-8 are kept as \xNN. */
int32_t catalog_add_text(struct catalog *catalog, const char *text);
/* The id of a value of a text key. */
int32_t catalog_add_key_text(struct catalog *catalog, enum key key, const char *text);
uint32_t catalog_add_place(struct catalog *catalog, const struct place *place);
uint32_t catalog_add_slot(struct catalog *catalog, uint32_t place, uint32_t measure);
void catalog_add_site(struct catalog *catalog, const char *name, const struct recording *recording);
/* Finds or adds the measure of each event. */
void catalog_add_events(struct catalog *catalog, const struct recording *recording,
			u32_vec *measure_of);
/* Finds or adds the measure of a tool event that a recording lacks. */
uint32_t catalog_add_outcome(struct catalog *catalog, enum tool_event tool);
/* False if the view leaves out the events that were opened for this cgroup, or for ID_ABSENT. */
bool catalog_shows_cgroup(const struct catalog *catalog, int32_t cgroup);
void catalog_clear(struct catalog *catalog);

static inline const char *catalog_text(const struct catalog *catalog, int32_t id)
{
	return id == ID_ABSENT ? "" : intern_key(&catalog->texts, (uint32_t)id);
}

static inline const char *catalog_key_text(const struct catalog *catalog, enum key key, int32_t id)
{
	if (id == ID_REMAINDER)
		return key_table[key].remainder;
	if (key_table[key].type == TYPE_TEXT_AS_GIVEN && id != ID_ABSENT)
		return intern_key(&catalog->texts_as_given, (uint32_t)id);
	return catalog_text(catalog, id);
}

static inline const struct place *catalog_place(const struct catalog *catalog, uint32_t place)
{
	return intern_key(&catalog->places, place);
}

static inline const struct slot *catalog_slot(const struct catalog *catalog, uint32_t slot)
{
	return intern_key(&catalog->slots, slot);
}
