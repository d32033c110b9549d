/*
 * Notices when a counted cgroup is removed, and when another is made under its name. Events stay
 * with the old one. While the name is free, a cgroup could come and go between two looks, so all of
 * that time is a gap.
 */
#pragma once

#include "record/collect/group.h"

struct watched_cgroup {
	const char *folder;
	ino_t inode;  /* Of the cgroup that its groups are open on. */
	uint64_t gap; /* 0 while that is the one in the folder. */
};

/* All zeros is an empty one. */
struct cgroup_watch {
	VEC(struct watched_cgroup) cgroups;
	uint64_t last_look_ns;
};

/* Call before the groups are opened. */
void cgroup_watch_start(struct cgroup_watch *watch, const struct plan *plan);
/* Begins a gap for each that has gone. True if one has a successor. */
bool cgroup_watch_look(struct cgroup_watch *watch, const group_vec *groups, struct sink *sink);
/* Moves @groups to the successors, switched on if @is_on, and ends their gaps. */
void cgroup_watch_reopen(struct cgroup_watch *watch, group_vec *groups, const struct plan *plan,
			 bool is_on, struct sink *sink);
void cgroup_watch_clear(struct cgroup_watch *watch);
