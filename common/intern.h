/* Numbers distinct keys 0, 1, 2... in order of arrival, so that plain arrays can serve as maps. */
#pragma once

#include "common/memory.h"

/* No such index. */
#define NONE UINT32_MAX

struct intern_entry;
struct intern {
	struct intern_entry *hash;
	VEC(struct intern_entry *) entries;
};

/* Keys are compared as bytes, so a struct must have no padding. They are copied. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);
uint32_t intern_find(const struct intern *table, const void *key, size_t size);
/* The table's copy of a key, followed by a NUL. It stays in place until the table is cleared. */
const void *intern_key(const struct intern *table, uint32_t index);
void intern_clear(struct intern *table);

static inline uint32_t intern_count(const struct intern *table)
{
	return (uint32_t)table->entries.count;
}

static inline uint32_t intern_text(struct intern *table, const char *text)
{
	return intern_add(table, text, strlen(text));
}

/* These two ignore letter case. */
uint32_t intern_name(struct intern *table, const char *name);
uint32_t intern_find_name(const struct intern *table, const char *name);
