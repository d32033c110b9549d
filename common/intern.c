#include "common/intern.h"

#include <ctype.h>
#include <uthash.h>

struct intern_entry {
	UT_hash_handle hh;
	uint32_t index;
	_Alignas(8) char key[];
};

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
	struct intern_entry *entry;
	HASH_FIND(hh, table->hash, key, (unsigned)size, entry);
	return entry ? entry->index : NONE;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
	uint32_t index = intern_find(table, key, size);
	if (index != NONE)
		return index;
	struct intern_entry *entry = xcalloc(1, sizeof(*entry) + size + 1);
	entry->index = intern_count(table);
	memcpy(entry->key, key, size);
	HASH_ADD_KEYPTR(hh, table->hash, entry->key, (unsigned)size, entry);
	vec_push(&table->entries, entry);
	return entry->index;
}

const void *intern_key(const struct intern *table, uint32_t index)
{
	return table->entries.at[index]->key;
}

void intern_clear(struct intern *table)
{
	HASH_CLEAR(hh, table->hash);
	vec_each (entry, &table->entries)
		free(*entry);
	vec_free(&table->entries);
}

static char *lowered(const char *name)
{
	char *copy = xstrdup(name);
	for (char *c = copy; *c; c++)
		*c = (char)tolower((uint8_t)*c);
	return copy;
}

uint32_t intern_name(struct intern *table, const char *name)
{
	AUTO_FREE char *lower = lowered(name);
	return intern_text(table, lower);
}

uint32_t intern_find_name(const struct intern *table, const char *name)
{
	AUTO_FREE char *lower = lowered(name);
	return intern_find(table, lower, strlen(lower));
}
