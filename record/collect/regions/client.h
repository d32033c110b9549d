/* The recorder's end of one thread that uses the region library: its groups, and its table. */
#pragma once

#include "record/collect/group.h"
#include "record/library/protocol.h"

struct client {
	int socket; /* -1 until it has been admitted. */
	group_vec groups;
	size_t width;		    /* Of the reads of all its groups, end to end. */
	struct region_table *table; /* The thread can write anything here. */

	struct thread_entry *thread;
	uint32_t life;	       /* Which of the thread's programs it is; an exec starts another. */
	u32_vec region_of_row; /* NONE for a row that is not stored. */
	u64_vec stored;	       /* What the file has: rows, as client_copy_rows() lays them out. */
};

/* A row of a copy is its entries, and then its values. */
enum { ROW_ENTRIES, ROW_VALUES };
static inline size_t client_row_size(const struct client *client)
{
	return ROW_VALUES + client->width;
}

/* Makes the table, and sends it with the descriptors of client->groups. */
MUST_CHECK struct error *client_send_offer(struct client *client, int socket, bool measures_cost);
/* Copies the first @rows. If no boundary gets in the way, the open region is brought up to now. */
void client_copy_rows(struct client *client, size_t rows, u64_vec *copy);
/* What an empty region counts, once table->cost_ns is set. */
const uint64_t *client_empty_region(const struct client *client);
void client_close(struct client *client);
