#include "report/engine/owner.h"

#include "report/engine/cgroups.h"

static bool is_listed(const u32_vec *ids, uint32_t id)
{
	vec_each (listed, ids)
		if (*listed == id)
			return true;
	return false;
}

/* The same few names are asked about for every count, so each is matched once. */
static bool passes(struct verdicts *verdicts, bool (*matches)(const string_vec *, const char *),
		   const string_vec *patterns, const char *text)
{
	uint32_t id = intern_text(&verdicts->texts, text);
	if (id == verdicts->passes.count)
		vec_push(&verdicts->passes, matches(patterns, text));
	return verdicts->passes.at[id];
}

static bool passes_filters(const struct scope *scope, const struct owner *owner)
{
	const struct view_filter *filter = &scope->view->filter;
	const struct thread *thread = owner->thread;
	struct verdicts *comms = &scope->catalog->comm_verdicts;
	if ((filter->pids.count || filter->tids.count) && !is_listed(&filter->pids, thread->pid) &&
	    !is_listed(&filter->tids, thread->tid))
		return false;
	if (filter->comms.count && !passes(comms, comm_matches_any, &filter->comms, thread->comm) &&
	    !passes(comms, comm_matches_any, &filter->comms, owner->process->comm))
		return false;
	if (!filter->cgroups.count)
		return true;
	return *owner->cgroup && !(thread->flags & THREAD_IDLE) &&
	       passes(&scope->catalog->cgroup_verdicts, cgroup_matches_any, &filter->cgroups,
		      owner->cgroup);
}

static int32_t task_id(const struct thread *thread, uint32_t id)
{
	return id || (thread->flags & THREAD_IDLE) ? (int32_t)id : ID_ABSENT;
}

static int32_t known_text(struct catalog *catalog, const char *text)
{
	return text && *text ? catalog_add_text(catalog, text) : ID_ABSENT;
}

static uint32_t copy_process(const struct scope *scope, const struct thread *first)
{
	struct catalog *catalog = scope->catalog;
	uint32_t index = processes_add(&catalog->processes, &scope->place,
				       task_id(first, first->pid), (uint32_t)first->id);
	struct process *process = &catalog->processes.all.at[index];
	process->comm = catalog_add_text(catalog, first->comm);
	process->birth_ns = first->birth_ns ? scope->offset_ns + first->birth_ns : 0;
	/* Comparing 4 KB is much cheaper than hashing it. */
	if (!first->args || strcmp(catalog_text(catalog, process->args), first->args) != 0)
		process->args = known_text(catalog, first->args);
	return index;
}

/* Each process is linked once, when it is new, so all calls together take linear time. */
static void copy_ancestry(const struct scope *scope, const struct owner *owner)
{
	struct processes *processes = &scope->catalog->processes;
	const size_t first_new = processes->all.count;
	const struct thread *first = owner->process;
	uint32_t child = copy_process(scope, first);
	while (view_has_process_tree(scope->view) && child >= first_new) {
		first = owner->find_parent(owner->context, first);
		if (!first)
			return;
		uint32_t parent = copy_process(scope, first);
		/* Only a corrupt file makes a process its own ancestor. */
		if (parent >= first_new && parent <= child)
			return;
		processes->all.at[child].parent = parent;
		child = parent;
	}
}

bool owner_set_keys(const struct scope *scope, const struct owner *owner, struct place *place)
{
	const struct view *view = scope->view;
	const struct thread *thread = owner->thread;
	if (!thread) {
		if (view->keeps & KEEP(COMM))
			place->id[KEY_COMM] = ID_REMAINDER;
		if (view_keeps_cgroups(view))
			place->id[KEY_CGROUP] = ID_REMAINDER;
		return !view_filters_threads(view);
	}
	/* A process goes by the name of its first thread. */
	const struct thread *named = view_is_by_process(view) ? owner->process : thread;
	if (view->keeps & KEEP(PID)) {
		place->id[KEY_PID] = task_id(thread, thread->pid);
		place->incarnation = (uint32_t)named->id;
	}
	if (view->keeps & KEEP(TID))
		place->id[KEY_TID] =
			thread->flags & THREAD_FOREIGN ? ID_ABSENT : (int32_t)thread->tid;
	if (view->keeps & KEEP(COMM))
		place->id[KEY_COMM] = catalog_add_text(scope->catalog, named->comm);
	if (view_keeps_cgroups(view))
		place->id[KEY_CGROUP] =
			known_text(scope->catalog,
				   thread->flags & THREAD_IDLE ? CGROUP_OF_IDLE : owner->cgroup);
	if (!passes_filters(scope, owner))
		return false;
	if (view_is_by_process(view))
		copy_ancestry(scope, owner);
	return true;
}
