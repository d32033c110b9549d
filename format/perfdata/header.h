/* What a perf.data file says before and after its reads: events, threads and the machine. */
#pragma once

#include "format/input.h"
#include "format/model.h"

struct perfdata_header {
	struct recording *recording; /* Filled in as the pieces are found. */
	uint64_t data_end; /* UINT64_MAX in a pipe, and when perf was killed before it said. */
	bool is_incomplete, has_own_times;
	struct intern ids;
	u32_vec event_of_id;
	u32_vec threads; /* The thread map, as indexes in the recording; NONE is CPU-wide. */
	VEC(struct perfdata_pmu {
		uint32_t type;
		const char *name;
	}) pmus;
	string_vec core_types;
	/* CPU maps, not yet decoded: the run's, and those that events have of their own. */
	struct cursor run_map;
	VEC(struct cursor) own_maps;
	/* For each event, the CPU at each position; empty if its reads give numbers. */
	VEC(u32_vec) positions;
};

/* Reads the header and the sections of a file, and leaves @input at the first record. */
MUST_CHECK struct error *perfdata_header_read(struct perfdata_header *header, struct input *input);
/* Takes in a record that comes before the reads. */
MUST_CHECK struct error *perfdata_header_record(struct perfdata_header *header, uint32_t type,
						struct cursor body);
/* Works out what perf does not store, once everything that it does store has been seen. */
void perfdata_header_finish(struct perfdata_header *header);
/* Call after the first round. Corrects the series whose reads gave positions for CPUs. */
void perfdata_find_cpus(struct perfdata_header *header);
/* The CPU that a read of @event means by @stored. */
int32_t perfdata_cpu(const struct perfdata_header *header, uint32_t event, int32_t stored);
void perfdata_header_clear(struct perfdata_header *header);

MUST_CHECK struct error *perfdata_feature(struct perfdata_header *header, int bit,
					  struct cursor in);
MUST_CHECK struct error *perfdata_refuse_samples(void);
