#include "record/run/commands.h"

#include <errno.h>

#include "common/bytes.h"
#include "common/text.h"
#include "record/host/binary.h"

const char *target_describe(const struct target *target, struct pool *pool)
{
	struct buffer text = { 0 };
	vec_each (pid, &target->pids)
		buffer_printf(&text, "%s%u", text.count ? "," : "process id ", *pid);
	if (target->pids.count && target->tids.count)
		buffer_printf(&text, " and ");
	vec_each (tid, &target->tids)
		buffer_printf(&text, "%s%u", tid == target->tids.at ? "thread id " : ",", *tid);
	if (!text.count)
		buffer_printf(&text, "%s%s", target->cpus.count ? "CPU(s) " : "system wide",
			      cpus_format(pool, target->cpus));
	return pool_keep(pool, buffer_take_string(&text));
}

static struct error *refuse_command(const struct settings *settings, const string_vec *argv)
{
	const char *word = argv->at[0];
	struct error *error = error_os("cannot run %s", word);
	if (error->code == ENOENT && strpbrk(word, " \t\n=|&;<>()$`*?~"))
		return error_hint(error, "no shell is used, so give each word apart, or write "
					 "env VAR=VALUE COMMAND, or sh -c 'SCRIPT'");
	if (argv != &settings->commands.at[0].argv && !*settings->commands.at[0].parameters)
		return error_hint(error, "it follows :::, which starts another command unless "
					 "--single is given");
	return error;
}

struct error *commands_name(const struct settings *settings, struct pool *pool,
			    command_name_vec *names)
{
	const struct target *target = &settings->request.target;
	const bool is_named_by_target =
		(target_attaches(target) || target->counts_cpus) && settings->commands.count < 2;
	vec_each (command, &settings->commands) {
		const string_vec *argv = &command->argv;
		const char *program = binary_find_program(pool, argv->at[0]);
		if (!program)
			return refuse_command(settings, argv);
		AUTO_FREE char *words = text_shell_join(argv->at, argv->count - 1);
		const char *name = pool_printf(pool, "%s%s", words, command->name_suffix);
		vec_each (earlier, names)
			if (strcmp(earlier->name, name) == 0)
				name = pool_printf(pool, "%s #%zu", name, names->count + 1);
		vec_push(names, { name, binary_build_id(pool, program) });
	}
	if (!names->count)
		vec_push(names, { .build_id = "" });
	if (is_named_by_target)
		names->at[0].name = target_describe(target, pool);
	if (target->pids.count)
		names->at[0].build_id = binary_build_id(
			pool, pool_printf(pool, "/proc/%u/exe", target->pids.at[0]));
	return NULL;
}
