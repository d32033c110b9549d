/* One group of the layout, open on one CPU or task. */
#pragma once

#include "format/ticks.h"
#include "record/count/kernel.h"
#include "record/count/layout.h"
#include "record/library/page.h"

enum counter_use {
	USE_CPU,
	USE_TASK,    /* From when we enable it. */
	USE_COMMAND, /* From its exec. */
	USE_REGION,  /* A thread's own, for the thread to read. */
};

struct counter {
	const struct group *group;
	int32_t cpu;
	uint32_t series;
	/* The members, or a dummy if there are none; then any helper. */
	int *fds;
	struct ring *rings; /* Or NULL. The members' are mapped only if they get exit records. */
	uint32_t fd_count, counted;
	event_page **pages; /* For a pinned reader, or NULL. */
	uint64_t last_ena, last_run;
	bool is_dormant; /* Its CPU has not been online yet, so zeros are not worth storing. */
	bool is_dead;	 /* Its CPU has gone offline, which stops it for good. */
	bool has_failed;
};
typedef VEC(struct counter) counter_vec;

/* On failure nothing stays open. If no memory could be locked, *lacks_memory is set. */
MUST_CHECK struct error *counter_open(struct counter *counter, const struct layout *layout,
				      const struct group *group, enum counter_use use, pid_t tid,
				      int32_t cpu, bool *lacks_memory);
/* The attr of a member, as counter_open() passes it to the kernel. */
union attr counter_attr(const struct layout *layout, const struct group *group, uint32_t member,
			enum counter_use use);
void counter_enable(const struct counter *counter, bool is_on);
/* Adds a read to the log. False if there is none to be had now. With @insists, it waits for one. */
bool counter_read(struct counter *counter, struct tick_log *log, bool insists);
/* Adds its series to the recording. */
void counter_define(struct counter *counter, struct recording *recording, uint32_t thread,
		    uint32_t clock);
void counter_close(struct counter *counter);

static inline uint32_t counter_width(const struct counter *counter)
{
	return COLUMN_VAL + (uint32_t)counter->group->members.count;
}
