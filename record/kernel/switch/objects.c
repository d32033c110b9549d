/*
 * Makes the maps and loads the programs. Verifying them is most of rec's start-up, so the object is
 * opened twice: one copy loads the program for switches while the other loads the rest.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "common/file.h"
#include "record/kernel/switch/calls.h"
#include "record/kernel/switch/hooks_internal.h"

static const uint8_t object_bytes[] = {
#include "record/switch_programs.inc"
};

/* Before 1.0, libbpf returns its errors as pointers. */
static void *null_if_error(void *result)
{
	errno = (int)-libbpf_get_error(result);
	return errno ? NULL : result;
}

static struct bpf_object *object_of(const struct switch_hooks *hooks, const char *program)
{
	return hooks->objects[strcmp(program, "on_switch") == 0];
}

int hooks_program_fd(const struct switch_hooks *hooks, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object_of(hooks, name), name));
}

static struct bpf_map *find_map(const struct switch_hooks *hooks, const char *name)
{
	return bpf_object__find_map_by_name(hooks->objects[0], name);
}

/* Every entry is allocated at once, which takes time, so the table is only as large as is safe. */
static size_t most_threads(void)
{
	enum { ROOM_FOR_NEW = 32768, GROWTH = 4 };
	SCOPED(pool) pool = { 0 };
	const char *all = strchr(file_text(&pool, "/proc/loadavg") ?: "", '/');
	return ROOM_FOR_NEW + (all ? GROWTH * strtoul(all + 1, NULL, 10) : 0);
}

static struct error *refusal_of_map(const char *name)
{
	/* Before Linux 5.11 maps count as locked memory. */
	if (errno == EPERM)
		return error_os("its maps need more of ulimit -l");
	return error_os("it needs Linux 5.10, and this kernel refuses its map of %s", name);
}

/* A @value_size of 0 keeps that of the source. */
static struct error *make_map(struct switch_hooks *hooks, const char *name, size_t entries,
			      size_t value_size)
{
	const struct bpf_map *model = find_map(hooks, name);
	const struct map_shape shape = {
		.type = bpf_map__type(model),
		.flags = bpf_map__map_flags(model),
		.key_size = bpf_map__key_size(model),
		.value_size = (uint32_t)value_size ?: bpf_map__value_size(model),
		.entries = (uint32_t)entries,
	};
	AUTO_CLOSE int fd = call_map_create(name, shape);
	for (size_t i = 0; i < ARRAY_SIZE(hooks->objects); i++)
		if (fd < 0 ||
		    bpf_map__reuse_fd(bpf_object__find_map_by_name(hooks->objects[i], name), fd) !=
			    0)
			return refusal_of_map(name);
	return NULL;
}

static struct error *map_memory(const struct bpf_map *map, struct mapping *mapping)
{
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (at == MAP_FAILED)
		return error_os("cannot map its memory");
	*mapping = (struct mapping){ at, size };
	madvise(at, size, MADV_DONTFORK);
	return NULL;
}

static struct error *reach_maps(struct switch_hooks *hooks)
{
	hooks->counters_fd = bpf_map__fd(find_map(hooks, "counters"));
	hooks->threads_fd = bpf_map__fd(find_map(hooks, "threads"));
	hooks->wanted_fd = bpf_map__fd(find_map(hooks, "wanted"));
	hooks->ring_fd = bpf_map__fd(find_map(hooks, "ring"));
	TRY(map_memory(find_map(hooks, "rec.bss"), &hooks->globals));
	TRY(map_memory(find_map(hooks, "cpus"), &hooks->cpus));
	TRY(map_memory(find_map(hooks, "slots"), &hooks->slots));
	hooks->ring = ring_buffer__new(hooks->ring_fd, hooks_pass_news, hooks, NULL);
	if (!hooks->ring)
		return error_os("cannot map its ring");
	vec_each (cpu, &hooks->setup->visited_cpus) {
		uint32_t place = vec_index(&hooks->setup->visited_cpus, cpu);
		hooks_cpu(hooks, *cpu)->first_slot = 2 * place * hooks->config.slot_count;
		hooks_cpu(hooks, *cpu)->has_slots = true;
	}
	return NULL;
}

struct error *hooks_make_maps(struct switch_hooks *hooks, size_t ring_bytes)
{
	enum { READINGS = CUTS + 2, READING_HEAD = 2 };
	const struct switch_setup *setup = hooks->setup;
	const size_t cpus = hooks->counters.count, columns = setup->column_count;
	const size_t slots = 2 * setup->visited_cpus.count * hooks->config.slot_count;
	DECLARE_LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "rec");
	for (size_t i = 0; i < ARRAY_SIZE(hooks->objects); i++) {
		hooks->objects[i] = null_if_error(
			bpf_object__open_mem(object_bytes, sizeof(object_bytes), &options));
		if (!hooks->objects[i])
			return error_os("cannot open its BPF programs");
	}
	TRY(make_map(hooks, "rec.bss", 1, 0));
	TRY(make_map(hooks, "cpus", cpus, 0));
	TRY(make_map(hooks, "slots", slots, hooks->slot_size));
	TRY(make_map(hooks, "slot_guesses", slots, 0));
	TRY(make_map(hooks, "readings", cpus * READINGS,
		     (READING_HEAD + columns) * sizeof(uint64_t)));
	TRY(make_map(hooks, "threads", most_threads(), 0));
	TRY(make_map(hooks, "wanted", MAX(setup->most_wanted, 1), 0));
	TRY(make_map(hooks, "counters", cpus * (columns + 1), 0));
	TRY(make_map(hooks, "ring", ring_bytes, 0));
	return reach_maps(hooks);
}

static bool is_needed(const struct switch_hooks *hooks, const char *program)
{
	if (strcmp(program, "on_wakeup") == 0)
		return hooks->config.tracks_waits;
	if (strcmp(program, "on_rename") == 0)
		return hooks->setup->starts_at_exec;
	if (strcmp(program, "on_perf_exit") == 0)
		return hooks->setup->probes_exits && hooks->config.has_offsets;
	if (strcmp(program, "on_mkdir") == 0 || strcmp(program, "on_rmdir") == 0)
		return hooks->config.has_offsets;
	if (strcmp(program, "introduce") == 0)
		return hooks->config.has_offsets && hooks->config.is_in_pid_namespace;
	return true;
}

struct loading {
	struct job job;
	const struct switch_hooks *hooks;
	struct bpf_object *object;
	int result; /* 0, or minus an errno. */
};

static void load(struct job *job, size_t worker UNUSED)
{
	struct loading *loading = (struct loading *)job;
	const struct switch_hooks *hooks = loading->hooks;
	struct bpf_program *program;
	bpf_object__for_each_program (program, loading->object) {
		const char *name = bpf_program__name(program);
		bpf_program__set_autoload(program, object_of(hooks, name) == loading->object &&
							   is_needed(hooks, name));
	}
	loading->result = bpf_map__set_initial_value(
				  bpf_object__find_map_by_name(loading->object, "rec.rodata"),
				  &hooks->config, sizeof(hooks->config))
				  ?: bpf_object__load(loading->object);
}

struct error *hooks_load_programs(struct switch_hooks *hooks, struct thread_pool *threads)
{
	struct loading own = { { load }, hooks, hooks->objects[0] };
	struct loading other = { { load }, hooks, hooks->objects[1] };
	thread_pool_submit(threads, &other.job);
	load(&own.job, 0);
	thread_pool_wait(threads, &other.job);
	errno = -(own.result ?: other.result);
	if (errno)
		return error_os("it needs Linux 5.10, and this kernel refuses its BPF programs");
	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, options);
	if (is_needed(hooks, "introduce") &&
	    bpf_prog_test_run_opts(hooks_program_fd(hooks, "introduce"), &options) != 0)
		return error_os("it needs Linux 5.10, and this kernel cannot run its programs");
	hooks->flush_fd = hooks_program_fd(hooks, "on_switch");
	return NULL;
}

static struct error *attach(struct switch_hooks *hooks, const char *program, const char *tracepoint)
{
	int link = bpf_raw_tracepoint_open(tracepoint, hooks_program_fd(hooks, program));
	if (link < 0)
		return error_os("cannot attach to the tracepoint %s", tracepoint);
	vec_push(&hooks->links, link);
	return NULL;
}

static bool is_for_tracepoint(const char *program)
{
	return strcmp(program, "on_perf_exit") != 0 && strcmp(program, "introduce") != 0;
}

struct error *hooks_attach(struct switch_hooks *hooks)
{
	struct bpf_program *program;
	bpf_object__for_each_program (program, hooks->objects[0]) {
		const char *name = bpf_program__name(program);
		const char *tracepoint = strchr(bpf_program__section_name(program), '/') + 1;
		if (is_for_tracepoint(name) && is_needed(hooks, name))
			TRY(attach(hooks, name, tracepoint));
	}
	/* Where kprobes are not allowed, the tracepoint has to do. */
	if (is_needed(hooks, "on_perf_exit"))
		hooks->exit_probe = null_if_error(bpf_program__attach_kprobe(
			bpf_object__find_program_by_name(hooks->objects[0], "on_perf_exit"), false,
			"perf_event_exit_task"));
	return hooks->config.tracks_waits ? attach(hooks, "on_wakeup", "sched_wakeup_new") : NULL;
}

static void mapping_clear(struct mapping *mapping)
{
	if (mapping->at)
		munmap(mapping->at, mapping->size);
}

void hooks_unload(struct switch_hooks *hooks)
{
	vec_each (link, &hooks->links)
		close_fd(link);
	vec_free(&hooks->links);
	bpf_link__destroy(hooks->exit_probe);
	ring_buffer__free(hooks->ring);
	mapping_clear(&hooks->globals);
	mapping_clear(&hooks->cpus);
	mapping_clear(&hooks->slots);
	for (size_t i = 0; i < ARRAY_SIZE(hooks->objects); i++)
		bpf_object__close(hooks->objects[i]);
}
