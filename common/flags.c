#include "common/flags.h"

#include <errno.h>
#include <getopt.h>

#include "common/text.h"

bool flags_is_short_form(const struct option *flag, const struct option *flags)
{
	for (; flags->name; flags++)
		if (flags != flag && flags->val == flag->val &&
		    text_starts_with(flags->name, flag->name))
			return true;
	return false;
}

struct error *flags_refusal(int answer, char **argv, const struct option *flags)
{
	SCOPED(pool) pool = { 0 };
	const char *typed = argv[optind - 1];
	if (answer == ':')
		return error_new(ERROR_USAGE, "%s needs a value; see %s --help", typed,
				 program_invocation_short_name);
	if (optopt > 0 && optopt < 0x7f && !text_starts_with(typed, "--"))
		return error_new(ERROR_USAGE, "-%c is not an option; see %s --help", optopt,
				 program_invocation_short_name);
	string_vec names = { 0 };
	for (const struct option *flag = flags; flag->name; flag++)
		if (!flags_is_short_form(flag, flags))
			vec_push(&names, pool_printf(&pool, "--%s", flag->name));
	pool_keep(&pool, names.at);
	const char *name = pool_strndup(&pool, typed, strcspn(typed, "="));
	if (optopt)
		return error_new(ERROR_USAGE, "%s takes no value", name);
	return error_new(
		ERROR_USAGE, "%s is not an option; %s", name,
		text_suggest(&pool, name, &names)
			?: pool_printf(&pool, "see %s --help", program_invocation_short_name));
}
