/*
 * Packs slices column by column, ready for zstd. A value is predicted as a constant plus either an
 * earlier value of its slice, or the one above it, or nothing. What is left is split into byte
 * planes, as for ticks.
 */
#include "common/bounds.h"
#include "format/definitions.h"
#include "format/slices.h"

/* Slices are rows in memory, so columns are walked in pieces that stay in the cache. */
enum { CHUNK_SLICES = 128, SAMPLES = 31 };

/* Above the first slice there are zeros. */
static inline uint64_t reference_of(const uint64_t *words, size_t word, uint64_t distance)
{
	return distance && distance <= word ? words[word - distance] : 0;
}

static inline uint64_t residual_of(const uint64_t *words, size_t word,
				   const struct packed_slice_column *column)
{
	return zigzag(words[word] - reference_of(words, word, column->distance) - column->bias);
}

/* Judges a reference by a few slices: their median is the bias, and the bits left are the cost. */
static uint32_t try_reference(const struct slices *slices, uint32_t index,
			      struct packed_slice_column *column)
{
	const size_t count = slices_count(slices), samples = MIN(count, SAMPLES);
	int64_t sorted[SAMPLES] = { 0 };
	for (size_t i = 0; i < samples; i++) {
		size_t word = (2 * i + 1) * count / (2 * samples) * slices->width + index;
		int64_t left = (int64_t)(slices->words.at[word] -
					 reference_of(slices->words.at, word, column->distance));
		size_t place = i;
		for (; place > 0 && sorted[place - 1] > left; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = left;
	}
	column->bias = (uint64_t)sorted[samples / 2];
	uint32_t cost = 0;
	for (size_t i = 0; i < samples; i++) {
		uint64_t left = zigzag((uint64_t)sorted[i] - column->bias);
		cost += left ? 64 - (uint32_t)__builtin_clzll(left) : 0;
	}
	return cost;
}

static bool agrees_on_sums(const u64_vec *sums, uint32_t a, uint32_t b)
{
	return sums->at[a] && sums->at[a] == sums->at[b];
}

static struct packed_slice_column choose_reference(const struct slices *slices, const u64_vec *sums,
						   uint32_t index)
{
	enum { NEIGHBOURS = 4, TWINS_SOUGHT = 64 };
	/* A copy of a column that is mostly 0 would not show in a few slices. */
	for (uint32_t back = 1; back <= TWINS_SOUGHT && index >= SLICE_VALUES + back; back++)
		if (agrees_on_sums(sums, index, index - back))
			return (struct packed_slice_column){ .distance = back };

	uint64_t candidates[2 + NEIGHBOURS];
	size_t count = 0;
	if (index < SLICE_VALUES)
		candidates[count++] = slices->width;
	if (index > SLICE_VALUES)
		candidates[count++] = index - SLICE_VALUES; /* Clocks follow the first ena. */
	for (uint32_t back = 1; back <= NEIGHBOURS && index > SLICE_VALUES + back; back++)
		candidates[count++] = back;

	/* Ticks only ever step up, however seldom. */
	struct packed_slice_column best = { .distance = index == SLICE_TICK ? slices->width : 0 };
	uint32_t least = try_reference(slices, index, &best);
	for (size_t i = 0; i < count && least; i++) {
		struct packed_slice_column other = { .distance = candidates[i] };
		uint32_t cost = try_reference(slices, index, &other);
		if (cost < least) {
			least = cost;
			best = other;
		}
	}
	return best;
}

size_t slice_columns_place(slice_column_vec *columns, size_t count)
{
	size_t size = 0;
	vec_each (column, columns) {
		column->offset = size;
		size += column->planes * count;
	}
	return size;
}

static void plan_columns(const struct slices *slices, slice_column_vec *columns)
{
	const uint32_t width = slices->width;
	const uint64_t *words = slices->words.at;
	u64_vec sums = { 0 }, all_bits = { 0 };
	vec_resize(&sums, width);
	vec_resize(&all_bits, width);
	for (size_t start = 0; start < slices->words.count; start += width)
		for (uint32_t index = 0; index < width; index++)
			sums.at[index] += words[start + index];
	for (uint32_t index = 0; index < width; index++)
		vec_push(columns, choose_reference(slices, &sums, index));
	for (size_t start = 0; start < slices->words.count; start += width)
		for (uint32_t index = 0; index < width; index++)
			all_bits.at[index] |=
				residual_of(words, start + index, &columns->at[index]);
	for (uint32_t index = 0; index < width; index++)
		for (uint64_t bits = all_bits.at[index]; bits; bits >>= 8)
			columns->at[index].planes++;
	vec_free(&sums);
	vec_free(&all_bits);
}

static void fill_planes(const struct slices *slices, const slice_column_vec *columns,
			uint8_t *planes)
{
	const size_t count = slices_count(slices);
	for (size_t first = 0; first < count; first += CHUNK_SLICES) {
		const size_t size = MIN(count - first, CHUNK_SLICES);
		vec_each (column, columns) {
			uint64_t residuals[CHUNK_SLICES];
			size_t word = first * slices->width + vec_index(columns, column);
			for (size_t i = 0; column->planes && i < size; i++)
				residuals[i] = residual_of(slices->words.at,
							   word + i * slices->width, column);
			for (size_t plane = 0; plane < column->planes; plane++) {
				uint8_t *bytes = planes + column->offset + plane * count + first;
				for (size_t i = 0; i < size; i++)
					bytes[i] = (uint8_t)(residuals[i] >> (8 * plane));
			}
		}
	}
}

static void put_records(struct buffer *out, const struct slices *slices)
{
	SCOPED(buffer) records = { 0 };
	vec_each (thread, &slices->threads) {
		struct thread record = *thread;
		/* Tens of thousands of long command lines must not cost the recording. */
		if (records.count > LIMIT_BLOCK_BYTES / 2)
			record.args = "";
		record_put(&records, RECORD_THREAD, &record);
	}
	vec_each (path, &slices->cgroups)
		record_put(&records, RECORD_CGROUP, path);
	buffer_varint(out, records.count);
	buffer_put(out, records.at, records.count);
}

void slices_encode(const struct slices *slices, struct slice_sections *sections)
{
	const size_t count = slices_count(slices);
	struct buffer *layout = &sections->layout;
	layout->count = sections->planes.count = sections->views.count = 0;
	put_records(layout, slices);
	buffer_varint(layout, slices->times.count);
	for (size_t i = 0; i < slices->times.count; i++)
		buffer_varint(layout, slices->times.at[i] - (i ? slices->times.at[i - 1] : 0));
	buffer_varint(layout, count);
	buffer_varint(layout, count ? slices->width : 0);

	slice_column_vec columns = { 0 };
	if (count)
		plan_columns(slices, &columns);
	vec_each (column, &columns) {
		buffer_byte(layout, column->planes);
		buffer_varint(layout, column->distance);
		buffer_varint(layout, zigzag(column->bias));
	}
	uint8_t *planes = buffer_room(&sections->planes, slice_columns_place(&columns, count));
	fill_planes(slices, &columns, planes);
	vec_push(&sections->views, *layout);
	vec_each (column, &columns)
		for (size_t plane = 0; plane < column->planes; plane++)
			vec_push(&sections->views,
				 { .at = planes + column->offset + plane * count, .count = count });
	vec_free(&columns);
}

void slice_sections_clear(struct slice_sections *sections)
{
	buffer_clear(&sections->layout);
	buffer_clear(&sections->planes);
	vec_free(&sections->views);
}
