#include "record/collect/ptrace/tree.h"

struct error *tree_open(struct traced_tree *tree, const struct plan *plan, struct sink *sink,
			const struct thread_root *root)
{
	*tree = (struct traced_tree){ .plan = plan, .sink = sink };
	TRY(groups_open_on_task(&tree->root.groups, plan, USE_ROOT, (pid_t)root->tid, 0));
	groups_define_root(&tree->root.groups, sink, root);
	vec_each (group, &tree->root.groups)
		tree->width += group_width(group);
	tree->root.values = xcalloc(tree->width, sizeof(uint64_t));
	tree->sums = xcalloc(tree->width, sizeof(uint64_t));
	return NULL;
}

/* Descriptors are given out lowest first. The last few are kept for names, marks and files. */
static bool leaves_spare_descriptors(const struct plan *plan, const struct group *group)
{
	enum { SPARE = 8 };
	int highest = group->is_absent ? 0 : group->perf.fds[group->perf.count - 1];
	return (size_t)highest + SPARE < plan->caps->most_descriptors;
}

static struct error *open_groups(struct traced_tree *tree, group_vec *groups, uint32_t tid)
{
	TRY(groups_open_on_task(groups, tree->plan, USE_THREAD, (pid_t)tid, ++tree->branches));
	vec_each (group, groups) {
		group->series = tree->root.groups.at[vec_index(groups, group)].series;
		if (!leaves_spare_descriptors(tree->plan, group))
			return error_new(ERROR_INPUT, "out of descriptors; raise ulimit -Hn");
	}
	return NULL;
}

struct error *tree_add(struct traced_tree *tree, struct branch *branch, uint32_t tid)
{
	struct error *error = open_groups(tree, &branch->groups, tid);
	if (error) {
		groups_close(&branch->groups);
		return error;
	}
	branch->values = xcalloc(tree->width, sizeof(uint64_t));
	if (tree->is_on)
		groups_enable(&branch->groups, true);
	return NULL;
}

/* @at is where the group's values start, in the branch's and in the sums. */
static void take_values(struct traced_tree *tree, struct branch *branch, const struct group *group,
			size_t at)
{
	for (uint32_t i = 0; i < group_width(group); i++) {
		uint64_t growth = group_values(group)[i] - branch->values[at + i];
		branch->values[at + i] += growth;
		tree->sums[at + i] += growth;
		branch->has_news |= growth != 0;
	}
}

bool tree_read(struct traced_tree *tree, struct branch *branch)
{
	vec_each (group, &branch->groups) {
		uint64_t ena_before = group_values(group)[COLUMN_ENA];
		bool is_read = group_read(group, TRY_BRIEFLY);
		/*
		 * The first clock's ena is the thread's time on all CPUs, so it speaks for the
		 * rest, unless it has been switched off ahead of them.
		 */
		bool speaks_for_all = group == branch->groups.at && is_read && tree->is_on;
		if (speaks_for_all && group_values(group)[COLUMN_ENA] == ena_before)
			return false;
		if (group->has_failed)
			tree->root.groups.at[vec_index(&branch->groups, group)].has_failed = true;
	}
	size_t at = 0;
	vec_each (group, &branch->groups) {
		if (groups_starts_cpu(&branch->groups, group))
			groups_mend_clock(group, groups_end_of_cpu(&branch->groups, group),
					  tree->plan);
		if (!group->is_dormant)
			take_values(tree, branch, group, at);
		at += group_width(group);
	}
	return branch->has_news;
}

/* Fills tree->reads, except for the CPUs on which it has not run. */
static void list_reads(struct traced_tree *tree, struct branch *branch)
{
	const uint64_t *values = branch->values;
	tree->reads.count = 0;
	vec_each (group, &branch->groups) {
		if (values[group->cpu == CPU_ANY ? COLUMN_ENA : COLUMN_RUN])
			vec_push(&tree->reads, { group->series, group_width(group), values });
		values += group_width(group);
	}
	branch->has_news = false;
}

void tree_put_sample(struct traced_tree *tree, struct branch *branch, uint32_t tid,
		     uint64_t time_ns)
{
	struct thread_table *threads = sink_threads(tree->sink);
	/* The table takes no sample until the root forks, so its news must keep until then. */
	if (!branch->has_news || !thread_table_has_forked(threads, 0))
		return;
	list_reads(tree, branch);
	vec_each (read, &tree->reads)
		thread_table_sample(threads, tid, time_ns, read);
}

void tree_put_totals(struct traced_tree *tree, struct branch *branch, uint32_t tid,
		     uint64_t time_ns)
{
	bool went_uncounted = branch->groups.count < tree->root.groups.count;
	if (went_uncounted)
		return;
	list_reads(tree, branch);
	thread_table_complete(sink_threads(tree->sink), tid, time_ns, tree->reads.at,
			      tree->reads.count);
}

void tree_store(const struct traced_tree *tree)
{
	const uint64_t *sums = tree->sums;
	int32_t cpu_in_use = CPU_ANY;
	vec_each (group, &tree->root.groups) {
		if (!group->is_dormant || sums[COLUMN_RUN])
			cpu_in_use = group->cpu;
		if (group->cpu == cpu_in_use)
			sink_put_read(tree->sink, group->series, sums, group_width(group));
		sums += group_width(group);
	}
}

void branch_clear(struct branch *branch)
{
	groups_close(&branch->groups);
	free(TAKE(branch->values));
}

void traced_tree_clear(struct traced_tree *tree)
{
	branch_clear(&tree->root);
	free(TAKE(tree->sums));
	vec_free(&tree->reads);
}
