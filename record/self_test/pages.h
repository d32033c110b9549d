/* Do reads through the page agree with read()? */
#pragma once

#include "record/host/host.h"

/* The caller must be bound to one CPU. Prints the verdicts; false if one is a failure. */
bool check_pages(struct host *host);
