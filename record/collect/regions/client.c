#include "record/collect/regions/client.h"

#include <fcntl.h>

#include "common/clock.h"
#include "common/file.h"

/* Sealed, so that the thread cannot shrink it from under us. */
static struct error *make_table(struct client *client, int *fd)
{
	size_t size = region_table_size(client->shape);
	void *table = MAP_FAILED;
	*fd = memfd_create("recrep-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*fd >= 0 && ftruncate(*fd, (off_t)size) == 0 &&
	    fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
		table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (table == MAP_FAILED)
		return error_os("cannot make a table of regions");
	client->table = table;
	return NULL;
}

struct error *client_send_offer(struct client *client, int socket, bool measures_cost)
{
	AUTO_CLOSE int table_fd = -1;
	TRY(make_table(client, &table_fd));
	struct region_offer offer = { .measures_cost = measures_cost };
	int fds[1 + REGION_EVENTS] = { table_fd };
	size_t count = 1;
	vec_each (group, &client->groups) {
		offer.members[offer.group_count++] = group->perf.count;
		for (uint32_t i = 0; i < group->perf.count; i++)
			fds[count++] = group->perf.fds[i];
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
	if (sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return error_os("cannot answer the thread");
	return NULL;
}

void client_add_row(struct client *client, uint32_t region)
{
	const size_t width = client->shape.width;
	uint64_t *values = xcalloc(3 * width, sizeof(*values));
	vec_push(&client->rows, { .region = region,
				  .sums = values,
				  .seen = values + width,
				  .largest = values + 2 * width });
}

static struct region_row *table_row(const struct client *client, size_t row)
{
	return region_row(client->table, client->shape, row);
}

static bool is_wall_time(const struct client *client, size_t column)
{
	return client->shape.is_timed && column == client->shape.width - 1;
}

/* Fills in what the thread would read at a boundary now. */
static bool read_now(struct client *client, uint64_t *now)
{
	vec_each (group, &client->groups) {
		if (!group_read(group, TRY_BRIEFLY))
			return false;
		memcpy(now, group_values(group), client_group_width(group) * sizeof(*now));
		now += client_group_width(group);
	}
	if (client->shape.is_timed)
		*now = clock_now() + (uint64_t)client->clock_offset_ns;
	return true;
}

/* The open region, with what it has counted since the last boundary in @sums; else 0. */
static uint32_t read_open_region(struct client *client, uint64_t *sums)
{
	struct region_table *table = client->table;
	uint32_t sequence = __atomic_load_n(&table->sequence, __ATOMIC_ACQUIRE);
	uint32_t current = table->current;
	if (sequence % 2 || !current || current >= client->rows.count || !read_now(client, sums))
		return 0;
	for (size_t i = 0; i < client->shape.width; i++) {
		uint64_t at_boundary = table->words[i];
		sums[i] =
			table_row(client, current)->values[i] + sums[i] - MIN(sums[i], at_boundary);
	}
	return __atomic_load_n(&table->sequence, __ATOMIC_SEQ_CST) == sequence ? current : 0;
}

/* The counters stop while counting is off, but entries and the clock go on. */
static void take_growth(struct client *client, size_t index, const uint64_t *sums, bool was_on)
{
	struct client_row *row = &client->rows.at[index];
	uint64_t entries = table_row(client, index)->entries;
	if (entries > row->entries_seen && was_on) {
		row->entries += entries - row->entries_seen;
		row->has_news = true;
	}
	if (entries > row->entries_seen)
		row->is_last_entry_uncounted = !was_on;
	row->entries_seen = MAX(row->entries_seen, entries);
	for (size_t i = 0; i < client->shape.width; i++) {
		uint64_t now = sums[i];
		if (now <= row->seen[i])
			continue;
		if (was_on || !is_wall_time(client, i)) {
			row->sums[i] += now - row->seen[i];
			row->has_news = true;
		}
		row->seen[i] = now;
	}
}

/* @candidate is one more than what an entry counted, or 0 for none. */
static void keep_largest(struct client *client, size_t index, size_t column, uint64_t candidate,
			 bool was_on)
{
	struct client_row *row = &client->rows.at[index];
	bool was_counted = was_on || (candidate > 1 && !is_wall_time(client, column));
	if (!was_counted || candidate <= row->largest[column])
		return;
	row->largest[column] = candidate;
	row->has_news = true;
}

static void take_ended_entries(struct client *client, size_t index, bool was_on)
{
	uint64_t *largest = region_row_values(table_row(client, index), client->shape, ROW_LARGEST);
	for (size_t i = 0; i < client->shape.width; i++)
		if (__atomic_load_n(&largest[i], __ATOMIC_RELAXED))
			keep_largest(client, index, i,
				     __atomic_exchange_n(&largest[i], 0, __ATOMIC_RELAXED), was_on);
}

/* From the innermost outwards. Returns how many. */
static size_t list_open_rows(const struct client *client, uint32_t rows[REGION_DEPTH])
{
	size_t count = 0;
	for (uint32_t index = client->table->current;
	     index && index < client->rows.count && count < REGION_DEPTH;
	     index = table_row(client, index)->parent)
		rows[count++] = index;
	return count;
}

void client_count_open_entries(struct client *client)
{
	uint32_t open[REGION_DEPTH];
	for (size_t depth = list_open_rows(client, open); depth-- > 0;) {
		struct client_row *row = &client->rows.at[open[depth]];
		row->entries += row->is_last_entry_uncounted;
		row->has_news |= row->is_last_entry_uncounted;
		row->is_last_entry_uncounted = false;
	}
}

static void take_open_entries(struct client *client, bool was_on)
{
	uint32_t rows[REGION_DEPTH];
	for (size_t depth = list_open_rows(client, rows); depth-- > 0;) {
		const uint32_t index = rows[depth];
		struct region_row *open = table_row(client, index);
		const uint64_t *at_entry =
			region_row_values(open, client->shape, ROW_SUMS_AT_ENTRY);
		const uint64_t *seen = client->rows.at[index].seen;
		for (size_t i = 0; i < client->shape.width; i++) {
			uint64_t start = at_entry[i];
			keep_largest(client, index, i, seen[i] - MIN(seen[i], start) + 1, was_on);
		}
	}
}

void client_look(struct client *client, struct look look)
{
	AUTO_FREE uint64_t *open_sums = xcalloc(client->shape.width, sizeof(*open_sums));
	uint32_t open = read_open_region(client, open_sums);
	for (size_t index = 1; index < client->rows.count; index++) {
		/* First, so that the sums cover every entry that it gives. */
		if (client->shape.is_timed)
			take_ended_entries(client, index, look.was_on);
		take_growth(client, index, table_row(client, index)->values, look.was_on);
	}
	if (open)
		take_growth(client, open, open_sums, look.was_on);
	if (look.is_final && client->shape.is_timed)
		take_open_entries(client, look.was_on);
}

const uint64_t *client_empty_region(const struct client *client)
{
	return client->table->words + client->shape.width;
}

void client_close(struct client *client)
{
	groups_close(&client->groups);
	if (client->table)
		munmap(client->table, region_table_size(client->shape));
	if (client->thread)
		thread_entry_release(client->thread);
	close_fd(&client->socket);
	vec_each (row, &client->rows)
		free(row->sums);
	vec_free(&client->rows);
}
