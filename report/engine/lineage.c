#include "report/engine/lineage.h"

#include "common/clock.h"

/* The most complete account: damage can leave the pass that read ahead with another list. */
static const struct recording *best_account(const struct lineage *lineage, uint32_t thread)
{
	const struct recording *own = lineage->scope->recording,
			       *finished = lineage->scope->finished;
	bool agrees = thread < finished->threads.count &&
		      (thread >= own->threads.count ||
		       own->threads.at[thread].id == finished->threads.at[thread].id);
	return agrees ? finished : own;
}

const struct thread *lineage_thread(const struct lineage *lineage, uint32_t thread)
{
	return &best_account(lineage, thread)->threads.at[thread];
}

static uint32_t find_process(struct lineage *lineage, uint32_t index)
{
	const struct thread *thread = lineage_thread(lineage, index);
	uint32_t parent = recording_find_thread(best_account(lineage, index), thread->parent);
	if (parent < index)
		return lineage_thread(lineage, parent)->pid == thread->pid
			       ? lineage->kin.at[parent].process
			       : index;
	/* Threads that were there before us have no known parent, and are listed leader first. */
	uint32_t pid = intern_add(&lineage->root_pids, &thread->pid, sizeof(thread->pid));
	if (pid == lineage->leader_of_pid.count)
		vec_push(&lineage->leader_of_pid, index);
	return lineage->leader_of_pid.at[pid];
}

void lineage_update(struct lineage *lineage)
{
	size_t count = MAX(lineage->scope->recording->threads.count,
			   lineage->scope->finished->threads.count);
	for (uint32_t index = (uint32_t)lineage->kin.count; index < count; index++) {
		const struct thread *thread = lineage_thread(lineage, index);
		uint32_t root = MIN(
			recording_find_thread(best_account(lineage, index), thread->root), index);
		vec_push(&lineage->kin, { root, find_process(lineage, index), TIME_NEVER });
		uint64_t *first_fork = &lineage->kin.at[root].first_fork_ns;
		if (root != index) {
			*first_fork = MIN(*first_fork, thread->birth_ns);
			lineage->has_descendants = true;
		}
	}
}

void lineage_take_notes(struct lineage *lineage)
{
	lineage_update(lineage);
	vec_each (note, &lineage->scope->source->notes) {
		uint32_t root =
			note->kind == NOTE_HAD_FORKED
				? recording_find_thread(lineage->scope->recording, note->number)
				: NONE;
		if (root != NONE && note->time_ns <= lineage->scope->recording->start_ns) {
			lineage->kin.at[root].first_fork_ns = 0;
			lineage->has_descendants = true;
		}
		lineage->may_lack_threads |= note->kind == NOTE_LOST;
	}
}

bool lineage_is_childless(const struct lineage *lineage, uint32_t root, uint64_t tick_end_ns)
{
	/* Damage may have taken the note of a fork in a file of the set that is not here. */
	const struct scope *scope = lineage->scope;
	if (scope->recording->start_ns && scope_is_damaged(scope) &&
	    scope->recording->run.follows_children)
		return false;
	return lineage->kin.at[root].first_fork_ns > tick_end_ns;
}

void lineage_find_living(struct lineage *lineage, uint64_t start_ns, uint64_t end_ns)
{
	/* Threads are listed in order of birth. */
	while (lineage->born < lineage->kin.count &&
	       lineage_thread(lineage, lineage->born)->birth_ns <= end_ns)
		vec_push(&lineage->living, lineage->born++);
	size_t kept = 0;
	vec_each (index, &lineage->living) {
		const struct thread *thread = lineage_thread(lineage, *index);
		if (!(thread->flags & THREAD_EXITED) || thread->exit_ns >= start_ns)
			lineage->living.at[kept++] = *index;
	}
	lineage->living.count = kept;
}

static bool is_listed(const u32_vec *ids, uint32_t id)
{
	vec_each (listed, ids)
		if (*listed == id)
			return true;
	return false;
}

bool lineage_set_keys(const struct lineage *lineage, uint32_t index, struct place *place)
{
	const struct view *view = lineage->scope->view;
	bool has_filter = view_filters_threads(view);
	if (index == NONE) {
		if (view->keeps & KEEP(COMM))
			place->id[KEY_COMM] = ID_REMAINDER;
		return !has_filter;
	}
	const struct thread *thread = lineage_thread(lineage, index);
	/* A process goes by the name of its first thread. */
	bool by_process = (view->keeps & KEEP(PID)) && !(view->keeps & KEEP(TID));
	uint32_t owner = by_process ? lineage->kin.at[index].process : index;
	if (view->keeps & KEEP(PID)) {
		place->id[KEY_PID] = thread->pid ? (int32_t)thread->pid : ID_ABSENT;
		place->incarnation = owner;
	}
	if (view->keeps & KEEP(TID))
		place->id[KEY_TID] = (int32_t)thread->tid;
	if (view->keeps & KEEP(COMM)) {
		const char *comm = by_process ? lineage_thread(lineage, owner)->comm : thread->comm;
		place->id[KEY_COMM] = catalog_add_text(lineage->scope->catalog, comm);
	}
	return !has_filter || is_listed(&view->filter.pids, thread->pid) ||
	       is_listed(&view->filter.tids, thread->tid);
}

void lineage_clear(struct lineage *lineage)
{
	vec_free(&lineage->kin);
	vec_free(&lineage->living);
	vec_free(&lineage->leader_of_pid);
	intern_clear(&lineage->root_pids);
}
