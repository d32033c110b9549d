/* Does each collector count a loop of known length rightly, multiplexed and not? */
#pragma once

#include "record/self_test/subject.h"

/* The caller must have entered @route. Prints the verdicts; false if one is a failure. */
bool check_loops(const struct route *route);
