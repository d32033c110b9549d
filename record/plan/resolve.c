#include "record/plan/resolve.h"

#include <linux/hw_breakpoint.h>

#include "common/generic.h"
#include "common/text.h"
#include "record/host/tracefs.h"

static struct planned_event *add_event(planned_event_vec *events, const char *name)
{
	return vec_push(events, { .event = event_named(name) });
}

static struct error *add_generic(struct host *host, const struct event_spec *spec, uint32_t type,
				 uint64_t config, planned_event_vec *events)
{
	size_t first = events->count;
	vec_each (pmu, &host->pmus) {
		if (!pmu->is_core || type == PERF_TYPE_SOFTWARE)
			continue;
		struct planned_event *planned = add_event(events, spec->text);
		encode_generic(host, pmu, type, config, planned);
		if (type == PERF_TYPE_RAW && host->core_pmus > 1) {
			planned->event.attr.perf.type = pmu->type;
			planned->event.attr.perf.config = config;
		}
	}
	if (events->count == first)
		encode_generic(host, NULL, type, config, add_event(events, spec->text));
	for (size_t i = first; i < events->count; i++)
		TRY(encode_terms(host, NULL, spec->terms, &events->at[i]));
	return NULL;
}

static struct error *add_on_pmu(struct host *host, const struct pmu *pmu,
				const struct event_spec *spec, term_vec terms,
				planned_event_vec *events)
{
	struct planned_event planned = { .event = event_named(spec->text) };
	encode_pmu(host, pmu, &planned);
	TRY(encode_terms(host, pmu, terms, &planned));
	/* Neither the name nor the attr of cpu/cycles,name=x/ would tell rep that it is cycles. */
	const char *generic =
		pmu->is_core && terms.count > 1 ? terms_generic_name(pmu, terms) : NULL;
	if (generic && !*planned.event.metric_id)
		planned.event.metric_id =
			pool_printf(&host->pool, "%s/%s/%s", pmu->name, generic, spec->modifiers);
	vec_push(events, planned);
	return NULL;
}

/* A bare alias is looked for in every PMU. */
static struct error *add_alias(struct host *host, const struct event_spec *spec,
			       planned_event_vec *events)
{
	term_vec terms = { 0 };
	vec_push(&terms, { spec->words[0], NULL });
	vec_each (term, &spec->terms)
		vec_push(&terms, *term);
	pool_keep(&host->pool, terms.at);
	struct alias alias;
	vec_each (pmu, &host->pmus)
		if (alias_find(host, pmu, spec->words[0], &alias))
			TRY(add_on_pmu(host, pmu, spec, terms, events));
	return NULL;
}

static struct error *resolve_name(struct host *host, const struct event_spec *spec,
				  planned_event_vec *events)
{
	const char *name = spec->words[0];
	size_t first = events->count;
	uint32_t type;
	uint64_t config;
	if (tool_event_named(name) != TOOL_EVENT_NONE) {
		encode_generic(host, NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY,
			       add_event(events, name));
		events->at[first].event.pmu = "tool";
		return NULL;
	}
	if (generic_event_find(name, &type, &config))
		return add_generic(host, spec, type, config, events);
	if (parse_raw(name, &config))
		return add_generic(host, spec, PERF_TYPE_RAW, config, events);
	TRY(add_alias(host, spec, events));
	if (events->count == first && !host->has_tables) {
		TRY(host_need_tables(host));
		TRY(add_alias(host, spec, events));
	}
	return events->count > first ? NULL : unknown_event(host, name, NULL);
}

static struct error *resolve_pmu(struct host *host, const struct event_spec *spec,
				 planned_event_vec *events)
{
	OWNED(error) first_error = NULL;
	size_t first = events->count;
	/* A wildcard may take in PMUs that lack the event. */
	vec_each (pmu, &host->pmus)
		if (pmu_matches(pmu, spec->words[0]))
			first_error = error_first(first_error,
						  add_on_pmu(host, pmu, spec, spec->terms, events));
	if (events->count > first)
		return NULL;
	if (first_error)
		return error_wrap(TAKE(first_error), "event '%s'", spec->text);

	OWNED(error) not_an_event = resolve_name(host, spec, events);
	if (!not_an_event || !text_starts_with(not_an_event->message, "unknown event"))
		return TAKE(not_an_event);
	SCOPED(pool) pool = { 0 };
	string_vec names = { 0 };
	vec_each (pmu, &host->pmus)
		vec_push(&names, pmu->name);
	pool_keep(&pool, names.at);
	return error_new(ERROR_INPUT, "event '%s': this machine has no PMU '%s'; %s", spec->text,
			 spec->words[0],
			 text_suggest(&pool, spec->words[0], &names)
				 ?: pool_printf(&pool, "%s/bus/event_source/devices lists them",
						host->sysfs));
}

static struct error *unknown_tracepoint(struct host *host, const struct event_spec *spec)
{
	SCOPED(pool) pool = { 0 };
	string_vec known = { 0 };
	tracefs_list(host, &pool, &known);
	pool_keep(&pool, known.at);
	return error_new(ERROR_USAGE, "unknown tracepoint '%s'; %s", spec->text,
			 text_suggest(&pool, spec->text, &known) ?: "see rec --list 'SYSTEM:*'");
}

static struct error *resolve_tracepoint(struct host *host, const struct event_spec *spec,
					planned_event_vec *events)
{
	SCOPED(pool) pool = { 0 };
	uint32_t type;
	uint64_t config;
	if (generic_event_find(spec->words[0], &type, &config) && type != PERF_TYPE_HW_CACHE)
		return error_new(
			ERROR_USAGE,
			"event '%s': '%s' holds no valid modifiers; the usual ones are u and k",
			spec->text, spec->words[1]);
	TRY(error_wrap(host_need_tracefs(host), "event '%s'", spec->text));
	bool is_glob = strpbrk(spec->words[0], "*?[") || strpbrk(spec->words[1], "*?[");
	tracepoint_vec found = { 0 };
	tracefs_find(host, spec->words[0], spec->words[1], &found);
	pool_keep(&pool, found.at);
	vec_each (tracepoint, &found) {
		struct planned_event *planned =
			add_event(events, is_glob ? tracepoint->name : spec->text);
		encode_generic(host, NULL, PERF_TYPE_TRACEPOINT, tracepoint->id, planned);
		TRY(encode_terms(host, NULL, spec->terms, planned));
	}
	return found.count ? NULL : unknown_tracepoint(host, spec);
}

static struct error *resolve_breakpoint(struct host *host, const struct event_spec *spec,
					planned_event_vec *events)
{
	const char *access = *spec->words[2] ? spec->words[2] : "rw";
	uint64_t address, length = strchr(access, 'x') ? sizeof(long) : 4;
	if (!text_to_u64(spec->words[0], &address) ||
	    (*spec->words[1] && !text_to_u64(spec->words[1], &length)) || length < 1 ||
	    length > 8 || access[strspn(access, "rwx")])
		return error_new(ERROR_USAGE,
				 "event '%s': write it as mem:0xADDRESS[/LENGTH][:rwx], with a "
				 "length of 1 to 8",
				 spec->text);
	struct planned_event *planned = add_event(events, spec->text);
	encode_generic(host, NULL, PERF_TYPE_BREAKPOINT, 0, planned);
	planned->event.attr.perf.bp_addr = address;
	planned->event.attr.perf.bp_len = length;
	planned->event.attr.perf.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
					   (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
					   (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	return encode_terms(host, NULL, spec->terms, planned);
}

static struct error *resolve_probe(struct host *host, const struct event_spec *spec,
				   planned_event_vec *events)
{
	struct user_probe *probe = pool_calloc(&host->pool, 1, sizeof(*probe));
	probe->path = binary_locate(&host->pool, spec->words[0]);
	probe->on_return = spec->kind == SPEC_URETPROBE;
	struct error *error =
		spec->kind == SPEC_USDT
			? binary_find_usdt(probe->path, spec->words[1], spec->words[2],
					   &probe->sites)
			: binary_find_function(probe->path, spec->words[1], &probe->sites);
	pool_keep(&host->pool, probe->sites.at);
	TRY(error_wrap(error, "event '%s'", spec->text));
	/* It becomes a tracepoint, whose number is known once it has been created. */
	struct planned_event *planned = add_event(events, spec->text);
	encode_generic(host, NULL, PERF_TYPE_TRACEPOINT, 0, planned);
	planned->event.pmu = "uprobe";
	planned->probe = probe;
	return NULL;
}

struct error *resolve_event(struct host *host, const struct event_spec *spec,
			    const char *extra_modifiers, planned_event_vec *events)
{
	static struct error *(*const resolvers[])(struct host *, const struct event_spec *,
						  planned_event_vec *) = {
		[SPEC_NAME] = resolve_name,
		[SPEC_PMU] = resolve_pmu,
		[SPEC_TRACEPOINT] = resolve_tracepoint,
		[SPEC_BREAKPOINT] = resolve_breakpoint,
		[SPEC_UPROBE] = resolve_probe,
		[SPEC_URETPROBE] = resolve_probe,
		[SPEC_USDT] = resolve_probe,
	};
	size_t first = events->count;
	TRY(resolvers[spec->kind](host, spec, events));
	for (size_t i = first; i < events->count; i++) {
		struct planned_event *planned = &events->at[i];
		bool has_levels = !(planned->event.flags & EVENT_UNCORE) &&
				  strcmp(planned->event.pmu, "msr") != 0;
		AUTO_FREE char *modifiers = xasprintf(
			"%s%s", spec->modifiers,
			strpbrk(spec->modifiers, "ukh") || !has_levels ? "" : extra_modifiers);
		event_classify(&planned->event);
		encode_topdown_role(host, planned);
		encode_modifiers(modifiers, planned);
		planned->event.attr.perf.size = ATTR_SIZE;
	}
	return NULL;
}
