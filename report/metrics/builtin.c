#include "report/metrics/builtin.h"

#include <ctype.h>

#include "common/bytes.h"

#define CLOCK "(task\\-clock if has_event(task\\-clock) else cpu\\-clock)"
#define BUSY "busy\\-clock / (duration_time * 1e9)"
#define FRONTEND "stalled\\-cycles\\-frontend"
#define BACKEND "stalled\\-cycles\\-backend"
#define MISS_RATE(name, cache, escaped, label)                                                     \
	{                                                                                          \
		name, cache "-load-misses", escaped "\\-load\\-misses / " escaped "\\-loads",      \
			"100%", label, 2                                                           \
	}

static const struct {
	const char *name, *shown_on, *expr, *scale_unit, *label;
	int decimals;
} table[] = {
	{ "CPUs_utilized", "task-clock", "task\\-clock / (duration_time * 1e9)", "1CPUs",
	  "CPUs utilized", 3 },
	{ "CPUs_utilized", "cpu-clock", "cpu\\-clock / (duration_time * 1e9)", "1CPUs",
	  "CPUs utilized", 3 },
	{ "CPUs_busy", "task-clock", BUSY, "1CPUs", "CPUs busy", 3 },
	{ "CPUs_busy", "cpu-clock", BUSY, "1CPUs", "CPUs busy", 3 },
	{ "CPUs_busy", "busy-clock", BUSY, "1CPUs", "CPUs busy", 3 },
	{ "cs_per_second", "cs", "cs * 1e9 / " CLOCK, "1/sec", NULL, 3 },
	{ "migrations_per_second", "migrations", "migrations * 1e9 / " CLOCK, "1/sec", NULL, 3 },
	{ "page_faults_per_second", "faults", "faults * 1e9 / " CLOCK, "1/sec", NULL, 3 },
	{ "cycles_frequency", "cycles", "cycles / " CLOCK, "1GHz", "GHz", 3 },
	{ "insn_per_cycle", "instructions", "instructions / cycles", "", "insn per cycle", 2 },
	{ "stalled_cycles_per_instruction", "instructions",
	  "max(" FRONTEND " if has_event(" FRONTEND ") else " BACKEND ", " BACKEND
	  " if has_event(" BACKEND ") else " FRONTEND ") / instructions",
	  "", "stalled cycles per insn", 2 },
	{ "frontend_cycles_idle", "stalled-cycles-frontend", FRONTEND " / cycles", "100%",
	  "frontend cycles idle", 2 },
	{ "backend_cycles_idle", "stalled-cycles-backend", BACKEND " / cycles", "100%",
	  "backend cycles idle", 2 },
	{ "branch_frequency", "branches", "branches / " CLOCK, "1000M/sec", "M/sec", 3 },
	{ "branch_miss_rate", "branch-misses", "branch\\-misses / branches", "100%",
	  "of all branches", 2 },
	{ "cache_miss_rate", "cache-misses", "cache\\-misses / cache\\-references", "100%",
	  "of all cache refs", 2 },
	MISS_RATE("l1d_miss_rate", "L1-dcache", "L1\\-dcache", "of all L1-dcache accesses"),
	MISS_RATE("l1i_miss_rate", "L1-icache", "L1\\-icache", "of all L1-icache accesses"),
	MISS_RATE("llc_miss_rate", "LLC", "LLC", "of all LL-cache accesses"),
	MISS_RATE("dtlb_miss_rate", "dTLB", "dTLB", "of all dTLB cache accesses"),
	MISS_RATE("itlb_miss_rate", "iTLB", "iTLB", "of all iTLB cache accesses"),
	{ "l1_prefetch_miss_rate", "L1-dcache-prefetch-misses",
	  "L1\\-dcache\\-prefetch\\-misses / L1\\-dcache\\-prefetches", "100%",
	  "of all L1-dcache prefetches", 2 },
};

const struct builtin *builtins(struct pool *pool)
{
	struct builtin *all = pool_calloc(pool, ARRAY_SIZE(table) + 1, sizeof(*all));
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		all[i] = (struct builtin){ metric_new(table[i].name, table[i].expr),
					   table[i].shown_on, table[i].label, table[i].decimals };
		all[i].metric.scale_unit = table[i].scale_unit;
		all[i].is_per_cpu_time = strstr(table[i].expr, CLOCK);
		all[i].leaves_out_idle = strcmp(table[i].expr, BUSY) == 0;
		all[i].is_in_perfs_columns = table[i].label && !strstr(table[i].label, "CPUs") &&
					     !strstr(table[i].label, "/sec");
		all[i].metric.groups = "Default";
		all[i].metric.description = table[i].label ?: "per second of CPU time";
	}
	return all;
}

const char *escape_for_expr(struct pool *pool, const char *name)
{
	struct buffer out = { 0 };
	for (const char *c = name; *c; c++) {
		if (c == name || !isalnum((uint8_t)*c))
			buffer_byte(&out, '\\');
		buffer_byte(&out, (uint8_t)*c);
	}
	return pool_keep(pool, buffer_take_string(&out));
}

const struct builtin *builtin_rate(struct pool *pool, const struct measure *measure)
{
	char *name = pool_printf(pool, "%s_per_second", measure->event.name);
	for (char *c = name; *c; c++)
		if (*c == '-')
			*c = '_';
	struct builtin *rate = pool_calloc(pool, 1, sizeof(*rate));
	rate->metric = metric_new(
		name, pool_printf(pool, "%s * 1e9 / " CLOCK, escape_for_expr(pool, measure->name)));
	rate->metric.scale_unit = "1/sec";
	rate->metric.description = "per second of CPU time";
	rate->decimals = 3;
	rate->is_per_cpu_time = true;
	return rate;
}
