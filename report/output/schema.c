#include "report/output/schema.h"

const char *const field_names[FIELDS] = {
	"bin",	   "start_ns", "end_ns", "host",    "command", "trial",	  "socket", "die",
	"cluster", "cache",    "core",	 "node",    "cpu",     "pid",	  "tid",    "comm",
	"cgroup",  "pmu",      "region", "kind",    "name",    "levels",  "count",  "value",
	"unit",	   "val",      "ena",	 "run",	    "state",   "n",	  "stddev", "entries",
	"base",	   "change",   "ci_low", "ci_high", "p",       "verdict",
};

const char *state_name(enum state state)
{
	static const char *const names[] = {
		"idle",	   "exact",	"scaled",      "lagged",
		"partial", "undefined", "not-counted", "not-supported"
	};
	return names[state];
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { NULL, "no change", "higher", "lower", "undefined" };
	return names[verdict];
}

bool field_applies(const struct query *query, enum field field)
{
	if (field >= FIELD_KEYS && field < FIELD_KIND)
		return query->catalog.keeps >> (field - FIELD_KEYS) & 1;
	if (field == FIELD_N || field == FIELD_STDDEV)
		return query->averages_trials;
	if (field == FIELD_ENTRIES)
		return query->catalog.keeps & KEEP(REGION);
	return field < FIELD_BASE || query->view.compare;
}

static struct datum key_value(const struct catalog *catalog, const struct row *row, enum key key)
{
	int32_t id = key == KEY_CGROUP ? row->cgroup
		     : key == KEY_PMU  ? row->pmu
				       : row->place->id[key];
	if (id == ID_ABSENT)
		return NO_DATUM;
	return TEXT_DIMS >> key & 1 ? datum_text(catalog_key_text(catalog, key, id))
				    : datum_integer(id);
}

static struct datum spread_value(const struct spread *spread, enum field field)
{
	const double reals[FIELDS] = {
		[FIELD_STDDEV] = spread->stddev,   [FIELD_BASE] = spread->base,
		[FIELD_CHANGE] = spread->change,   [FIELD_CI_LOW] = spread->ci_low,
		[FIELD_CI_HIGH] = spread->ci_high, [FIELD_P] = spread->p,
	};
	if (field == FIELD_N)
		return datum_integer(spread->n);
	return field == FIELD_VERDICT ? datum_text(verdict_name(spread->verdict))
				      : datum_real(reals[field]);
}

static inline struct datum value_of(const struct query *query, const struct rowset *rowset,
				    const struct row *row, enum field field)
{
	bool has_sums = !row_is_metric(row) && !row->spread && row->state != STATE_NOT_SUPPORTED;
	switch (field) {
	case FIELD_BIN:
		return datum_text(rowset->is_total ? "total" : "interval");
	case FIELD_START:
		return datum_unsigned(rowset->start_ns);
	case FIELD_END:
		return datum_unsigned(rowset->end_ns);
	case FIELD_KIND:
		return datum_text(row_is_metric(row) ? "metric" : "event");
	case FIELD_NAME:
		return datum_text(row->name);
	case FIELD_LEVELS:
		return datum_text(row->levels);
	case FIELD_COUNT:
		return has_sums && state_has_value(row->state) ? datum_unsigned(row->tally.count)
							       : NO_DATUM;
	case FIELD_VALUE:
		if (!state_has_value(row->state))
			return NO_DATUM;
		return row->is_count ? datum_unsigned(row->tally.count) : datum_real(row->value);
	case FIELD_UNIT:
		return datum_text(row->unit);
	case FIELD_VAL:
	case FIELD_ENA:
	case FIELD_RUN:
		if (!has_sums || (row->tally.flags & SAW_OVERFLOW))
			return NO_DATUM;
		return datum_unsigned(field == FIELD_VAL   ? row->tally.val
				      : field == FIELD_ENA ? row->tally.ena
							   : row->tally.run);
	case FIELD_STATE:
		return datum_text(state_name(row->state));
	case FIELD_ENTRIES:
		return row->place->id[KEY_REGION] == ID_ABSENT ? NO_DATUM
							       : datum_unsigned(row->entries);
	default:
		if (field < FIELD_KIND)
			return key_value(&query->catalog, row, (enum key)(field - FIELD_KEYS));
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
