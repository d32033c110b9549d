#include "record/collect/inherit/execs.h"

#include "common/clock.h"
#include "record/host/binary.h"

/* A record has no path, so this looks on PATH and in the current folder. */
static bool name_drops_counters(struct execs *execs, const char *name)
{
	enum { MOST_NAMES = 1 << 16 };
	if (intern_count(&execs->names) == MOST_NAMES) {
		intern_clear(&execs->names);
		execs->name_drops_counters.count = 0;
	}
	uint32_t index = intern_text(&execs->names, name);
	if (index == execs->name_drops_counters.count) {
		AUTO_FREE char *here = xasprintf("./%s", name);
		vec_push(&execs->name_drops_counters,
			 binary_drops_counters(name) || binary_drops_counters(here));
	}
	return execs->name_drops_counters.at[index];
}

static void judge_by_names(struct execs *execs)
{
	size_t kept = 0;
	vec_each (exec, &execs->doubtful)
		if (name_drops_counters(execs, exec->name))
			execs->doubtful.at[kept++] = *exec;
	execs->doubtful.count = kept;
}

/* Far more mappings than programs and their libraries account for. Each costs the command time. */
static bool is_flooded(const struct execs *execs)
{
	enum { MOST_PER_EXEC = 100, MOST_BESIDES = 2000 };
	return execs->mmap_count > MOST_BESIDES + MOST_PER_EXEC * execs->exec_count;
}

void execs_read_mappings(struct execs *execs, uint64_t horizon_ns, ring_record_vec *records)
{
	bool is_whole = true;
	if (mmap_watch_is_open(&execs->watch) && is_flooded(execs)) {
		mmap_watch_close(&execs->watch);
		is_whole = false;
	}
	is_whole &= mmap_watch_read(&execs->watch, horizon_ns, records);
	execs->mmap_count += records->count;
	if (is_whole)
		return;
	/* The ring may have stayed full until just now, and so past the horizon. */
	execs->last_loss_ns = clock_now() - (uint64_t)execs->clock_offset_ns;
	judge_by_names(execs);
}

static void take_exec(struct execs *execs, const struct ring_record *record)
{
	execs->exec_count++;
	bool can_be_proved =
		mmap_watch_is_open(&execs->watch) && record->time_ns > execs->last_loss_ns;
	if (!can_be_proved && !name_drops_counters(execs, record->comm.name))
		return;
	struct exec *exec = vec_push(&execs->doubtful, { .tid = record->tid });
	memcpy(exec->name, record->comm.name, COMM_SIZE);
}

/* False if @tid has made no such exec. */
static bool remove_exec(struct execs *execs, uint32_t tid, struct exec *removed)
{
	vec_each (exec, &execs->doubtful) {
		if (exec->tid != tid)
			continue;
		*removed = *exec;
		execs->doubtful.count--;
		*exec = execs->doubtful.at[execs->doubtful.count];
		return true;
	}
	return false;
}

bool execs_take(struct execs *execs, const struct ring_record *record, struct exec *dropped)
{
	struct exec counted;
	switch (record->type) {
	case RING_EXIT:
		return remove_exec(execs, record->tid, dropped);
	case RING_COMM:
		remove_exec(execs, record->tid, &counted);
		if (record->comm.is_exec)
			take_exec(execs, record);
		return false;
	case RING_FORK:
		remove_exec(execs, record->fork.parent_tid, &counted);
		return false;
	case RING_MMAP:
		remove_exec(execs, record->tid, &counted);
		return false;
	default:
		return false;
	}
}

void execs_clear(struct execs *execs)
{
	mmap_watch_close(&execs->watch);
	vec_free(&execs->doubtful);
	intern_clear(&execs->names);
	vec_free(&execs->name_drops_counters);
}
