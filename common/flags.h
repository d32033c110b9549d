/* What the command lines of our programs share. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct option;
/* The error for what getopt_long() has just refused, with opterr 0 and ':' in its letters. */
MUST_CHECK struct error *flags_refusal(int answer, char **argv, const struct option *flags);
/* True if @flag is listed only so that a short form of another of @flags keeps working. */
bool flags_is_short_form(const struct option *flag, const struct option *flags);
