/*
 * A record is the set of keys that its place has, their ids, and its incarnation; then its tallies;
 * then a zero. A tally is its measure plus one, a byte that says which fields are not as predicted,
 * and those.
 */
#include "report/engine/shelf.h"

#include "report/engine/catalog.h"

enum field { COUNT, VAL, ENA, RUN, FLAGS, CELLS, FIELDS };

/* Most counts are not scaled, and a thread's events have the same time. */
static uint64_t predict(enum field field, const uint64_t *fields, const struct tally *last)
{
	const uint64_t guesses[FIELDS] = { [VAL] = fields[COUNT],
					   [ENA] = last->ena,
					   [RUN] = fields[ENA],
					   [FLAGS] = last->flags,
					   [CELLS] = last->cells };
	return guesses[field];
}

void shelf_add_record(struct shelf *shelf, const struct place *place)
{
	uint32_t words[2 + KEYS] = { 0, place->incarnation };
	size_t count = 2;
	for (enum key key = 0; key < KEYS; key++) {
		if (place->id[key] == ID_ABSENT)
			continue;
		words[0] |= 1U << key;
		words[count++] = (uint32_t)place->id[key];
	}
	vec_push(&shelf->records, shelf->bytes.count);
	buffer_put(&shelf->bytes, words, count * sizeof(*words));
	buffer_byte(&shelf->bytes, 0);
	shelf->last = (struct tally){ 0 };
}

void shelf_add_tally(struct shelf *shelf, uint32_t measure, const struct tally *tally)
{
	const uint64_t fields[FIELDS] = { tally->count, tally->val,   tally->ena,
					  tally->run,	tally->flags, tally->cells };
	uint8_t stored = 0;
	for (enum field field = 0; field < FIELDS; field++)
		if (fields[field] != predict(field, fields, &shelf->last))
			stored |= (uint8_t)(1 << field);
	shelf->bytes.count--;
	buffer_varint(&shelf->bytes, measure + 1);
	buffer_byte(&shelf->bytes, stored);
	for (enum field field = 0; field < FIELDS; field++)
		if (stored >> field & 1)
			buffer_varint(&shelf->bytes, fields[field]);
	buffer_byte(&shelf->bytes, 0);
	shelf->last = *tally;
}

void shelf_move(struct shelf *shelf, struct shelf *more)
{
	if (!shelf->records.count)
		SWAP(*shelf, *more);
	vec_each (offset, &more->records)
		vec_push(&shelf->records, shelf->bytes.count + *offset);
	buffer_put(&shelf->bytes, more->bytes.at, more->bytes.count);
	shelf_reset(more);
}

/* Returns where its tallies begin. */
static size_t get_place(const struct shelf *shelf, size_t offset, struct place *place)
{
	const uint8_t *at = shelf->bytes.at + offset;
	uint32_t keys;
	*place = place_absent();
	memcpy(&keys, at, sizeof(keys));
	memcpy(&place->incarnation, at += sizeof(keys), sizeof(place->incarnation));
	for (; keys; keys &= keys - 1)
		memcpy(&place->id[__builtin_ctz(keys)], at += sizeof(keys), sizeof(*place->id));
	return (size_t)(at - shelf->bytes.at) + sizeof(keys);
}

struct sorting {
	const struct shelf *shelf;
	const struct catalog *catalog;
};

static int compare_records(const void *first, const void *second, void *context)
{
	const struct sorting *sorting = context;
	struct place a, b;
	get_place(sorting->shelf, *(const uint64_t *)first, &a);
	get_place(sorting->shelf, *(const uint64_t *)second, &b);
	return catalog_compare_places(sorting->catalog, &a, &b);
}

void shelf_sort(struct shelf *shelf, const struct catalog *catalog)
{
	if (shelf->records.count)
		qsort_r(shelf->records.at, shelf->records.count, sizeof(*shelf->records.at),
			compare_records, &(struct sorting){ shelf, catalog });
}

struct place shelf_place(const struct shelf *shelf, size_t index)
{
	struct place place;
	get_place(shelf, shelf->records.at[index], &place);
	return place;
}

bool shelf_open(const struct shelf *shelf, size_t index, const struct place *place,
		struct shelf_reader *reader)
{
	if (index == shelf->records.count)
		return false;
	struct place own;
	const size_t start = get_place(shelf, shelf->records.at[index], &own);
	*reader = (struct shelf_reader){ .in = { shelf->bytes.at, shelf->bytes.count, start } };
	return memcmp(&own, place, sizeof(own)) == 0;
}

bool shelf_next(struct shelf_reader *reader)
{
	reader->measure = (uint32_t)cursor_varint(&reader->in) - 1;
	if (reader->measure == NONE)
		return false;
	const uint8_t stored = cursor_byte(&reader->in);
	uint64_t fields[FIELDS] = { 0 };
	for (enum field field = 0; field < FIELDS; field++)
		fields[field] = stored >> field & 1 ? cursor_varint(&reader->in)
						    : predict(field, fields, &reader->tally);
	reader->tally = (struct tally){ fields[COUNT],
					fields[VAL],
					fields[ENA],
					fields[RUN],
					(uint32_t)fields[FLAGS],
					(uint32_t)fields[CELLS] };
	return true;
}

void shelf_clear(struct shelf *shelf)
{
	buffer_clear(&shelf->bytes);
	vec_free(&shelf->records);
}
