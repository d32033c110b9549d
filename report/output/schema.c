#include "report/output/schema.h"

/* The keys' columns are in key_table. */
static const struct {
	const char *name, *sql_type;
} columns[FIELDS] = {
	[FIELD_BIN] = { "bin", "TEXT" },
	[FIELD_START] = { "start_ns", "INTEGER" },
	[FIELD_END] = { "end_ns", "INTEGER" },
	[FIELD_KIND] = { "kind", "TEXT" },
	[FIELD_NAME] = { "name", "TEXT" },
	[FIELD_LEVELS] = { "levels", "TEXT" },
	[FIELD_COUNT] = { "count", "" },
	[FIELD_VALUE] = { "value", "" },
	[FIELD_UNIT] = { "unit", "TEXT" },
	[FIELD_VAL] = { "val", "" },
	[FIELD_ENA] = { "ena", "" },
	[FIELD_RUN] = { "run", "" },
	[FIELD_STATE] = { "state", "TEXT" },
	[FIELD_N] = { "n", "INTEGER" },
	[FIELD_STDDEV] = { "stddev", "REAL" },
	[FIELD_ENTRIES] = { "entries", "INTEGER" },
	[FIELD_BASE] = { "base", "REAL" },
	[FIELD_CHANGE] = { "change", "REAL" },
	[FIELD_CI_LOW] = { "ci_low", "REAL" },
	[FIELD_CI_HIGH] = { "ci_high", "REAL" },
	[FIELD_P] = { "p", "REAL" },
	[FIELD_VERDICT] = { "verdict", "TEXT" },
	[FIELD_MARGIN] = { "margin", "REAL" },
	[FIELD_ENTRY_MEAN] = { "entry_mean", "REAL" },
	[FIELD_ENTRY_MAX] = { "entry_max", "" },
	[FIELD_REMAINDER] = { "remainder", "INTEGER" },
	[FIELD_ARGS] = { "args", "TEXT" },
	[FIELD_PARENT_PID] = { "parent_pid", "INTEGER" },
	[FIELD_DEPTH] = { "depth", "INTEGER" },
	[FIELD_INCLUSIVE] = { "inclusive", "" },
	[FIELD_INCLUSIVE_STATE] = { "inclusive_state", "TEXT" },
	[FIELD_WALL] = { "wall_ns", "INTEGER" },
	[FIELD_MEDIAN] = { "median", "REAL" },
	[FIELD_PAIRED_CHANGE] = { "paired_change", "REAL" },
	[FIELD_PAIRED_P] = { "paired_p", "REAL" },
	[FIELD_DETECTABLE] = { "detectable", "REAL" },
};

const char *field_name(enum field field)
{
	return field_is_key(field) ? key_table[field_key(field)].name : columns[field].name;
}

const char *field_sql_type(enum field field)
{
	if (!field_is_key(field))
		return columns[field].sql_type;
	return key_table[field_key(field)].type == TYPE_NUMBER ? "INTEGER" : "TEXT";
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { NULL, "no change", "higher", "lower", "undefined" };
	return names[verdict];
}

bool field_applies(const struct query *query, enum field field)
{
	if (field_is_key(field))
		return keys_have(query_keeps(query), field_key(field));
	if (field == FIELD_N || field == FIELD_STDDEV)
		return query_averages_trials(query);
	if (field == FIELD_MARGIN)
		return query_view(query)->has_margins;
	if (field == FIELD_ENTRIES || field == FIELD_ENTRY_MEAN || field == FIELD_ENTRY_MAX)
		return query_keeps(query) & KEEP(REGION);
	if (field == FIELD_REMAINDER)
		return query_view(query)->keeps & (KEEP(COMM) | KEEP(CGROUP) | KEEP(REGION));
	if (field == FIELD_WALL)
		return query_view(query)->has_wall_clock;
	if (field == FIELD_ARGS)
		return view_is_by_process(query_view(query));
	if (field >= FIELD_PARENT_PID && field <= FIELD_INCLUSIVE_STATE)
		return view_has_process_tree(query_view(query));
	return field < FIELD_BASE || query_compares(query);
}

static struct datum key_value(const struct query *query, const struct row *row, enum key key)
{
	int32_t id = row_key_id(row, key);
	if (id == ID_ABSENT)
		return NO_DATUM;
	if (key_table[key].type == TYPE_NUMBER)
		return datum_integer(id);
	return datum_text(query_key_text(query, key, id));
}

static struct datum spread_value(const struct spread *spread, enum field field)
{
	const double reals[FIELDS] = {
		[FIELD_STDDEV] = spread->stddev,
		[FIELD_BASE] = spread->base,
		[FIELD_CHANGE] = spread->of_means.change,
		[FIELD_CI_LOW] = spread->of_means.ci_low,
		[FIELD_CI_HIGH] = spread->of_means.ci_high,
		[FIELD_P] = spread->of_means.p,
		[FIELD_MEDIAN] = spread->median,
		[FIELD_PAIRED_CHANGE] = spread->of_pairs.change,
		[FIELD_PAIRED_P] = spread->of_pairs.p,
		[FIELD_DETECTABLE] = spread->detectable,
	};
	if (field == FIELD_N)
		return datum_integer(spread->n);
	return field == FIELD_VERDICT ? datum_text(verdict_name(spread->verdict))
				      : datum_real(reals[field]);
}

static struct datum branch_value(const struct row *row, enum field field)
{
	const struct branch *branch = row->branch;
	if (field == FIELD_PARENT_PID)
		return branch->parent_pid == ID_ABSENT ? NO_DATUM
						       : datum_integer(branch->parent_pid);
	if (field == FIELD_DEPTH)
		return datum_integer(branch->depth);
	if (row_is_metric(row))
		return NO_DATUM;
	if (field == FIELD_INCLUSIVE_STATE)
		return datum_text(state_name(branch->state));
	if (!state_has_value(branch->state))
		return NO_DATUM;
	return branch->is_count ? datum_unsigned(branch->count) : datum_real(branch->value);
}

static bool has_sums(const struct row *row)
{
	return !row_is_metric(row) && !row->spread && row->state != STATE_NOT_SUPPORTED;
}

static struct datum raw_sum(const struct row *row, uint64_t sum)
{
	return has_sums(row) && !(row->tally.flags & SAW_OVERFLOW) ? datum_unsigned(sum) : NO_DATUM;
}

static inline struct datum value_of(const struct query *query, const struct rowset *rowset,
				    const struct row *row, enum field field)
{
	switch (field) {
	case FIELD_BIN:
		return datum_text(rowset->is_total ? "total" : "interval");
	case FIELD_START:
		return datum_unsigned(rowset->start_ns);
	case FIELD_END:
		return datum_unsigned(rowset->end_ns);
	case FIELD_WALL:
		return rowset->wall_ns ? datum_unsigned(rowset->wall_ns) : NO_DATUM;
	case FIELD_KIND:
		return datum_text(row_is_metric(row) ? "metric" : "event");
	case FIELD_NAME:
		return datum_text(row->name);
	case FIELD_LEVELS:
		return datum_text(row->levels);
	case FIELD_COUNT:
		return has_sums(row) && state_has_value(row->state)
			       ? datum_unsigned(row->tally.count)
			       : NO_DATUM;
	case FIELD_VALUE:
		if (!state_has_value(row->state))
			return NO_DATUM;
		return row->is_count ? datum_unsigned(row->tally.count) : datum_real(row->value);
	case FIELD_UNIT:
		return datum_text(row->unit);
	case FIELD_VAL:
		return raw_sum(row, row->tally.val);
	case FIELD_ENA:
		return raw_sum(row, row->tally.ena);
	case FIELD_RUN:
		return raw_sum(row, row->tally.run);
	case FIELD_STATE:
		return datum_text(state_name(row->state));
	case FIELD_MARGIN:
		return datum_real(row->margin);
	case FIELD_ENTRIES:
		return row->region ? datum_unsigned(row->region->entries) : NO_DATUM;
	case FIELD_ENTRY_MEAN:
		return row->region ? datum_real(row->region->entry_mean) : NO_DATUM;
	case FIELD_ENTRY_MAX:
		return row->region && row->region->has_entry_max
			       ? datum_unsigned(row->region->entry_max)
			       : NO_DATUM;
	case FIELD_REMAINDER:
		return datum_integer(row_is_remainder(row));
	case FIELD_ARGS:
		return datum_text(query_row_args(query, row));
	case FIELD_PARENT_PID:
	case FIELD_DEPTH:
	case FIELD_INCLUSIVE:
	case FIELD_INCLUSIVE_STATE:
		return row->branch ? branch_value(row, field) : NO_DATUM;
	default:
		if (field_is_key(field))
			return key_value(query, row, field_key(field));
		return row->spread ? spread_value(row->spread, field) : NO_DATUM;
	}
}

struct datum field_value(const struct query *query, const struct rowset *rowset,
			 const struct row *row, enum field field)
{
	return value_of(query, rowset, row, field);
}

void field_values(const struct query *query, const struct rowset *rowset, const struct row *row,
		  const enum field *fields, size_t count, struct datum *values)
{
	for (size_t i = 0; i < count; i++)
		values[i] = value_of(query, rowset, row, fields[i]);
}
