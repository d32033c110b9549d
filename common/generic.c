#include "common/generic.h"

/* Each entry lists the spellings of one value, the usual one first. Its index is that value. */
static const char *const hardware[] = {
	"cycles|cpu-cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches|branch-instructions",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend|idle-cycles-frontend",
	"stalled-cycles-backend|idle-cycles-backend",
	"ref-cycles",
	NULL,
};
static const char *const software[] = {
	"cpu-clock",
	"task-clock",
	"page-faults|faults",
	"context-switches|cs",
	"cpu-migrations|migrations",
	"minor-faults",
	"major-faults",
	"alignment-faults",
	"emulation-faults",
	"dummy",
	"bpf-output",
	"cgroup-switches",
	NULL,
};
static const char *const caches[] = {
	"L1-dcache|l1-d|l1d|L1-data",
	"L1-icache|l1-i|l1i|L1-instruction",
	"LLC|L2",
	"dTLB|d-tlb|Data-TLB",
	"iTLB|i-tlb|Instruction-TLB",
	"branch|bpu|btb|bpc",
	"node",
	NULL,
};
static const char *const operations[] = {
	"loads|load|read",
	"stores|store|write",
	"prefetches|prefetch|speculative-read|speculative-load",
	NULL,
};
static const char *const results[] = { "refs|Reference|ops|access", "misses|miss", NULL };

/* Matches a spelling that ends at the end of *text or, if @in_parts, at a hyphen. -1 if none. */
static int take_word(const char *const *table, const char **text, bool in_parts)
{
	for (int value = 0; table[value]; value++) {
		for (const char *word = table[value]; *word;) {
			size_t length = strcspn(word, "|");
			if (strncasecmp(*text, word, length) == 0 &&
			    (!(*text)[length] ||
			     (in_parts && (*text)[length] == '-' && (*text)[length + 1]))) {
				*text += length + ((*text)[length] != '\0');
				return value;
			}
			word += length + (word[length] != '\0');
		}
	}
	return -1;
}

static bool cache_supports(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Takes a word of @table, if it is next and agrees with any that was taken before. */
static bool take_part(const char *const *table, const char **text, int *value)
{
	const char *rest = *text;
	int found = take_word(table, &rest, true);
	if (found < 0 || (*value >= 0 && found != *value))
		return false;
	*value = found;
	*text = rest;
	return true;
}

/* CACHE, and then up to two words, each an operation or a result. */
static bool find_cache_event(const char *name, uint64_t *config)
{
	int cache = take_word(caches, &name, true), operation = -1, result = -1;
	for (int part = 0; part < 2; part++)
		if (!take_part(operations, &name, &operation))
			take_part(results, &name, &result);
	operation = MAX(operation, 0);
	*config = (uint64_t)(MAX(cache, 0) | operation << 8 | MAX(result, 0) << 16);
	return cache >= 0 && !*name && cache_supports(cache, operation);
}

bool generic_cache_event_is_double(const char *name)
{
	if (take_word(caches, &name, true) < 0)
		return false;
	const char *const *table = operations;
	int first = take_word(table, &name, true);
	if (first < 0) {
		table = results;
		first = take_word(table, &name, true);
	}
	int second = take_word(table, &name, false);
	return first >= 0 && second >= 0 && first != second;
}

bool generic_event_find(const char *name, uint32_t *type, uint64_t *config)
{
	int value = take_word(hardware, &name, false);
	*type = value >= 0 ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	if (value < 0)
		value = take_word(software, &name, false);
	*config = (uint64_t)value;
	if (value >= 0)
		return true;
	*type = PERF_TYPE_HW_CACHE;
	return find_cache_event(name, config);
}

static const char *usual(struct pool *pool, const char *spellings)
{
	return pool_strndup(pool, spellings, strcspn(spellings, "|"));
}

static const char *cache_event_name(struct pool *pool, int cache, int operation, bool misses)
{
	static const char *const singular[] = { "load", "store", "prefetch" };
	return pool_printf(pool, "%s-%s%s", usual(pool, caches[cache]),
			   misses ? singular[operation] : usual(pool, operations[operation]),
			   misses ? "-misses" : "");
}

void generic_event_list(struct pool *pool, string_vec *names)
{
	for (const char *const *name = hardware; *name; name++)
		vec_push(names, usual(pool, *name));
	for (const char *const *name = software; *name; name++)
		vec_push(names, usual(pool, *name));
	for (int cache = 0; caches[cache]; cache++)
		for (int operation = 0; operations[operation]; operation++)
			for (int misses = 0; misses < 2 && cache_supports(cache, operation);
			     misses++)
				vec_push(names, cache_event_name(pool, cache, operation, misses));
}

const char *generic_event_name(struct pool *pool, const struct perf_event_attr *attr)
{
	uint32_t config = (uint32_t)attr->config;
	int cache = (int)(config & 0xff), operation = (int)(config >> 8 & 0xff);
	const char *name;
	if (attr->type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware) - 1)
		name = usual(pool, hardware[config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software) - 1)
		name = usual(pool, software[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < PERF_COUNT_HW_CACHE_MAX &&
		 operation < PERF_COUNT_HW_CACHE_OP_MAX)
		name = cache_event_name(pool, cache, operation, config >> 16);
	else if (attr->type == PERF_TYPE_RAW)
		name = pool_printf(pool, "r%llx", attr->config);
	else
		name = pool_printf(pool, "type%u/config=0x%llx/", attr->type, attr->config);
	if (attr->exclude_user == attr->exclude_kernel)
		return name;
	return pool_printf(pool, "%s:%s", name, attr->exclude_user ? "k" : "u");
}

const char *generic_pmu_name(uint32_t type)
{
	static const char *const names[] = { "cpu", "software", "tracepoint",
					     "cpu", "cpu",	"breakpoint" };
	return type < ARRAY_SIZE(names) ? names[type] : "";
}
