/* A thread pinned to each CPU, which takes that CPU's reads without interrupting it from afar. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "record/count/counter.h"

enum read_method { READ_AUTO, READ_SYSCALL, READ_USER };

struct readers {
	VEC(struct pinned_reader {
		struct readers *readers;
		pthread_t thread;
		sem_t wake;
		struct counter *counters; /* All on one CPU. */
		size_t count;
		struct tick_log log;
		bool is_claimed; /* Somebody has taken, or is taking, this tick's reads. */
		bool uses_pages;
	}) all;
	enum read_method method;
	sem_t done;
	bool is_stopping;
};

/* @counters are CPU-wide, in order of CPU, and stay in place. If they are on, pages are tried. */
void readers_start(struct readers *readers, counter_vec *counters, enum read_method method);
void readers_read(struct readers *readers, struct tick_log *log);
/* For the file: "syscall", "pinned syscall" or "pinned user". */
const char *readers_method(const struct readers *readers);
void readers_stop(struct readers *readers);

/*
 * Reads a counter through its pages and by read(), in turn, from the CPU or thread that it counts.
 * Returns how many times as fast the pages are: 0 if they cannot be used, -1 if they disagree.
 */
double pages_check(struct counter *counter, int rounds);
