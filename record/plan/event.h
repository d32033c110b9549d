/* An event that is ready to be opened, and how it may be bent if the kernel refuses it. */
#pragma once

#include "format/model.h"
#include "record/host/binary.h"

struct user_probe {
	const char *path;
	bool on_return;
	site_vec sites;
};

enum scheduler_event {
	SCHEDULER_NONE,
	SCHEDULER_WAIT_CLOCK,
	SCHEDULER_BLOCKED_CLOCK,
	SCHEDULER_PREEMPTIONS,
	SCHEDULER_BUSY_CLOCK,
	SCHEDULER_EVENTS,
};

struct planned_event {
	struct event event;
	enum scheduler_event from_scheduler;
	struct cpus cpus;		/* Where its PMU is. Empty is everywhere. */
	const char *cgroup_folder;	/* NULL for none. */
	const struct user_probe *probe; /* To be created before it is opened, or NULL. */
	uint64_t user_read_config1;	/* Bits that ask an Arm PMU to let user space read it. */
	bool has_own_levels, has_own_guest; /* The user chose them, so there is no falling back. */
	bool is_weak;			    /* Its group may be broken up. */
	bool is_typed;			    /* It is not there only for a metric. */
	bool is_slots,
		needs_slots; /* Intel's topdown-* events count only in a group led by slots. */
};
typedef VEC(struct planned_event) planned_event_vec;
