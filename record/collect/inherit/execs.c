#include "record/collect/inherit/execs.h"

void execs_lose_records(struct execs *execs, uint64_t time_ns)
{
	execs->unmapped.count = 0;
	execs->doubtful_until_ns = time_ns;
}

/* False if @tid is not in the middle of an exec. */
static bool remove_exec(struct execs *execs, uint32_t tid, struct exec *removed)
{
	vec_each (exec, &execs->unmapped) {
		if (exec->tid != tid)
			continue;
		*removed = *exec;
		execs->unmapped.count--;
		*exec = execs->unmapped.at[execs->unmapped.count];
		return true;
	}
	return false;
}

bool execs_take(struct execs *execs, const struct ring_record *record, struct exec *dropped)
{
	if (record->type == RING_COMM && record->comm.is_exec &&
	    record->time_ns > execs->doubtful_until_ns) {
		struct exec *exec = vec_push(&execs->unmapped, { .tid = record->tid });
		memcpy(exec->name, record->comm.name, COMM_SIZE);
	}
	if (record->type == RING_MMAP)
		remove_exec(execs, record->tid, dropped);
	return record->type == RING_EXIT && remove_exec(execs, record->tid, dropped);
}

void execs_clear(struct execs *execs)
{
	vec_free(&execs->unmapped);
}
