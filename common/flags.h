/* What the command lines of both programs share. */
#pragma once

#include "common/error.h"

struct option;
/* The error for what getopt_long() has just refused, with opterr 0 and ':' in its letters. */
MUST_CHECK struct error *flags_refusal(int answer, char **argv, const struct option *flags);
