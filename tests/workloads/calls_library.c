#include "tests/workloads/calls.h"

void in_library(void)
{
	__asm__ volatile("");
}
