/* Spells a question as rep's command line, quoted for a shell, so that a reader can ask it again.
 */
#pragma once

#include "format/source.h"
#include "report/view.h"

/* Each of these is "" if there is nothing to say. */
const char *command_files(struct pool *pool, const origin_vec *origins);
/* -C, -p, -t, --comm, -G and -e. */
const char *command_filters(struct pool *pool, const struct view_filter *filter);
const char *command_window(struct pool *pool, const struct view_time *time);

/* The whole command for the totals of @view. @files is from command_files(). */
const char *command_spell(struct pool *pool, const char *files, const struct view *view);
