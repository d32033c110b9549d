#include "record/sweep.h"

#include "common/bounds.h"
#include "common/bytes.h"
#include "common/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* Line ends separate values too, for -L n="$(seq 8)". A backslash keeps a comma in its value. */
static struct error *take_values(struct sweep *sweep, struct pool *pool, const char *text)
{
	string_vec lines = { 0 };
	text_split(pool, text + (text_starts_with(text, TEXT_BOM) ? strlen(TEXT_BOM) : 0), "\r\n",
		   &lines);
	pool_keep(pool, lines.at);
	SCOPED(buffer) value = { 0 };
	vec_each (line, &lines) {
		for (const char *c = *line;; c++) {
			if (*c && *c != ',') {
				c += c[0] == '\\' && c[1] == ',';
				buffer_byte(&value, (uint8_t)*c);
				continue;
			}
			vec_push(&sweep->values,
				 text_trim(pool_strdup(pool, buffer_string(&value))));
			value.count = 0;
			if (!*c)
				break;
		}
	}
	bool has_empty = !sweep->values.count;
	vec_each (each, &sweep->values)
		has_empty |= !**each;
	return has_empty ? error_new(ERROR_USAGE,
				     "-L %s has an empty value; put one comma between values",
				     sweep->name)
			 : NULL;
}

struct error *sweeps_add(sweep_vec *sweeps, struct pool *pool, const char *text)
{
	const size_t length = strcspn(text, "=");
	const char *name = text_trim(pool_strndup(pool, text, length));
	if (!text[length] || !*name || name[strspn(name, NAME_CHARACTERS)])
		return error_new(ERROR_USAGE,
				 "-L takes NAME=A,B,C, with a name of letters, digits, _ and -, "
				 "not '%s'",
				 text);
	vec_each (earlier, sweeps)
		if (strcasecmp(earlier->name, name) == 0)
			return error_new(ERROR_USAGE,
					 "-L names %s twice; give its values in one list", name);
	return take_values(vec_push(sweeps, { name }), pool, text + length + 1);
}

/* One combination of values, being put into one command. */
struct filling {
	const sweep_vec *sweeps;
	struct pool *pool;
	const char **values;
	bool *is_used;
};

/* The sweep whose {NAME} @text starts with, or NULL. */
static const struct sweep *sweep_at(const sweep_vec *sweeps, const char *text)
{
	vec_each (sweep, sweeps)
		if (*text == '{' && text_starts_with(text + 1, sweep->name) &&
		    text[1 + strlen(sweep->name)] == '}')
			return sweep;
	return NULL;
}

/* A value is never searched for names itself, and for a shell it stays one word. */
static const char *fill(const struct filling *filling, const char *text, bool is_for_shell)
{
	if (!text)
		return NULL;
	struct buffer filled = { 0 };
	for (const char *c = text; *c; c++) {
		const struct sweep *sweep = sweep_at(filling->sweeps, c);
		if (!sweep) {
			buffer_byte(&filled, (uint8_t)*c);
			continue;
		}
		const uint32_t index = vec_index(filling->sweeps, sweep);
		AUTO_FREE char *quoted = text_shell_join(&filling->values[index], 1);
		buffer_text(&filled, is_for_shell ? quoted : filling->values[index]);
		filling->is_used[index] = true;
		c += strlen(sweep->name) + 1;
	}
	return pool_keep(filling->pool, buffer_take_string(&filled));
}

static struct command fill_command(const struct filling *filling, const struct command *model)
{
	struct pool *pool = filling->pool;
	struct command command = { .parameters = "", .name_suffix = "" };
	memset(filling->is_used, 0, filling->sweeps->count * sizeof(*filling->is_used));
	vec_each (word, &model->argv)
		vec_push(&command.argv, fill(filling, *word, false));
	vec_each (sweep, filling->sweeps) {
		const uint32_t index = vec_index(filling->sweeps, sweep);
		const char *setting =
			pool_printf(pool, "%s=%s", sweep->name, filling->values[index]);
		command.parameters = pool_printf(pool, "%s%s\n", command.parameters, setting);
		if (!filling->is_used[index])
			command.name_suffix =
				pool_printf(pool, "%s (%s)", command.name_suffix, setting);
	}
	command.pre = fill(filling, model->pre, true);
	command.post = fill(filling, model->post, true);
	command.input = fill(filling, model->input, false);
	return command;
}

static struct error *check_uses(const sweep_vec *sweeps, const bool *is_used)
{
	vec_each (sweep, sweeps)
		if (!is_used[vec_index(sweeps, sweep)])
			return error_new(
				ERROR_USAGE,
				"-L %s changes nothing; write {%s} in the command, --input, "
				"--pre or --post",
				sweep->name, sweep->name);
	return NULL;
}

struct error *sweeps_expand(const sweep_vec *sweeps, struct pool *pool, command_vec *commands)
{
	size_t combinations = 1;
	vec_each (sweep, sweeps)
		combinations = MIN(combinations * sweep->values.count, LIMIT_SIDES + 1);
	if (!sweeps->count)
		return NULL;
	if (combinations * commands->count > LIMIT_SIDES || sweeps->count > LIMIT_SWEEPS)
		return error_new(ERROR_USAGE, "the limit of -L is %d names, and %d sides in all",
				 LIMIT_SWEEPS, LIMIT_SIDES);
	const char *values[LIMIT_SWEEPS];
	bool is_used[LIMIT_SWEEPS], is_ever_used[LIMIT_SWEEPS] = { false };
	const struct filling filling = { sweeps, pool, values, is_used };
	command_vec models = *commands;
	*commands = (command_vec){ 0 };
	/* As in an odometer, the last name turns fastest. */
	for (size_t combination = 0; combination < combinations; combination++) {
		for (size_t i = sweeps->count, rest = combination; i-- > 0;) {
			const string_vec *choices = &sweeps->at[i].values;
			values[i] = choices->at[rest % choices->count];
			rest /= choices->count;
		}
		vec_each (model, &models) {
			vec_push(commands, fill_command(&filling, model));
			for (size_t i = 0; i < sweeps->count; i++)
				is_ever_used[i] |= is_used[i];
		}
	}
	commands_clear(&models);
	return check_uses(sweeps, is_ever_used);
}

void sweeps_clear(sweep_vec *sweeps)
{
	vec_each (sweep, sweeps)
		vec_free(&sweep->values);
	vec_free(sweeps);
}
