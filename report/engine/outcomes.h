/*
 * duration_time, user_time, system_time and max_rss of a recording that did not count them as
 * events. Its ticks and its command's outcome hold them all the same.
 */
#pragma once

#include "report/engine/bin.h"
#include "report/engine/scope.h"

/* Adds a measure for each that the view wants. Call after catalog_add_events(). */
void outcomes_find_measures(const struct scope *scope, u32_vec *measures);
/* Adds their entries. If @bin is the total, the recording must have ended. */
void outcomes_fill(const struct scope *scope, const u32_vec *measures, struct bin *bin);
