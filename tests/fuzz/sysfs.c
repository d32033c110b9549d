/* The files that describe CPUs and PMUs. */
#include "tests/fuzz/machine.h"

void fuzz(const uint8_t *data UNUSED, size_t size UNUSED, const char *text)
{
	write_machine(text);
	plan_events("cycles,cpu/event=0x123,umask=1/,topdown-retiring,imc/reads/,sched:*");
}
