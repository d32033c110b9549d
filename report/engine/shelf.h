/*
 * Tallies that are packed away with their places, until their rows are made.
 *
 * Rows by thread or process can be millions, and nothing looks one up while it is being summed. In
 * the catalog and a bin's entries each would take over a kilobyte; here it takes some 60 bytes.
 */
#pragma once

#include "common/bytes.h"
#include "report/engine/tally.h"
#include "report/keys.h"

struct catalog;

/* All zeros is an empty one. */
struct shelf {
	struct buffer bytes;
	u64_vec records;   /* Offsets. Several records may have one place. */
	struct tally last; /* Of the last record. */
};

/* Goes through the tallies of one record. */
struct shelf_reader {
	struct cursor in;
	uint32_t measure;
	struct tally tally;
};

void shelf_add_record(struct shelf *shelf, const struct place *place);
/* To the last record. */
void shelf_add_tally(struct shelf *shelf, uint32_t measure, const struct tally *tally);
/* Leaves @more empty. */
void shelf_move(struct shelf *shelf, struct shelf *more);
/* Puts the records in the order of rows. */
void shelf_sort(struct shelf *shelf, const struct catalog *catalog);
struct place shelf_place(const struct shelf *shelf, size_t index);
/* Puts @reader before the first tally of record @index. False unless there is one, at @place. */
bool shelf_open(const struct shelf *shelf, size_t index, const struct place *place,
		struct shelf_reader *reader);
/* False after the last. */
bool shelf_next(struct shelf_reader *reader);
void shelf_clear(struct shelf *shelf);

static inline void shelf_reset(struct shelf *shelf)
{
	shelf->bytes.count = shelf->records.count = 0;
}
