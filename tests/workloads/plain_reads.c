/* plain_reads TYPE CONFIG CONFIG1: uses the library with no recorder, and prints what it reads. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/library/recrep.h"

static void *read_and_print(void *counter)
{
	struct recrep_read read;
	int by_page = recrep_counter_read(counter, &read);
	printf("%d %lu %lu %lu\n", by_page, read.val, read.ena, read.run);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = (uint32_t)strtoul(argv[1], NULL, 0),
					.config = strtoul(argv[2], NULL, 0),
					.config1 = strtoul(argv[3], NULL, 0),
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	struct recrep_counter *counter = recrep_counter_open(&attr);
	pthread_t other;
	if (!counter)
		return 1;
	read_and_print(counter);
	pthread_create(&other, NULL, read_and_print, counter);
	pthread_join(other, NULL);
	read_and_print(counter);
	recrep_counter_close(counter);
	return 0;
}
