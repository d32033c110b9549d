#include "common/cpuid.h"

#include <regex.h>

#include "common/text.h"

bool cpuid_is_arm(const char *cpuid)
{
	return strncasecmp(cpuid, "0x", 2) == 0;
}

bool regex_matches(const char *pattern, const char *text)
{
	/* regcomp() copies what is repeated, so repeats of repeats cost without bound. */
	enum { LONGEST_PATTERN = 256, MOST_REPEATS = 6 };
	size_t repeats = 0;
	for (const char *c = pattern; *c; c++)
		repeats += strchr("+*?^$", *c) != NULL;
	if (strlen(pattern) > LONGEST_PATTERN || repeats > MOST_REPEATS || strchr(pattern, '{'))
		return false;
	for (const char *c = strchr(pattern, '\\'); c; c = strchr(c + 2, '\\'))
		if (!c[1] || !strchr(".-+*?()[]|\\", c[1]))
			return false;
	AUTO_FREE char *whole = xasprintf("^(%s)$", pattern);
	regex_t regex;
	if (regcomp(&regex, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
		return false;
	bool matches = regexec(&regex, text, 0, NULL, 0) == 0;
	regfree(&regex);
	return matches;
}

/* A table is for one part, from some variant and revision on. */
static bool midr_matches(const char *pattern, const char *cpuid)
{
	const uint64_t version = 0xf0000f;
	uint64_t wanted, own;
	return text_to_u64(pattern, &wanted) && text_to_u64(cpuid, &own) &&
	       (wanted & ~version) == (own & ~version) && (own & version) >= (wanted & version);
}

static int count_hyphens(const char *text)
{
	int count = 0;
	for (bool in_brackets = false; *text; text++) {
		in_brackets = *text == '[' || (in_brackets && *text != ']');
		count += *text == '-' && !in_brackets;
	}
	return count;
}

bool cpuid_matches(const char *pattern, const char *cpuid)
{
	if (cpuid_is_arm(cpuid))
		return midr_matches(pattern, cpuid);
	/* vendor-family-model-stepping; most patterns are for every stepping. */
	AUTO_FREE char *id = xstrdup(cpuid);
	if (count_hyphens(pattern) != 3 && count_hyphens(id) == 3)
		*strrchr(id, '-') = '\0';
	return regex_matches(pattern, id);
}
