/*
 * synthesize FILE CPUS TICKS: a long recording with noisy, multiplexed counts, made quickly.
 * It has 16 events in groups of four, and a tick every 10 ms.
 */
#include <fcntl.h>

#include "common/clock.h"
#include "format/definitions.h"
#include "format/writer.h"

enum { EVENTS = 16, GROUP = 4, WIDTH = COLUMN_VAL + GROUP };

static void describe(struct recording *recording, int32_t cpus)
{
	static const uint32_t members[EVENTS] = { 0, 1, 2,  3,	4,  5,	6,  7,
						  8, 9, 10, 11, 12, 13, 14, 15 };
	recording_reset(recording);
	recording->run.keeps_cpus = true;
	for (uint32_t i = 0; i < EVENTS; i++)
		vec_push(&recording->events, event_named(pool_printf(&recording->pool, "e%u", i)))
			->attr.perf.type = PERF_TYPE_RAW;
	for (int32_t cpu = 0; cpu < cpus; cpu++) {
		*machine_add_cpu(&recording->machine, cpu) = (struct cpu){
			.number = cpu, .online = true, .socket = cpu % 2, .core = cpu / 2
		};
		for (uint32_t first = 0; first < EVENTS; first += GROUP)
			vec_push(&recording->series, { cpu, NONE, NONE, GROUP, members + first });
	}
}

static struct error *write_ticks(struct writer *writer, size_t series_count, uint64_t ticks)
{
	AUTO_FREE uint64_t *reads = xcalloc(series_count, WIDTH * sizeof(*reads));
	SCOPED(tick_log) log = { 0 };
	SCOPED(ticks) block = { 0 };
	unsigned short seed[3] = { 1, 2, 3 };
	for (uint64_t tick = 1; tick <= ticks; tick++) {
		uint64_t time = tick * 10 * NS_PER_MS;
		for (uint32_t series = 0; series < series_count; series++) {
			uint64_t *read = reads + (size_t)series * WIDTH,
				 noise = (uint64_t)nrand48(seed);
			read[COLUMN_ENA] = time + noise % 2000;
			read[COLUMN_RUN] += 4 * NS_PER_MS + noise % (2 * NS_PER_MS);
			for (uint32_t i = 0; i < GROUP; i++)
				read[COLUMN_VAL + i] +=
					(1000000 + noise * (2 * i + 3) % 100003) >> 3 * i;
			memcpy(tick_log_add(&log, series, WIDTH), read, WIDTH * sizeof(*read));
		}
		tick_log_close_tick(&log, (uint64_t[TICK_COLUMNS]){ time });
		if (tick_log_is_full(&log) || tick == ticks) {
			tick_log_transpose(&log, &block);
			writer_ticks(writer, &block);
			TRY(writer_flush(writer));
		}
	}
	writer_end(writer, &(struct outcome){ 0 });
	return writer_finish(writer);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	SCOPED(recording) recording = { 0 };
	SCOPED(buffer) definitions = { 0 };
	describe(&recording, (int32_t)strtol(argv[2], NULL, 10));
	definitions_put(&definitions, &recording);
	OWNED(writer) writer =
		writer_new(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), 1);
	writer_begin(writer, &definitions, (struct anchor){ 0 });
	OWNED(error) error =
		write_ticks(writer, recording.series.count, strtoull(argv[3], NULL, 10));
	if (error)
		say("%s", error->message);
	return error != NULL;
}
