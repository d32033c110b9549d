/* Writes one recording's ticks as a file that `perf stat report` 6.1 reads. */
#pragma once

#include "common/bytes.h"
#include "format/ticks.h"

struct perfdata_writer {
	int fd;
	const struct recording *recording; /* Read to its end, so that every series is known. */
	struct buffer out;
	uint64_t flushed, attrs_offset, data_offset;
	bool has_intervals, has_baseline;

	/* perf has one counter for each event, CPU and thread, where we may have reopened it. */
	VEC(struct perfdata_counter {
		uint32_t event, thread;
		int32_t cpu;
		uint64_t id, val, ena, run;
		bool has_reads;
	}) counters;
	VEC(struct perfdata_series {
		u32_vec counters; /* Of each member. */
		u64_vec standing, baseline;
		uint64_t ena; /* As last written. */
		bool has_reads;
	}) series;
};

/* @fd must be a file. With one tick alone, pass @has_intervals false and perf shows totals. */
void perfdata_writer_start(struct perfdata_writer *writer, int fd,
			   const struct recording *recording, bool has_intervals);
MUST_CHECK struct error *perfdata_writer_ticks(struct perfdata_writer *writer,
					       const struct ticks *ticks);
MUST_CHECK struct error *perfdata_writer_finish(struct perfdata_writer *writer);
void perfdata_writer_clear(struct perfdata_writer *writer);

/* For the writer's own use. */
enum { PERFDATA_ATTR_SIZE = 128 };
void perfdata_put_attr(struct buffer *out, const struct event *event);
/* Appends the ids of an event's counters, and returns how many. */
size_t perfdata_put_ids(struct buffer *out, const struct perfdata_writer *writer, uint32_t event);
/* Leaves @out empty if the recording has nothing for this section. */
void perfdata_put_feature(struct buffer *out, const struct perfdata_writer *writer, int bit);
