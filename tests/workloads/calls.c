/* calls N: calls parse() N times, in_library() 2N times, and passes a USDT probe 3N times. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <sys/sdt.h>

#include "tests/workloads/calls.h"

/* The probe is passed only if the tracer has raised this. */
__attribute__((section(".probes"), used)) volatile unsigned short demo_tick_semaphore;

__attribute__((noinline)) void parse(void)
{
	__asm__ volatile("");
}

static void make_calls(long count)
{
	for (long i = 0; i < count; i++) {
		parse();
		in_library();
		in_library();
		/* One probe at three places. */
		if (demo_tick_semaphore) {
			DTRACE_PROBE(demo, tick);
			DTRACE_PROBE(demo, tick);
			DTRACE_PROBE(demo, tick);
		}
	}
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	/* Half are made by a child, which must inherit the probes and still be able to fork. */
	pid_t child = fork();
	make_calls(child ? count - count / 2 : count / 2);
	return child < 0 || (child > 0 && wait(NULL) != child);
}
