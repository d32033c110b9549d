#include "report/browse/browse.h"

#include <locale.h>
#include <poll.h>
#include <unistd.h>

#include "report/browse/browser.h"
#include "report/browse/terminal.h"
#include "report/query/query.h"

/* The last table stays this long if the next may be about to come, so that nothing flickers. */
#define PATIENCE_NS (40 * NS_PER_MS)

/* Refuses what no key could mend, such as a file that is no recording or an unknown event. */
static struct error *meet_recordings(struct browser *browser, struct inputs *inputs,
				     struct request request)
{
	SCOPED(aside) aside = aside_of(inputs);
	OWNED(query) query = NULL;
	request.view.keeps = 0;
	request.view.filter =
		(struct view_filter){ .event_patterns = request.view.filter.event_patterns };
	TRY(query_open(&aside.inputs, &request, &query));
	const site_vec *sites = query_sites(query);
	browser->has_cpus = browser->has_threads = true;
	vec_each (site, sites) {
		browser->has_cpus &= site->run.keeps_cpus;
		browser->has_threads &= site->run.keeps_threads;
	}
	browser->title = pool_printf(&browser->pool, "%zu recordings", sites->count);
	if (sites->count == 1)
		browser->title = pool_printf(&browser->pool, "%s%s%s", sites->at->machine.host,
					     *sites->at->machine.host ? ": " : "",
					     sites->at->run.has_sides ? "several commands"
								      : sites->at->run.command);
	query_cleanup(&query);
	/* The screen says so, and not the exit status. */
	aside.inputs.is_damaged = false;
	return NULL;
}

static enum key first_grouping(const struct browser *browser)
{
	if (!browser->has_threads)
		return browser->has_cpus ? KEY_CPU : KEYS;
	/* Each trial has pids of its own. */
	return browser->survey.has_trials ? KEY_COMM : KEY_PID;
}

static struct error *start_browser(struct browser *browser, struct inputs *inputs,
				   const struct request *request)
{
	const struct view *view = &request->view;
	struct question *question = &browser->question;
	*question = (struct question){ *request, .end_ns = TIME_NEVER,
				       .usual_length_ns = view->time.interval_ns };
	question->request.modes.follow = false;
	question->request.view.has_margins = true;
	question->request.view.has_process_tree = false;
	TRY(files_start(&browser->files, &inputs->origins));
	TRY(meet_recordings(browser, inputs, question_request(question, (struct range){ 0 })));

	SCOPED(buffer) survey = { 0 };
	TRY(ask_survey(&(struct inquiry){ &browser->files }, &survey));
	survey_take(&browser->survey, (struct cursor){ survey.at, survey.count });
	const struct range range = browser->survey.range;
	if (view_has_window(view))
		question_set_window(question, range, view->time.window_start_ns,
				    view->time.window_end_ns);
	else if (browser->files.were_growing)
		question_go_to(question, range, TIME_NEVER);
	if (!(view->keeps & ~KEEP(PMU)))
		question_group_by(question, first_grouping(browser));
	return NULL;
}

/* True if it took a key. */
static bool take_keys(struct browser *browser)
{
	bool has_taken = false;
	wint_t key;
	for (int kind; !browser->is_done && (kind = get_wch(&key)) != ERR; has_taken = true)
		if (kind != KEY_CODE_YES || key != KEY_RESIZE)
			browser_take_key(browser, key, kind == KEY_CODE_YES);
	return has_taken;
}

/* Waits for a key, a resize or an answer. True if an answer has come. */
static bool wait_for_news(struct browser *browser, uint64_t most_ns)
{
	struct pollfd fds[JOBS + 1] = { [JOBS] = { STDIN_FILENO, POLLIN } };
	for (enum job_kind kind = 0; kind < JOBS; kind++) {
		const struct job *job = &browser->jobs[kind];
		fds[kind] = (struct pollfd){ job_is_running(job) ? job->fd : -1, POLLIN };
	}
	poll(fds, ARRAY_SIZE(fds), (int)(most_ns / NS_PER_MS) + 1);
	browser->is_done |= fds[JOBS].revents & (POLLHUP | POLLERR | POLLNVAL);
	/* One at a time, since an answer may start other jobs. */
	for (enum job_kind kind = 0; kind < JOBS; kind++)
		if (fds[kind].revents)
			return browser_receive(browser, kind);
	return false;
}

static void run(struct browser *browser)
{
	uint64_t outdated_ns = clock_now(); /* Since when the screen is; TIME_NEVER if it is not. */
	browser_ask(browser, true);
	while (!browser->is_done) {
		const bool is_waiting =
			!browser->has_table && job_is_running(&browser->jobs[JOB_TABLE]);
		if (outdated_ns <= clock_now() - (is_waiting ? PATIENCE_NS : 0)) {
			browser_draw(browser);
			outdated_ns = TIME_NEVER;
		}
		const bool has_news = wait_for_news(
			browser, outdated_ns == TIME_NEVER ? REFRESH_NS : PATIENCE_NS / 4);
		if (take_keys(browser) || has_news)
			outdated_ns = MIN(outdated_ns, clock_now());
		browser_refresh(browser);
	}
}

struct error *browse(struct inputs *inputs, const struct request *request)
{
	SCOPED(browser) browser = { 0 };
	TRY(start_browser(&browser, inputs, request));
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE,
				 "--browse needs a terminal; without it, rep prints the "
				 "same rows, and --follow prints them as they come");
	setlocale(LC_CTYPE, "");
	SCREEN *screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		endwin();
		return error_new(ERROR_USAGE,
				 "--browse cannot draw on a terminal of type '%s'; set "
				 "TERM to another, such as xterm",
				 getenv("TERM") ?: "");
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(25);
	run(&browser);
	endwin();
	delscreen(screen);
	return NULL;
}
