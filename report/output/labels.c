#include "report/output/labels.h"

/* Core ids may repeat from cluster to cluster. */
static bool cores_need_cluster(const struct machine *machine)
{
	SCOPED(intern) with = { 0 };
	SCOPED(intern) without = { 0 };
	vec_each (cpu, &machine->cpus) {
		const int32_t ids[] = { cpu->socket, cpu->die, cpu->core, cpu->cluster };
		intern_add(&with, ids, sizeof(ids));
		intern_add(&without, ids, sizeof(ids) - sizeof(ids[0]));
	}
	return intern_count(&with) != intern_count(&without);
}

void labels_start(struct labels *labels, const struct query *query)
{
	*labels = (struct labels){ .query = query,
				   .shows_cluster = !(query->catalog.keeps & KEEP(CORE)) };
	vec_each (site, &query->catalog.sites)
		labels->shows_cluster |= cores_need_cluster(&site->machine);
}

static void put_id(struct buffer *text, const char *separator, const char *prefix, int32_t id)
{
	if (id == ID_ABSENT)
		return;
	buffer_text(text, text->count ? separator : "");
	buffer_text(text, prefix);
	put_u64(text, (uint32_t)id);
}

static void put_name(struct labels *labels, const struct place *place, enum key key)
{
	if (place->id[key] == ID_ABSENT)
		return;
	buffer_text(&labels->scratch, labels->scratch.count ? " " : "");
	buffer_text(&labels->scratch,
		    catalog_key_text(&labels->query->catalog, key, place->id[key]));
}

const char *label_place(struct labels *labels, const struct place *place)
{
	const struct query *query = labels->query;
	struct buffer *text = &labels->scratch;
	text->count = 0;
	put_name(labels, place, KEY_HOST);
	put_name(labels, place, KEY_COMMAND);
	put_id(text, " ", "trial ", place->id[KEY_TRIAL]);
	put_id(text, " ", "S", place->id[KEY_SOCKET]);
	put_id(text, "-", "D", place->id[KEY_DIE]);
	put_id(text, "-", "CLS", labels->shows_cluster ? place->id[KEY_CLUSTER] : ID_ABSENT);
	if (place->id[KEY_CACHE] != ID_ABSENT)
		put_id(text, "-", "L",
		       query->view.cache_level
			       ?: machine_last_cache(&query->catalog.sites.at[0].machine));
	put_id(text, "-", "ID", place->id[KEY_CACHE]);
	put_id(text, "-", "C", place->id[KEY_CORE]);
	put_id(text, " ", "N", place->id[KEY_NODE]);
	put_id(text, " ", "CPU", place->id[KEY_CPU]);
	put_name(labels, place, KEY_COMM);
	put_id(text, "-", "",
	       place->id[KEY_TID] != ID_ABSENT ? place->id[KEY_TID] : place->id[KEY_PID]);
	put_name(labels, place, KEY_REGION);
	return buffer_string(text);
}

const char *label_event(struct labels *labels, const struct row *row)
{
	const struct catalog *catalog = &labels->query->catalog;
	const struct event *event =
		row->measure == NONE ? NULL : &catalog->measures.at[row->measure].event;
	uint32_t flags = event ? event->flags : 0;
	const char *pmu = catalog_text(catalog, row->pmu);
	bool names_pmu =
		*pmu && (flags & (EVENT_UNCORE | EVENT_CORE_TYPE)) && !strstr(row->name, pmu);
	bool fell_back = (flags & EVENT_FELL_BACK) && !row_is_metric(row);
	if (!names_pmu && !fell_back)
		return row->name;

	struct buffer *text = &labels->scratch;
	bool is_wrapped = names_pmu && (flags & EVENT_CORE_TYPE) && !row_is_metric(row) &&
			  !strpbrk(row->name, "/: ");
	text->count = 0;
	if (is_wrapped)
		buffer_printf(text, "%s/%s/", pmu, row->name);
	else
		buffer_text(text, row->name);
	if (fell_back)
		buffer_text(text, text->count && text->at[text->count - 1] == '/' ? "u" : ":u");
	if (names_pmu && !is_wrapped)
		buffer_printf(text, " [%s]", pmu);
	return buffer_string(text);
}

const char *label_metric(struct labels *labels, const struct row *row, double *value, int *decimals)
{
	static const char *const rates[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct builtin *builtin = labels->query->metrics.formulas.at[row->formula].builtin;
	*value = row->value;
	*decimals = builtin ? builtin->decimals : *row->unit ? 1 : 2;
	if (builtin && builtin->label)
		return builtin->label;
	if (builtin) {
		size_t size = 0;
		for (; *value >= 1000 && size + 1 < ARRAY_SIZE(rates); size++)
			*value /= 1000;
		return rates[size];
	}
	labels->scratch.count = 0;
	buffer_printf(&labels->scratch, "%s%s%s", row->unit, *row->unit ? "  " : "", row->name);
	return buffer_string(&labels->scratch);
}

void labels_clear(struct labels *labels)
{
	buffer_clear(&labels->scratch);
}

void put_event_value(struct buffer *text, const struct row *row, int decimals)
{
	if (row->state == STATE_NOT_SUPPORTED)
		buffer_text(text, "<not supported>");
	else if (!state_has_value(row->state))
		buffer_text(text, row->state == STATE_UNDEFINED ? "<undefined>" : "<not counted>");
	else if (row->is_count)
		put_u64(text, row->tally.count);
	else
		put_decimals(text, row->value, decimals);
}

double running_percent(const struct row *row)
{
	return row->tally.run >= row->tally.ena
		       ? 100
		       : 100 * (double)row->tally.run / (double)row->tally.ena;
}

double noise_percent(const struct row *row)
{
	double noise = 100 * row->spread->stddev / sqrt(row->spread->n) / fabs(row->value);
	return isfinite(noise) ? noise : 0;
}

struct error *perf_mode(const struct query *query, const char **key_name, bool *counts_cells)
{
	uint32_t keeps = query->catalog.keeps & ~(KEEP(PMU) | KEEP(CGROUP));
	*key_name = NULL;
	*counts_cells = keeps & KEEP_CPU_SIDE & ~KEEP(CPU);
	for (const struct grouping *grouping = groupings; grouping->name; grouping++)
		if (grouping->keeps == keeps && (keeps & (KEEP_CPU_SIDE | KEEP(TID))))
			*key_name = grouping->name;
	if (*key_name || !keeps)
		return NULL;
	return error_new(ERROR_USAGE,
			 "-x and -j have perf's columns, and perf has none for these keys; "
			 "use --format=csv or --format=json");
}
