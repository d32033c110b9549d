#include "record/collect/regions/client.h"

#include <fcntl.h>

#include "common/file.h"

/* Sealed, so that the thread cannot shrink it from under us. */
static struct error *make_table(struct client *client, int *fd)
{
	size_t size = region_table_size(client->width);
	void *table = MAP_FAILED;
	*fd = memfd_create("recrep-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*fd >= 0 && ftruncate(*fd, (off_t)size) == 0 &&
	    fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
		table = mmap(NULL, size, PROT_READ, MAP_SHARED, *fd, 0);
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

static bool read_groups(struct client *client)
{
	vec_each (group, &client->groups)
		if (!group_read(group, TRY_BRIEFLY))
			return false;
	return true;
}

/* Adds what the groups have counted since the thread's own read, @at_boundary. */
static void add_since(const struct client *client, const uint64_t *at_boundary, uint64_t *sums)
{
	size_t at = 0;
	vec_each (group, &client->groups) {
		const uint64_t *now = group_values(group);
		for (uint32_t i = 0; i < group_width(group); i++)
			if (now[i] > at_boundary[at + i])
				sums[at + i] += now[i] - at_boundary[at + i];
		at += group_width(group);
	}
}

void client_copy_rows(struct client *client, size_t rows, u64_vec *copy)
{
	struct region_table *table = client->table;
	const size_t width = client->width, row_size = client_row_size(client);
	uint32_t sequence = __atomic_load_n(&table->sequence, __ATOMIC_ACQUIRE);
	uint32_t current = table->current;
	bool is_open = sequence % 2 == 0 && current && current < rows && read_groups(client);

	vec_resize(copy, rows * row_size + width);
	for (size_t row = 0; row < rows; row++)
		memcpy(copy->at + row * row_size, &region_row(table, width, row)->entries,
		       row_size * sizeof(uint64_t));
	uint64_t *at_boundary = copy->at + rows * row_size;
	memcpy(at_boundary, table->words, width * sizeof(uint64_t));
	if (is_open && __atomic_load_n(&table->sequence, __ATOMIC_SEQ_CST) == sequence)
		add_since(client, at_boundary, copy->at + current * row_size + ROW_VALUES);
	copy->count = rows * row_size;
}

const uint64_t *client_empty_region(const struct client *client)
{
	return client->table->words + client->width;
}

void client_close(struct client *client)
{
	groups_close(&client->groups);
	if (client->table)
		munmap(client->table, region_table_size(client->width));
	if (client->thread)
		thread_entry_release(client->thread);
	close_fd(&client->socket);
	vec_free(&client->region_of_row);
	vec_free(&client->stored);
}
