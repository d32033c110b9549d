/* Time is always unsigned nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define TIME_NEVER UINT64_MAX

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static inline double clock_seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

/* What a clock on the wall showed at a time since the epoch. */
static inline struct tm clock_local_time(uint64_t wall_ns)
{
	const time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local = { 0 };
	localtime_r(&seconds, &local);
	return local;
}

static inline void clock_sleep(uint64_t ns)
{
	struct timespec span = clock_timespec(ns);
	nanosleep(&span, NULL);
}
