/* What the parts of the screen share. */
#pragma once

#include "report/browse/browser.h"
#include "report/browse/terminal.h"

bool is_utf8(void);
/* Draws as much of @text, which is printable, as fits @width. Returns the rest. */
const char *draw_text(int y, int x, int width, const char *text);
void draw_right(int y, int end, const char *text);
/* A time of day, or seconds if there is none. */
const char *spell_instant(struct pool *pool, struct instant instant, bool with_date);
/* The window that is on the screen, or will be. */
struct view_time window_of(const struct browser *browser);

/* Takes the lines from @top on, and returns the next. */
int draw_sparkline(struct pool *pool, const struct browser *browser, int top);
/* Takes the lines from @top up to @end. */
void draw_table(struct pool *pool, struct browser *browser, int top, int end);
