/* A cgroup's counts include those of the cgroups inside it, so a sum over both counts twice. */
#pragma once

#include "format/model.h"

typedef VEC(bool) bool_vec;

/* Says of each event whether another of its name counts all that it does. No cgroup is the root. */
void find_nested_cgroups(const struct recording *recording, bool_vec *is_nested);
