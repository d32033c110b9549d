#include "record/host/pmu.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/generic.h"
#include "common/text.h"

static bool is_instance_suffix(const char *suffix)
{
	if (*suffix == '_')
		suffix++;
	size_t length = strlen(suffix);
	return length && (strspn(suffix, "0123456789") == length ||
			  (length >= 3 && strspn(suffix, "0123456789abcdef") == length));
}

static const char *without_uncore(const char *name)
{
	size_t length = strlen("uncore_");
	return strncasecmp(name, "uncore_", length) == 0 ? name + length : name;
}

static bool name_matches(const char *name, const char *pattern)
{
	name = without_uncore(name);
	pattern = without_uncore(pattern);
	size_t length = strlen(pattern);
	if (strncasecmp(name, pattern, length) == 0) {
		const char *suffix = name + length;
		/* imc_1 is not imc_10. */
		bool splits_number =
			length && isdigit((uint8_t)pattern[length - 1]) && *suffix != '_';
		if (!*suffix || (!splits_number && is_instance_suffix(suffix)))
			return true;
	}
	return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	SCOPED(pool) pool = { 0 };
	const char *comma = strchr(pattern, ',');
	/* HiSilicon's "hisi_sccl,ddrc" is hisi_sccl1_ddrc0 and its kin. */
	if (comma)
		pattern =
			pool_printf(&pool, "%.*s*%s*", (int)(comma - pattern), pattern, comma + 1);
	if (name_matches(pmu->name, pattern))
		return true;
	if (!pmu->is_uncore)
		return pmu->is_core && strcasecmp(pattern, "cpu") == 0;
	return pmu->alias && name_matches(pmu->alias, pattern);
}

void pmu_list_aliases(const struct pmu *pmu, struct pool *pool, string_vec *names)
{
	struct listing files = file_list(pool, "%s/events", pmu->path);
	vec_each (file, &files)
		if (!strchr(*file, '.'))
			vec_push(names, *file);
}

bool pmu_find_alias(const struct pmu *pmu, struct pool *pool, const char *name, struct alias *ret)
{
	SCOPED(pool) scratch = { 0 };
	string_vec names = { 0 };
	pmu_list_aliases(pmu, &scratch, &names);
	pool_keep(&scratch, names.at);
	vec_each (own, &names) {
		if (strcasecmp(*own, name) != 0)
			continue;
		const char *path = pool_printf(&scratch, "%s/events/%s", pmu->path, *own);
		*ret = (struct alias){ .terms = file_text(pool, "%s", path) ?: "",
				       .unit = file_text(pool, "%s.unit", path) ?: "",
				       .scale = 1 };
		if (file_number(0, "%s.per-pkg", path))
			ret->flags |= EVENT_PER_PKG;
		if (file_number(0, "%s.snapshot", path))
			ret->flags |= EVENT_SNAPSHOT;
		text_to_double(file_text(&scratch, "%s.scale", path) ?: "", &ret->scale);
		return true;
	}
	return false;
}

bool pmu_find_generic(const struct pmu *pmu, struct pool *pool, const char *name, struct alias *ret)
{
	uint32_t type, own_type;
	uint64_t config, own_config;
	if (!generic_event_find(name, &type, &config))
		return false;
	if (pmu_find_alias(pmu, pool, name, ret))
		return true;
	SCOPED(pool) scratch = { 0 };
	string_vec names = { 0 };
	pmu_list_aliases(pmu, &scratch, &names);
	pool_keep(&scratch, names.at);
	vec_each (own, &names)
		if (generic_event_find(*own, &own_type, &own_config) && own_type == type &&
		    own_config == config)
			return pmu_find_alias(pmu, pool, *own, ret);
	return false;
}

struct listing pmu_list_terms(const struct pmu *pmu, struct pool *pool)
{
	return file_list(pool, "%s/format", pmu->path);
}

char *pmu_term_format(const struct pmu *pmu, struct pool *pool, const char *term)
{
	if (strchr(term, '/'))
		return NULL;
	return file_text(pool, "%s/format/%s", pmu->path, term);
}

const char *pmu_identifier(const struct pmu *pmu, struct pool *pool)
{
	return file_text(pool, "%s/identifier", pmu->path) ?: "";
}
