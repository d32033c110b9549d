/*
 * The keys that rows can be kept apart by. A key is one row of key_table, from which its flag, its
 * column in every output, its order and its label all follow.
 *
 * The table cannot say where a key's value comes from. One function does that for each side:
 * place_recording(), place_set_cpu(), owner_set_keys(), add_measure() and
 * segment_split_by_region().
 *
 * The cgroup is a thread's if the view keeps it. Otherwise it is that for which an event was
 * opened.
 */
#pragma once

#include "common/memory.h"

/* In the order of sorting, and of the columns of CSV and JSON. */
enum key {
	KEY_HOST,
	KEY_COMMAND,
	KEY_TRIAL,
	KEY_SOCKET,
	KEY_DIE,
	KEY_CLUSTER,
	KEY_CACHE,
	KEY_CORE,
	KEY_NODE,
	KEY_CPU,
	KEY_PID,
	KEY_TID,
	KEY_COMM,
	KEY_CGROUP,
	KEY_PMU,
	KEY_REGION,
	KEYS,
};

/* A set of keys is a uint32_t with a bit for each. */
#define KEEP(key) (1U << KEY_##key)
_Static_assert(KEYS <= 32, "a set of keys must fit in its word");

/* Those that print after the event's name, as in perf, and so are in no label. */
#define KEYS_BESIDE_EVENT (KEEP(CGROUP) | KEEP(PMU))

static inline bool keys_have(uint32_t keys, enum key key)
{
	return keys >> key & 1;
}

/* What a key is a property of, in the order of a label. */
enum key_side { SIDE_RUN, SIDE_CPU, SIDE_THREAD, SIDE_EVENT, SIDE_REGION, SIDES };

enum key_type {
	TYPE_NUMBER,
	TYPE_TEXT,
	TYPE_TEXT_AS_GIVEN, /* Sorts in the order in which it was first met, not by name. */
};

/* How perf's -x and -j show the rows of a key's flag. */
enum in_perf {
	IN_PERF_NEVER,
	IN_PERF_AS_LABEL,
	IN_PERF_AS_NUMBER,  /* -j drops the label's prefix. */
	IN_PERF_WITH_CELLS, /* The label, and how many cells were summed. */
};

struct key_info {
	const char *name; /* Of its column, and of its label in OpenMetrics. */
	enum key_type type;
	enum key_side side;
	/* What goes before its value in a label. The joiner is left out at the start. */
	struct {
		const char *joiner, *prefix;
	} label;
	const char *flag; /* As in --per-FLAG, or NULL. */
	uint32_t implies; /* The other keys that the flag keeps. */
	enum in_perf in_perf;
	const char *remainder; /* How ID_REMAINDER prints, for a text key that can have one. */
	size_t cpu_field;      /* On SIDE_CPU: the offset of its id in a struct cpu. */
	bool has_levels;       /* That field has an id for each cache level. */
	bool is_reused;	       /* Places that tie up to this key go by their incarnation. */
	bool is_task_id;       /* It differs from trial to trial, so it cannot be averaged. */
	bool lists_by_event; /* It makes many rows, so a table keeps those of an event together. */
};

extern const struct key_info key_table[KEYS];

uint32_t keys_on_side(enum key_side side);
/* The keys that a key's flag keeps. */
uint32_t keys_of_flag(enum key key);
bool keys_have_task_id(uint32_t keys);

/* Ids that stand for no value. */
enum {
	ID_ABSENT = INT32_MIN, /* The key is not kept, or is not known for this row. */
	ID_REMAINDER,	       /* What no thread or region claims. Only a text key has it. */
};

/*
 * Where something was counted: an id for each key. That of a text key is an index in the catalog.
 * Keys on SIDE_EVENT belong to measures, and stay absent here.
 */
struct place {
	int32_t id[KEYS];
	uint32_t incarnation; /* Tells apart threads or processes that had the same id. */
};

/* The place that has no value for any key. */
struct place place_absent(void);

/* True if it stands for what no thread claims. */
static inline bool place_has_no_owner(const struct place *place)
{
	return place->id[KEY_COMM] == ID_REMAINDER || place->id[KEY_CGROUP] == ID_REMAINDER;
}

/* True if @comm is what the kernel keeps of @name. */
bool comm_stands_for(const char *comm, const char *name);
/* True if --comm with these patterns lets the name through. */
bool comm_matches_any(const string_vec *patterns, const char *comm);
