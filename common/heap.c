#include "common/heap.h"

void heap_push(struct heap *heap, void *item)
{
	size_t hole = heap->items.count;
	vec_push(&heap->items, item);
	void **items = heap->items.at;
	for (; hole && heap->compare(item, items[(hole - 1) / 2]) < 0; hole = (hole - 1) / 2)
		items[hole] = items[(hole - 1) / 2];
	items[hole] = item;
}

void *heap_least(const struct heap *heap)
{
	return heap->items.count ? heap->items.at[0] : NULL;
}

void *heap_pop(struct heap *heap)
{
	if (!heap->items.count)
		return NULL;
	const size_t count = --heap->items.count;
	void **items = heap->items.at, *least = items[0], *last = items[count];
	size_t hole = 0;
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && heap->compare(items[child + 1], items[child]) < 0;
		if (heap->compare(last, items[child]) <= 0)
			break;
		items[hole] = items[child];
	}
	items[hole] = last;
	return least;
}
