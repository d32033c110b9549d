/* Input past these limits is refused at once. docs/limits.md lists them for users. */
#pragma once

enum {
	LIMIT_CPUS = 16384,
	LIMIT_EVENTS = 65536,
	LIMIT_GROUP_MEMBERS = 2040, /* A group read is capped at 16 KiB, and we add helpers. */
	LIMIT_SERIES = 1 << 20,
	LIMIT_COLUMNS = 1 << 22, /* ena, run and members, over all series. */
	LIMIT_THREADS = 1 << 24,
	LIMIT_REGIONS = 1 << 16,
	LIMIT_METRICS = 16384,
	LIMIT_TRIALS = 1 << 20,
	LIMIT_SWEEPS = 16,
	LIMIT_SIDES = 4096, /* That they make. */
	LIMIT_BLOCK_BYTES = 64 << 20,
	LIMIT_BLOCK_TICKS = 4096,
	LIMIT_BLOCK_THREADS = 1 << 20,
	LIMIT_BLOCK_VALUES = 1 << 23,
	LIMIT_EXPR_BYTES = 1 << 16,
	LIMIT_EXPR_DEPTH = 500, /* Operators under one another, through the metrics named too. */
	LIMIT_TABLE_BYTES = 32 << 20,
	LIMIT_SYSFS_BYTES = 1 << 20,
};
