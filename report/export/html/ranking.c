#include "report/export/html/ranking.h"

enum { OWN_DURATION, OWN_ENTRIES, OWN_AMOUNTS };

static bool has_own_time(enum key key)
{
	return key == KEY_HOST || key == KEY_REGION;
}

struct ranking ranking_new(const struct frame *frame, enum key key)
{
	return (struct ranking){ frame, key,
				 frame_inputs(frame) + (has_own_time(key) ? OWN_AMOUNTS : 0) };
}

typedef VEC(struct bin_name {
	uint32_t bin;
	const struct naming *naming;
}) name_vec;

/* The names that @life has at the ends of bins, from @first on. Each is listed from its first bin.
 */
static void list_names(const struct frame *frame, const struct life *life, uint32_t first,
		       name_vec *names)
{
	const struct naming *naming = life_name_at(life, frame->ends_ns.at[first]);
	vec_push(names, { 0, naming });
	for (naming++; naming < life->names.at + life->names.count; naming++) {
		const uint32_t bin = frame_bin_at(frame, naming->since_ns);
		if (bin == frame_bin_of_total(frame))
			return;
		names->count -= names->count > 1 && names->at[names->count - 1].bin == bin;
		vec_push(names, { bin, naming });
	}
}

static void put_name(struct buffer *text, uint32_t bin, const char *name)
{
	put_comma(text);
	buffer_printf(text, "[%u,", bin);
	put_json_name(text, name, LONGEST_NAME);
	buffer_byte(text, ']');
}

/* Finds or adds the row with this identity. A new one has no JSON yet. */
static uint32_t row_of(struct ranking *ranking, const void *id, size_t size)
{
	const uint32_t row = intern_add(&ranking->row_ids, id, size);
	vec_resize(&ranking->rows, intern_count(&ranking->row_ids));
	return row;
}

static uint32_t row_named(struct ranking *ranking, const char *name)
{
	const uint32_t row = row_of(ranking, name, strlen(name));
	struct buffer *text = &ranking->rows.at[row].json;
	if (text->count)
		return row;
	buffer_text(text, "\"names\":[");
	put_name(text, 0, name);
	buffer_byte(text, ']');
	return row;
}

static uint32_t strand_of(struct ranking *ranking, const struct tenure *tenures, size_t count)
{
	const uint32_t strand = intern_add(&ranking->strand_ids, tenures, count * sizeof(*tenures));
	if (strand == ranking->strands.count) {
		struct strand *added = vec_push(&ranking->strands, { 0 });
		for (size_t i = 0; i < count; i++)
			vec_push(&added->tenures, tenures[i]);
	}
	return strand;
}

static uint32_t strand_of_row(struct ranking *ranking, uint32_t row)
{
	return strand_of(ranking, &(struct tenure){ 0, row }, 1);
}

/* As label_place() spells it. */
static uint32_t row_of_program(struct ranking *ranking, const char *comm)
{
	if (strcmp(comm, key_table[KEY_COMM].remainder) != 0)
		return row_named(ranking, comm);
	AUTO_FREE char *quoted = xasprintf("'%s'", comm);
	return row_named(ranking, quoted);
}

static uint32_t strand_of_program(struct ranking *ranking, const struct life *life)
{
	name_vec names = { 0 };
	VEC(struct tenure) tenures = { 0 };
	list_names(ranking->frame, life, ranking->bin, &names);
	vec_each (name, &names)
		vec_push(&tenures, { name->bin, row_of_program(ranking, name->naming->comm) });
	const uint32_t strand = strand_of(ranking, tenures.at, tenures.count);
	vec_free(&names);
	vec_free(&tenures);
	return strand;
}

static void put_life(struct buffer *text, const struct ranking *ranking, const struct life *life,
		     bool has_id)
{
	const struct frame *frame = ranking->frame;
	const bool is_process = ranking->key == KEY_PID;
	const uint64_t exit_ns = is_process ? life->process_exit_ns : life->exit_ns;
	name_vec names = { 0 };
	list_names(frame, life, 0, &names);
	buffer_text(text, "\"names\":[");
	vec_each (name, &names) {
		const struct naming *naming = name->naming;
		AUTO_FREE char *label =
			xasprintf("%s-%u", naming->comm, is_process ? life->pid : naming->tid);
		put_name(text, name->bin, has_id ? label : naming->comm);
	}
	buffer_byte(text, ']');
	vec_free(&names);
	/* The idle tasks, and those of other namespaces, have no life of their own. */
	if (!life->tid)
		return;
	buffer_printf(text, ",\"process\":%u,\"born\":%zu", life->process, (size_t)life->birth_ns);
	if (exit_ns != TIME_NEVER)
		buffer_printf(text, ",\"exited\":%zu", (size_t)exit_ns);
	if (is_process && *life->args) {
		buffer_text(text, ",\"args\":");
		put_json_name(text, life->args, LONGEST_NAME);
	}
	if (frame->has_hosts) {
		buffer_text(text, ",\"host\":");
		put_json_name(text, life->has_twins ? "one or more hosts" : life->host,
			      LONGEST_NAME);
	}
}

static uint32_t row_of_life(struct ranking *ranking, const struct life *life,
			    const struct row *first)
{
	/* No name has a NUL in it, so none is taken for this. */
	const uint32_t id[] = { 0, vec_index(&ranking->frame->history->lives, life) };
	const uint32_t row = row_of(ranking, id, sizeof(id));
	if (!ranking->rows.at[row].json.count)
		put_life(&ranking->rows.at[row].json, ranking, life,
			 first->place->id[ranking->key] != ID_ABSENT);
	return row;
}

static void put_cpu_facts(struct buffer *text, const struct ranking *ranking,
			  const struct query *query, const struct place *place)
{
	buffer_text(text, ",\"sizes\":[");
	vec_each (size, &ranking->frame->columns->sizes) {
		put_comma(text);
		put_json_number(text, query_size_at(query, place, size->formula, size->binding));
	}
	buffer_byte(text, ']');
	if (ranking->key == KEY_CPU && place->id[KEY_CPU] != ID_ABSENT) {
		const struct machine *machine = &query_sites(query)->at->machine;
		buffer_printf(text, ",\"cpu\":%d,\"socket\":%d", place->id[KEY_CPU],
			      machine_cpu(machine, place->id[KEY_CPU])->socket);
	}
}

static uint32_t row_of_place(struct ranking *ranking, struct labels *labels,
			     const struct row *first)
{
	struct place place = *first->place;
	struct row bare = *first;
	place.id[KEY_COMMAND] = place.id[KEY_TRIAL] = ID_ABSENT;
	bare.place = &place;
	const char *label =
		ranking->key == KEY_CGROUP ? label_cgroup(labels, &bare) : label_row(labels, &bare);
	const size_t known = ranking->rows.count;
	const uint32_t row = row_named(ranking, *label ? label : "(not split)");
	const bool has_size = ranking->key == KEYS || key_table[ranking->key].side <= SIDE_CPU;
	if (row == known && has_size)
		put_cpu_facts(&ranking->rows.at[row].json, ranking, labels->query, first->place);
	return row;
}

/* @life is the row's, or NULL. */
static uint32_t strand_of_place(struct ranking *ranking, struct labels *labels,
				const struct row *first, const struct life *life)
{
	if (life && ranking->key == KEY_COMM)
		return strand_of_program(ranking, life);
	if (life)
		return strand_of_row(ranking, row_of_life(ranking, life, first));
	if (ranking->key == KEY_COMM && first->place->id[KEY_COMM] > ID_REMAINDER)
		return strand_of_row(
			ranking,
			row_of_program(ranking, query_row_text(labels->query, first, KEY_COMM)));
	return strand_of_row(ranking, row_of_place(ranking, labels, first));
}

/* Valid until the next strand is opened. */
static struct amount *open_strand(struct ranking *ranking, uint32_t index)
{
	struct strand *strand = &ranking->strands.at[index];
	if (!strand->open) {
		vec_push(&ranking->open, index);
		strand->open = (uint32_t)ranking->open.count;
		vec_resize(&ranking->amounts, ranking->open.count * ranking->width);
	}
	return &ranking->amounts.at[(strand->open - 1) * ranking->width];
}

void strand_add_record(struct strand *strand, uint32_t bin, const struct amount *amounts,
		       size_t width)
{
	buffer_varint(&strand->records, bin);
	for (size_t i = 0; i < width; i++)
		amount_put(&strand->records, &amounts[i]);
	strand->record_count++;
}

/* A row that makes a spike matters as much as one that is large over the whole run. */
static double weigh(const struct ranking *ranking, const struct amount *amounts)
{
	const struct frame *frame = ranking->frame;
	double weight = 0;
	vec_each (heft, &frame->hefts) {
		const double all =
			ranking->bin == frame_bin_of_total(frame) ? heft->whole : heft->peak;
		const double share =
			(double)amounts[vec_index(&frame->hefts, heft)].count / fmax(all, 1);
		/* With fmax(), gcc 12.2 for arm64 crashes in vect_transform_reduction(). */
		weight = MAX(weight, share);
	}
	return weight;
}

static void close_bin(struct ranking *ranking)
{
	vec_each (index, &ranking->open) {
		struct strand *strand = &ranking->strands.at[*index];
		const struct amount *amounts = open_strand(ranking, *index);
		strand_add_record(strand, ranking->bin, amounts, ranking->width);
		strand->weight = fmax(strand->weight, weigh(ranking, amounts));
		strand->open = 0;
	}
	ranking->open.count = ranking->amounts.count = 0;
}

static void set_own_time(const struct ranking *ranking, struct amount *amounts, double wall_ns,
			 struct amount entries)
{
	const struct frame *frame = ranking->frame;
	/* The bins of files that are summed overlap, so their lengths do not add up to a window's.
	 */
	const bool overlaps = ranking->key == KEY_HOST ? frame->shares_hosts : frame->has_files;
	struct amount *own = amounts + frame_inputs(ranking->frame);
	own[OWN_ENTRIES] = own[OWN_DURATION] = entries;
	own[OWN_DURATION].count = isnan(wall_ns) ? 0 : (uint64_t)fmin(wall_ns, 1e19);
	if (isnan(wall_ns) || (overlaps && ranking->bin != frame_bin_of_total(frame)))
		own[OWN_DURATION] =
			(struct amount){ .is_present = true, .state = STATE_NOT_COUNTED };
}

static void add_region_time(const struct ranking *ranking, struct amount *amounts,
			    const struct row *first, const struct row *end)
{
	struct amount entries = { .is_present = true, .state = STATE_EXACT };
	for (const struct row *row = first; row < end; row++) {
		entries.count = MAX(entries.count, row->region->entries);
		if (row->tally.flags & SAW_DOUBTFUL_REGION)
			entries.state = STATE_PARTIAL;
	}
	set_own_time(ranking, amounts, first->region->wall_ns, entries);
}

/* Time passes for a host or a phase even in a bin in which a filter leaves it no row. */
static void add_time_of(struct ranking *ranking, struct labels *labels, const struct place *place,
			uint64_t counted_ns)
{
	const struct row row = { .place = place, .measure = NONE };
	struct amount *amounts =
		open_strand(ranking, strand_of_row(ranking, row_of_place(ranking, labels, &row)));
	struct amount *duration = &amounts[frame_inputs(ranking->frame) + OWN_DURATION];
	if (!duration->is_present)
		set_own_time(ranking, amounts, (double)counted_ns,
			     (struct amount){ .is_present = true, .state = STATE_EXACT });
	/* rep takes regions' time out of their phase's only if the window has a single thread. */
	if (ranking->key == KEY_REGION && ranking->frame->has_regions &&
	    ranking->bin != frame_bin_of_total(ranking->frame))
		*duration = (struct amount){ .is_present = true, .state = STATE_NOT_COUNTED };
}

/* The words that tell a process from others of its name, which its first arguments may not. */
static void add_synopsis(struct ranking *ranking, uint32_t strand, const char *synopsis)
{
	struct buffer *text = &ranking->rows.at[ranking->strands.at[strand].tenures.at->row].json;
	if (!*synopsis)
		return;
	buffer_text(text, ",\"synopsis\":");
	put_json_name(text, synopsis, LONGEST_NAME);
}

static bool has_input(const uint32_t *inputs, const struct row *first, const struct row *end)
{
	for (const struct row *row = first; row < end; row++)
		if (inputs[row->measure] != NONE)
			return true;
	return false;
}

void ranking_take(struct ranking *ranking, struct labels *labels, const uint32_t *inputs,
		  const struct rowset *rowset)
{
	const struct frame *frame = ranking->frame;
	const struct query *query = labels->query;
	const uint32_t bin = frame_bin_of(frame, rowset);
	if (bin == NONE)
		return;
	if (bin != ranking->bin)
		close_bin(ranking);
	ranking->bin = bin;
	SCOPED(synopses) synopses = { .query = query };
	const bool has_tasks = keys_have_task_id(query_keeps(query));
	const bool has_synopses = rowset->is_total && ranking->key == KEY_PID;
	if (has_synopses)
		synopses_meet(&synopses, rowset);

	for (const struct row *first = NULL, *end = NULL;
	     rowset_next_place(rowset, &first, &end);) {
		if (!has_input(inputs, first, end))
			continue;
		const struct life *life =
			has_tasks ? history_find(frame->history, query, first) : NULL;
		const uint32_t strand = strand_of_place(ranking, labels, first, life);
		struct amount *amounts = open_strand(ranking, strand);
		for (const struct row *row = first; row < end; row++) {
			struct amount amount =
				amount_of_row(row, query_measure(query, row)->event.scale);
			if (life && life->is_confusable && !rowset->is_total)
				amount.state = MAX(amount.state, STATE_PARTIAL);
			if (inputs[row->measure] != NONE)
				amount_add(&amounts[inputs[row->measure]], &amount);
		}
		if (ranking->key == KEY_REGION)
			add_region_time(ranking, amounts, first, end);
		if (has_synopses)
			add_synopsis(ranking, strand, synopsis_of(&synopses, first));
	}
	vec_resize(&ranking->is_doubted, frame_inputs(ranking->frame) * frame_bin_of_total(frame));
	vec_each (measure, &rowset->doubted)
		if (!rowset->is_total && inputs[*measure] != NONE)
			ranking->is_doubted.at[inputs[*measure] * frame_bin_of_total(frame) + bin] =
				true;
	if (ranking->key == KEY_HOST)
		add_time_of(ranking, labels, rowset->run, rowset->counted_ns);
	vec_each (phase, &rowset->phases) {
		struct place place = *rowset->run;
		place.id[KEY_REGION] = phase->region;
		add_time_of(ranking, labels, &place, phase->counted_ns);
	}
}

void ranking_finish(struct ranking *ranking)
{
	close_bin(ranking);
}

void ranking_clear(struct ranking *ranking)
{
	vec_each (row, &ranking->rows)
		buffer_clear(&row->json);
	vec_each (strand, &ranking->strands) {
		vec_free(&strand->tenures);
		buffer_clear(&strand->records);
	}
	vec_free(&ranking->rows);
	vec_free(&ranking->strands);
	vec_free(&ranking->is_doubted);
	vec_free(&ranking->open);
	vec_free(&ranking->amounts);
	intern_clear(&ranking->row_ids);
	intern_clear(&ranking->strand_ids);
}
