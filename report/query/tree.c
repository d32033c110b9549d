#include "report/query/tree.h"

#include <assert.h>
#include <math.h>

#include "report/engine/cgroups.h"

/* A place. The other fields but the last two are nodes, or NONE. */
struct node {
	const struct place *place;
	uint32_t parent, first_child, next_sibling;
	uint32_t depth, rank; /* The rank is its turn, depth first. */
};

struct item {
	struct row row;
	uint32_t node, parent; /* The parent is an item, or NONE. */
	bool is_added;
};

struct growth {
	struct catalog *catalog;
	VEC(struct node) nodes;
	VEC(struct item) items;
	struct intern node_ids, item_ids;
	u32_vec node_of_id, item_of_id;
};

static void growth_clear(struct growth *growth)
{
	vec_free(&growth->nodes);
	vec_free(&growth->items);
	intern_clear(&growth->node_ids);
	intern_clear(&growth->item_ids);
	vec_free(&growth->node_of_id);
	vec_free(&growth->item_of_id);
}

/* A cgroup that -G leaves out is no parent, since its total would lack its other children. */
static bool move_to_outer_cgroup(struct catalog *catalog, struct place *place)
{
	int32_t id = place->id[KEY_CGROUP];
	if (id == ID_ABSENT || id == ID_REMAINDER)
		return false;
	const char *path = catalog_text(catalog, id), *slash = strrchr(path, '/');
	if (strcmp(path, "/") == 0 || strcmp(path, CGROUP_OF_IDLE) == 0)
		return false;
	AUTO_FREE char *outer =
		slash && slash > path ? xstrndup(path, (size_t)(slash - path)) : xstrdup("/");
	place->id[KEY_CGROUP] = catalog_add_text(catalog, outer);
	const string_vec *patterns = &catalog->view->filter.cgroups;
	return !patterns->count || cgroup_matches_any(patterns, outer);
}

static bool move_to_parent(struct catalog *catalog, struct place *place)
{
	if (!view_has_process_tree(catalog->view))
		return move_to_outer_cgroup(catalog, place);
	const struct process *parent =
		processes_parent(&catalog->processes, processes_find(&catalog->processes, place));
	if (!parent)
		return false;
	place->id[KEY_PID] = parent->pid;
	place->id[KEY_COMM] = parent->comm;
	place->incarnation = parent->incarnation;
	return true;
}

/* The node that children find at @place; a process is the same under any name. NONE if it is new.
 */
static uint32_t *node_at(struct growth *growth, struct place place)
{
	place.id[KEY_COMM] = ID_ABSENT;
	uint32_t id = intern_add(&growth->node_ids, &place, sizeof(place));
	if (id == growth->node_of_id.count)
		vec_push(&growth->node_of_id, NONE);
	return &growth->node_of_id.at[id];
}

static uint32_t add_node(struct growth *growth, const struct place *place)
{
	*node_at(growth, *place) = (uint32_t)growth->nodes.count;
	vec_push(&growth->nodes, { place, NONE, NONE, NONE });
	return (uint32_t)growth->nodes.count - 1;
}

/* The item of an event at a node. NONE if it is new. */
static uint32_t *item_at(struct growth *growth, uint32_t node, uint32_t measure)
{
	const uint32_t key[] = { node, measure };
	uint32_t id = intern_add(&growth->item_ids, key, sizeof(key));
	if (id == growth->item_of_id.count)
		vec_push(&growth->item_of_id, NONE);
	return &growth->item_of_id.at[id];
}

static void add_rows(struct growth *growth, const struct rowset *flat)
{
	uint32_t node = NONE;
	vec_each (row, &flat->rows) {
		if (row == flat->rows.at || row[-1].place != row->place)
			node = add_node(growth, row->place);
		if (!row_is_metric(row))
			*item_at(growth, node, row->measure) = (uint32_t)growth->items.count;
		vec_push(&growth->items, { *row, node, NONE });
	}
}

static void add_ancestors(struct growth *growth)
{
	struct catalog *catalog = growth->catalog;
	for (size_t i = 0; i < growth->nodes.count; i++) {
		struct place place = *growth->nodes.at[i].place;
		if (!move_to_parent(catalog, &place))
			continue;
		uint32_t parent = *node_at(growth, place);
		if (parent == NONE)
			parent = add_node(
				growth, catalog_place(catalog, catalog_add_place(catalog, &place)));
		growth->nodes.at[i].parent = parent;
	}
}

static struct row empty_row(const struct growth *growth, const struct row *child,
			    const struct place *place)
{
	static const struct region_facts no_entries = { .wall_ns = NAN, .entry_mean = NAN };
	static const struct spread no_trials = SPREAD_OF_NO_TRIALS;
	struct row row = *child;
	row.place = place;
	if (view_keeps_cgroups(growth->catalog->view))
		row.cgroup = place->id[KEY_CGROUP];
	row.state = STATE_IDLE;
	row.value = row.margin = 0;
	row.tally = (struct tally){ 0 };
	row.region = child->region ? &no_entries : NULL;
	row.spread = child->spread ? &no_trials : NULL;
	return row;
}

static void link_items(struct growth *growth)
{
	for (size_t i = 0; i < growth->items.count; i++) {
		const struct row *row = &growth->items.at[i].row;
		uint32_t node = growth->nodes.at[growth->items.at[i].node].parent;
		if (node == NONE || row_is_metric(row) || row->state == STATE_NOT_SUPPORTED)
			continue;
		uint32_t *parent = item_at(growth, node, row->measure);
		if (*parent == NONE) {
			*parent = (uint32_t)growth->items.count;
			vec_push(&growth->items,
				 { empty_row(growth, row, growth->nodes.at[node].place), node, NONE,
				   true });
		}
		growth->items.at[i].parent = *parent;
	}
}

static int compare_nodes(const void *first, const void *second, void *context)
{
	const struct growth *growth = context;
	return catalog_compare_places(growth->catalog,
				      growth->nodes.at[*(const uint32_t *)first].place,
				      growth->nodes.at[*(const uint32_t *)second].place);
}

typedef int index_order(const void *first, const void *second, void *growth);

/* The numbers below @count, in order. The caller frees them. */
static uint32_t *sort_indexes(struct growth *growth, size_t count, index_order *compare)
{
	uint32_t *indexes = xcalloc(count, sizeof(*indexes));
	for (uint32_t i = 0; i < count; i++)
		indexes[i] = i;
	qsort_r(indexes, count, sizeof(*indexes), compare, growth);
	return indexes;
}

static void rank_nodes(struct growth *growth)
{
	struct node *nodes = growth->nodes.at;
	assert(nodes); /* Every row has one. */
	AUTO_FREE uint32_t *order = sort_indexes(growth, growth->nodes.count, compare_nodes);
	uint32_t first_root = NONE;
	for (size_t i = growth->nodes.count; i--;) {
		struct node *node = &nodes[order[i]];
		uint32_t *first =
			node->parent == NONE ? &first_root : &nodes[node->parent].first_child;
		node->next_sibling = *first;
		*first = order[i];
	}
	for (uint32_t at = first_root, rank = 0; at != NONE;) {
		nodes[at].rank = rank++;
		nodes[at].depth = nodes[at].parent == NONE ? 0 : nodes[nodes[at].parent].depth + 1;
		if (nodes[at].first_child != NONE) {
			at = nodes[at].first_child;
			continue;
		}
		while (nodes[at].next_sibling == NONE && nodes[at].parent != NONE)
			at = nodes[at].parent;
		at = nodes[at].next_sibling;
	}
}

static int compare_items(const void *first, const void *second, void *context)
{
	const struct growth *growth = context;
	const struct item *a = &growth->items.at[*(const uint32_t *)first],
			  *b = &growth->items.at[*(const uint32_t *)second];
	if (a->node != b->node)
		return ORDER(growth->nodes.at[a->node].rank, growth->nodes.at[b->node].rank);
	return a->is_added && b->is_added ? ORDER(a->row.measure, b->row.measure) : ORDER(a, b);
}

static struct branch branch_of(const struct growth *growth, const struct item *item)
{
	const struct node *node = &growth->nodes.at[item->node];
	const struct row *row = &item->row;
	bool has_value = state_has_value(row->state);
	return (struct branch){
		.parent = NONE,
		.parent_pid = node->parent == NONE
				      ? ID_ABSENT
				      : growth->nodes.at[node->parent].place->id[KEY_PID],
		.depth = node->depth,
		.is_added = item->is_added,
		.state = row->state,
		.is_count = row->is_count,
		.count = has_value ? row->tally.count : 0,
		.value = has_value ? row->value : 0,
	};
}

static void branch_add(struct branch *sum, const struct branch *more)
{
	sum->children++;
	sum->value += more->value;
	if (__builtin_add_overflow(sum->count, more->count, &sum->count) || !more->is_count)
		sum->is_count = false;
	bool has_both = state_has_value(sum->state) == state_has_value(more->state);
	bool has_any_count = MIN(sum->state, more->state) != STATE_IDLE;
	sum->state = has_both || !has_any_count ? MAX(sum->state, more->state) : STATE_PARTIAL;
}

const struct rowset *tree_build(struct tree *tree, struct catalog *catalog,
				const struct rowset *flat)
{
	if (!flat->rows.count)
		return flat;
	SCOPED(growth) growth = { .catalog = catalog };
	add_rows(&growth, flat);
	add_ancestors(&growth);
	link_items(&growth);
	rank_nodes(&growth);

	const size_t count = growth.items.count;
	AUTO_FREE uint32_t *order = sort_indexes(&growth, count, compare_items);
	AUTO_FREE uint32_t *row_of_item = xcalloc(count, sizeof(*row_of_item));
	tree->rowset.is_total = flat->is_total;
	tree->rowset.start_ns = flat->start_ns;
	tree->rowset.end_ns = flat->end_ns;
	tree->rowset.wall_ns = flat->wall_ns;
	vec_resize(&tree->rowset.rows, count);
	vec_resize(&tree->branches, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct item *item = &growth.items.at[order[i]];
		row_of_item[order[i]] = i;
		tree->branches.at[i] = branch_of(&growth, item);
		if (item->parent != NONE)
			tree->branches.at[i].parent = row_of_item[item->parent];
		tree->rowset.rows.at[i] = item->row;
		tree->rowset.rows.at[i].branch = &tree->branches.at[i];
	}
	for (size_t i = count; i--;)
		if (tree->branches.at[i].parent != NONE)
			branch_add(&tree->branches.at[tree->branches.at[i].parent],
				   &tree->branches.at[i]);
	return &tree->rowset;
}

void tree_clear(struct tree *tree)
{
	vec_free(&tree->rowset.rows);
	vec_free(&tree->branches);
}
