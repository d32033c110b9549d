/* Allocation that cannot fail, growable arrays, and pools that are freed in one step. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/compiler.h"

/* Input is bounded before it is allocated for, so these abort when memory runs out. */
NEVER_NULL void *xcalloc(size_t count, size_t size);
/* Zeros that begin a cache line, so that no vector in them straddles two. */
NEVER_NULL void *xcalloc_lines(size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
PRINTF(1, 2) char *xasprintf(const char *fmt, ...);
PRINTF(1, 0) char *xvasprintf(const char *fmt, va_list args);
/* In a printf-like function: its formatted arguments, for the caller to free. */
#define FORMAT_ARGS(fmt)                                                                           \
	({                                                                                         \
		va_list args_;                                                                     \
		va_start(args_, fmt);                                                              \
		char *text_ = xvasprintf(fmt, args_);                                              \
		va_end(args_);                                                                     \
		text_;                                                                             \
	})

void free_pointer(void *address_of_pointer);
#define AUTO_FREE __attribute__((cleanup(free_pointer)))

/* A growable array. All zeros is an empty one. Growing it moves its elements. */
#define VEC(...)                                                                                   \
	struct {                                                                                   \
		__VA_ARGS__ *at;                                                                   \
		size_t count, capacity;                                                            \
	}
NEVER_NULL void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
#define vec_reserve(vec, wanted)                                                                   \
	((void)((!(vec)->at || (wanted) > (vec)->capacity) &&                                      \
		((vec)->at = vec_grow((vec)->at, &(vec)->capacity, wanted, sizeof(*(vec)->at)))))
/* Takes the item's value before the array moves, so the item may refer to the array. */
#define vec_push(vec, ...)                                                                         \
	({                                                                                         \
		__typeof__(*(vec)->at) pushed_ = __VA_ARGS__;                                      \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->at[(vec)->count] = pushed_;                                                 \
		&(vec)->at[(vec)->count++];                                                        \
	})
/* Sets the length. New elements are zero. */
#define vec_resize(vec, length)                                                                    \
	({                                                                                         \
		size_t length_ = (length);                                                         \
		vec_reserve(vec, length_);                                                         \
		if (length_ > (vec)->count)                                                        \
			memset((vec)->at + (vec)->count, 0,                                        \
			       (length_ - (vec)->count) * sizeof(*(vec)->at));                     \
		(void)((vec)->count = length_);                                                    \
	})
/* Sets the length, with every element zero. */
#define vec_reset(vec, length) ((vec)->count = 0, vec_resize(vec, length))
#define vec_free(vec)                                                                              \
	(free((vec)->at), (vec)->at = NULL, (void)((vec)->count = (vec)->capacity = 0))
#define vec_sort(vec, compare)                                                                     \
	((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)
/* Not __auto_type, with which gcc 10 makes the item const if the vector is. */
#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->at) *item = (vec)->at;                                             \
	     (item) && (item) < (vec)->at + (vec)->count; (item)++)
#define vec_index(vec, item) ((uint32_t)((item) - (vec)->at))

/* -1, 0 or 1, for sorting. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int compare_u32(const void *a, const void *b);
int compare_u64(const void *a, const void *b);

typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(const char *) string_vec;

/* Owns allocations that share one lifetime, such as the strings of a recording. */
struct pool {
	VEC(void *) owned;
};
void *pool_keep(struct pool *pool, void *allocation);
void *pool_calloc(struct pool *pool, size_t count, size_t size);
char *pool_strdup(struct pool *pool, const char *text);
char *pool_strndup(struct pool *pool, const char *text, size_t length);
PRINTF(2, 3) char *pool_printf(struct pool *pool, const char *fmt, ...);
void pool_clear(struct pool *pool);
