#include "record/plan/resolve.h"

#include <limits.h>
#include <linux/hw_breakpoint.h>

#include "common/generic.h"
#include "common/text.h"
#include "record/host/tracefs.h"
#include "record/plan/scheduler_events.h"
#include "record/plan/tokens.h"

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

/* On a hybrid machine, cpu_core/cycles/ is the generic event, unless sysfs has that very name. */
static bool is_generic_of_core_type(struct host *host, const struct pmu *pmu,
				    const struct event_spec *spec, uint32_t *type, uint64_t *config)
{
	if (host->core_pmus < 2 || !pmu->is_core || !pmu_matches(pmu, spec->words[0]))
		return false;
	const struct term *term = spec->terms.at;
	if (spec->terms.count != 1 || term->value ||
	    !generic_event_find(term->name, type, config) || *type == PERF_TYPE_SOFTWARE)
		return false;
	struct alias alias;
	return spec->has_inner_modifiers || !pmu_find_alias(pmu, &host->pool, term->name, &alias);
}

static struct error *add_on_pmu(struct host *host, const struct pmu *pmu,
				const struct event_spec *spec, term_vec terms,
				planned_event_vec *events)
{
	uint32_t type;
	uint64_t config;
	if (is_generic_of_core_type(host, pmu, spec, &type, &config)) {
		encode_generic(host, pmu, type, config, add_event(events, spec->text));
		return NULL;
	}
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

static bool is_in_sysfs(struct host *host, const char *name)
{
	struct alias alias;
	vec_each (pmu, &host->pmus)
		if (pmu_find_alias(pmu, &host->pool, name, &alias))
			return true;
	return false;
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
	if (scheduler_event_named(name)) {
		vec_push(events, scheduler_event_plan(scheduler_event_named(name)));
		return NULL;
	}
	if (generic_event_find(name, &type, &config))
		return add_generic(host, spec, type, config, events);
	if (parse_raw(name, &config) && !is_in_sysfs(host, name))
		return add_generic(host, spec, PERF_TYPE_RAW, config, events);
	TRY(add_alias(host, spec, events));
	if (events->count == first && !host->has_tables) {
		TRY(host_need_tables(host));
		TRY(add_alias(host, spec, events));
	}
	return events->count > first ? NULL : unknown_event(host, name, NULL);
}

static bool has_pmu_named(const struct host *host, const char *name)
{
	vec_each (pmu, &host->pmus)
		if (strcmp(pmu->name, name) == 0)
			return true;
	return false;
}

static struct error *resolve_pmu(struct host *host, const struct event_spec *spec,
				 planned_event_vec *events)
{
	OWNED(error) first_error = NULL;
	size_t first = events->count;
	/* uncore_arb is not uncore_arb_1 as well, if a PMU has just that name. */
	bool is_exact = has_pmu_named(host, spec->words[0]);
	vec_each (pmu, &host->pmus) {
		if (is_exact ? strcmp(pmu->name, spec->words[0]) != 0
			     : !pmu_matches(pmu, spec->words[0]))
			continue;
		/* A wildcard may take in PMUs that lack the event. */
		first_error =
			error_first(first_error, add_on_pmu(host, pmu, spec, spec->terms, events));
	}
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

static struct error *resolve_numeric(struct host *host, const struct event_spec *spec,
				     planned_event_vec *events)
{
	uint64_t type, config;
	if (!text_to_u64(spec->words[0], &type) || type > UINT32_MAX ||
	    !text_to_u64(spec->words[1], &config))
		return error_new(ERROR_USAGE, "event '%s': in TYPE:CONFIG they have 32 and 64 bits",
				 spec->text);
	/* The upper half of a generic event's config may name its PMU already. */
	bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
	if (type == PERF_TYPE_RAW || (is_generic && config <= UINT32_MAX))
		return add_generic(host, spec, (uint32_t)type, config, events);
	const struct pmu *owner = NULL;
	vec_each (pmu, &host->pmus)
		if (pmu->type == (is_generic ? config >> 32 : type))
			owner = pmu;
	struct planned_event *planned = add_event(events, spec->text);
	planned->event.pmu = generic_pmu_name((uint32_t)type);
	if (owner)
		encode_pmu(host, owner, planned);
	planned->event.attr.perf.type = (uint32_t)type;
	planned->event.attr.perf.config = config;
	return encode_terms(host, NULL, spec->terms, planned);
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
	uint64_t address, length = 0;
	if (!text_to_u64(spec->words[0], &address) ||
	    (*spec->words[1] && !text_to_u64(spec->words[1], &length)))
		return error_new(ERROR_USAGE, "event '%s': an address or a length has 64 bits",
				 spec->text);
	/* Which other lengths work is for the kernel to say: some CPUs watch whole ranges. */
	if (!length)
		length = strpbrk(access, "rw") ? HW_BREAKPOINT_LEN_4 : sizeof(long);
	struct planned_event *planned = add_event(events, spec->text);
	encode_generic(host, NULL, PERF_TYPE_BREAKPOINT, 0, planned);
	planned->event.attr.perf.bp_addr = address;
	planned->event.attr.perf.bp_len = length;
	planned->event.attr.perf.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0u) |
					   (strchr(access, 'w') ? HW_BREAKPOINT_W : 0u) |
					   (strchr(access, 'x') ? HW_BREAKPOINT_X : 0u);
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

/* True if @name has a hyphen, and is known without vendor tables. @next is what follows it. */
static bool takes_glued_modifiers(struct host *host, const char *name, char next)
{
	uint32_t type;
	uint64_t config;
	if (!strchr(name, '-'))
		return false;
	/* branch-misse is a slip, and not the cache event branch-miss:e. */
	if (next == 'e' && text_ends_with(name, "miss"))
		return false;
	return generic_event_find(name, &type, &config) || is_in_sysfs(host, name);
}

/* After a name with a hyphen perf needs no colon: page-faultsu is page-faults:u. */
static struct event_spec split_glued_modifiers(struct host *host, struct event_spec spec)
{
	const char *word = spec.words[0];
	bool is_named = spec.kind == SPEC_NAME || spec.kind == SPEC_PMU;
	if (!is_named || !strchr(word, '-') || strlen(word) > NAME_MAX)
		return spec;
	for (size_t length = strlen(word); length; length--) {
		const char *name = pool_strndup(&host->pool, word, length);
		if (takes_glued_modifiers(host, name, word[length])) {
			const char *glued = word + length + filler_length(word + length);
			spec.words[0] = name;
			spec.modifiers = pool_printf(&host->pool, "%s%s", glued, spec.modifiers);
			break;
		}
		if (!strchr(MODIFIERS ".", word[length - 1]))
			break;
	}
	return spec;
}

struct error *resolve_event(struct host *host, const struct event_spec *typed,
			    const char *extra_modifiers, planned_event_vec *events)
{
	static struct error *(*const resolvers[])(struct host *, const struct event_spec *,
						  planned_event_vec *) = {
		[SPEC_NAME] = resolve_name,
		[SPEC_PMU] = resolve_pmu,
		[SPEC_NUMERIC] = resolve_numeric,
		[SPEC_TRACEPOINT] = resolve_tracepoint,
		[SPEC_BREAKPOINT] = resolve_breakpoint,
		[SPEC_UPROBE] = resolve_probe,
		[SPEC_URETPROBE] = resolve_probe,
		[SPEC_USDT] = resolve_probe,
	};
	struct event_spec spec = split_glued_modifiers(host, *typed);
	size_t first = events->count;
	TRY(resolvers[spec.kind](host, &spec, events));
	for (size_t i = first; i < events->count; i++) {
		struct planned_event *planned = &events->at[i];
		if (planned->from_scheduler && strpbrk(spec.modifiers, "ukhIGH"))
			return error_new(ERROR_USAGE,
					 "%s comes from the scheduler, and takes no modifiers",
					 planned->event.name);
		bool has_levels = !(planned->event.flags & (EVENT_UNCORE | EVENT_SCHEDULER)) &&
				  strcmp(planned->event.pmu, "msr") != 0;
		AUTO_FREE char *modifiers = xasprintf(
			"%s%s", spec.modifiers,
			strpbrk(spec.modifiers, "ukh") || !has_levels ? "" : extra_modifiers);
		event_classify(&planned->event);
		encode_topdown_role(host, planned);
		encode_modifiers(modifiers, planned);
		planned->event.attr.perf.size = ATTR_SIZE;
	}
	return NULL;
}
