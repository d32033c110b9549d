#include "record/count/regions.h"

#include <fcntl.h>

#include "common/bounds.h"
#include "common/file.h"

static bool is_counted(const struct group *group)
{
	return group->members.count && !group->is_uncore;
}

struct error *regions_start(struct regions *regions, const struct layout *layout,
			    struct tracker *tracker, struct recording *recording)
{
	*regions = (struct regions){ .layout = layout, .tracker = tracker };
	vec_each (group, &layout->groups) {
		if (!is_counted(group))
			continue;
		struct counter counter = { .group = group, .cpu = CPU_ANY };
		counter_define(&counter, recording, NONE, NONE);
		vec_push(&regions->series, counter.series);
		regions->width += counter_width(&counter);
	}
	if (regions->width - COLUMN_VAL * regions->series.count > REGION_EVENTS)
		return error_new(ERROR_USAGE, "--regions counts at most %d events", REGION_EVENTS);
	return NULL;
}

static void client_close(const struct regions *regions, struct region_client *client)
{
	vec_each (counter, &client->counters)
		counter_close(counter);
	if (client->table)
		munmap(client->table, region_table_size(regions->width));
	if (client->thread)
		tracker_release(client->thread);
	close_fd(&client->socket);
	vec_free(&client->counters);
	vec_free(&client->region_of_row);
	vec_free(&client->stored);
}

static struct error *send_offer(const struct regions *regions, const struct region_client *client,
				int socket, int table_fd)
{
	struct region_offer offer = { .measures_cost = !regions->cost_ns };
	int fds[1 + REGION_EVENTS] = { table_fd };
	size_t count = 1;
	vec_each (counter, &client->counters) {
		offer.members[offer.group_count++] = counter->fd_count;
		for (uint32_t i = 0; i < counter->fd_count; i++)
			fds[count++] = counter->fds[i];
	}
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(fds))];
	} rights = { .room = { 0 } };
	rights.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(count * sizeof(int)),
					  .cmsg_level = SOL_SOCKET,
					  .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
	struct msghdr message = { .msg_iov = &(struct iovec){ &offer, sizeof(offer) },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = CMSG_SPACE(count * sizeof(int)) };
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0
		       ? error_os("cannot answer the thread")
		       : NULL;
}

static struct error *equip(struct regions *regions, struct region_client *client, int socket,
			   uint32_t tid)
{
	vec_each (group, &regions->layout->groups) {
		struct counter counter;
		bool lacks_memory;
		if (!is_counted(group))
			continue;
		TRY(counter_open(&counter, regions->layout, group, USE_REGION, (pid_t)tid, CPU_ANY,
				 &lacks_memory));
		counter.series = regions->series.at[client->counters.count];
		counter_enable(&counter, regions->is_on);
		vec_push(&client->counters, counter);
	}
	/* Sealed, so that the thread cannot shrink it from under us. */
	size_t size = region_table_size(regions->width);
	AUTO_CLOSE int fd = memfd_create("recrep-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *table = fd < 0 || ftruncate(fd, (off_t)size) != 0 ||
				      fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0
			      ? MAP_FAILED
			      : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (table == MAP_FAILED)
		return error_os("cannot make a table of regions");
	client->table = table;
	return send_offer(regions, client, socket, fd);
}

struct error *regions_admit(struct regions *regions, int socket, uint32_t pid, uint32_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task/%u", pid, tid);
	if (access(path, F_OK) != 0)
		return error_new(ERROR_INPUT,
				 "its thread cannot be found; it may be in another PID namespace");
	struct region_client client = { .socket = -1 };
	struct error *error = equip(regions, &client, socket, tid);
	if (error) {
		client_close(regions, &client);
		return error;
	}
	client.socket = socket;
	client.thread = tracker_hold(regions->tracker, pid, tid);
	/* After an exec the same thread starts from zero again, so its regions get new ids. */
	client.session = tracked_next_session(client.thread);
	vec_push(&client.region_of_row, NONE);
	vec_push(&regions->clients, client);
	return NULL;
}

void regions_enable(struct regions *regions, bool is_on)
{
	regions->is_on = is_on;
	vec_each (client, &regions->clients)
		vec_each (counter, &client->counters)
			counter_enable(counter, is_on);
}

/* NONE for a row that is not to be stored. */
static uint32_t add_region(struct regions *regions, const struct region_client *client,
			   const struct region_row *row)
{
	uint32_t parent_row = row->parent;
	AUTO_FREE char *name = xstrndup(row->name, REGION_NAME_SIZE - 1);
	uint32_t parent = parent_row < client->region_of_row.count
				  ? client->region_of_row.at[parent_row]
				  : NONE;
	AUTO_FREE char *key = xasprintf("%zu %u %s", (size_t)client->session, parent, name);
	uint32_t region = intern_find(&regions->keys, key, strlen(key));
	if (region != NONE || strcmp(name, COST_ROW_NAME) == 0)
		return region;
	const char *outer = parent == NONE ? NULL : regions->paths.at[parent];
	if (regions->paths.count == LIMIT_REGIONS ||
	    (outer && strlen(outer) > (size_t)REGION_DEPTH * REGION_NAME_SIZE)) {
		regions->has_refused = true;
		return NONE;
	}
	vec_push(&regions->paths,
		 pool_printf(&regions->pool, "%s%s%s", outer ?: "", outer ? "/" : "", name));
	return intern_text(&regions->keys, key);
}

/* Copies the rows. If no boundary gets in the way, the open region is brought up to now. */
static void copy_rows(const struct regions *regions, struct region_client *client, u64_vec *copy)
{
	struct region_table *table = client->table;
	const size_t width = regions->width, rows = client->region_of_row.count;
	uint32_t sequence = __atomic_load_n(&table->sequence, __ATOMIC_ACQUIRE),
		 current = table->current;
	SCOPED(tick_log) now = { 0 };
	bool is_open = sequence % 2 == 0 && current && current < rows;
	vec_each (counter, &client->counters)
		is_open = is_open && counter_read(counter, &now, false);
	vec_resize(copy, rows * (1 + width) + width);
	for (size_t row = 0; row < rows; row++)
		memcpy(copy->at + row * (1 + width), &region_row(table, width, row)->entries,
		       8 * (1 + width));
	uint64_t *last = memcpy(copy->at + rows * (1 + width), table->words, 8 * width);
	if (!is_open || __atomic_load_n(&table->sequence, __ATOMIC_SEQ_CST) != sequence)
		return;
	uint64_t *sums = copy->at + current * (1 + width) + 1;
	const uint64_t *word = now.words.at;
	vec_each (counter, &client->counters) {
		word++;
		for (uint32_t i = 0; i < counter_width(counter); i++, word++, last++)
			*sums++ += *word - MIN(*word, *last);
	}
}

static void store_row(const struct regions *regions, const struct region_client *client, size_t row,
		      uint64_t time_ns, struct buffer *parts)
{
	const uint64_t *stored = client->stored.at + row * (1 + regions->width),
		       *values = stored + 1;
	const struct thread *thread = tracked_thread(client->thread);
	uint32_t region = client->region_of_row.at[row];
	record_put(parts, RECORD_THREAD, thread);
	record_put(parts, RECORD_REGION, &(struct region){ region + 1, regions->paths.at[region] });
	vec_each (counter, &client->counters) {
		record_put(parts, RECORD_PART,
			   &(struct part){ PART_REGION, counter->series, thread->id, region + 1,
					   time_ns, stored[0], counter_width(counter), values });
		values += counter_width(counter);
	}
}

static void store_cost(struct regions *regions, const struct region_client *client,
		       uint64_t time_ns, struct buffer *notes)
{
	regions->cost_ns = __atomic_load_n(&client->table->cost_ns, __ATOMIC_ACQUIRE);
	const uint64_t *least = client->table->words + regions->width;
	for (const struct counter *counter = client->counters.at;
	     regions->cost_ns && counter < client->counters.at + client->counters.count;
	     counter++) {
		least += COLUMN_VAL;
		vec_each (member, &counter->group->members)
			record_put(notes, RECORD_NOTE,
				   &(struct note){
					   NOTE_REGION_COST, time_ns, *least++,
					   regions->layout->plan->events.at[*member].event.name });
	}
}

static void read_client(struct regions *regions, struct region_client *client, uint64_t time_ns,
			struct buffer *parts)
{
	const size_t stride = 1 + regions->width;
	size_t rows = __atomic_load_n(&client->table->row_count, __ATOMIC_ACQUIRE);
	while (client->region_of_row.count < MIN(rows, REGION_ROWS))
		vec_push(&client->region_of_row,
			 add_region(regions, client,
				    region_row(client->table, regions->width,
					       client->region_of_row.count)));
	regions->has_refused |= client->table->refused > 0;
	u64_vec copy = { 0 };
	copy_rows(regions, client, &copy);
	vec_resize(&client->stored, client->region_of_row.count * stride);
	for (size_t row = 1; row < client->region_of_row.count; row++) {
		bool has_grown = false;
		for (size_t i = row * stride; i < (row + 1) * stride; i++) {
			has_grown |= copy.at[i] > client->stored.at[i];
			client->stored.at[i] = MAX(client->stored.at[i], copy.at[i]);
		}
		if (has_grown && client->region_of_row.at[row] != NONE)
			store_row(regions, client, row, time_ns, parts);
	}
	vec_free(&copy);
}

void regions_read(struct regions *regions, int socket, uint64_t time_ns, struct buffer *parts,
		  struct buffer *notes)
{
	size_t kept = 0;
	vec_each (client, &regions->clients) {
		if (!regions->cost_ns)
			store_cost(regions, client, time_ns, notes);
		if (socket < 0 || client->socket == socket)
			read_client(regions, client, time_ns, parts);
		if (client->socket == socket)
			client_close(regions, client);
		else
			regions->clients.at[kept++] = *client;
	}
	regions->clients.count = kept;
}

void regions_clear(struct regions *regions)
{
	vec_each (client, &regions->clients)
		client_close(regions, client);
	vec_free(&regions->clients);
	vec_free(&regions->series);
	vec_free(&regions->paths);
	intern_clear(&regions->keys);
	pool_clear(&regions->pool);
}
