#include "record/collect/inherit/execs.h"

#include "record/host/binary.h"

void execs_lose_records(struct execs *execs, uint64_t time_ns)
{
	if (!execs->has_mmap_records)
		return;
	execs->doubtful.count = 0;
	execs->last_loss_ns = time_ns;
}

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

static void take_exec(struct execs *execs, const struct ring_record *record)
{
	bool is_doubtful = execs->has_mmap_records ? record->time_ns > execs->last_loss_ns
						   : name_drops_counters(execs, record->comm.name);
	if (!is_doubtful)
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
	vec_free(&execs->doubtful);
	intern_clear(&execs->names);
	vec_free(&execs->name_drops_counters);
}
