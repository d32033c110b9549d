/*
 * The counters of a tree of threads that inherit nothing. Each thread has groups of its own, and
 * the root's series hold the sums over all of them, living or dead.
 */
#pragma once

#include "record/collect/group.h"

/* One thread's share. All zeros is one that has no counters. */
struct branch {
	group_vec groups; /* Like the root's. */
	uint64_t *values; /* Their last reads, end to end. */
	bool has_news;	  /* It has run since the thread table last got its reads. */
};

struct traced_tree {
	const struct plan *plan;
	struct sink *sink;
	struct branch root; /* It outlasts its thread, since its groups define the series. */
	size_t width;	    /* Of a branch's values. */
	size_t branches;    /* How many there have been. */
	uint64_t *sums;
	bool is_on;
	VEC(struct thread_read) reads; /* Room to work in. */
};

/* Opens and defines the root's groups. *tree must be cleared even after a failure. */
MUST_CHECK struct error *tree_open(struct traced_tree *tree, const struct plan *plan,
				   struct sink *sink, const struct thread_root *root);
/* Opens groups on another thread, enabled if the tree is on. On failure none stays open. */
MUST_CHECK struct error *tree_add(struct traced_tree *tree, struct branch *branch, uint32_t tid);
/* Brings a branch's values, and the sums, up to date. False if there is nothing new. */
bool tree_read(struct traced_tree *tree, struct branch *branch);
/* These two give its values to the thread table: as a sample if it has news, or as its totals. */
void tree_put_sample(struct traced_tree *tree, struct branch *branch, uint32_t tid,
		     uint64_t time_ns);
void tree_put_totals(struct traced_tree *tree, struct branch *branch, uint32_t tid,
		     uint64_t time_ns);
/* Gives the sums to the open tick. */
void tree_store(const struct traced_tree *tree);
void branch_clear(struct branch *branch);
void traced_tree_clear(struct traced_tree *tree);
