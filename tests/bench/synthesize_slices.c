/*
 * synthesize_slices FILE CPUS TICKS [server]: a long recording of a busy machine with slices, made
 * quickly. It has 8 software events, and 16 slices for each CPU and tick. The shapes below say how
 * long a tick is, and how threads come and go.
 */
#include <fcntl.h>

#include "common/clock.h"
#include "format/definitions.h"
#include "format/writer.h"

enum { EVENTS = 8, WIDTH = COLUMN_VAL + EVENTS, SLICES_PER_CPU = 16, THREADS_PER_SERVICE = 20 };

struct shape {
	uint64_t interval_ns, ticks_per_block;
	size_t lasting,
		passing; /* How many threads live throughout, and how many others at once. */
	uint64_t births_per_minute;
};

static const struct shape build = { 10 * NS_PER_MS, 25, 0, 1000, 6000 };
/* As the flight recorder's service writes it. A week has a million births. */
static const struct shape server = { NS_PER_S, 5, 2000, 8, 100 };

struct synthesis {
	struct shape shape;
	int32_t cpus;
	u64_vec ids, newborn;
	uint64_t last_id;
	uint64_t *reads;
	struct slices slices;
	struct tick_log log;
	unsigned short seed[3];
};

static void synthesis_clear(struct synthesis *synthesis)
{
	vec_free(&synthesis->ids);
	vec_free(&synthesis->newborn);
	free(synthesis->reads);
	slices_clear(&synthesis->slices);
	tick_log_clear(&synthesis->log);
}

static void describe(struct recording *recording, struct shape shape, int32_t cpus)
{
	static const uint32_t members[EVENTS] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	recording_reset(recording);
	struct run *run = &recording->run;
	run->keeps_cpus = run->keeps_threads = run->counts_cpus = run->has_slices = true;
	run->interval_ns = shape.interval_ns;
	for (uint32_t i = 0; i < EVENTS; i++) {
		struct event *event = vec_push(
			&recording->events, event_named(pool_printf(&recording->pool, "e%u", i)));
		event->attr.perf.type = PERF_TYPE_RAW;
		event->flags = EVENT_NEVER_MULTIPLEXED;
	}
	for (int32_t cpu = 0; cpu < cpus; cpu++) {
		*machine_add_cpu(&recording->machine, cpu) = (struct cpu){
			.number = cpu, .online = true, .socket = cpu % 2, .core = cpu / 2
		};
		vec_push(&recording->series, { cpu, NONE, NONE, EVENTS, members, true });
	}
}

/* One that passes is a process of its own. */
static uint64_t add_thread(struct synthesis *synthesis, uint64_t time_ns)
{
	static const char *const names[] = { "cc1", "as", "ld", "sh", "make" };
	const uint64_t id = ++synthesis->last_id;
	const bool lasts = id <= synthesis->shape.lasting;
	const uint64_t process = lasts ? id - (id - 1) % THREADS_PER_SERVICE : id;
	slices_add_thread(
		&synthesis->slices,
		&(struct thread){ .id = id,
				  .process = process,
				  .pid = (uint32_t)process,
				  .tid = (uint32_t)id,
				  .birth_ns = time_ns,
				  .since_ns = time_ns,
				  .comm = lasts ? "service" : names[id % ARRAY_SIZE(names)],
				  .cgroup = process % 3 ? "build" : "/" });
	vec_push(&synthesis->newborn, id);
	return id;
}

/* Returns the ids of those that are to be forgotten after this tick's slices. */
static u64_vec replace_threads(struct synthesis *synthesis, uint64_t time_ns)
{
	const struct shape *shape = &synthesis->shape;
	const uint64_t births = time_ns / NS_PER_MS * shape->births_per_minute / 60000;
	u64_vec dead = { 0 };
	while (synthesis->last_id < synthesis->ids.count + births) {
		const size_t place =
			shape->lasting + (size_t)nrand48(synthesis->seed) % shape->passing;
		vec_push(&dead, synthesis->ids.at[place]);
		synthesis->ids.at[place] = add_thread(synthesis, time_ns);
	}
	return dead;
}

/* However short its life, a thread runs as it is born. */
static uint64_t choose_thread(struct synthesis *synthesis)
{
	u64_vec *newborn = &synthesis->newborn;
	if (newborn->count)
		return newborn->at[--newborn->count];
	return synthesis->ids.at[(size_t)nrand48(synthesis->seed) % synthesis->ids.count];
}

static void add_slice(struct synthesis *synthesis, int32_t cpu)
{
	struct slices *slices = &synthesis->slices;
	const uint64_t noise = (uint64_t)nrand48(synthesis->seed);
	const uint64_t interval_ns = synthesis->shape.interval_ns;
	const uint64_t time_ns = interval_ns / 500 + noise % (interval_ns / 20);
	vec_resize(&slices->words, slices->words.count + slices->width);
	uint64_t *slice = slices->words.at + slices->words.count - slices->width;
	uint64_t *values = slice + SLICE_VALUES;
	slice[SLICE_TICK] = slices->times.count - 1;
	slice[SLICE_SERIES] = (uint64_t)cpu;
	slice[SLICE_THREAD] = choose_thread(synthesis);
	values[COLUMN_ENA] = values[COLUMN_RUN] = values[COLUMN_VAL] = time_ns;
	for (uint32_t i = 1; i < EVENTS; i++)
		values[COLUMN_VAL + i] = noise * (2 * i + 3) % 1009 >> (i + 2);
	for (uint32_t i = 0; i < WIDTH; i++)
		synthesis->reads[(size_t)cpu * WIDTH + i] += values[i];
}

static void add_tick(struct synthesis *synthesis, uint64_t time_ns)
{
	vec_push(&synthesis->slices.times, time_ns);
	while (synthesis->ids.count < synthesis->shape.lasting + synthesis->shape.passing)
		vec_push(&synthesis->ids, add_thread(synthesis, time_ns));
	u64_vec dead = replace_threads(synthesis, time_ns);
	for (int32_t cpu = 0; cpu < synthesis->cpus; cpu++) {
		for (int i = 0; i < SLICES_PER_CPU; i++)
			add_slice(synthesis, cpu);
		memcpy(tick_log_add(&synthesis->log, (uint32_t)cpu, WIDTH),
		       synthesis->reads + (size_t)cpu * WIDTH, WIDTH * sizeof(uint64_t));
	}
	tick_log_close_tick(&synthesis->log, (uint64_t[TICK_COLUMNS]){ time_ns });
	vec_each (id, &dead)
		slices_add_thread(&synthesis->slices, &(struct thread){ .id = *id,
									.flags = THREAD_FORGOTTEN,
									.since_ns = time_ns });
	vec_free(&dead);
	synthesis->newborn.count = 0;
}

static struct error *write_ticks(struct writer *writer, struct shape shape, int32_t cpus,
				 uint64_t ticks)
{
	SCOPED(synthesis) synthesis = { .shape = shape,
					.cpus = cpus,
					.reads = xcalloc((size_t)cpus, WIDTH * sizeof(uint64_t)),
					.slices.width = SLICE_VALUES + WIDTH,
					.seed = { 1, 2, 3 } };
	SCOPED(ticks) block = { 0 };
	for (uint64_t tick = 1; tick <= ticks; tick++) {
		add_tick(&synthesis, tick * shape.interval_ns);
		if (tick % shape.ticks_per_block && tick != ticks)
			continue;
		writer_slices(writer, &synthesis.slices);
		slices_reset(&synthesis.slices);
		tick_log_transpose(&synthesis.log, &block);
		writer_ticks(writer, &block);
		TRY(writer_flush(writer));
	}
	writer_end(writer, &(struct outcome){ 0 });
	return writer_finish(writer);
}

int main(int argc, char **argv)
{
	if (argc != 4 && (argc != 5 || strcmp(argv[4], "server") != 0))
		return 2;
	const struct shape shape = argc == 5 ? server : build;
	SCOPED(recording) recording = { 0 };
	SCOPED(buffer) definitions = { 0 };
	const int32_t cpus = (int32_t)strtol(argv[2], NULL, 10);
	describe(&recording, shape, cpus);
	definitions_put(&definitions, &recording);
	OWNED(writer) writer =
		writer_new(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), 1);
	writer_begin(writer, &definitions,
		     (struct anchor){ .incompatible_flags = INCOMPATIBLE_SLICES });
	OWNED(error) error = write_ticks(writer, shape, cpus, strtoull(argv[3], NULL, 10));
	if (error)
		say("%s", error->message);
	return error != NULL;
}
