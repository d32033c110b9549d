/* Runs groups of events for a moment, to see which of them get counters. */
#pragma once

#include "record/host/caps.h"

/* This is kernel_caps.try_running, for the kernel that we run on. */
void test_run(struct kernel_caps *caps, struct candidate *members, size_t count);
