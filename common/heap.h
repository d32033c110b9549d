/* A queue of pointers that gives the least first. Set @compare; the rest starts as zeros. */
#pragma once

#include "common/memory.h"

struct heap {
	int (*compare)(const void *a, const void *b);
	VEC(void *) items;
};

void heap_push(struct heap *heap, void *item);
/* These give NULL if it is empty. */
void *heap_least(const struct heap *heap);
void *heap_pop(struct heap *heap);
