#include "common/memory.h"

#include <stdio.h>

static void *must_exist(void *allocation)
{
	if (!allocation) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return allocation;
}

void *xcalloc(size_t count, size_t size)
{
	return must_exist(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xcalloc_lines(size_t size)
{
	enum { LINE = 64 };
	size = (size / LINE + 1) * LINE;
	return memset(must_exist(aligned_alloc(LINE, size)), 0, size);
}

char *xstrdup(const char *text)
{
	return must_exist(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return must_exist(strndup(text, length));
}

char *xvasprintf(const char *fmt, va_list args)
{
	char *text;
	return must_exist(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

char *xasprintf(const char *fmt, ...)
{
	return FORMAT_ARGS(fmt);
}

void free_pointer(void *address_of_pointer)
{
	void *pointer;
	memcpy(&pointer, address_of_pointer, sizeof(pointer));
	free(pointer);
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(MAX(wanted, 4), *capacity * 2);
	return must_exist(reallocarray(items, *capacity, item_size));
}

int compare_u32(const void *a, const void *b)
{
	return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

int compare_u64(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

void *pool_keep(struct pool *pool, void *allocation)
{
	vec_push(&pool->owned, allocation);
	return allocation;
}

void *pool_calloc(struct pool *pool, size_t count, size_t size)
{
	return pool_keep(pool, xcalloc(count, size));
}

char *pool_strdup(struct pool *pool, const char *text)
{
	return pool_keep(pool, xstrdup(text));
}

char *pool_strndup(struct pool *pool, const char *text, size_t length)
{
	return pool_keep(pool, xstrndup(text, length));
}

char *pool_printf(struct pool *pool, const char *fmt, ...)
{
	return pool_keep(pool, FORMAT_ARGS(fmt));
}

void pool_clear(struct pool *pool)
{
	vec_each (allocation, &pool->owned)
		free(*allocation);
	vec_free(&pool->owned);
}
