/* The sections at the end of a perf.data file. */
#include "common/bounds.h"
#include "common/text.h"
#include "format/definitions.h"
#include "format/perfdata/header.h"
#include "format/perfdata/layout.h"

static uint32_t get_u32(struct cursor *in)
{
	return (uint32_t)cursor_fixed(in, 4);
}

static const char *get_string(struct cursor *in, struct pool *pool)
{
	return cursor_text(in, get_u32(in), pool);
}

/* Runs once for each item of a list that starts with its length, while there are bytes. */
#define EACH_ITEM(index, in)                                                                       \
	for (uint32_t index = 0, count_ = get_u32(in); (index) < count_ && !(in)->failed; (index)++)

static struct cpus get_cpus(struct cursor *in, struct pool *pool)
{
	struct cpus cpus = { 0 };
	OWNED(error) error =
		cpus_parse(pool, text_trim(pool_strdup(pool, get_string(in, pool))), &cpus);
	in->failed |= error != NULL;
	return cpus;
}

/* perf writes "GenuineIntel,6,85,4"; vendor tables say "GenuineIntel-6-55-4". */
static const char *table_cpuid(const char *cpuid, struct pool *pool)
{
	string_vec fields = { 0 };
	text_split(pool, cpuid, ",", &fields);
	pool_keep(pool, fields.at);
	uint64_t model, stepping;
	if (fields.count != 4 || !text_to_u64(fields.at[2], &model) ||
	    !text_to_u64(fields.at[3], &stepping))
		return cpuid;
	return pool_printf(pool, "%s-%s-%X-%X", fields.at[0], fields.at[1], (unsigned)model,
			   (unsigned)stepping);
}

static void get_command_line(struct cursor *in, struct recording *recording)
{
	string_vec words = { 0 };
	EACH_ITEM(i, in)
	vec_push(&words, get_string(in, &recording->pool));
	recording->run.command_line =
		pool_keep(&recording->pool, text_shell_join(words.at, words.count));
	recording->run.command = recording->run.command_line;
	vec_free(&words);
}

static void get_event_names(struct cursor *in, struct recording *recording)
{
	uint32_t count = get_u32(in), attr_size = get_u32(in);
	for (uint32_t i = 0; i < MIN(count, recording->events.count) && !in->failed; i++) {
		cursor_take(in, attr_size);
		uint64_t id_count = get_u32(in);
		recording->events.at[i].name = get_string(in, &recording->pool);
		cursor_take(in, 8 * id_count);
	}
}

static void get_groups(struct cursor *in, struct recording *recording)
{
	uint64_t end = 0;
	EACH_ITEM(i, in)
	{
		cursor_take(in, get_u32(in));
		uint64_t leader = get_u32(in), size = get_u32(in);
		in->failed |= leader < end || leader + size > recording->events.count;
		for (end = leader; end < leader + size && !in->failed; end++)
			recording->events.at[end].group = (uint32_t)leader;
	}
}

static uint32_t skip_strings(struct cursor *in)
{
	uint32_t skipped = 0;
	EACH_ITEM(i, in)
	skipped += cursor_take(in, get_u32(in)) != NULL;
	return skipped;
}

static void get_topology(struct cursor *in, struct machine *machine)
{
	skip_strings(in);
	uint32_t cores = skip_strings(in), online = 0;
	vec_each (cpu, &machine->cpus) {
		cpu->core = (int32_t)get_u32(in);
		cpu->socket = (int32_t)get_u32(in);
		cpu->online = cpu->core != -1;
		cpu->die = cpu->cluster = cpu->online ? 0 : -1;
		online += cpu->online;
	}
	machine->smt_on = online > cores;
	if (!cursor_left(in))
		return;
	skip_strings(in);
	vec_each (cpu, &machine->cpus) {
		int32_t die = (int32_t)get_u32(in);
		cpu->die = MAX(cpu->die, die);
	}
}

static void get_nodes(struct cursor *in, struct machine *machine)
{
	EACH_ITEM(i, in)
	{
		SCOPED(pool) pool = { 0 };
		uint32_t node = get_u32(in);
		cursor_take(in, 16); /* Total and free memory. */
		struct cpus cpus = get_cpus(in, &pool);
		vec_each (cpu, &cpus)
			machine_add_cpu(machine, *cpu)->node = (int32_t)node;
	}
}

static void get_caches(struct cursor *in, struct machine *machine)
{
	get_u32(in); /* The version. */
	EACH_ITEM(i, in)
	{
		SCOPED(pool) pool = { 0 };
		uint32_t level = get_u32(in);
		cursor_take(in, 12); /* Line size, sets and ways. */
		get_string(in, &pool);
		get_string(in, &pool);
		struct cpus cpus = get_cpus(in, &pool);
		vec_each (cpu, &cpus)
			if (level >= 1 && level <= CACHE_LEVELS)
				machine_add_cpu(machine, *cpu)->cache[level - 1] = cpus.at[0];
	}
}

static void get_pmus(struct cursor *in, struct perfdata_header *header)
{
	enum { MOST_PMUS = 4096 };
	EACH_ITEM(i, in)
	{
		uint32_t type = get_u32(in);
		vec_push(&header->pmus, { type, get_string(in, &header->recording->pool) });
		in->failed |= i >= MOST_PMUS;
	}
}

static void get_core_types(struct cursor *in, struct perfdata_header *header)
{
	enum { MOST_CORE_TYPES = 16 };
	EACH_ITEM(i, in)
	{
		vec_push(&header->core_types, get_string(in, &header->recording->pool));
		cursor_take(in, get_u32(in));
		in->failed |= i >= MOST_CORE_TYPES;
	}
}

struct error *perfdata_feature(struct perfdata_header *header, int bit, struct cursor in)
{
	struct recording *recording = header->recording;
	struct machine *machine = &recording->machine;
	struct pool *pool = &recording->pool;
	switch (bit) {
	case FEATURE_HOSTNAME:
		machine->host = get_string(&in, pool);
		break;
	case FEATURE_OSRELEASE:
		machine->kernel = get_string(&in, pool);
		break;
	case FEATURE_VERSION:
		header->has_own_times = strcmp(get_string(&in, pool), PERFDATA_OWN_TIMES) == 0;
		break;
	case FEATURE_ARCH:
		machine->arch = get_string(&in, pool);
		break;
	case FEATURE_CPUDESC:
		machine->model = get_string(&in, pool);
		break;
	case FEATURE_CPUID:
		machine->cpuid = table_cpuid(get_string(&in, pool), pool);
		break;
	case FEATURE_NRCPUS: {
		uint32_t count = get_u32(&in);
		if (count > LIMIT_CPUS)
			return error_over_limit("CPUs", LIMIT_CPUS);
		if (count)
			machine_add_cpu(machine, (int32_t)count - 1);
		break;
	}
	case FEATURE_CMDLINE:
		get_command_line(&in, recording);
		break;
	case FEATURE_EVENT_DESC:
		get_event_names(&in, recording);
		break;
	case FEATURE_CPU_TOPOLOGY:
		get_topology(&in, machine);
		if (in.failed)
			machine->cpus.count = 0;
		break;
	case FEATURE_NUMA_TOPOLOGY:
		get_nodes(&in, machine);
		break;
	case FEATURE_PMU_MAPPINGS:
		get_pmus(&in, header);
		break;
	case FEATURE_GROUP_DESC:
		get_groups(&in, recording);
		break;
	case FEATURE_CACHE:
		get_caches(&in, machine);
		break;
	case FEATURE_HYBRID_TOPOLOGY:
		get_core_types(&in, header);
		break;
	default:
		break;
	}
	return in.failed ? error_new(ERROR_CORRUPT, "section %d is malformed", bit) : NULL;
}
