/* rec --self-test: does this machine count rightly? */
#pragma once

#include "record/host/host.h"

/* Prints a line for each check. An error means that one has failed. */
MUST_CHECK struct error *self_test(struct host *host);
