/* The recorder's end of one thread that uses the region library: its groups, and its table. */
#pragma once

#include "record/collect/group.h"
#include "record/library/protocol.h"

/* What one row of the table has added up while counting was on. */
struct client_row {
	uint32_t region; /* NONE for one that is not stored. */
	bool has_news;	 /* Since it was last stored. */
	uint64_t entries, entries_seen;
	bool is_last_entry_uncounted; /* It was made while counting was off. */
	/* Each is as wide as the table. @seen is what the table had at the last look. */
	uint64_t *sums, *seen;
	uint64_t *largest; /* As ROW_LARGEST, since it was last stored. */
};

struct client {
	int socket;	      /* -1 until it has been admitted. */
	uint64_t admitted_ns; /* The last tick before that. */
	group_vec groups;
	struct table_shape shape;
	struct region_table *table; /* The thread can write anything here. */
	int64_t clock_offset_ns;    /* Of its clock from ours. */

	struct thread_entry *thread;
	uint32_t life; /* Which of the thread's programs it is; an exec starts another. */
	VEC(struct client_row) rows;
};

/* How many of a table's values are a group's. One with no members has a dummy's val. */
static inline size_t client_group_width(const struct group *group)
{
	return COLUMN_VAL + group->perf.counted;
}

/* Makes the table, and sends it with the descriptors of client->groups. */
MUST_CHECK struct error *client_send_offer(struct client *client, int socket, bool measures_cost);
/* Lets the looks take in one more row of the table. */
void client_add_row(struct client *client, uint32_t region);

struct look {
	bool was_on;   /* Counting, since the last look. */
	bool is_final; /* So the entries that are still open end here. */
};
/* Brings client->rows up to date; if no boundary gets in the way, the open region too. */
void client_look(struct client *client, struct look look);
/* Call after a look, when counting goes on. Open entries that were left out count from now. */
void client_count_open_entries(struct client *client);
/* What an empty region counts, once table->cost_ns is set. */
const uint64_t *client_empty_region(const struct client *client);
void client_close(struct client *client);
