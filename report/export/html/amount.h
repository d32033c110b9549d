/*
 * An event's count in one row and bin, as the page stores it. script/sums.js reads these, and adds
 * them up by the same rules.
 *
 * It is a byte of flags; then, as varints, the count and the margin if the flags say so.
 */
#pragma once

#include "common/bytes.h"
#include "report/query/row.h"

enum amount_flag {
	AMOUNT_STATE = 7, /* The bits of its enum state. */
	AMOUNT_IS_PRESENT = 1 << 3,
	AMOUNT_HAS_COUNT = 1 << 4,
	AMOUNT_HAS_MARGIN = 1 << 5,
	AMOUNT_IS_PART_OF_TREE = 1 << 6, /* As SAW_PART_OF_TREE. */
};

/* All zeros is an absent one. */
struct amount {
	bool is_present, is_part_of_tree, has_margin;
	enum state state;
	uint64_t count;
	/* Of its scaled parts, in counts. One that has no margin may be wrong by all of itself. */
	double squared_margins;
};

/* @scale is that of the row's event. */
struct amount amount_of_row(const struct row *row, double scale);
void amount_add(struct amount *sum, const struct amount *more);
void amount_put(struct buffer *bytes, const struct amount *amount);
struct amount amount_get(struct cursor *bytes);
