/*
 * How other processes talk to the recorder: one message each way over a socket that is named in
 * the environment. A thread that uses regions is given its counters and a table in shared memory.
 * It adds to the table at each boundary and the recorder copies it at each tick, so nothing is lost
 * however fast regions come, or however the thread ends.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CONTROL_FOLDER "/dev/shm/"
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
enum request_kind {
	REQUEST_MARK = 1,
	REQUEST_REGIONS, /* From the first library, whose tables are not timed. */
	REQUEST_TIMED_REGIONS,
};
struct control_request {
	uint32_t kind, tid;
	char name[REGION_NAME_SIZE];
};

/* It comes with the table's descriptor, then those of each group's members. */
struct region_offer {
	uint32_t group_count, measures_cost;
	uint32_t members[REGION_EVENTS];
};

/*
 * A table's values come @width at a time: each group's ena, run and vals, one group after another,
 * and then, if it @is_timed, the monotonic clock.
 */
struct table_shape {
	size_t width;
	bool is_timed;
};

/* A timed row has all three of these, each @width long. Any other has only the first. */
enum row_values {
	ROW_SUMS,
	ROW_SUMS_AT_ENTRY,
	ROW_LARGEST, /* One more than the most of any entry since the recorder last zeroed it. */
	ROW_ARRAYS,
};

struct region_row {
	uint32_t parent, first_child, next_sibling, depth; /* Row 0 is outside every region. */
	char name[REGION_NAME_SIZE];
	uint64_t entries;
	uint64_t values[];
};

struct region_table {
	uint32_t sequence; /* Odd during a boundary. */
	uint32_t current, row_count;
	uint32_t refused; /* Regions that count towards the one around them, as past a limit. */
	uint64_t cost_ns;
	uint64_t words[]; /* The last read; what an empty region counts; then the rows. */
};

static inline size_t region_row_words(struct table_shape shape)
{
	return sizeof(struct region_row) / 8 + shape.width * (shape.is_timed ? ROW_ARRAYS : 1);
}

static inline struct region_row *region_row(struct region_table *table, struct table_shape shape,
					    size_t row)
{
	return (struct region_row *)(table->words + 2 * shape.width +
				     row * region_row_words(shape));
}

static inline uint64_t *region_row_values(struct region_row *row, struct table_shape shape,
					  enum row_values which)
{
	return row->values + which * shape.width;
}

static inline size_t region_table_size(struct table_shape shape)
{
	return sizeof(struct region_table) +
	       8 * (2 * shape.width + REGION_ROWS * region_row_words(shape));
}

/*
 * The recorder listens in two places. An abstract socket is seen from any root folder, but only in
 * its own network namespace; a file is seen from any of those.
 */
enum control_place { CONTROL_ABSTRACT, CONTROL_FILE, CONTROL_PLACES };

/* @name may start with '@'. Returns the length. */
static inline socklen_t control_address(const char *name, enum control_place place,
					struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path), "%s%s",
		 place == CONTROL_FILE ? CONTROL_FOLDER : "@", name + (*name == '@'));
	size_t length = offsetof(struct sockaddr_un, sun_path) + strlen(address->sun_path);
	if (place == CONTROL_ABSTRACT)
		address->sun_path[0] = '\0';
	return (socklen_t)length;
}

static inline bool control_connect(int socket, const char *name)
{
	for (enum control_place place = 0; place < CONTROL_PLACES; place++) {
		struct sockaddr_un address;
		socklen_t length = control_address(name, place, &address);
		if (TEMP_FAILURE_RETRY(connect(socket, (struct sockaddr *)&address, length)) == 0)
			return true;
	}
	return false;
}
