#include "format/records.h"

#include "format/block.h"

enum field_kind {
	FIELD_END,
	FIELD_U64,
	FIELD_U32,
	FIELD_I32,
	FIELD_BOOL,
	FIELD_TEXT,
	FIELD_ATTR,
	FIELD_U32_LIST,
	FIELD_U64_LIST
};

struct field {
	enum field_kind kind;
	size_t offset, count_offset;
};

/* A double goes as its bits, and an index as an int32_t, which makes NONE one byte. */
#define FIELD(kind, member)                                                                        \
	{                                                                                          \
		FIELD_##kind, offsetof(OF, member), 0                                              \
	}
#define LIST(kind, member, count)                                                                  \
	{                                                                                          \
		FIELD_##kind##_LIST, offsetof(OF, member), offsetof(OF, count)                     \
	}

enum { MOST_FIELDS = 24 };

// clang-format off
static const struct field layouts[RECORD_TYPES][MOST_FIELDS] = {
#define OF struct anchor
	[RECORD_ANCHOR] = { FIELD(U32, incompatible_flags), FIELD(U32, piece), FIELD(U64, time_ns),
		FIELD(U64, wall_ns) },
#undef OF
#define OF struct machine
	[RECORD_MACHINE] = { FIELD(TEXT, host), FIELD(TEXT, kernel), FIELD(TEXT, arch),
		FIELD(TEXT, cpuid), FIELD(TEXT, model), FIELD(I32, paranoid), FIELD(BOOL, smt_on),
		FIELD(BOOL, has_pmem), FIELD(U64, tsc_hz), FIELD(U64, slots) },
#undef OF
#define OF struct cpu
	[RECORD_CPU] = { FIELD(I32, number), FIELD(BOOL, online), FIELD(I32, socket),
		FIELD(I32, die), FIELD(I32, cluster), FIELD(I32, core), FIELD(I32, node),
		FIELD(I32, cache[0]), FIELD(I32, cache[1]), FIELD(I32, cache[2]),
		FIELD(I32, cache[3]) },
#undef OF
#define OF struct run
	[RECORD_RUN] = { FIELD(U64, id), FIELD(U32, trial), FIELD(BOOL, has_trials),
		FIELD(BOOL, has_sides), FIELD(TEXT, command),
		FIELD(TEXT, command_line), FIELD(TEXT, build_id), FIELD(TEXT, read_method),
		FIELD(U64, wall_ns), FIELD(U64, monotonic_ns), FIELD(U64, interval_ns),
		FIELD(BOOL, keeps_cpus), FIELD(BOOL, keeps_threads), FIELD(BOOL, keeps_regions),
		FIELD(BOOL, follows_children), FIELD(BOOL, counts_cpus), FIELD(BOOL, core_wide),
		FIELD(BOOL, is_timed_by_command), FIELD(BOOL, has_slices), FIELD(TEXT, collector),
		FIELD(TEXT, collector_reason), FIELD(TEXT, parameters) },
#undef OF
#define OF struct event
	[RECORD_EVENT] = { FIELD(TEXT, name), FIELD(TEXT, pmu), FIELD(TEXT, cgroup),
		FIELD(TEXT, unit), FIELD(TEXT, metric_id), FIELD(TEXT, filter),
		FIELD(TEXT, failure), FIELD(U64, scale), FIELD(U32, flags), FIELD(U32, family),
		FIELD(I32, group), FIELD(ATTR, attr) },
#undef OF
#define OF struct metric
	[RECORD_METRIC] = { FIELD(TEXT, name), FIELD(TEXT, expr), FIELD(TEXT, groups),
		FIELD(TEXT, scale_unit), FIELD(TEXT, threshold), FIELD(TEXT, constraint),
		FIELD(TEXT, description), FIELD(TEXT, pmu), FIELD(TEXT, ungrouped_in),
		FIELD(BOOL, requested) },
#undef OF
#define OF struct thread
	[RECORD_THREAD] = { FIELD(U64, id), FIELD(U64, parent), FIELD(U64, root), FIELD(U32, pid),
		FIELD(U32, tid), FIELD(U32, flags), FIELD(U64, birth_ns), FIELD(U64, exit_ns),
		FIELD(TEXT, comm), FIELD(TEXT, first_comm), FIELD(U64, uncounted_ns),
		FIELD(TEXT, args), FIELD(TEXT, cgroup), FIELD(U64, process), FIELD(U64, since_ns),
		FIELD(U64, args_from) },
#undef OF
#define OF struct series
	[RECORD_SERIES] = { FIELD(I32, cpu), FIELD(I32, thread), FIELD(I32, clock),
		LIST(U32, members, member_count), FIELD(BOOL, has_slices) },
#undef OF
#define OF struct region
	[RECORD_REGION] = { FIELD(U64, id), FIELD(TEXT, path) },
#undef OF
#define OF struct part
	[RECORD_PART] = { FIELD(U32, kind), FIELD(U32, series), FIELD(U64, thread),
		FIELD(U64, region), FIELD(U64, time_ns), FIELD(U64, entries),
		LIST(U64, values, value_count), FIELD(U64, wall_ns),
		LIST(U64, largest, largest_count) },
#undef OF
#define OF struct note
	[RECORD_NOTE] = { FIELD(U32, kind), FIELD(U64, time_ns), FIELD(U64, number),
		FIELD(TEXT, text), FIELD(U32, reach), LIST(U32, series, series_count) },
#undef OF
#define OF struct outcome
	[RECORD_OUTCOME] = { FIELD(BOOL, continues), FIELD(BOOL, has_command), FIELD(BOOL, was_damaged),
		FIELD(U32, status),
		FIELD(U64, user_ns), FIELD(U64, system_ns), FIELD(U64, max_rss_kb),
		FIELD(U64, forks), FIELD(U64, cells_per_fork), FIELD(U64, threads_alive),
		FIELD(U64, records_lost), FIELD(U64, region_cost_ns), FIELD(BOOL, was_interrupted),
		FIELD(U32, signal), FIELD(U64, context_switches), FIELD(BOOL, outlived_counting),
		FIELD(U64, switches), FIELD(U64, switch_cost_ns), FIELD(U64, sliced_ns), FIELD(U64, forked_rss_kb) },
#undef OF
#define OF struct span
	[RECORD_SPAN] = { FIELD(U64, offset), FIELD(U32, recording), FIELD(U32, sequence),
		FIELD(U64, time_ns), FIELD(U32, flags) },
#undef OF
	[RECORD_CGROUP] = { { FIELD_TEXT } },
};
// clang-format on

#define LOAD(type, address)                                                                        \
	({                                                                                         \
		type loaded_;                                                                      \
		memcpy(&loaded_, address, sizeof(type));                                           \
		loaded_;                                                                           \
	})
#define STORE(type, address, value)                                                                \
	({                                                                                         \
		type stored_ = (type)(value);                                                      \
		memcpy(address, &stored_, sizeof(type));                                           \
	})

static void put_bytes(struct buffer *out, const void *data, size_t size)
{
	buffer_varint(out, size);
	buffer_put(out, data, size);
}

static void put_list(struct buffer *out, const struct field *field, const char *object)
{
	uint32_t count = LOAD(uint32_t, object + field->count_offset);
	const void *items = LOAD(const void *, object + field->offset);
	buffer_varint(out, count);
	for (uint32_t i = 0; i < count; i++)
		buffer_varint(out, field->kind == FIELD_U32_LIST ? ((const uint32_t *)items)[i]
								 : ((const uint64_t *)items)[i]);
}

static void put_field(struct buffer *out, const struct field *field, const char *object)
{
	const char *at = object + field->offset;
	switch (field->kind) {
	case FIELD_U64:
		buffer_varint(out, LOAD(uint64_t, at));
		break;
	case FIELD_U32:
		buffer_varint(out, LOAD(uint32_t, at));
		break;
	case FIELD_I32:
		buffer_varint(out, zigzag((uint64_t)LOAD(int32_t, at)));
		break;
	case FIELD_BOOL:
		buffer_varint(out, LOAD(bool, at));
		break;
	case FIELD_TEXT: {
		const char *text = LOAD(const char *, at) ?: "";
		put_bytes(out, text, strlen(text));
		break;
	}
	case FIELD_ATTR:
		put_bytes(out, at, ATTR_SIZE);
		break;
	default:
		put_list(out, field, object);
	}
}

void record_put(struct buffer *out, enum record_type type, const void *object)
{
	SCOPED(buffer) body = { 0 };
	vec_reserve(&body, 256);
	for (const struct field *field = layouts[type]; field->kind != FIELD_END; field++)
		put_field(&body, field, object);
	buffer_varint(out, type);
	put_bytes(out, body.at, body.count);
}

bool record_next(struct cursor *in, uint64_t *type, struct cursor *body)
{
	if (!cursor_left(in))
		return false;
	*type = cursor_varint(in);
	*body = cursor_slice(in, cursor_varint(in));
	return !in->failed;
}

static void get_list(struct cursor *in, uint64_t count, const struct field *field,
		     struct pool *pool, char *object)
{
	if (count > cursor_left(in)) {
		in->failed = true;
		return;
	}
	size_t size = field->kind == FIELD_U32_LIST ? sizeof(uint32_t) : sizeof(uint64_t);
	char *items = count ? pool_calloc(pool, count, size) : NULL;
	for (size_t i = 0; i < count; i++)
		if (field->kind == FIELD_U32_LIST)
			STORE(uint32_t, items + i * size, cursor_varint(in));
		else
			STORE(uint64_t, items + i * size, cursor_varint(in));
	STORE(uint32_t, object + field->count_offset, count);
	STORE(void *, object + field->offset, items);
}

static void get_field(struct cursor *in, const struct field *field, struct pool *pool, char *object)
{
	char *at = object + field->offset;
	/* A field that an older writer did not know is zero, or empty. */
	uint64_t number = cursor_left(in) ? cursor_varint(in) : 0;
	switch (field->kind) {
	case FIELD_U64:
		STORE(uint64_t, at, number);
		break;
	case FIELD_U32:
		STORE(uint32_t, at, number);
		break;
	case FIELD_I32:
		STORE(uint32_t, at, unzigzag(number));
		break;
	case FIELD_BOOL:
		STORE(bool, at, number);
		break;
	case FIELD_TEXT:
		STORE(const char *, at, cursor_text(in, number, pool));
		break;
	case FIELD_ATTR: {
		const uint8_t *bytes = cursor_take(in, number);
		memset(at, 0, sizeof(union attr));
		if (bytes)
			memcpy(at, bytes, MIN(number, ATTR_SIZE));
		break;
	}
	default:
		get_list(in, number, field, pool, object);
	}
}

struct error *record_get(struct cursor body, enum record_type type, struct pool *pool, void *object)
{
	for (const struct field *field = layouts[type]; field->kind != FIELD_END; field++)
		get_field(&body, field, pool, object);
	return body.failed ? error_new(ERROR_CORRUPT, "a record of type %d is malformed", type)
			   : NULL;
}
