/* Fits a ranking into its share of the page: the weightiest rows stay, and the others are summed.
 */
#include "report/export/html/ranking.h"

/* In base 64, with its tenures and count. */
static size_t bytes_of(const struct strand *strand)
{
	return (strand->records.count + 6 * (strand->tenures.count + 1)) * 4 / 3;
}

size_t ranking_measure(struct ranking *ranking)
{
	size_t bytes = 0;
	vec_each (strand, &ranking->strands) {
		vec_each (tenure, &strand->tenures) {
			struct ranked_row *row = &ranking->rows.at[tenure->row];
			row->weight = fmax(row->weight, strand->weight);
			row->bytes += bytes_of(strand);
		}
	}
	vec_each (row, &ranking->rows) {
		row->bytes += row->json.count + strlen(",\n{}");
		bytes += row->bytes;
	}
	return bytes;
}

static int compare_weights(const void *first, const void *second, void *rows)
{
	const uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
	const struct ranked_row *all = rows;
	return ORDER(all[b].weight, all[a].weight) ?: ORDER(a, b);
}

/* Sets each row's number, and returns how many have one. They keep their order. */
static uint32_t choose_rows(struct ranking *ranking, size_t room)
{
	u32_vec order = { 0 };
	vec_each (row, &ranking->rows) {
		row->number = NONE;
		vec_push(&order, vec_index(&ranking->rows, row));
	}
	if (order.count)
		qsort_r(order.at, order.count, sizeof(*order.at), compare_weights,
			ranking->rows.at);
	vec_each (index, &order) {
		struct ranked_row *row = &ranking->rows.at[*index];
		if (row->bytes > room)
			break;
		room -= row->bytes;
		row->number = 0;
	}
	vec_free(&order);
	uint32_t count = 0;
	vec_each (row, &ranking->rows)
		if (row->number != NONE)
			row->number = count++;
	return count;
}

/* Its tenures, each a bin and a row from 1, with 0 for the rest; then its records. */
static void put_strand(struct buffer *bytes, const struct ranking *ranking,
		       const struct strand *strand)
{
	buffer_varint(bytes, strand->tenures.count);
	vec_each (tenure, &strand->tenures) {
		buffer_varint(bytes, tenure->bin);
		buffer_varint(bytes, (uint32_t)(ranking->rows.at[tenure->row].number + 1));
	}
	buffer_varint(bytes, strand->record_count);
	buffer_put(bytes, strand->records.at, strand->records.count);
}

static bool is_kept(const struct ranking *ranking, const struct strand *strand)
{
	vec_each (tenure, &strand->tenures)
		if (ranking->rows.at[tenure->row].number != NONE)
			return true;
	return false;
}

/* One strand with no tenure, for all that are not kept. */
static struct strand merge_rest(const struct ranking *ranking)
{
	const size_t width = ranking->width, bins = frame_bin_of_total(ranking->frame) + 1;
	AUTO_FREE struct amount *sums = xcalloc(bins * width, sizeof(*sums));
	AUTO_FREE bool *has_record = xcalloc(bins, sizeof(*has_record));
	vec_each (strand, &ranking->strands) {
		struct cursor records = { strand->records.at, strand->records.count };
		for (bool is_merged = !is_kept(ranking, strand);
		     is_merged && cursor_left(&records);) {
			const uint64_t bin = cursor_varint(&records);
			has_record[bin] = true;
			for (size_t i = 0; i < width; i++) {
				const struct amount amount = amount_get(&records);
				amount_add(&sums[bin * width + i], &amount);
			}
		}
	}
	struct strand rest = { 0 };
	for (uint32_t bin = 0; bin < bins; bin++)
		if (has_record[bin])
			strand_add_record(&rest, bin, &sums[bin * width], width);
	return rest;
}

/* For each input a digit for each bin, or nothing if none is doubted. */
static void put_doubts(struct buffer *text, const struct ranking *ranking)
{
	const size_t bins = frame_bin_of_total(ranking->frame);
	buffer_text(text, "\"doubts\":[");
	for (size_t input = 0; input < frame_inputs(ranking->frame); input++) {
		const bool *own = &ranking->is_doubted.at[input * bins];
		const size_t digits = memchr(own, true, bins) ? bins : 0;
		put_comma(text);
		buffer_byte(text, '"');
		for (size_t bin = 0; bin < digits; bin++)
			buffer_byte(text, own[bin] ? '1' : '0');
		buffer_byte(text, '"');
	}
	buffer_text(text, "],");
}

size_t ranking_put(struct ranking *ranking, struct buffer *text, size_t room)
{
	const size_t merged = ranking->rows.count - choose_rows(ranking, room);
	put_doubts(text, ranking);
	buffer_printf(text, "\"width\":%zu,\"merged\":%zu,\"rows\":[", ranking->width, merged);
	vec_each (row, &ranking->rows) {
		if (row->number == NONE)
			continue;
		put_comma(text);
		buffer_printf(text, "\n{%s}", buffer_string(&row->json));
	}
	SCOPED(buffer) bytes = { 0 };
	struct strand rest = merge_rest(ranking);
	size_t records = rest.record_count;
	put_strand(&bytes, ranking, &rest);
	buffer_clear(&rest.records);
	vec_each (strand, &ranking->strands) {
		if (!is_kept(ranking, strand))
			continue;
		put_strand(&bytes, ranking, strand);
		records += strand->record_count;
	}
	buffer_printf(text, "],\"records\":%zu,\"strands\":\"", records);
	put_base64(text, &bytes);
	buffer_byte(text, '"');
	return merged;
}
