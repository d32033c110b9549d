#include "common/cpus.h"

#include <ctype.h>
#include <sched.h>

#include "common/bounds.h"
#include "common/file.h"

static bool parse_cpu(const char **text, uint64_t *ret)
{
	char *end;
	if (!isdigit((uint8_t) * *text))
		return false;
	*ret = strtoull(*text, &end, 10);
	*text = end;
	return *ret < LIMIT_CPUS;
}

struct error *cpus_parse(struct pool *pool, const char *text, struct cpus *ret)
{
	/* ends[n] is one past the last CPU of the longest range that starts at n. */
	VEC(int32_t) ends = { 0 }, numbers = { 0 };
	const char *next = text + strspn(text, ", ");
	while (*next) {
		uint64_t first = 0;
		bool valid = parse_cpu(&next, &first);
		uint64_t last = first;
		if (valid && *next == '-') {
			next++;
			valid = parse_cpu(&next, &last);
		}
		if (!valid || last < first || !strchr(", ", *next)) {
			vec_free(&ends);
			return error_new(ERROR_USAGE,
					 "'%s' is not a list of CPUs below %d, such as 0-3,8", text,
					 LIMIT_CPUS);
		}
		vec_resize(&ends, MAX(ends.count, last + 1));
		ends.at[first] = MAX(ends.at[first], (int32_t)last + 1);
		next += strspn(next, ", ");
	}
	for (int32_t cpu = 0, end = 0; (size_t)cpu < ends.count; cpu++) {
		end = MAX(end, ends.at[cpu]);
		if (cpu < end)
			vec_push(&numbers, cpu);
	}
	vec_free(&ends);
	*ret = (struct cpus){ pool_keep(pool, numbers.at), numbers.count };
	return NULL;
}

struct cpus cpus_read(struct pool *pool, const char *path_fmt, ...)
{
	AUTO_FREE char *path = FORMAT_ARGS(path_fmt);
	const char *text = file_text(pool, "%s", path);
	struct cpus cpus = { 0 };
	if (text)
		error_free(cpus_parse(pool, text, &cpus));
	return cpus;
}

const char *cpus_format(struct pool *pool, struct cpus cpus)
{
	struct buffer out = { 0 };
	for (size_t first = 0, last; first < cpus.count; first = last + 1) {
		last = first;
		while (last + 1 < cpus.count && cpus.at[last + 1] == cpus.at[last] + 1)
			last++;
		buffer_printf(&out, "%s%d", first ? "," : "", cpus.at[first]);
		if (last > first)
			buffer_printf(&out, "-%d", cpus.at[last]);
	}
	return pool_keep(pool, buffer_take_string(&out));
}

static int compare_cpus(const void *a, const void *b)
{
	return ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

bool cpus_has(struct cpus cpus, int32_t cpu)
{
	return cpus.count && bsearch(&cpu, cpus.at, cpus.count, sizeof(cpu), compare_cpus);
}

struct cpus cpus_intersect(struct pool *pool, struct cpus a, struct cpus b)
{
	int32_t *both = pool_calloc(pool, a.count, sizeof(*both));
	size_t count = 0;
	vec_each (cpu, &a)
		if (cpus_has(b, *cpu))
			both[count++] = *cpu;
	return (struct cpus){ both, count };
}

bool cpus_bind(struct cpus cpus)
{
	cpu_set_t sets[LIMIT_CPUS / CPU_SETSIZE] = { 0 };
	vec_each (cpu, &cpus)
		CPU_SET_S((size_t)*cpu, sizeof(sets), sets);
	return sched_setaffinity(0, sizeof(sets), sets) == 0;
}
