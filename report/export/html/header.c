/* The top of the page: what was counted, when, where, through which filter, and how it ended. */
#include "common/units.h"
#include "report/command.h"
#include "report/export/html/page.h"
#include "report/when.h"

static void put_fact(struct html_page *page, const char *name, const char *value)
{
	if (!*value)
		return;
	buffer_printf(&page->facts, "<div><dt>%s<dd>", name);
	put_html(&page->facts, value, LONGEST_SENTENCE);
	buffer_text(&page->facts, "</div>\n");
}

static void add_part(struct buffer *text, const char *part)
{
	if (*part)
		buffer_printf(text, "%s%s", text->count ? ", " : "", part);
}

static const char *count_of(struct pool *pool, size_t count, const char *noun)
{
	return pool_printf(pool, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *describe_machine(struct pool *pool, const struct machine *machine)
{
	struct buffer text = { 0 };
	const struct machine_size size = machine_measure(machine, machine_online(machine, pool));
	add_part(&text, machine->host);
	add_part(&text, *machine->model ? machine->model : machine->cpuid);
	if (size.cpus)
		add_part(&text, pool_printf(pool, "%s in %s", count_of(pool, size.cpus, "CPU"),
					    count_of(pool, size.packages, "socket")));
	if (*machine->kernel)
		add_part(&text, pool_printf(pool, "Linux %s", machine->kernel));
	add_part(&text, machine->arch);
	return pool_keep(pool, buffer_take_string(&text));
}

/* The distinct ones among @texts. */
static const char *join_distinct(struct pool *pool, const string_vec *texts)
{
	enum { MOST = 4 };
	SCOPED(intern) seen = { 0 };
	struct buffer text = { 0 };
	vec_each (one, texts) {
		const uint32_t before = intern_count(&seen);
		if (**one && intern_text(&seen, *one) == before && before < MOST)
			buffer_printf(&text, "%s%s", before ? "; " : "", *one);
	}
	if (intern_count(&seen) > MOST)
		buffer_printf(&text, "; and %u more", intern_count(&seen) - MOST);
	return pool_keep(pool, buffer_take_string(&text));
}

static const char *describe_time(struct pool *pool, const struct query *query,
				 const struct rowset *whole)
{
	const uint64_t length_ns = whole->end_ns - whole->start_ns;
	const uint64_t wall_ns = query_first_wall_time(query);
	if (query_averages_trials(query) || query_round(query) > 2)
		return wall_ns ? pool_printf(pool, "from %s on", when_spell(pool, wall_ns))
			       : "at a time that was not recorded";
	const char *length = unit_spell(pool, (double)length_ns, "ns");
	if (!whole->wall_ns)
		return pool_printf(pool, "for %s, at a time that was not recorded", length);
	const char *start = when_spell(pool, whole->wall_ns - length_ns);
	if (length_ns >= 600 * NS_PER_S)
		return pool_printf(pool, "%s to %s", start, when_spell(pool, whole->wall_ns));
	return pool_printf(pool, "%s, for %s", start, length);
}

static const char *describe_ending(struct pool *pool, const struct html_page *page,
				   const struct query *query)
{
	const struct outcome *outcome = query_outcome(query);
	const char *subject = "the command";
	if (page->has_trials || page->has_sides)
		subject = "the last trial";
	else if (query_sites(query)->count > 1)
		subject = "the last file's command";
	if (outcome->outlived_counting)
		return pool_printf(pool, "%s was still running when counting stopped", subject);
	if (outcome->has_command)
		return pool_printf(pool, "%s %s", subject,
				   outcome_failure(outcome, pool) ?: "ended with status 0");
	if (outcome->continues)
		return "not yet: the run goes on in a later file";
	return page->inputs->is_damaged ? "the file does not say" : "no command was waited for";
}

static void put_title(struct html_page *page, const struct query *query)
{
	const site_vec *sites = query_sites(query);
	if (sites->count != 1) {
		buffer_printf(&page->title, "%zu recordings", sites->count);
		return;
	}
	const struct site *site = sites->at;
	const char *command = *site->run.command ? site->run.command : site->name;
	put_html(&page->title, site->run.has_sides ? "Several commands" : command, LONGEST_NAME);
	buffer_text(&page->title, " on ");
	put_html(&page->title, *site->machine.host ? site->machine.host : "an unknown host",
		 LONGEST_NAME);
}

void html_add_header(struct html_page *page, const struct query *query, const struct rowset *whole)
{
	SCOPED(pool) pool = { 0 };
	const struct view *view = &page->request->view;
	string_vec machines = { 0 }, recorders = { 0 };
	vec_each (site, query_sites(query)) {
		vec_push(&machines, describe_machine(&pool, &site->machine));
		vec_push(&recorders, site->run.command_line);
	}
	SCOPED(buffer) filter = { 0 };
	buffer_text(&filter, command_filters(&pool, &view->filter));
	if (view_has_window(view))
		buffer_printf(&filter, "%s%s", filter.count ? " " : "",
			      command_window(&pool, &view->time));

	put_title(page, query);
	put_fact(page, "When", describe_time(&pool, query, whole));
	put_fact(page, "Where", join_distinct(&pool, &machines));
	put_fact(page, "What", join_distinct(&pool, &recorders));
	put_fact(page, "Filter", filter.count ? buffer_string(&filter) : "none");
	put_fact(page, "Ended", describe_ending(&pool, page, query));
	vec_free(&machines);
	vec_free(&recorders);
}
