/*
 * A thread pinned to each CPU, which takes that CPU's reads without interrupting it from afar.
 * They run only inside readers_start() and readers_read(), so the groups need no lock.
 */
#pragma once

#include "record/collect/group.h"

struct readers;

/*
 * @groups are CPU-wide, in order of CPU, and stay in place. If they are on, pages are tried.
 * NULL if the threads cannot be started.
 */
struct readers *readers_start(group_vec *groups, enum read_method method);
/* Reads every group, and stores the reads. */
void readers_read(struct readers *readers, struct sink *sink);
bool readers_use_pages(const struct readers *readers);
void readers_cleanup(struct readers **readers_pointer);
