/* The files that are browsed. A recorder may be adding to them, renaming them and removing them. */
#pragma once

#include "report/inputs.h"

struct files {
	const origin_vec *origins; /* As they were at the start. */
	bool were_growing;
};

/* Refuses pipes, which cannot be read while they grow and again later. */
MUST_CHECK struct error *files_start(struct files *files, const origin_vec *origins);
/* Fills in the origins as they are now, with any that a rotation has added since the start. */
MUST_CHECK struct error *files_find(const struct files *files, struct pool *pool,
				    origin_vec *origins);
bool origins_are_growing(const origin_vec *origins);
