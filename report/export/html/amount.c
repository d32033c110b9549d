#include "report/export/html/amount.h"

static void set_margin(struct amount *amount, double margin)
{
	amount->has_margin = amount->state == STATE_SCALED && margin < 0x1p63;
	if (amount->state != STATE_SCALED)
		return;
	const double bound = amount->has_margin ? margin : (double)amount->count;
	amount->squared_margins = bound * bound;
}

struct amount amount_of_row(const struct row *row, double scale)
{
	struct amount amount = { .is_present = true,
				 .is_part_of_tree = row->tally.flags & SAW_PART_OF_TREE,
				 .state = row->state,
				 .count = state_has_value(row->state) ? row->tally.count : 0 };
	set_margin(&amount, fabs(row->margin / scale));
	return amount;
}

void amount_add(struct amount *sum, const struct amount *more)
{
	sum->is_present |= more->is_present;
	sum->is_part_of_tree |= more->is_part_of_tree;
	sum->has_margin |= more->has_margin;
	sum->squared_margins += more->squared_margins;
	sum->state = state_of_sum(sum->state, more->state);
	if (__builtin_add_overflow(sum->count, more->count, &sum->count)) {
		sum->state = STATE_NOT_COUNTED;
		sum->count = 0;
	}
}

void amount_put(struct buffer *bytes, const struct amount *amount)
{
	const double margin = ceil(sqrt(amount->squared_margins));
	const bool has_margin =
		amount->has_margin && amount->state == STATE_SCALED && margin < 0x1p63;
	buffer_byte(bytes, (uint8_t)(amount->state | (amount->is_present ? AMOUNT_IS_PRESENT : 0) |
				     (amount->count ? AMOUNT_HAS_COUNT : 0) |
				     (has_margin ? AMOUNT_HAS_MARGIN : 0) |
				     (amount->is_part_of_tree ? AMOUNT_IS_PART_OF_TREE : 0)));
	if (amount->count)
		buffer_varint(bytes, amount->count);
	if (has_margin)
		buffer_varint(bytes, (uint64_t)margin);
}

struct amount amount_get(struct cursor *bytes)
{
	const uint8_t flags = cursor_byte(bytes);
	struct amount amount = { .is_present = flags & AMOUNT_IS_PRESENT,
				 .is_part_of_tree = flags & AMOUNT_IS_PART_OF_TREE,
				 .state = flags & AMOUNT_STATE };
	if (flags & AMOUNT_HAS_COUNT)
		amount.count = cursor_varint(bytes);
	set_margin(&amount, flags & AMOUNT_HAS_MARGIN ? (double)cursor_varint(bytes) : NAN);
	return amount;
}
