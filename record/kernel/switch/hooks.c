/* Drives the loaded programs through a trial. */
#include <bpf/bpf.h>
#include <errno.h>

#include "common/linux.h"
#include "record/kernel/switch/hooks_internal.h"

#define LOAD(lvalue) __atomic_load_n(&(lvalue), __ATOMIC_ACQUIRE)
#define STORE(lvalue, value) __atomic_store_n(&(lvalue), value, __ATOMIC_RELEASE)

static struct flushed slots_of_side(const struct switch_hooks *hooks, int32_t cpu, uint32_t side)
{
	const struct cpu_state *state = hooks_cpu(hooks, cpu);
	const size_t first = state->first_slot + (size_t)side * hooks->config.slot_count;
	return (struct flushed){ .first = (uint8_t *)hooks->slots.at + first * hooks->slot_size,
				 .count = FIRST_SLOT + LOAD(state->used[side]),
				 .slot_size = hooks->slot_size };
}

static void clear_side(struct switch_hooks *hooks, int32_t cpu, uint32_t side)
{
	struct flushed flushed = slots_of_side(hooks, cpu, side);
	memset(flushed.first, 0, flushed.count * flushed.slot_size);
	STORE(hooks_cpu(hooks, cpu)->used[side], 0);
}

static void empty_hash(int map)
{
	for (uint64_t key; bpf_map_get_next_key(map, NULL, &key) == 0;)
		bpf_map_delete_elem(map, &key);
}

/* Where tracepoints can be preempted, a program is skipped while it waits on the same CPU. */
static uint64_t count_misses(const struct switch_hooks *hooks, const char *name)
{
	struct linux_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	bpf_obj_get_info_by_fd(hooks_program_fd(hooks, name), &info, &size);
	return info.recursion_misses;
}

/* Of those without which a thread would go uncounted. */
static uint64_t count_grave_misses(const struct switch_hooks *hooks)
{
	return count_misses(hooks, "on_fork") +
	       (hooks->setup->starts_at_exec ? count_misses(hooks, "on_rename") : 0);
}

static void ignore_news(void *context UNUSED, const struct news *news UNUSED)
{
}

void switch_hooks_reset(struct switch_hooks *hooks)
{
	struct switch_globals *globals = hooks_globals(hooks);
	empty_hash(hooks->threads_fd);
	empty_hash(hooks->wanted_fd);
	switch_hooks_read_news(hooks, ignore_news, NULL);
	globals->lost_threads = globals->lost_records = 0;
	hooks->earlier_misses = count_grave_misses(hooks);
	vec_each (cpu, &hooks->setup->visited_cpus) {
		clear_side(hooks, *cpu, 0);
		clear_side(hooks, *cpu, 1);
	}
}

struct error *switch_hooks_want(struct switch_hooks *hooks, uint64_t key, enum wanted_from from)
{
	const uint32_t value = from;
	if (bpf_map_update_elem(hooks->wanted_fd, &key, &value, BPF_ANY) != 0)
		return error_os("cannot watch task %u", (uint32_t)key);
	return NULL;
}

void switch_hooks_start(struct switch_hooks *hooks, uint64_t start_ns)
{
	vec_each (cpu, &hooks->setup->visited_cpus) {
		struct cpu_state *state = hooks_cpu(hooks, *cpu);
		state->restarts = true;
		state->is_quiet = false;
		state->cut_task = state->waited_ns = 0;
		state->charges++;
	}
	hooks_globals(hooks)->start_ns = start_ns;
	STORE(hooks_globals(hooks)->is_on, true);
}

void switch_hooks_stop(struct switch_hooks *hooks)
{
	STORE(hooks_globals(hooks)->is_on, false);
}

static uint32_t slots_used(const struct cpu_state *state)
{
	return LOAD(state->used[LOAD(state->side)]);
}

/* In this order: a watched thread takes its slot before its CPU is called quiet. */
bool switch_hooks_is_quiet(const struct switch_hooks *hooks, int32_t cpu)
{
	const struct cpu_state *state = hooks_cpu(hooks, cpu);
	return LOAD(state->is_quiet) && !slots_used(state);
}

bool switch_hooks_may_be_frozen(const struct switch_hooks *hooks, int32_t cpu)
{
	return LOAD(hooks_cpu(hooks, cpu)->is_frozen);
}

bool switch_hooks_is_filling(const struct switch_hooks *hooks, int32_t cpu)
{
	return slots_used(hooks_cpu(hooks, cpu)) >= hooks->config.slot_count / 4;
}

struct flushed switch_hooks_flush(struct switch_hooks *hooks, int32_t cpu, uint64_t tick_ns,
				  uint32_t flags)
{
	struct cpu_state *state = hooks_cpu(hooks, cpu);
	const uint32_t side = state->side;
	const uint64_t arguments[] = { tick_ns, 0, flags };
	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments,
			    .ctx_size_in = sizeof(arguments), .flags = BPF_F_TEST_RUN_ON_CPU,
			    .cpu = (uint32_t)cpu);
	const bool is_offline = bpf_prog_test_run_opts(hooks->flush_fd, &options) != 0;
	/* No program runs there, and the time until it returns is nobody's. */
	if (is_offline) {
		STORE(state->restarts, true);
		STORE(state->side, !side);
	}
	struct flushed flushed = slots_of_side(hooks, cpu, side);
	flushed.is_offline = is_offline;
	flushed.is_frozen = !is_offline && state->is_frozen;
	flushed.is_short =
		is_offline && __atomic_exchange_n(&state->has_charged_frozen, 0, __ATOMIC_ACQ_REL);
	return flushed;
}

void switch_hooks_release(struct switch_hooks *hooks, int32_t cpu)
{
	clear_side(hooks, cpu, !hooks_cpu(hooks, cpu)->side);
}

int switch_hooks_fd(const struct switch_hooks *hooks)
{
	return hooks->ring_fd;
}

int hooks_pass_news(void *context, void *data, size_t size UNUSED)
{
	const struct switch_hooks *hooks = context;
	hooks->reader(hooks->reader_context, data);
	return 0;
}

void switch_hooks_read_news(struct switch_hooks *hooks, news_reader *reader, void *context)
{
	hooks->reader = reader;
	hooks->reader_context = context;
	ring_buffer__consume(hooks->ring);
}

bool switch_hooks_list_threads(const struct switch_hooks *hooks, u64_vec *keys)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(hooks->objects[0], "threads");
	const size_t size = bpf_map__value_size(map);
	uint32_t count = bpf_map__max_entries(map), end;
	AUTO_FREE uint64_t *tasks = xcalloc(count, sizeof(*tasks));
	AUTO_FREE uint8_t *threads = xcalloc(count, size);
	/* ENOENT says that there are no more. */
	if (bpf_map_lookup_batch(hooks->threads_fd, NULL, &end, tasks, threads, &count, NULL) ==
		    0 ||
	    errno != ENOENT)
		return false;
	keys->count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(keys, ((const struct identity *)(threads + i * size))->key);
	vec_sort(keys, compare_u64);
	return true;
}

struct switch_losses switch_hooks_losses(const struct switch_hooks *hooks)
{
	const struct switch_globals *globals = hooks_globals(hooks);
	const uint64_t misses = count_grave_misses(hooks) - hooks->earlier_misses;
	return (struct switch_losses){ .threads = LOAD(globals->lost_threads) + misses,
				       .news = LOAD(globals->lost_records) };
}
