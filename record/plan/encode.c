#include "record/plan/encode.h"

#include <inttypes.h>

#include "common/cpuid.h"
#include "common/generic.h"
#include "common/text.h"

enum { CONFIG_WORD = offsetof(struct perf_event_attr, config) / 8 };

bool table_event_fits(struct host *host, const struct pmu *pmu, const struct table_event *event)
{
	if (*event->pmu ? !pmu_matches(pmu, event->pmu) : !pmu->is_core)
		return false;
	return !*event->compat || regex_matches(event->compat, pmu_identifier(pmu, &host->pool));
}

bool alias_find(struct host *host, const struct pmu *pmu, const char *name, struct alias *ret)
{
	for (const struct table_event *event = tables_find(&host->tables, name); event;
	     event = tables_find_next(&host->tables, event)) {
		if (!table_event_fits(host, pmu, event))
			continue;
		/* The kernel knows best how its own PMU spells an event. */
		if (pmu_find_alias(pmu, &host->pool, name, ret))
			return true;
		*ret = (struct alias){ .event = event,
				       .flags = event->per_pkg ? EVENT_PER_PKG : 0 };
		ret->scale = scale_unit_parse(event->scale_unit, &ret->unit);
		return true;
	}
	return pmu_find_alias(pmu, &host->pool, name, ret);
}

/* A format file, such as "config:0-7,32-35": the word, and the bits that a value fills. */
static bool read_format(const struct pmu *pmu, const char *term, union attr *attr, uint64_t **word,
			uint64_t *mask)
{
	SCOPED(pool) pool = { 0 };
	char *bits = pmu ? pmu_term_format(pmu, &pool, term) : NULL;
	const char *name = bits ? strsep(&bits, ":") : term;
	const struct {
		const char *name;
		size_t word;
	} words[] = {
		{ "config", CONFIG_WORD },
		{ "config1", offsetof(struct perf_event_attr, config1) / 8 },
		{ "config2", offsetof(struct perf_event_attr, config2) / 8 },
		{ "config3", ATTR_CONFIG3_WORD },
	};
	struct cpus listed = { 0 };
	error_free(cpus_parse(&pool, bits ?: "0-63", &listed));
	*mask = 0;
	vec_each (bit, &listed)
		if (*bit < 64)
			*mask |= UINT64_C(1) << *bit;
	*word = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcmp(name, words[i].name) == 0)
			*word = &attr->words[words[i].word];
	return *word && *mask;
}

void encode_pmu(const struct host *host, const struct pmu *pmu, struct planned_event *planned)
{
	union attr scratch;
	uint64_t *word, mask;
	planned->event.pmu = pmu->name;
	planned->event.attr.perf.type = pmu->type;
	if (pmu->is_uncore)
		planned->event.flags |= EVENT_UNCORE;
	else if (pmu->is_core && host->core_pmus > 1)
		planned->event.flags |= EVENT_CORE_TYPE;
	/* A lone core PMU lists only the CPUs that are online now, and covers later ones too. */
	planned->cpus = planned->event.flags & (EVENT_UNCORE | EVENT_CORE_TYPE)
				? pmu->cpus
				: (struct cpus){ 0 };
	if (pmu->is_core && pmu->cpus.count && read_format(pmu, "rdpmc", &scratch, &word, &mask))
		planned->user_read_config1 = mask;
}

void encode_generic(const struct host *host, const struct pmu *pmu, uint32_t type, uint64_t config,
		    struct planned_event *planned)
{
	planned->event.pmu = generic_pmu_name(type);
	if (pmu)
		encode_pmu(host, pmu, planned);
	planned->event.attr.perf.type = type;
	planned->event.attr.perf.config = config;
	/* On a hybrid machine the upper half names the PMU (PERF_PMU_TYPE_SHIFT, Linux 5.13). */
	if (pmu && host->core_pmus > 1)
		planned->event.attr.perf.config |= (uint64_t)pmu->type << 32;
}

bool parse_raw(const char *name, uint64_t *config)
{
	if (name[0] != 'r')
		return false;
	const char *digits = name + (text_starts_with(name, "r0x") ? strlen("r0x") : 1);
	size_t length = strlen(digits), zeros = strspn(digits, "0");
	if (!length || length - zeros > 16 || strspn(digits, "0123456789abcdefABCDEF") != length)
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

struct error *unknown_event(struct host *host, const char *name, const struct pmu *pmu)
{
	SCOPED(pool) pool = { 0 };
	string_vec known = { 0 };
	const struct table_event *elsewhere = tables_find(&host->tables, name);
	if (elsewhere && !pmu)
		return error_new(ERROR_INPUT,
				 "event '%s' needs the PMU %s, which this machine does not show",
				 name, *elsewhere->pmu ? elsewhere->pmu : "of the CPU");
	if (generic_cache_event_is_double(name))
		return error_new(ERROR_USAGE,
				 "event '%s': a cache event has one operation and one result; "
				 "name an event for each",
				 name);
	generic_event_list(&pool, &known);
	vec_each (own, &host->pmus)
		if (!pmu || own == pmu)
			pmu_list_aliases(own, &pool, &known);
	vec_each (event, &host->tables.events)
		if (!pmu || table_event_fits(host, pmu, event))
			vec_push(&known, event->name);
	pool_keep(&pool, known.at);
	const char *advice = text_suggest(&pool, name, &known);
	if (!advice)
		advice = host->tables.events.count || host->tables.paths
				 ? "see rec --list"
				 : "see rec --list; vendor events need --tables DIR";
	struct error *error = error_new(ERROR_USAGE, "unknown event '%s'%s%s; %s", name,
					pmu ? " on " : "", pmu ? pmu->name : "", advice);
	return tables_explain(&host->tables, error);
}

static struct error *unknown_term(const struct pmu *pmu, const char *name)
{
	SCOPED(pool) pool = { 0 };
	SCOPED(buffer) terms = { 0 };
	struct listing names = pmu ? pmu_list_terms(pmu, &pool) : (struct listing){ 0 };
	vec_each (term, &names)
		buffer_printf(&terms, "%s, ", *term);
	return error_new(
		ERROR_USAGE,
		"%s has no term '%s'; it takes %sconfig, config1, config2, config3 and name",
		pmu ? pmu->name : "this event", name, buffer_string(&terms));
}

static struct error *encode_number(const struct pmu *pmu, struct term term, union attr *attr,
				   bool adds_bits)
{
	uint64_t *word, mask, value = 1, bits = 0;
	if (!read_format(pmu, term.name, attr, &word, &mask))
		return unknown_term(pmu, term.name);
	if (term.value && !text_to_u64(term.value, &value))
		return error_new(ERROR_USAGE, "%s takes a number, not '%s'", term.name, term.value);
	/* The value's bits, lowest first, fill those of the mask. */
	for (uint64_t bit = 1; bit; bit <<= 1) {
		if (!(mask & bit))
			continue;
		if (value & 1)
			bits |= bit;
		value >>= 1;
	}
	if (value)
		return error_new(ERROR_USAGE, "%s=%s does not fit the term's %d bits", term.name,
				 term.value, __builtin_popcountll(mask));
	if (!adds_bits)
		*word &= ~mask;
	*word |= bits;
	return NULL;
}

static struct error *take_plain_term(struct term term, struct planned_event *planned)
{
	bool is_name = strcmp(term.name, "name") == 0, is_id = strcmp(term.name, "metric-id") == 0;
	if ((is_name || is_id) && !term.value)
		return error_new(ERROR_USAGE, "write it as %s=TEXT", term.name);
	uint64_t number;
	bool is_zero = term.value && text_to_u64(term.value, &number) && number == 0;
	if (is_name)
		planned->event.name = term.value;
	else if (is_id)
		planned->event.metric_id = term.value;
	else if (strcmp(term.name, "percore") == 0 && !is_zero)
		planned->event.flags |= EVENT_PER_CORE;
	return NULL;
}

/* cpu=0-3, or cpu=cpu_core for that PMU's CPUs. */
static struct error *encode_cpus(struct host *host, const char *value,
				 struct planned_event *planned)
{
	vec_each (pmu, &host->pmus) {
		if (strcmp(pmu->name, value) == 0) {
			planned->cpus = pmu->cpus;
			return NULL;
		}
	}
	return cpus_parse(&host->pool, value, &planned->cpus);
}

static bool is_given(term_vec terms, const char *name)
{
	vec_each (term, &terms)
		if (strcmp(term->name, name) == 0)
			return true;
	return false;
}

static struct error *expand_alias(struct host *host, const struct pmu *pmu, const char *name,
				  struct alias alias, term_vec given, struct planned_event *planned)
{
	term_vec terms;
	if (alias.event)
		alias.terms = host_event_terms(host, pmu, alias.event);
	if (!alias.terms)
		return tables_explain(
			&host->tables,
			error_new(ERROR_INPUT,
				  "the installed perf does not give the whole "
				  "encoding of %s; add a folder of events with --tables",
				  name));
	TRY(terms_parse(&host->pool, alias.terms, &terms));
	vec_each (term, &terms) {
		bool is_blank = term->value && strcmp(term->value, "?") == 0;
		if (is_blank && !is_given(given, term->name))
			return error_new(ERROR_USAGE, "%s needs a value for its term %s", name,
					 term->name);
		if (term_is_plain(term->name))
			TRY(take_plain_term(*term, planned));
		else if (!is_blank)
			TRY(encode_number(pmu, *term, &planned->event.attr, true));
	}
	planned->event.unit = alias.unit;
	planned->event.scale = alias.scale;
	planned->event.flags |= alias.flags;
	return NULL;
}

/* The word of @attr in which a typed term sets bits, or NULL if it sets none. */
static const uint64_t *word_of_term(const struct pmu *pmu, struct term term, union attr *attr)
{
	uint64_t *word, number;
	if (!term.value && parse_raw(term.name, &number))
		term.name = "config";
	return read_format(pmu, term.name, attr, &word, &number) ? word : NULL;
}

/* A generic event's config is only its number, and has no room for a term's bits. */
static struct error *encode_without_alias(struct host *host, const struct pmu *pmu,
					  const char *name, term_vec given,
					  struct planned_event *planned)
{
	uint32_t type;
	uint64_t config;
	generic_event_find(name, &type, &config);
	/* Arm's driver reads config1 (long, rdpmc, threshold) whatever the type. */
	bool reads_other_words = text_starts_with(pmu->name, "arm");
	vec_each (term, &given) {
		union attr attr;
		const uint64_t *word = word_of_term(pmu, *term, &attr);
		if (word && (word == &attr.words[CONFIG_WORD] || !reads_other_words))
			return error_new(
				ERROR_USAGE,
				"sysfs does not say how %s encodes %s, so '%s' cannot be added to "
				"it; give the event's code or its vendor's name instead",
				pmu->name, name, term->name);
	}
	encode_generic(host, pmu, type, config, planned);
	return NULL;
}

static struct error *encode_alias(struct host *host, const struct pmu *pmu, const char *name,
				  term_vec given, struct planned_event *planned)
{
	struct alias alias;
	uint32_t type;
	uint64_t config;
	if (!pmu)
		return unknown_term(pmu, name);
	if (pmu_find_generic(pmu, &host->pool, name, &alias))
		return expand_alias(host, pmu, name, alias, given, planned);
	bool is_generic = generic_event_find(name, &type, &config);
	if (is_generic && type == PERF_TYPE_SOFTWARE && pmu->type == type) {
		encode_generic(host, NULL, type, config, planned);
		return NULL;
	}
	if (is_generic && type != PERF_TYPE_SOFTWARE && pmu->is_core)
		return encode_without_alias(host, pmu, name, given, planned);
	if (!alias_find(host, pmu, name, &alias))
		TRY(host_need_tables(host));
	if (!alias_find(host, pmu, name, &alias))
		return unknown_event(host, name, pmu);
	return expand_alias(host, pmu, name, alias, given, planned);
}

/* The NAME of event=NAME, or NULL for any other term. */
static const char *spelt_out_name(struct term term)
{
	if (strcasecmp(term.name, "event") != 0 || !term.value)
		return NULL;
	return strchr("0123456789.-", *term.value) ? NULL : term.value;
}

const char *terms_generic_name(const struct pmu *pmu, term_vec terms)
{
	const char *name = NULL;
	vec_each (term, &terms) {
		union attr attr;
		uint32_t type;
		uint64_t config;
		if (word_of_term(pmu, *term, &attr))
			return NULL;
		const char *word = spelt_out_name(*term) ?: term->name;
		if (generic_event_find(word, &type, &config))
			name = word;
	}
	return name;
}

/* What a typed term does. Terms take effect in this order, whichever way they are typed. */
enum term_role {
	ROLE_CONFIG, /* Sets all of config. */
	ROLE_ALIAS,  /* Adds the bits of an alias. */
	ROLE_WORD,   /* Replaces config1, config2 or config3. */
	ROLE_FIELD,  /* Replaces the bits that a format file lists. */
	ROLE_CPUS,
	ROLE_PLAIN,
	ROLE_COUNT,
};

static bool has_format(const struct pmu *pmu, const char *name)
{
	SCOPED(pool) pool = { 0 };
	return pmu && pmu_term_format(pmu, &pool, name);
}

/* NAME=1 may be an alias, but is more often a mistyped term, and should be reported as one. */
static bool is_alias_set_to_one(struct host *host, const struct pmu *pmu, struct term term)
{
	uint64_t number;
	struct alias alias;
	if (!pmu || !text_to_u64(term.value, &number) || number != 1)
		return false;
	/* Without tables it is still a mistyped term. */
	if (!alias_find(host, pmu, term.name, &alias))
		error_free(host_need_tables(host));
	return alias_find(host, pmu, term.name, &alias);
}

static enum term_role role_of(struct host *host, const struct pmu *pmu, struct term term)
{
	union attr scratch;
	uint64_t *word, mask;
	if (term_is_plain(term.name) && (term.value || !has_format(pmu, term.name)))
		return ROLE_PLAIN;
	if (has_format(pmu, term.name))
		return ROLE_FIELD;
	if (strcmp(term.name, "config") == 0)
		return ROLE_CONFIG;
	if (read_format(pmu, term.name, &scratch, &word, &mask))
		return ROLE_WORD;
	if (strcmp(term.name, "cpu") == 0 && term.value)
		return ROLE_CPUS;
	/* A setting for a tracing driver changes no count. */
	if (pmu && term.name[0] == '@')
		return ROLE_PLAIN;
	if (!term.value || is_alias_set_to_one(host, pmu, term))
		return ROLE_ALIAS;
	return ROLE_FIELD;
}

/* event=NAME is another way to write NAME, and rHEX to write config=0xHEX. */
static struct term usual_form(struct host *host, const struct pmu *pmu, struct term term)
{
	if (spelt_out_name(term))
		term = (struct term){ term.value, NULL };
	uint64_t config;
	struct alias alias;
	if (term.value || !parse_raw(term.name, &config))
		return term;
	/* A name such as "read" is hexadecimal only by chance. */
	if (has_format(pmu, term.name) || (pmu && alias_find(host, pmu, term.name, &alias)))
		return term;
	return (struct term){ "config", pool_printf(&host->pool, "%#" PRIx64, config) };
}

static struct error *encode_term(struct host *host, const struct pmu *pmu, struct term term,
				 enum term_role role, term_vec given, struct planned_event *planned)
{
	switch (role) {
	case ROLE_ALIAS:
		return encode_alias(host, pmu, term.name, given, planned);
	case ROLE_CPUS:
		return encode_cpus(host, term.value, planned);
	case ROLE_PLAIN:
		return take_plain_term(term, planned);
	default:
		return encode_number(pmu, term, &planned->event.attr, false);
	}
}

struct error *encode_terms(struct host *host, const struct pmu *pmu, term_vec typed,
			   struct planned_event *planned)
{
	term_vec terms = { 0 };
	bool has_name = false;
	vec_each (term, &typed) {
		/* As in perf, the first name holds. */
		bool is_name = strcmp(term->name, "name") == 0;
		if (!is_name || !has_name)
			vec_push(&terms, usual_form(host, pmu, *term));
		has_name |= is_name;
	}
	pool_keep(&host->pool, terms.at);
	AUTO_FREE enum term_role *roles = xcalloc(terms.count + 1, sizeof(*roles));
	for (size_t i = 0; i < terms.count; i++)
		roles[i] = role_of(host, pmu, terms.at[i]);

	size_t aliases = 0;
	for (enum term_role role = 0; role < ROLE_COUNT; role++) {
		for (size_t i = 0; i < terms.count; i++) {
			if (roles[i] != role)
				continue;
			if (role == ROLE_ALIAS && aliases++)
				return error_new(
					ERROR_USAGE,
					"'%s' is no term of the PMU, and one event cannot be two",
					terms.at[i].name);
			TRY(encode_term(host, pmu, terms.at[i], role, typed, planned));
		}
	}
	return NULL;
}

void encode_topdown_role(struct host *host, struct planned_event *planned)
{
	/* These pseudo-events have code 0: slots with umask 4, and the metrics with 0x80 and up. */
	const struct perf_event_attr *attr = &planned->event.attr.perf;
	uint64_t umask = attr->config >> 8;
	if (attr->config & 0xff || (umask != 4 && umask >> 4 != 8))
		return;
	struct alias slots;
	vec_each (pmu, &host->pmus) {
		if (pmu->is_core && pmu->type == attr->type &&
		    pmu_find_alias(pmu, &host->pool, "slots", &slots)) {
			planned->is_slots = umask == 4;
			planned->needs_slots = umask != 4;
		}
	}
}

void encode_modifiers(const char *modifiers, struct planned_event *planned)
{
	struct perf_event_attr *attr = &planned->event.attr.perf;
	planned->has_own_levels = strpbrk(modifiers, "ukh");
	planned->has_own_guest = strpbrk(modifiers, "GH");
	planned->is_weak = strchr(modifiers, 'W');
	attr->exclude_user = planned->has_own_levels && !strchr(modifiers, 'u');
	attr->exclude_kernel = planned->has_own_levels && !strchr(modifiers, 'k');
	attr->exclude_hv = planned->has_own_levels && !strchr(modifiers, 'h');
	attr->exclude_host = planned->has_own_guest && !strchr(modifiers, 'H');
	/* Like perf, we count the host unless asked; PMUs that know no guests refuse the bit. */
	bool knows_guests = !(planned->event.flags & (EVENT_UNCORE | EVENT_NEVER_MULTIPLEXED));
	attr->exclude_guest = planned->has_own_guest ? !strchr(modifiers, 'G') : knows_guests;
	attr->exclude_idle = strchr(modifiers, 'I') != NULL;
	attr->pinned = strchr(modifiers, 'D') != NULL;
	attr->exclusive = strchr(modifiers, 'e') != NULL;
	/* p, P, S, b and R choose how samples are taken, which changes no count. */
}
