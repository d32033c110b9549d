/*
 * How other processes talk to the recorder: one message each way over a socket that is named in
 * the environment. A thread that uses regions is given its counters and a table in shared memory.
 * It adds to the table at each boundary and the recorder copies it at each tick, so nothing is lost
 * however fast regions come, or however the thread ends.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ENV_CONTROL "RECREP_CONTROL"
#define ENV_REGIONS "RECREP_REGIONS"
/* The region in which the library measures its own cost. It is not recorded. */
#define COST_ROW_NAME "\1"

enum {
	REGION_NAME_SIZE = 128, /* With the NUL. Marks have the same limit. */
	REGION_ROWS = 4096,	/* Distinct paths in one thread. */
	REGION_DEPTH = 64,
	REGION_EVENTS = 250, /* One message carries at most 253 descriptors. */
};

/* A change to anything below needs a new kind: programs keep the library that they came with. */
enum request_kind { REQUEST_MARK = 1, REQUEST_REGIONS };
struct control_request {
	uint32_t kind, tid;
	char name[REGION_NAME_SIZE];
};

/* It comes with the table's descriptor, then those of each group's members. */
struct region_offer {
	uint32_t group_count, measures_cost;
	uint32_t members[REGION_EVENTS];
};

/* The values are each group's ena, run and vals, one group after another: @width in all. */
struct region_row {
	uint32_t parent, first_child, next_sibling, depth; /* Row 0 is outside every region. */
	char name[REGION_NAME_SIZE];
	uint64_t entries;
	uint64_t values[];
};

struct region_table {
	uint32_t sequence; /* Odd during a boundary. */
	uint32_t current, row_count;
	uint32_t refused; /* Regions past a limit, which count towards the one around them. */
	uint64_t cost_ns;
	uint64_t words[]; /* The last read; what an empty region counts; then the rows. */
};

static inline struct region_row *region_row(struct region_table *table, size_t width, size_t row)
{
	return (struct region_row *)(table->words + 2 * width +
				     row * (sizeof(struct region_row) / 8 + width));
}

static inline size_t region_table_size(size_t width)
{
	return sizeof(struct region_table) + 16 * width +
	       REGION_ROWS * (sizeof(struct region_row) + 8 * width);
}

/* @name starts with '@': the socket is abstract, and leaves no file behind. Returns the length. */
static inline socklen_t control_address(const char *name, struct sockaddr_un *address)
{
	size_t length = strnlen(name, sizeof(address->sun_path));
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path, name, length);
	address->sun_path[0] = '\0';
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}
