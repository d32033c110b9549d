/* spinner CPU MS: spins there, and prints how many ns of each second were taken from it. */
#include <sched.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/memory.h"

#define WINDOW_NS (50 * NS_PER_MS)

/* Shorter gaps are the loop itself; longer ones are other tenants of the machine. */
static uint64_t lost_in_window(void)
{
	uint64_t start = clock_now(), lost = 0;
	for (uint64_t last = start, now; (now = clock_now()) < start + WINDOW_NS; last = now)
		lost += now - last > 300 && now - last < 900 * NS_PER_US ? now - last : 0;
	return lost;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(strtoul(argv[1], NULL, 10), &set);
	sched_setaffinity(0, sizeof(set), &set);
	u64_vec windows = { 0 };
	do
		vec_push(&windows, lost_in_window());
	while (windows.count * WINDOW_NS < strtoul(argv[2], NULL, 10) * NS_PER_MS);
	vec_sort(&windows, compare_u64);
	printf("%lu\n", windows.at[windows.count / 2] * (NS_PER_S / WINDOW_NS));
	vec_free(&windows);
	return 0;
}
