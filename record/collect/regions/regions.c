/*
 * The collector of what threads count in named regions. It opens groups for each thread that asks,
 * and the thread adds up its regions in a shared table. At each tick the rows that have grown
 * become parts. library/protocol.h describes the thread's side.
 */
#include "common/bounds.h"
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
	bool has_refused;

	/* Room to work in. */
	u64_vec copy;
	VEC(struct part) parts;
};

static struct error *regions_open(struct collector *collector)
{
	struct regions *self = (struct regions *)collector;
	size_t events = 0;
	vec_each (planned, &collector->plan->groups) {
		if (!planned->members.count || planned->is_uncore)
			continue;
		struct series series = { .cpu = CPU_ANY,
					 .thread = NONE,
					 .clock = NONE,
					 .member_count = (uint32_t)planned->members.count,
					 .members = planned->members.at };
		vec_push(&self->groups, { planned, sink_add_series(collector->sink, &series) });
		events += planned->members.count;
	}
	if (events > REGION_EVENTS)
		return error_new(ERROR_USAGE, "--regions counts at most %d events", REGION_EVENTS);
	return NULL;
}

static struct error *open_client(const struct regions *self, struct client *client, int socket,
				 struct task_id thread)
{
	if (!task_exists(thread))
		return error_new(ERROR_INPUT,
				 "its thread cannot be found; it may be in another PID namespace");
	vec_each (model, &self->groups) {
		struct group group;
		TRY(group_open(&group, self->base.plan, model->planned, USE_REGION,
			       (pid_t)thread.tid, CPU_ANY));
		group.series = model->series;
		perf_group_enable(&group.perf, self->is_on);
		vec_push(&client->groups, group);
		client->width += group_width(&group);
	}
	return client_send_offer(client, socket, !self->cost_ns);
}

static bool regions_admit(struct collector *collector, int socket, struct task_id thread)
{
	struct regions *self = (struct regions *)collector;
	SCOPED(pool) pool = { 0 };
	const char *comm = task_comm(&pool, thread) ?: "";
	struct client client = { .socket = -1 };
	OWNED(error) error = open_client(self, &client, socket, thread);
	if (error) {
		client_close(&client);
		sink_warn(collector->sink, "a thread's regions are not recorded: %s",
			  error->message);
		return false;
	}
	client.socket = socket;
	client.thread =
		thread_table_hold(sink_threads(collector->sink), thread.pid, thread.tid, comm);
	/* After an exec the same thread starts from zero again, so its regions get new ids. */
	client.life = thread_entry_times_held(client.thread);
	vec_push(&client.region_of_row, NONE); /* Row 0 is outside every region. */
	vec_push(&self->clients, client);
	/* If this fails, the client is still read at each tick. */
	collector_watch(collector, socket, POLL_FOR_INPUT);
	return true;
}

static void regions_enable(struct collector *collector, struct enabling enabling)
{
	struct regions *self = (struct regions *)collector;
	self->is_on = enabling.is_on;
	vec_each (client, &self->clients)
		groups_enable(&client->groups, enabling.is_on);
}

/* NONE for a row that is not to be stored. */
static uint32_t find_region(struct regions *self, const struct client *client,
			    const struct region_row *row)
{
	uint32_t parent_row = row->parent, parent = NONE;
	if (parent_row < client->region_of_row.count)
		parent = client->region_of_row.at[parent_row];
	AUTO_FREE char *name = xstrndup(row->name, REGION_NAME_SIZE - 1);
	AUTO_FREE char *identity = xasprintf("%u %u %s", client->life, parent, name);
	uint32_t region = intern_find(&self->identities, identity, strlen(identity));
	if (region != NONE || strcmp(name, COST_ROW_NAME) == 0)
		return region;
	const char *outer = parent == NONE ? NULL : self->paths.at[parent];
	if (self->paths.count == LIMIT_REGIONS ||
	    (outer && strlen(outer) > (size_t)REGION_DEPTH * REGION_NAME_SIZE)) {
		self->has_refused = true;
		return NONE;
	}
	vec_push(&self->paths, outer ? pool_printf(&self->pool, "%s/%s", outer, name)
				     : pool_strdup(&self->pool, name));
	return intern_text(&self->identities, identity);
}

static void store_row(struct regions *self, const struct client *client, size_t row,
		      uint64_t time_ns)
{
	const uint64_t *stored = client->stored.at + row * client_row_size(client);
	const uint64_t *values = stored + ROW_VALUES;
	const struct thread *thread = thread_entry_record(client->thread);
	uint32_t index = client->region_of_row.at[row];
	struct region region = { .id = index + 1, .path = self->paths.at[index] };
	self->parts.count = 0;
	vec_each (group, &client->groups) {
		vec_push(&self->parts, { .kind = PART_REGION,
					 .series = group->series,
					 .thread = thread->id,
					 .region = region.id,
					 .time_ns = time_ns,
					 .entries = stored[ROW_ENTRIES],
					 .value_count = group_width(group),
					 .values = values });
		values += group_width(group);
	}
	sink_put_region(self->base.sink, thread, &region, self->parts.at, self->parts.count);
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
		for (uint32_t i = 0; i < group->perf.counted; i++) {
			const char *name =
				plan_member(self->base.plan, group->planned, i)->event.name;
			sink_put_note(self->base.sink,
				      &(struct note){ NOTE_REGION_COST, time_ns,
						      values[COLUMN_VAL + i], name });
		}
		values += group_width(group);
	}
}

/* Raises each of @stored to its value in @now. True if any has grown. */
static bool take_growth(uint64_t *stored, const uint64_t *now, size_t count)
{
	bool has_grown = false;
	for (size_t i = 0; i < count; i++) {
		has_grown |= now[i] > stored[i];
		stored[i] = MAX(stored[i], now[i]);
	}
	return has_grown;
}

static void read_client(struct regions *self, struct client *client, uint64_t time_ns)
{
	look_for_cost(self, client, time_ns);
	size_t claimed_rows = __atomic_load_n(&client->table->row_count, __ATOMIC_ACQUIRE);
	while (client->region_of_row.count < MIN(claimed_rows, REGION_ROWS)) {
		const struct region_row *row =
			region_row(client->table, client->width, client->region_of_row.count);
		vec_push(&client->region_of_row, find_region(self, client, row));
	}
	self->has_refused |= client->table->refused > 0;

	const size_t rows = client->region_of_row.count, size = client_row_size(client);
	client_copy_rows(client, rows, &self->copy);
	vec_resize(&client->stored, rows * size);
	for (size_t row = 1; row < rows; row++) {
		bool has_grown = take_growth(client->stored.at + row * size,
					     self->copy.at + row * size, size);
		if (has_grown && client->region_of_row.at[row] != NONE)
			store_row(self, client, row, time_ns);
	}
}

static void regions_tick(struct collector *collector, const struct tick *tick)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients)
		read_client(self, client, tick->time_ns);
}

/* A thread says nothing after its request, so it has gone. */
static bool regions_ready(struct collector *collector, int fd)
{
	struct regions *self = (struct regions *)collector;
	collector_unwatch(collector, fd);
	size_t kept = 0;
	vec_each (client, &self->clients) {
		if (client->socket == fd) {
			read_client(self, client, sink_now(collector->sink));
			client_close(client);
		} else {
			self->clients.at[kept++] = *client;
		}
	}
	self->clients.count = kept;
	return false;
}

static void regions_finish(struct collector *collector, uint64_t end_ns UNUSED)
{
	const struct regions *self = (struct regions *)collector;
	if (self->has_refused)
		sink_warn(collector->sink,
			  "some regions were past a limit (%d bytes a name, %d deep, %d a thread), "
			  "and count towards the one around them",
			  REGION_NAME_SIZE - 1, REGION_DEPTH, REGION_ROWS - 2);
}

static void regions_close(struct collector *collector)
{
	struct regions *self = (struct regions *)collector;
	vec_each (client, &self->clients)
		client_close(client);
	vec_free(&self->clients);
	vec_free(&self->groups);
	vec_free(&self->paths);
	vec_free(&self->copy);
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
