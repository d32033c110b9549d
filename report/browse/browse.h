/* rep --browse: a full-screen view. Only rep has it, so that recstat does not load ncurses. */
#pragma once

#include "report/inputs.h"
#include "report/request.h"

MUST_CHECK struct error *browse(struct inputs *inputs, const struct request *request);
