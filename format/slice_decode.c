/* Reads what slice_encode.c writes. */
#include "common/bounds.h"
#include "format/definitions.h"
#include "format/slices.h"

/* A chunk is always unpacked whole, and the next ones fetched, so the planes end in padding. */
enum { CHUNK_SLICES = 64, PADDING = 2 * CHUNK_SLICES, MOST_PLANES = 8 };

static struct error *malformed(void)
{
	return error_new(ERROR_CORRUPT, "a block of slices is malformed");
}

static struct error *get_records(struct cursor in, struct slices *slices)
{
	uint64_t type, since_ns = 0;
	for (struct cursor body; record_next(&in, &type, &body);) {
		if (slices->threads.count + slices->cgroups.count == LIMIT_BLOCK_THREADS)
			return error_over_limit("threads in a block", LIMIT_BLOCK_THREADS);
		if (type == RECORD_CGROUP)
			TRY(record_get(body, RECORD_CGROUP, &slices->pool,
				       vec_push(&slices->cgroups, "")));
		if (type != RECORD_THREAD)
			continue;
		struct thread *thread = vec_push(&slices->threads, { 0 });
		TRY(record_get(body, RECORD_THREAD, &slices->pool, thread));
		if (!thread->id || (thread->since_ns < since_ns && !slices->is_roster))
			return malformed();
		since_ns = thread->since_ns;
	}
	return in.failed ? malformed() : NULL;
}

static struct error *get_times(struct cursor *in, struct slices *slices)
{
	uint64_t count = cursor_varint(in), time_ns = 0;
	if (count > LIMIT_BLOCK_TICKS)
		return error_over_limit("ticks in a block", LIMIT_BLOCK_TICKS);
	for (uint64_t i = 0; i < count; i++) {
		if (__builtin_add_overflow(time_ns, cursor_varint(in), &time_ns))
			return malformed();
		vec_push(&slices->times, time_ns);
	}
	return in->failed ? malformed() : NULL;
}

static void get_columns(struct cursor *in, uint32_t width, slice_column_vec *columns)
{
	for (uint32_t index = 0; index < width && !in->failed; index++) {
		struct packed_slice_column *column =
			vec_push(columns, { .planes = cursor_byte(in) });
		column->distance = cursor_varint(in);
		column->bias = unzigzag(cursor_varint(in));
		if (column->planes > MOST_PLANES ||
		    (column->distance > index && column->distance != width))
			in->failed = true;
	}
}

/* Inlined for each number of planes, so that the loop over them disappears. */
static inline __attribute__((always_inline)) void unpack_narrow(uint64_t *restrict own,
								const uint8_t *restrict bytes,
								size_t planes, size_t plane_size,
								uint64_t bias)
{
	for (size_t i = 0; i < CHUNK_SLICES; i++) {
		uint32_t residual = 0;
		for (size_t plane = 0; plane < planes; plane++)
			residual |= (uint32_t)bytes[plane * plane_size + i] << (8 * plane);
		own[i] = bias + (uint64_t)(int32_t)(residual >> 1 ^ (0 - (residual & 1)));
	}
}

/* Gives the values less their references. */
static inline __attribute__((always_inline)) void
unpack_column(uint64_t *restrict own, const struct packed_slice_column *column,
	      const uint8_t *restrict bytes, size_t plane_size)
{
	const uint64_t bias = column->bias;
	switch (column->planes) {
	case 0:
		return unpack_narrow(own, bytes, 0, plane_size, bias);
	case 1:
		return unpack_narrow(own, bytes, 1, plane_size, bias);
	case 2:
		return unpack_narrow(own, bytes, 2, plane_size, bias);
	case 3:
		return unpack_narrow(own, bytes, 3, plane_size, bias);
	case 4:
		return unpack_narrow(own, bytes, 4, plane_size, bias);
	default:
		memset(own, 0, CHUNK_SLICES * sizeof(*own));
		for (size_t plane = 0; plane < column->planes; plane++)
			for (size_t i = 0; i < CHUNK_SLICES; i++)
				own[i] |= (uint64_t)bytes[plane * plane_size + i] << (8 * plane);
		for (size_t i = 0; i < CHUNK_SLICES; i++)
			own[i] = unzigzag(own[i]) + bias;
	}
}

static inline void add_column(uint64_t *restrict own, const uint64_t *restrict other)
{
	for (size_t i = 0; i < CHUNK_SLICES; i++)
		own[i] += other[i];
}

/* Replaces the first @width columns of the last chunk by those of the chunk from slice @first. */
VECTORIZED static void unpack_chunk(const struct slices *slices, size_t first, size_t width,
				    uint64_t *chunk)
{
	for (size_t index = 0; index < width; index++) {
		const struct packed_slice_column *column = &slices->packed.columns.at[index];
		uint64_t *own = chunk + index * CHUNK_SLICES;
		uint64_t above = first ? own[CHUNK_SLICES - 1] : 0;
		const uint8_t *bytes =
			slices->packed.planes + column->offset + (column->planes ? first : 0);
		/* The planes are too many for the CPU to see that each is read in order. */
		for (size_t plane = 0; plane < column->planes; plane++)
			__builtin_prefetch(bytes + plane * slices->packed.count + PADDING);
		unpack_column(own, column, bytes, slices->packed.count);
		if (column->distance == slices->width)
			for (size_t i = 0; i < CHUNK_SLICES; i++)
				own[i] = above += own[i];
		else if (column->distance)
			add_column(own, own - column->distance * CHUNK_SLICES);
	}
}

/* Four by four. The last columns go first, since they spill into the start of the next row. */
VECTORIZED static void transpose(const uint64_t *restrict chunk, size_t width,
				 uint64_t *restrict rows)
{
	for (size_t end = howmany(width, 4) * 4; end > 0; end -= 4) {
		const u64x4 *from = (const u64x4 *)(chunk + (end - 4) * CHUNK_SLICES);
		uint64_t *to = rows + end - 4;
		for (size_t i = 0, step = CHUNK_SLICES / 4; i < step; i++, to += 4 * width) {
			const u64x4 a = from[i], b = from[i + step], c = from[i + 2 * step],
				    d = from[i + 3 * step];
			const u64x4 ab_even = SHUFFLE(a, b, 0, 4, 2, 6),
				    ab_odd = SHUFFLE(a, b, 1, 5, 3, 7),
				    cd_even = SHUFFLE(c, d, 0, 4, 2, 6),
				    cd_odd = SHUFFLE(c, d, 1, 5, 3, 7);
			*(u64x4 *)to = SHUFFLE(ab_even, cd_even, 0, 1, 4, 5);
			*(u64x4 *)(to + width) = SHUFFLE(ab_odd, cd_odd, 0, 1, 4, 5);
			*(u64x4 *)(to + 2 * width) = SHUFFLE(ab_even, cd_even, 2, 3, 6, 7);
			*(u64x4 *)(to + 3 * width) = SHUFFLE(ab_odd, cd_odd, 2, 3, 6, 7);
		}
	}
}

size_t slice_reader_next(struct slice_reader *reader, const struct slices *slices)
{
	const size_t count = MIN(slices->packed.count - reader->done, CHUNK_SLICES);
	if (!count)
		return 0;
	vec_resize(&reader->columns, howmany((size_t)slices->width, 4) * 4 * CHUNK_SLICES);
	vec_resize(&reader->rows, reader->columns.count + 3);
	unpack_chunk(slices, reader->done, slices->width, reader->columns.at);
	transpose(reader->columns.at, slices->width, reader->rows.at);
	reader->done += count;
	return count;
}

void slice_reader_clear(struct slice_reader *reader)
{
	vec_free(&reader->columns);
	vec_free(&reader->rows);
}

void slices_unpack(struct slices *slices)
{
	SCOPED(slice_reader) reader = { 0 };
	slices->words.count = 0;
	vec_reserve(&slices->words, slices->packed.count * slices->width);
	for (size_t count; (count = slice_reader_next(&reader, slices));) {
		memcpy(slices->words.at + slices->words.count, reader.rows.at,
		       count * slices->width * sizeof(uint64_t));
		slices->words.count += count * slices->width;
	}
}

static bool series_fit(const struct recording *recording, uint64_t first, uint32_t width)
{
	uint32_t count = slice_series_count(recording, first);
	uint64_t needed = SLICE_VALUES;
	for (uint32_t i = 0; i < count; i++)
		needed += series_width(&recording->series.at[first + i]);
	return count && needed <= width;
}

/* So that indexes in a slice can be followed. Its thread may be one whose record was lost. */
static bool are_valid(const struct slices *slices, const struct recording *recording)
{
	AUTO_FREE bool *fits = xcalloc(recording->series.count, sizeof(bool));
	uint64_t chunk[SLICE_CGROUP + 1][CHUNK_SLICES], tick = 0;
	for (size_t first = 0; first < slices->packed.count; first += CHUNK_SLICES) {
		unpack_chunk(slices, first, ARRAY_SIZE(chunk), (uint64_t *)chunk);
		for (size_t i = 0, count = MIN(slices->packed.count - first, CHUNK_SLICES);
		     i < count; i++) {
			if (chunk[SLICE_TICK][i] < tick ||
			    chunk[SLICE_CGROUP][i] > slices->cgroups.count)
				return false;
			tick = chunk[SLICE_TICK][i];
			const uint64_t series = chunk[SLICE_SERIES][i];
			if (series < recording->series.count && fits[series])
				continue;
			if (!series_fit(recording, series, slices->width))
				return false;
			fits[series] = true;
		}
	}
	return tick < slices->times.count;
}

struct error *slices_decode(struct buffer *payload, const struct recording *recording,
			    uint64_t from_ns, struct slices *slices)
{
	memset(buffer_room(payload, PADDING), 0, PADDING);
	struct cursor in = { .data = payload->at, .size = payload->count };
	TRY(get_records(cursor_slice(&in, cursor_varint(&in)), slices));
	TRY(get_times(&in, slices));
	uint64_t count = cursor_varint(&in), width = cursor_varint(&in);
	if (in.failed || (count && (width < SLICE_VALUES || slices->is_roster)))
		return malformed();
	if (!count || (slices->times.count && slices->times.at[slices->times.count - 1] < from_ns))
		return NULL;
	if (MAX(count, CHUNK_SLICES) > LIMIT_BLOCK_VALUES / width)
		return error_over_limit("values in a block", LIMIT_BLOCK_VALUES);

	slices->packed.columns.count = 0;
	get_columns(&in, (uint32_t)width, &slices->packed.columns);
	slices->packed.planes =
		cursor_take(&in, slice_columns_place(&slices->packed.columns, count));
	if (in.failed)
		return malformed();
	SWAP(slices->packed.payload, *payload);
	slices->width = (uint32_t)width;
	slices->packed.count = count;
	return are_valid(slices, recording) ? NULL : malformed();
}
