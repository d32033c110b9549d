/*
 * The collector of what threads count in named regions. It opens groups for each thread that asks,
 * and the thread adds up its regions in a shared table. At each tick the rows that have grown
 * become parts. library/protocol.h describes the thread's side.
 */
#include "common/bounds.h"
#include "common/file.h"
#include "record/collect/kinds.h"
#include "record/collect/regions/client.h"

struct regions {
	struct collector base;
	/* Those that each thread gets. The parts of all threads belong to the same series. */
	VEC(struct region_group {
		const struct planned_group *planned;
		uint32_t series;
	}) groups;
	bool is_on;
	VEC(struct client) clients;

	struct intern identities; /* Numbers the regions, by life, parent and name. */
	string_vec paths;
	struct pool pool;
	uint64_t cost_ns;
	bool has_gap;

	/* Room to work in. */
	VEC(struct part) parts;
};

static void define_group(struct regions *self, const struct planned_group *planned)
{
	struct series series = { .cpu = CPU_ANY,
				 .thread = NONE,
				 .clock = NONE,
				 .member_count = (uint32_t)planned->members.count,
				 .members = planned->members.at };
	vec_push(&self->groups, { planned, sink_add_series(self->base.sink, &series) });
}

static struct error *regions_open(struct collector *collector)
{
	struct regions *self = (struct regions *)collector;
	size_t events = 0;
	vec_each (planned, &collector->plan->groups) {
		if (!planned->members.count || planned->is_uncore)
			continue;
		define_group(self, planned);
		events += planned->members.count;
	}
	/* Entries and wall time need a series to be stored in, even with nothing to count. */
	if (!events)
		define_group(self, collector->plan->groups.at);
	if (events > REGION_EVENTS)
		return error_new(ERROR_USAGE, "--regions counts at most %d events", REGION_EVENTS);
	return NULL;
}

/* A thread is not asked again, and we do not hear when it ends, so the gap has no end. */
PRINTF(3, 4)
static void doubt_regions(struct regions *self, uint64_t since_ns, const char *fmt, ...)
{
	AUTO_FREE char *why = FORMAT_ARGS(fmt);
	struct sink *sink = self->base.sink;
	if (self->has_gap)
		sink_warn(sink, "%s", why);
	else
		sink_begin_gap(sink, (struct gap){ GAP_REGIONS, .start_ns = since_ns }, "%s", why);
	self->has_gap = true;
}

static void refuse_regions(struct regions *self)
{
	doubt_regions(self, sink_last_tick(self->base.sink),
		      "some regions were past a limit (%d bytes a name, %d deep, %d a thread) or "
		      "could not be read, and count towards another",
		      REGION_NAME_SIZE - 1, REGION_DEPTH, REGION_ROWS - 2);
}

static struct error *open_client(const struct regions *self, struct client *client, int socket,
				 struct task_id thread)
{
	if (!thread.tid)
		return error_new(ERROR_INPUT, "the thread cannot be found in /proc");
	vec_each (model, &self->groups) {
		struct group group;
		TRY(group_open(&group, self->base.plan, model->planned, USE_REGION,
			       (pid_t)thread.tid, CPU_ANY));
		group.series = model->series;
		perf_group_enable(&group.perf, self->is_on);
		vec_push(&client->groups, group);
		client->shape.width += client_group_width(&group);
	}
	return client_send_offer(client, socket, !self->cost_ns);
}

static bool regions_admit(struct collector *collector, const struct applicant *applicant)
{
	struct regions *self = (struct regions *)collector;
	SCOPED(pool) pool = { 0 };
	struct task_id thread = applicant->thread;
	thread.tid = process_find_thread(thread.pid, thread.tid);
	const char *comm = task_comm(&pool, thread) ?: "";
	struct client client = {
		.socket = -1,
		.admitted_ns = sink_last_tick(collector->sink),
		.shape = { .width = applicant->times_entries ? 1 : 0,
			   .is_timed = applicant->times_entries },
		.clock_offset_ns = process_clock_offset(pool_printf(&pool, "%u", thread.pid)) -
				   collector->plan->caps->clock_offset_ns,
	};
	OWNED(error) error = open_client(self, &client, applicant->socket, thread);
	if (error) {
		doubt_regions(self, client.admitted_ns, "a thread's regions are not recorded: %s",
			      error->message);
		client_close(&client);
		return false;
	}
	client.socket = applicant->socket;
	client.thread =
		thread_table_hold(sink_threads(collector->sink), thread.pid, thread.tid, comm);
	/* After an exec the same thread starts from zero again, so its regions get new ids. */
	client.life = thread_entry_times_held(client.thread);
	client_add_row(&client, NONE); /* Row 0 is outside every region. */
	vec_push(&self->clients, client);
	/* If this fails, the client is still read at each tick. */
	collector_watch(collector, client.socket, POLL_FOR_INPUT);
	return true;
}

/* NONE for a row that is not to be stored. */
static uint32_t find_region(struct regions *self, const struct client *client,
			    const struct region_row *row)
{
	uint32_t parent_row = row->parent, parent = NONE;
	if (parent_row < client->rows.count)
		parent = client->rows.at[parent_row].region;
	AUTO_FREE char *name = xstrndup(row->name, REGION_NAME_SIZE - 1);
	AUTO_FREE char *identity = xasprintf("%u %u %s", client->life, parent, name);
	uint32_t region = intern_find(&self->identities, identity, strlen(identity));
	if (region != NONE || strcmp(name, COST_ROW_NAME) == 0)
		return region;
	const char *outer = parent == NONE ? NULL : self->paths.at[parent];
	if (self->paths.count == LIMIT_REGIONS ||
	    (outer && strlen(outer) > (size_t)REGION_DEPTH * REGION_NAME_SIZE)) {
		refuse_regions(self);
		return NONE;
	}
	vec_push(&self->paths, outer ? pool_printf(&self->pool, "%s/%s", outer, name)
				     : pool_strdup(&self->pool, name));
	return intern_text(&self->identities, identity);
}

/* Those of a group's members, which start at @column, and then that of wall time. */
static const uint64_t *list_largest(const struct client *client, const struct client_row *row,
				    const struct group *group, size_t column, struct pool *pool)
{
	const size_t members = group->planned->members.count;
	uint64_t *largest = pool_calloc(pool, members + 1, sizeof(*largest));
	memcpy(largest, row->largest + column + COLUMN_VAL, members * sizeof(*largest));
	largest[members] = row->largest[client->shape.width - 1];
	return largest;
}

static void store_row(struct regions *self, const struct client *client, struct client_row *row,
		      uint64_t time_ns)
{
	SCOPED(pool) pool = { 0 };
	const struct thread *thread = thread_entry_record(client->thread);
	struct region region = { .id = row->region + 1, .path = self->paths.at[row->region] };
	size_t column = 0;
	self->parts.count = 0;
	vec_each (group, &client->groups) {
		struct part *part = vec_push(&self->parts, { .kind = PART_REGION,
							     .series = group->series,
							     .thread = thread->id,
							     .region = region.id,
							     .time_ns = time_ns,
							     .entries = row->entries,
							     .value_count = group_width(group),
							     .values = row->sums + column });
		if (client->shape.is_timed) {
			part->wall_ns = row->sums[client->shape.width - 1];
			part->largest_count = (uint32_t)group->planned->members.count + 1;
			part->largest = list_largest(client, row, group, column, &pool);
		}
		column += client_group_width(group);
	}
	sink_put_region(self->base.sink, thread, &region, self->parts.at, self->parts.count);
	memset(row->largest, 0, client->shape.width * sizeof(*row->largest));
	row->has_news = false;
}

/* Stores what a region costs, the first time that a thread has measured it. */
static void look_for_cost(struct regions *self, const struct client *client, uint64_t time_ns)
{
	if (self->cost_ns)
		return;
	self->cost_ns = __atomic_load_n(&client->table->cost_ns, __ATOMIC_ACQUIRE);
	if (!self->cost_ns)
		return;
	sink_set_region_cost(self->base.sink, self->cost_ns);
	const uint64_t *values = client_empty_region(client);
	vec_each (group, &client->groups) {
		for (uint32_t i = 0; i < group->planned->members.count; i++) {
			const char *name =
				plan_member(self->base.plan, group->planned, i)->event.name;
			sink_put_note(self->base.sink,
				      &(struct note){ NOTE_REGION_COST, time_ns,
						      values[COLUMN_VAL + i], name });
		}
		values += client_group_width(group);
	}
}

static void look_at(struct regions *self, struct client *client, bool is_final)
{
	size_t claimed_rows = __atomic_load_n(&client->table->row_count, __ATOMIC_ACQUIRE);
	while (client->rows.count < MIN(claimed_rows, REGION_ROWS)) {
		const struct region_row *row =
			region_row(client->table, client->shape, client->rows.count);
		client_add_row(client, find_region(self, client, row));
	}
	if (client->table->refused)
		refuse_regions(self);
	client_look(client, (struct look){ .was_on = self->is_on, .is_final = is_final });
}

static void store_news(struct regions *self, struct client *client, uint64_t time_ns)
{
	look_for_cost(self, client, time_ns);
	vec_each (row, &client->rows)
		if (row->has_news && row->region != NONE)
			store_row(self, client, row, time_ns);
}

/* What the tables have added up so far belongs to the state that ends here. */
static void regions_enable(struct collector *collector, struct enabling enabling)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients) {
		if (!enabling.is_on)
			groups_enable(&client->groups, false);
		look_at(self, client, enabling.ends);
		if (!enabling.is_on)
			continue;
		client_count_open_entries(client);
		groups_enable(&client->groups, true);
	}
	self->is_on = enabling.is_on;
}

static void regions_tick(struct collector *collector, const struct tick *tick)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients) {
		look_at(self, client, false);
		store_news(self, client, tick->time_ns);
	}
}

/* For a thread that has hung up. */
static void check_offer_was_taken(struct regions *self, const struct client *client)
{
	if (!__atomic_load_n(&client->table->row_count, __ATOMIC_ACQUIRE))
		doubt_regions(self, client->admitted_ns,
			      "a thread's regions are not recorded: it could not take its "
			      "counters; raise the program's ulimit -n");
}

static void dismiss(struct regions *self, struct client *client)
{
	check_offer_was_taken(self, client);
	look_at(self, client, true);
	store_news(self, client, sink_now(self->base.sink));
	client_close(client);
}

/* A thread says nothing after its request, so it has gone. */
static bool regions_ready(struct collector *collector, int fd)
{
	struct regions *self = (struct regions *)collector;
	collector_unwatch(collector, fd);
	size_t kept = 0;
	vec_each (client, &self->clients) {
		if (client->socket == fd)
			dismiss(self, client);
		else
			self->clients.at[kept++] = *client;
	}
	self->clients.count = kept;
	return false;
}

/* We may hear of the command's end before we hear of its threads'. */
static void regions_finish(struct collector *collector, uint64_t end_ns UNUSED)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients)
		if (fd_is_ready(client->socket, 0))
			check_offer_was_taken(self, client);
}

static void regions_close(struct collector *collector)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients)
		client_close(client);
	vec_free(&self->clients);
	vec_free(&self->groups);
	vec_free(&self->paths);
	vec_free(&self->parts);
	intern_clear(&self->identities);
	pool_clear(&self->pool);
}

const struct collector_ops regions_collector = {
	.size = sizeof(struct regions),
	.stage = STAGE_PARTS,
	.open = regions_open,
	.enable = regions_enable,
	.tick = regions_tick,
	.ready = regions_ready,
	.admit = regions_admit,
	.finish = regions_finish,
	.close = regions_close,
};
