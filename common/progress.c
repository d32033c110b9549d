#include "common/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"

/* There is one terminal, so there is one bar. */
static uint64_t start_ns, next_draw_ns = TIME_NEVER;
static bool is_visible;

void progress_enable(uint64_t delay_ns)
{
	start_ns = clock_now();
	if (isatty(STDERR_FILENO))
		next_draw_ns = start_ns + delay_ns;
}

static char *estimate_time_left(double share)
{
	if (share == 0)
		return xstrdup("ETA -:--:--");
	double seconds = clock_seconds(clock_now() - start_ns) * (1 - share) / share;
	unsigned whole = (unsigned)MIN(seconds + 0.5, 1e9);
	return xasprintf("ETA %u:%02u:%02u", whole / 3600, whole / 60 % 60, whole % 60);
}

void progress_show(const char *label, uint64_t done, uint64_t total)
{
	static const char full[] = "####################";
	const int width = sizeof(full) - 1;
	if (next_draw_ns == TIME_NEVER || !total || (is_visible && clock_now() < next_draw_ns) ||
	    (!is_visible && clock_now() + 100 * NS_PER_MS < next_draw_ns))
		return;
	double share = (double)MIN(done, total) / (double)total;
	AUTO_FREE char *safe = text_escape(label, ESCAPE_LINE);
	AUTO_FREE char *left = estimate_time_left(share);
	fprintf(stderr, "\r\033[K[%-*.*s] %3.0f%% %s %.38s", width, (int)(share * width), full,
		100 * share, left, safe);
	next_draw_ns = clock_now() + 100 * NS_PER_MS;
	is_visible = true;
}

void progress_hide(void)
{
	if (!is_visible)
		return;
	fputs("\r\033[K", stderr);
	is_visible = false;
}
