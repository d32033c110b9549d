/* The numbers in the files that `perf stat record` writes. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_SWAPPED_MAGIC "2ELIFREP"

enum {
	PERFDATA_PIPE_HEADER_SIZE = 16,
	PERFDATA_FILE_HEADER_SIZE = 104,
	PERFDATA_SECTION_SIZE = 16, /* An offset and a size. */
	PERFDATA_RECORD_HEADER_SIZE = 8,
	PERFDATA_STAT_SIZE = 48,
	PERFDATA_ROUND_SIZE = 24,
	PERFDATA_FEATURE_BITS = 256,
	PERFDATA_COMM_SIZE = 16,
	PERFDATA_STRING_ALIGN = 64,
};

enum perfdata_record {
	PERFDATA_SAMPLE = 9,
	PERFDATA_ATTR = 64,
	PERFDATA_FINISHED_ROUND = 68,
	PERFDATA_THREAD_MAP = 73,
	PERFDATA_CPU_MAP = 74,
	PERFDATA_STAT_CONFIG = 75,
	PERFDATA_STAT = 76,
	PERFDATA_STAT_ROUND = 77,
	PERFDATA_EVENT_UPDATE = 78,
};

/* Every record starts with a word that holds its type and its size. These follow it. */
enum { WORD_HEADER };
enum perfdata_stat_word { STAT_ID = 1, STAT_CPU_AND_THREAD, STAT_VAL, STAT_ENA, STAT_RUN };
enum perfdata_round_word { ROUND_KIND = 1, ROUND_TIME };
enum { HEADER_SIZE_SHIFT = 48 };

enum perfdata_update { UPDATE_UNIT, UPDATE_SCALE, UPDATE_NAME, UPDATE_CPUS };
enum perfdata_cpu_map { CPU_MAP_LIST, CPU_MAP_MASK };
enum perfdata_config { CONFIG_AGGREGATION, CONFIG_INTERVAL, CONFIG_SCALE };
enum perfdata_round { ROUND_INTERVAL, ROUND_FINAL };

/* As the version of an export, it says that each cell of a task has its clock for its ena. */
#define PERFDATA_OWN_TIMES "recrep, with clocks"

enum perfdata_feature {
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_STAT = 19,
	FEATURE_CACHE = 20,
	FEATURE_HYBRID_TOPOLOGY = 30,
};

/* Word @index of a record that is known to be long enough. */
static inline uint64_t perfdata_word(const uint8_t *record, size_t index)
{
	uint64_t word;
	memcpy(&word, record + 8 * index, sizeof(word));
	return le64toh(word);
}

static inline uint64_t perfdata_header_word(enum perfdata_record type, size_t size)
{
	return (uint64_t)size << HEADER_SIZE_SHIFT | type;
}
