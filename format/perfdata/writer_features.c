/* The sections at the end of a perf.data file that we write. */
#include "common/text.h"
#include "format/perfdata/layout.h"
#include "format/perfdata/writer.h"

static void put_string(struct buffer *out, const char *text)
{
	size_t size = (strlen(text) / PERFDATA_STRING_ALIGN + 1) * PERFDATA_STRING_ALIGN,
	       end = out->count + 4 + size;
	buffer_fixed(out, size, 4);
	buffer_text(out, text);
	vec_resize(out, end);
}

/* Most lists start with their length, which is known only once they are made. */
static void put_list(struct buffer *out, size_t count, struct buffer *items)
{
	buffer_fixed(out, count, 4);
	buffer_put(out, items->at, items->count);
	buffer_clear(items);
}

enum sharing { SHARES_SOCKET = 1, SHARES_DIE = 2, SHARES_CORE = 4, SHARES_NODE };

/* For each set of online CPUs that share something, such as "0,2,4". Nodes get their ids too. */
static void put_cpu_sets(struct buffer *out, const struct machine *machine, enum sharing sharing)
{
	SCOPED(intern) keys = { 0 };
	VEC(struct buffer) sets = { 0 };
	vec_each (cpu, &machine->cpus) {
		const int32_t path[] = { sharing == SHARES_NODE ? cpu->node : cpu->socket, cpu->die,
					 cpu->cluster, cpu->core };
		if (!cpu->online || path[0] < 0)
			continue;
		uint32_t set = intern_add(&keys, path,
					  sizeof(path[0]) * (sharing == SHARES_NODE ? 1 : sharing));
		vec_resize(&sets, intern_count(&keys));
		buffer_printf(&sets.at[set], "%s%d", sets.at[set].count ? "," : "", cpu->number);
	}
	buffer_fixed(out, sets.count, 4);
	vec_each (set, &sets) {
		if (sharing == SHARES_NODE) {
			buffer_put(out, intern_key(&keys, vec_index(&sets, set)), sizeof(int32_t));
			vec_resize(out, out->count + 16); /* Total and free memory. */
		}
		put_string(out, buffer_string(set));
		buffer_clear(set);
	}
	vec_free(&sets);
}

static void put_topology(struct buffer *out, const struct machine *machine)
{
	put_cpu_sets(out, machine, SHARES_SOCKET);
	put_cpu_sets(out, machine, SHARES_CORE);
	vec_each (cpu, &machine->cpus)
		buffer_put(out, (int32_t[]){ cpu->core, cpu->socket }, 2 * sizeof(int32_t));
	put_cpu_sets(out, machine, SHARES_DIE);
	vec_each (cpu, &machine->cpus)
		buffer_fixed(out, (uint32_t)cpu->die, 4);
}

static void put_event_names(struct buffer *out, const struct perfdata_writer *writer)
{
	buffer_fixed(out, writer->recording->events.count, 4);
	buffer_fixed(out, PERFDATA_ATTR_SIZE, 4);
	vec_each (event, &writer->recording->events) {
		SCOPED(buffer) ids = { 0 };
		perfdata_put_attr(out, event);
		buffer_fixed(out,
			     perfdata_put_ids(&ids, writer,
					      vec_index(&writer->recording->events, event)),
			     4);
		put_string(out, event->name);
		buffer_put(out, ids.at, ids.count);
	}
}

static void put_groups(struct buffer *out, const struct recording *recording)
{
	struct buffer groups = { 0 };
	size_t count = 0;
	for (uint32_t first = 0, end; first < recording->events.count; first = end) {
		end = first + 1;
		while (end < recording->events.count && recording->events.at[end].group == first)
			end++;
		if (end - first == 1)
			continue;
		put_string(&groups, "{anon_group}");
		buffer_put(&groups, (uint32_t[]){ first, end - first }, 2 * sizeof(uint32_t));
		count++;
	}
	if (count)
		put_list(out, count, &groups);
}

static void put_pmus(struct buffer *out, const struct recording *recording)
{
	SCOPED(intern) names = { 0 };
	struct buffer pmus = { 0 };
	vec_each (event, &recording->events) {
		uint32_t before = intern_count(&names), type = event->attr.perf.type;
		if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
			type = (uint32_t)(event->attr.perf.config >> 32);
		if (type < PERF_TYPE_RAW || !*event->pmu ||
		    intern_text(&names, event->pmu) < before)
			continue;
		buffer_fixed(&pmus, type, 4);
		put_string(&pmus, event->pmu);
	}
	if (pmus.count)
		put_list(out, intern_count(&names), &pmus);
}

/* "GenuineIntel-6-55-4" becomes "GenuineIntel,6,85,4". */
static void put_cpuid(struct buffer *out, const char *cpuid)
{
	SCOPED(pool) pool = { 0 };
	string_vec fields = { 0 };
	text_split(&pool, cpuid, "-", &fields);
	put_string(out, fields.count != 4
				? cpuid
				: pool_printf(&pool, "%s,%s,%lu,%lu", fields.at[0], fields.at[1],
					      strtoul(fields.at[2], NULL, 16),
					      strtoul(fields.at[3], NULL, 16)));
	vec_free(&fields);
}

static void put_machine_feature(struct buffer *out, const struct machine *machine, int bit)
{
	SCOPED(pool) pool = { 0 };
	const char *const texts[] = { [FEATURE_HOSTNAME] = machine->host,
				      [FEATURE_OSRELEASE] = machine->kernel,
				      [FEATURE_ARCH] = machine->arch,
				      [FEATURE_CPUDESC] = machine->model };
	if (bit < (int)ARRAY_SIZE(texts) && texts[bit] && *texts[bit])
		put_string(out, texts[bit]);
	else if (bit == FEATURE_CPUID && *machine->cpuid)
		put_cpuid(out, machine->cpuid);
	else if (bit == FEATURE_NRCPUS && machine->cpus.count)
		buffer_fixed(out, machine->cpus.count | machine_online(machine, &pool).count << 32,
			     8);
	else if (bit == FEATURE_CPU_TOPOLOGY && machine->cpus.count)
		put_topology(out, machine);
	else if (bit == FEATURE_NUMA_TOPOLOGY && machine->cpus.count)
		put_cpu_sets(out, machine, SHARES_NODE);
}

static bool has_own_times(const struct recording *recording)
{
	vec_each (series, &recording->series)
		if (series->member_count &&
		    (series->clock != NONE ||
		     (recording->events.at[series->members[0]].flags & EVENT_OWN_TIMES)))
			return true;
	return false;
}

void perfdata_put_feature(struct buffer *out, const struct perfdata_writer *writer, int bit)
{
	const struct recording *recording = writer->recording;
	if (bit == FEATURE_CMDLINE) {
		buffer_fixed(out, 1, 4);
		put_string(out, recording->run.command);
	} else if (bit == FEATURE_VERSION && has_own_times(recording)) {
		put_string(out, PERFDATA_OWN_TIMES);
	} else if (bit == FEATURE_EVENT_DESC) {
		put_event_names(out, writer);
	} else if (bit == FEATURE_GROUP_DESC) {
		put_groups(out, recording);
	} else if (bit == FEATURE_PMU_MAPPINGS) {
		put_pmus(out, recording);
	} else {
		put_machine_feature(out, &recording->machine, bit);
	}
}
