#include "report/metrics/match.h"

#include "common/generic.h"
#include "common/text.h"

struct event_name event_name_parse(struct pool *pool, const char *text)
{
	struct event_name name = { .whole = text, .pmu = "", .base = text, .modifiers = "" };
	const char *opening = strchr(text, '/'), *closing = strrchr(text, '/'),
		   *colon = strrchr(text, ':');
	if (opening != closing && !memchr(text, ':', (size_t)(opening - text))) {
		name.pmu = pool_strndup(pool, text, (size_t)(opening - text));
		name.base = pool_strndup(pool, opening + 1, (size_t)(closing - opening - 1));
		name.modifiers = closing + 1;
		const char *renamed = strstr(name.base, ",name=");
		if (renamed && !strchr(renamed + 1, ','))
			name.base = renamed + strlen(",name=");
	} else if (colon && colon[1] && !colon[1 + strspn(colon + 1, "ukhGHIDeWpPSbRX")]) {
		name.base = pool_strndup(pool, text, (size_t)(colon - text));
		name.modifiers = colon + 1;
	}
	name.is_generic = generic_event_find(name.base, &name.type, &name.config);
	return name;
}

struct event_name event_names_parse(struct pool *pool, const struct event *event)
{
	struct event_name own = event_name_parse(pool, event->name);
	string_vec texts = { 0 };
	text_split(pool, event->metric_id, "\n", &texts);
	vec_each (text, &texts) {
		struct event_name *other = pool_calloc(pool, 1, sizeof(*other));
		*other = event_name_parse(pool, *text);
		other->next = own.next;
		own.next = other;
	}
	vec_free(&texts);
	return own;
}

bool event_only_bears_name(const struct event *event, const struct event_name *name)
{
	const uint32_t type = event->attr.perf.type;
	bool is_known = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
			type == PERF_TYPE_BREAKPOINT;
	return name->is_generic && (is_known || name->type == PERF_TYPE_SOFTWARE) &&
	       !event_is(event, name->type, name->config);
}

bool measure_is_clock(const struct measure *measure)
{
	return event_is(&measure->event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
	       event_is(&measure->event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

static bool levels_fit(const char *modifiers, const struct measure *measure)
{
	bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
	/* A retirement latency is no count. */
	if (strchr(modifiers, 'R'))
		return false;
	if (!user && !kernel)
		return true;
	if (user && kernel)
		return strcmp(measure->levels, "uk") == 0;
	return strcmp(measure->levels, user ? "u" : "k") == 0;
}

static bool is_same_event(const struct event_name *name, const struct event *event,
			  const struct event_name *own)
{
	bool is_same =
		strcasecmp(name->base, own->base) == 0 ||
		(name->is_generic &&
		 (event_is(event, name->type, name->config) ||
		  (own->is_generic && own->type == name->type && own->config == name->config)));
	bool pmu_fits = !*name->pmu || strcasestr(event->pmu, name->pmu) ||
			strcasecmp(name->pmu, own->pmu) == 0;
	return is_same && pmu_fits;
}

enum match event_name_match(const struct event_name *name, const struct measure *measure,
			    const struct event_name *own)
{
	if (strcasecmp(name->whole, measure->name) == 0)
		return MATCH_EXACT;
	bool is_same = false;
	for (; own; own = own->next) {
		if (strcasecmp(name->whole, own->whole) == 0)
			return MATCH_EXACT;
		is_same = is_same || is_same_event(name, &measure->event, own);
	}
	return is_same && levels_fit(name->modifiers, measure) ? MATCH_LOOSE : MATCH_NONE;
}
