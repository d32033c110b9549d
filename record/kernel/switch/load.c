/* Fits the programs to a setup and to this kernel, and finds out whether they can run. */
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/file.h"
#include "record/kernel/switch/calls.h"
#include "record/kernel/switch/hooks_internal.h"
#include "record/kernel/switch/offsets.h"

static bool can_load_programs(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	/* Before Linux 5.11 programs and maps count as locked memory. Only root can lift the limit.
	 */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	AUTO_CLOSE int program = call_prog_load(nothing, ARRAY_SIZE(nothing));
	return program >= 0;
}

/* Quick to find out, so that a user without the privilege pays next to nothing. */
static struct error *check_privilege(int32_t cpu)
{
	AUTO_CLOSE int event = perf_event_open(software_attr(PERF_COUNT_SW_DUMMY),
					       (struct event_place){ PID_ANY, cpu }, NO_LEADER);
	if (event >= 0 && can_load_programs())
		return NULL;
	return error_new(ERROR_INPUT, "it needs root, or CAP_BPF and CAP_PERFMON, on a kernel that "
				      "can trace with BPF");
}

/*
 * The verifier gives EACCES for the arguments that this call lacks, but EINVAL if there is no such
 * helper. libbpf's own probe goes by the verifier's words, which have changed since Debian 12's.
 */
static bool has_helper(enum bpf_func_id helper)
{
	const struct bpf_insn call[] = { { .code = BPF_JMP | BPF_CALL, .imm = (int32_t)helper },
					 { .code = BPF_JMP | BPF_EXIT } };
	return call_prog_load(call, ARRAY_SIZE(call)) < 0 && errno == EACCES;
}

static void find_pid_namespace(struct switch_config *config)
{
	const ino_t first_namespace = 0xeffffffc; /* The kernel's PROC_PID_INIT_INO. */
	struct stat status;
	if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == first_namespace)
		return;
	config->is_in_pid_namespace = true;
	/* The helper compares it with the kernel's own dev_t, which has 20 bits for the minor. */
	config->namespace_device = (uint64_t)major(status.st_dev) << 20 | minor(status.st_dev);
	config->namespace_inode = status.st_ino;
}

static uint32_t choose_slot_count(const struct switch_hooks *hooks)
{
	/* The recorder is woken when a side is half full, so fewer only mean more work for it. */
	enum { MOST_SLOTS = 4096, FEWEST_SLOTS = 512, USUAL_BYTES = 32 << 20 };
	const size_t bytes_per_slot = 2 * hooks->setup->visited_cpus.count * hooks->slot_size;
	uint32_t count = MOST_SLOTS;
	while (count > FEWEST_SLOTS && count * bytes_per_slot > USUAL_BYTES)
		count /= 2;
	return count;
}

static uint32_t choose_ring_bytes(const struct switch_setup *setup)
{
	enum { BYTES_PER_CPU = 512 << 10, FEWEST_BYTES = 1 << 20, MOST_BYTES = 16 << 20 };
	uint32_t bytes = FEWEST_BYTES;
	while (bytes < MOST_BYTES && bytes < setup->visited_cpus.count * BYTES_PER_CPU)
		bytes *= 2;
	return bytes;
}

static void configure(struct switch_hooks *hooks)
{
	const struct switch_setup *setup = hooks->setup;
	struct switch_config *config = &hooks->config;
	hooks_describe_columns(setup, config);
	find_pid_namespace(config);
	hooks->slot_size = sizeof(struct slot) + setup->column_count * sizeof(uint64_t);
	config->slot_count = choose_slot_count(hooks);
	config->ring_wake_bytes = choose_ring_bytes(setup) / 4;
	config->watches_all = setup->watches_all;
	config->inherits = setup->inherits;
	/* Debian's Linux 6.12.122 does not offer this helper to any kind of tracing program. */
	if (memchr(config->kinds, READ_ENA, config->column_count)) {
		config->reads_times = has_helper(BPF_FUNC_perf_event_read_value);
		config->brackets_reads = !config->reads_times;
	}
}

struct offsets_search {
	struct job job;
	struct kernel_offsets offsets;
	bool is_found;
};

static void search_offsets(struct job *job, size_t worker UNUSED)
{
	struct offsets_search *search = (struct offsets_search *)job;
	/* Under lockdown, programs may not read the kernel's memory. */
	search->is_found =
		has_helper(BPF_FUNC_probe_read_kernel) && kernel_offsets_find(&search->offsets);
}

static struct error *load_objects(struct switch_hooks *hooks)
{
	const struct switch_setup *setup = hooks->setup;
	struct switch_config *config = &hooks->config;
	struct offsets_search search = { { search_offsets } };
	SCOPED(thread_pool) threads = { 0 };
	thread_pool_start(&threads, 1);
	thread_pool_submit(&threads, &search.job);
	struct error *error = hooks_make_maps(hooks, choose_ring_bytes(setup));
	thread_pool_wait(&threads, &search.job);
	TRY(error);
	config->offsets = search.offsets;
	config->has_offsets = search.is_found;
	config->tracks_waits = setup->wants_waits && search.is_found;
	config->reads_args = setup->wants_args && search.is_found;
	if (setup->needs_inner_namespaces && config->is_in_pid_namespace && !search.is_found)
		return error_new(ERROR_INPUT,
				 "to attach in a pid namespace it needs the kernel's BTF");
	return hooks_load_programs(hooks, &threads);
}

/* The least of a few flushes, since an interrupt or a cold cache only ever adds. */
static struct error *measure_cost(struct switch_hooks *hooks, int32_t cpu, uint64_t *cost_ns)
{
	enum { FLUSHES = 8 };
	bool has_run = true;
	*cost_ns = UINT64_MAX;
	switch_hooks_start(hooks, 0);
	for (int i = 0; i < FLUSHES && has_run; i++) {
		struct flushed flushed = switch_hooks_flush(hooks, cpu, 0, 0);
		switch_hooks_release(hooks, cpu);
		has_run = !flushed.is_offline;
		*cost_ns = MIN(*cost_ns, hooks_cpu(hooks, cpu)->flush_cost_ns);
	}
	switch_hooks_stop(hooks);
	return has_run ? NULL
		       : error_os("it needs Linux 5.10, and this kernel cannot run its programs");
}

struct error *switch_hooks_load(const struct switch_setup *setup, struct cpus online,
				struct switch_hooks **ret, struct switch_abilities *abilities)
{
	SCOPED(pool) pool = { 0 };
	struct cpus counted = cpus_intersect(&pool, setup->counted_cpus, online);
	if (!counted.count)
		return error_new(ERROR_INPUT, "none of the CPUs is online");
	const int32_t here = sched_getcpu(), cpu = cpus_has(counted, here) ? here : counted.at[0];
	if (!getenv("RECREP_BPF_LOG"))
		libbpf_set_print(NULL);
	TRY(check_privilege(cpu));

	OWNED(switch_hooks) hooks = xcalloc(1, sizeof(*hooks));
	hooks->setup = setup;
	vec_resize(&hooks->counters,
		   (size_t)setup->visited_cpus.at[setup->visited_cpus.count - 1] + 1);
	configure(hooks);
	TRY(load_objects(hooks));
	TRY(hooks_open_all_counters(hooks, counted, cpu));
	abilities->has_offsets = hooks->config.has_offsets;
	TRY(measure_cost(hooks, cpu, &abilities->cost_ns));
	if (abilities->cost_ns > setup->most_cost_ns)
		return error_new(ERROR_EXHAUSTED,
				 "reading these events would add %.1f us to each context switch; "
				 "count fewer, or give --collector=switch",
				 (double)abilities->cost_ns / 1e3);
	TRY(hooks_attach(hooks));
	*ret = TAKE(hooks);
	return NULL;
}

void switch_hooks_cleanup(struct switch_hooks **hooks_pointer)
{
	struct switch_hooks *hooks = TAKE(*hooks_pointer);
	if (!hooks)
		return;
	hooks_unload(hooks);
	for (size_t cpu = 0; cpu < hooks->counters.count; cpu++)
		hooks_close_counters(hooks, (int32_t)cpu);
	vec_free(&hooks->counters);
	free(hooks);
}
