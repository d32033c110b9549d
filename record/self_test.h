/* rec --self-test: do reads through the page agree with read() on this machine? */
#pragma once

#include "record/host/host.h"

/* Prints what it finds. An error means that they disagree. */
MUST_CHECK struct error *self_test(struct host *host);
