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

/* The kept keys, less those that another makes needless. */
static uint32_t shown_keys(const struct query *query)
{
	uint32_t keys = query_keeps(query) & ~KEYS_BESIDE_EVENT;
	bool needs_cluster = !(keys & KEEP(CORE));
	vec_each (site, query_sites(query))
		needs_cluster |= cores_need_cluster(&site->machine);
	if (!needs_cluster)
		keys &= ~KEEP(CLUSTER);
	if (keys & KEEP(TID))
		keys &= ~KEEP(PID);
	return keys;
}

static void list_keys(struct labels *labels, uint32_t keys, bool numbers)
{
	for (enum key key = 0; key < KEYS; key++)
		if (keys_have(keys, key) && (key_table[key].type == TYPE_NUMBER) == numbers)
			labels->keys[labels->key_count++] = key;
}

void labels_start(struct labels *labels, const struct query *query)
{
	*labels = (struct labels){ .query = query, .cache_level = query_view(query)->cache_level };
	if (!labels->cache_level && query_sites(query)->count)
		labels->cache_level = machine_last_cache(&query_sites(query)->at[0].machine);
	/* On each side, names come before numbers: cc1-4711. */
	const uint32_t shown = shown_keys(query);
	for (enum key_side side = 0; side < SIDES; side++) {
		list_keys(labels, shown & keys_on_side(side), false);
		list_keys(labels, shown & keys_on_side(side), true);
	}
}

static void put_key(struct labels *labels, enum key key, int32_t id)
{
	const struct key_info *info = &key_table[key];
	struct buffer *text = &labels->scratch;
	if (text->count)
		buffer_text(text, info->label.joiner);
	if (info->has_levels) {
		buffer_byte(text, 'L');
		put_u64(text, (uint32_t)labels->cache_level);
		buffer_byte(text, '-');
	}
	buffer_text(text, info->label.prefix);
	if (info->type == TYPE_NUMBER)
		put_u64(text, (uint32_t)id);
	else if (query_passes_for_remainder(labels->query, key, id))
		buffer_printf(text, "'%s'", info->remainder);
	else
		buffer_text(text, query_key_text(labels->query, key, id));
}

const char *label_place(struct labels *labels, const struct place *place)
{
	labels->scratch.count = 0;
	for (size_t i = 0; i < labels->key_count; i++) {
		enum key key = labels->keys[i];
		if (place->id[key] != ID_ABSENT)
			put_key(labels, key, place->id[key]);
	}
	return buffer_string(&labels->scratch);
}

static bool is_unattributed(const struct labels *labels, const struct row *row)
{
	const struct measure *measure = query_measure(labels->query, row);
	uint32_t cpu_keys = query_keeps(labels->query) & keys_on_side(SIDE_CPU);
	if (!cpu_keys || !measure || !(measure->event.flags & EVENT_MULTIPLEXED))
		return false;
	for (enum key key = 0; key < KEYS; key++)
		if (keys_have(cpu_keys, key) && row->place->id[key] != ID_ABSENT)
			return false;
	return true;
}

const char *label_row(struct labels *labels, const struct row *row)
{
	const char *label = label_place(labels, row->place);
	if (!is_unattributed(labels, row))
		return label;
	AUTO_FREE char *rest = xstrdup(label);
	labels->scratch.count = 0;
	buffer_printf(&labels->scratch, "%s%s%s", LABEL_UNATTRIBUTED, *rest ? " " : "", rest);
	return buffer_string(&labels->scratch);
}

/* False for what no task counts, such as duration_time or a memory controller's event. */
static bool has_tasks(const struct labels *labels, const struct row *row)
{
	const struct measure *measure = query_measure(labels->query, row);
	return measure && measure->is_supported &&
	       !(measure->event.flags & (EVENT_TOOL | EVENT_UNCORE));
}

const char *label_cgroup(struct labels *labels, const struct row *row)
{
	if (row->cgroup == ID_ABSENT)
		return view_keeps_cgroups(query_view(labels->query)) && has_tasks(labels, row)
			       ? "(unknown)"
			       : "";
	labels->scratch.count = 0;
	put_key(labels, KEY_CGROUP, row->cgroup);
	return buffer_string(&labels->scratch);
}

const char *label_event(struct labels *labels, const struct row *row)
{
	const struct measure *measure = query_measure(labels->query, row);
	uint32_t flags = measure ? measure->event.flags : 0;
	const char *name = labels->repeats_names && measure && !row_is_metric(row)
				   ? measure->event.name
				   : row->name;
	if (!(flags & (EVENT_UNCORE | EVENT_CORE_TYPE | EVENT_FELL_BACK)))
		return name;
	const char *pmu = query_row_text(labels->query, row, KEY_PMU);
	bool names_pmu = *pmu && (flags & (EVENT_UNCORE | EVENT_CORE_TYPE)) && !strstr(name, pmu);
	bool fell_back = (flags & EVENT_FELL_BACK) && !row_is_metric(row);
	if (!names_pmu && !fell_back)
		return name;

	struct buffer *text = &labels->scratch;
	bool is_wrapped = names_pmu && (flags & EVENT_CORE_TYPE) && !row_is_metric(row) &&
			  !strpbrk(name, "/: ");
	text->count = 0;
	if (is_wrapped)
		buffer_printf(text, "%s/%s/", pmu, name);
	else
		buffer_text(text, name);
	if (fell_back)
		buffer_text(text, text->count && text->at[text->count - 1] == '/' ? "u" : ":u");
	if (names_pmu && !is_wrapped)
		buffer_printf(text, " [%s]", pmu);
	return buffer_string(text);
}

const char *label_in_full(struct labels *labels, const char *place, const struct row *row)
{
	AUTO_FREE char *where = xstrdup(place);
	AUTO_FREE char *event = xstrdup(label_event(labels, row));
	const char *cgroup = query_row_text(labels->query, row, KEY_CGROUP);
	labels->scratch.count = 0;
	buffer_printf(&labels->scratch, "%s%s%s%s%s", where, *where ? " " : "", event,
		      *cgroup ? " " : "", cgroup);
	return buffer_string(&labels->scratch);
}

const char *label_across_sides(struct labels *labels, const struct row *row)
{
	struct place place = *row->place;
	place.id[KEY_COMMAND] = ID_ABSENT;
	return label_in_full(labels, label_place(labels, &place), row);
}

const char *label_metric(struct labels *labels, const struct row *row, double *value, int *decimals)
{
	static const char *const rates[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct builtin *builtin = query_formula(labels->query, row)->builtin;
	*value = row->value;
	if (builtin)
		*decimals = builtin->decimals;
	else
		*decimals = *row->unit ? 1 : 2;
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

const char *label_unit(const struct formula *formula, const char *unit)
{
	if (!formula || !formula->builtin || !formula->builtin->is_per_cpu_time ||
	    !strstr(unit, "/sec"))
		return unit;
	return *unit == 'M' ? "M per second of CPU time" : "per second of CPU time";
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

void put_margin(struct buffer *text, const struct row *row)
{
	if (row->state != STATE_SCALED || !isfinite(row->margin))
		return;
	buffer_text(text, " ±");
	if (row->value == 0) {
		put_decimals(text, row->margin, row->is_count ? 0 : 2);
		return;
	}
	/* Only a margin of 0 may look like one. */
	double percent = 100 * row->margin / fabs(row->value);
	put_decimals(text, percent > 0 ? fmax(percent, 0.1) : 0, 1);
	buffer_byte(text, '%');
}

int decimals_for_size(double value, int usual)
{
	if (fabs(value) < 10)
		return 3;
	return fabs(value) < 1e5 ? usual : 0;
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
