#include "common/tables/intel_formula.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/bounds.h"
#include "common/bytes.h"
#include "common/text.h"

/* The second of the pair whose first is @name, or NULL. */
static const char *look_up(const char *const pairs[][2], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(name, pairs[i][0]) == 0)
			return pairs[i][1];
	return NULL;
}

static bool is_word_character(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '.';
}

static const char *escape(struct pool *pool, const char *name)
{
	struct buffer escaped = { 0 };
	for (; *name; name++) {
		if (!is_word_character(*name))
			buffer_byte(&escaped, '\\');
		buffer_byte(&escaped, (uint8_t)*name);
	}
	return pool_keep(pool, buffer_take_string(&escaped));
}

static struct error *check_alias(const char *alias, const char *name)
{
	if (!*alias || !*name)
		return error_new(ERROR_INPUT, "each event and constant needs a Name and an Alias");
	if (strlen(name) > INTEL_LONGEST_NAME)
		return error_new(ERROR_INPUT, "the Name of %s is longer than the limit of %d bytes",
				 alias, INTEL_LONGEST_NAME);
	return NULL;
}

static void define(struct intel_formula *formula, const char *alias, const char *meaning)
{
	uint32_t index = intern_text(&formula->aliases, alias);
	if (index == formula->meanings.count)
		vec_push(&formula->meanings, meaning);
	else if (strcmp(formula->meanings.at[index], meaning) != 0)
		formula->meanings.at[index] = "[an alias with two meanings]";
}

/* The fields of the PERF_METRICS register are events of their own to the kernel. */
static const char *kernel_name(const char *name)
{
	static const char *const names[][2] = {
		{ "PERF_METRICS.RETIRING", "topdown-retiring" },
		{ "PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec" },
		{ "PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound" },
		{ "PERF_METRICS.BACKEND_BOUND", "topdown-be-bound" },
		{ "PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops" },
		{ "PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict" },
		{ "PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat" },
		{ "PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound" },
	};
	return look_up(names, ARRAY_SIZE(names), name) ?: name;
}

/* A suffix such as c1, u0xfc or opc=0x182. An unknown one stays a term, which no PMU will take. */
static const char *term_of_suffix(struct pool *pool, const char *suffix, bool is_uncore)
{
	static const char *const terms[][2] = {
		{ "c", "cmask" },	 { "e", "edge" },	  { "i", "inv" },
		{ "u", "umask" },	 { "eq", "eq" },	  { "ocr_msr_val", "offcore_rsp" },
		{ "opc", "filter_opc" }, { "tid", "filter_tid" },
	};
	size_t length = strcspn(suffix, strchr(suffix, '=') ? "=" : "0123456789");
	const char *key = pool_strndup(pool, suffix, length);
	const char *value = suffix + length + (suffix[length] == '=');
	uint64_t number;
	if (is_uncore && strcasecmp(key, "c") == 0)
		return pool_printf(pool, "thresh=%s", value);
	/* The kernel writes the upper half of config1 to a CHA's second filter register. */
	if (strcasecmp(key, "filter1") == 0 && text_to_u64(value, &number) && number <= UINT32_MAX)
		return pool_printf(pool, "config1=0x%" PRIx64, number << 32);
	return pool_printf(pool, "%s=%s", look_up(terms, ARRAY_SIZE(terms), key) ?: key,
			   *value ? value : "1");
}

struct event_parts {
	const char *name;
	const char *terms; /* Each after a comma. */
	const char *modifiers;
	bool is_uncore, is_one_unit;
};

static struct event_parts split_event(struct pool *pool, const char *text)
{
	char *rest = pool_strdup(pool, text);
	struct event_parts parts = { .name = kernel_name(text_trim(strsep(&rest, ":"))),
				     .terms = "",
				     .modifiers = "" };
	parts.is_uncore = strncasecmp(parts.name, "UNC_", strlen("UNC_")) == 0;
	while (rest) {
		const char *suffix = text_trim(strsep(&rest, ":"));
		if (strcasecmp(suffix, "SUP") == 0)
			parts.modifiers = pool_printf(pool, "%sk", parts.modifiers);
		else if (strcasecmp(suffix, "USER") == 0)
			parts.modifiers = pool_printf(pool, "%su", parts.modifiers);
		else if (strcasecmp(suffix, "one_unit") == 0)
			parts.is_one_unit = true;
		else if (strcasecmp(suffix, "perf_metrics") != 0) /* That only marks the slots. */
			parts.terms = pool_printf(pool, "%s,%s", parts.terms,
						  term_of_suffix(pool, suffix, parts.is_uncore));
	}
	return parts;
}

static const char *spell_event(struct pool *pool, struct event_parts parts)
{
	const char *name = escape(pool, parts.name);
	if (!*parts.terms)
		return pool_printf(pool, "%s%s%s", name, *parts.modifiers ? ":" : "",
				   parts.modifiers);
	/* NAME/TERMS/ finds the PMU by the event. */
	if (parts.is_uncore)
		return pool_printf(pool, "%s@%s@%s", name, escape(pool, parts.terms + 1),
				   parts.modifiers);
	return pool_printf(pool, "cpu@%s%s@%s", name, escape(pool, parts.terms), parts.modifiers);
}

struct error *intel_formula_add_event(struct intel_formula *formula, const char *alias,
				      const char *name)
{
	struct pool *pool = &formula->pool;
	TRY(check_alias(alias, name));
	struct event_parts parts = split_event(pool, name);
	const char *event = spell_event(pool, parts);
	if (text_starts_with(parts.name, "UNC_CHA_"))
		formula->cha_event = event;
	/* The mean of all units stands in for one of them. */
	if (parts.is_one_unit)
		event = pool_printf(pool, "(%s/source_count(%s)/#num_packages)", event, event);
	define(formula, alias, event);
	return NULL;
}

/* One that we do not know is left for the user to give with --const. */
static const char *spell_constant(const struct intel_formula *formula, struct pool *pool,
				  const char *name)
{
	static const char *const known[][2] = {
		{ "HYPERTHREADING_ON", "#smt_on" },
		{ "THREADS_PER_CORE", "(1+#smt_on)" },
		{ "SOCKET_COUNT", "#num_packages" },
		{ "CORES_PER_SOCKET", "(#num_cores/#num_packages)" },
		{ "system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online" },
		{ "DURATIONTIMEINSECONDS", "duration_time" },
		{ "DURATIONTIMEINMILLISECONDS", "(duration_time*1000)" },
	};
	double number;
	if (text_to_double(name, &number))
		return pool_printf(pool, "(%.17g)", number);
	if (strcasecmp(name, "CHAS_PER_SOCKET") == 0 && formula->cha_event)
		return pool_printf(pool, "source_count(%s)", formula->cha_event);
	/* Top-down formulas use it for the ticks of the TSC, as their BaseFormula shows. */
	if (strcasecmp(name, "SYSTEM_TSC_FREQ") == 0 && formula->is_tma)
		return "(#system_tsc_freq*duration_time)";
	return look_up(known, ARRAY_SIZE(known), name)
		       ?: pool_printf(pool, "#%s", escape(pool, name));
}

struct error *intel_formula_add_constant(struct intel_formula *formula, const char *alias,
					 const char *name)
{
	TRY(check_alias(alias, name));
	define(formula, alias, spell_constant(formula, &formula->pool, name));
	return NULL;
}

void intel_formula_add_metric(struct intel_formula *formula, const char *alias, const char *name,
			      bool is_percent)
{
	const char *metric = escape(&formula->pool, name);
	define(formula, alias,
	       is_percent ? pool_printf(&formula->pool, "(100*%s)", metric) : metric);
}

static const char *translate_word(const struct intel_formula *formula, struct pool *pool,
				  const char *word)
{
	static const char *const keywords[][2] = {
		{ "if", "if" }, { "else", "else" }, { "min", "min" }, { "max", "max" },
		{ "and", "&" }, { "or", "|" },	    { "#NA", "NaN" },
	};
	uint32_t alias = intern_find(&formula->aliases, word, strlen(word));
	if (alias != NONE)
		return formula->meanings.at[alias];
	const char *keyword = look_up(keywords, ARRAY_SIZE(keywords), word);
	if (keyword)
		return keyword;
	/* Some constants, such as DURATIONTIMEINSECONDS, are used with no alias. */
	return isalpha((uint8_t)*word) ? spell_constant(formula, pool, word) : word;
}

static size_t word_length(const char *text)
{
	size_t length = *text == '#';
	while (is_word_character(text[length]))
		length++;
	return length;
}

/* Spaces are kept only between words: the longest formulas need the room, and "> =" occurs. */
const char *intel_formula_translate(const struct intel_formula *formula, const char *text,
				    struct pool *pool)
{
	struct buffer out = { 0 };
	bool follows_word = false;
	while (*text && out.count <= LIMIT_EXPR_BYTES) {
		size_t length = word_length(text);
		if (length) {
			SCOPED(pool) scratch = { 0 };
			const char *word = pool_strndup(&scratch, text, length);
			buffer_printf(&out, "%s%s", follows_word ? " " : "",
				      translate_word(formula, &scratch, word));
			follows_word = true;
			text += length;
		} else if (isspace((uint8_t)*text)) {
			text++;
		} else {
			bool is_doubled =
				text_starts_with(text, "&&") || text_starts_with(text, "||");
			buffer_byte(&out, (uint8_t)*text);
			follows_word = false;
			text += is_doubled ? 2 : 1;
		}
	}
	return pool_keep(pool, buffer_take_string(&out));
}

void intel_formula_clear(struct intel_formula *formula)
{
	vec_free(&formula->meanings);
	intern_clear(&formula->aliases);
	pool_clear(&formula->pool);
}
