/* What each key does. screen.c has the list that users see. */
#include <limits.h>
#include <wctype.h>

#include "common/text.h"
#include "report/browse/browser.h"
#include "report/browse/terminal.h"

enum { ESCAPE = 27, DELETE = 127, CONTROL_L = 12, CONTROL_U = 21, LONGEST_TYPED = 1000 };

static const struct {
	char letter;
	enum key key;
} groupings[] = { { 'n', KEY_COMM },   { 'p', KEY_PID },  { 't', KEY_TID },    { 'g', KEY_CGROUP },
		  { 'r', KEY_REGION }, { 'h', KEY_HOST }, { 's', KEY_SOCKET }, { 'c', KEY_CPU } };

static void set_text(char **text, const char *value)
{
	char *copy = value ? xstrdup(value) : NULL;
	free(*text);
	*text = copy;
}

static const struct table_row *row_at_cursor(const struct browser *browser)
{
	return browser->order.count ? &browser->table.rows.at[browser->order.at[browser->cursor]]
				    : NULL;
}

static void move_cursor(struct browser *browser, int64_t rows)
{
	if (!browser->order.count)
		return;
	const int64_t last = (int64_t)browser->order.count - 1;
	browser->cursor = (size_t)MAX(MIN((int64_t)browser->cursor + rows, last), 0);
	set_text(&browser->chosen, browser->cursor ? row_at_cursor(browser)->label : NULL);
}

static void shift_sort(struct browser *browser, bool is_forward)
{
	const size_t count = browser->table.columns.count;
	if (!count)
		return;
	/* While a table is awaited, the last one's columns stand in for its own. */
	browser->column = (browser->column + (is_forward ? 1 : count - 1)) % count;
	set_text(&browser->sorted_by, browser->table.columns.at[browser->column].name);
	set_text(&browser->chosen, NULL);
	if (browser->has_table)
		browser_sort(browser);
}

static void go_to_peak(struct browser *browser)
{
	const struct sparklines *sparklines = &browser->sparklines;
	const uint32_t line = browser_sparkline(browser);
	const size_t peak = line == NONE ? SIZE_MAX : sparklines_peak(sparklines, line);
	if (peak != SIZE_MAX)
		question_set_window(&browser->question, browser->survey.range,
				    sparklines->starts_ns.at[peak], sparklines->ends_ns.at[peak]);
}

/* False if it changed nothing, and has said why. */
static bool narrow(struct browser *browser, const char *flag, const char *value)
{
	const struct view before = browser->question.request.view;
	struct error *error = question_filter(&browser->question, &browser->pool, flag, value);
	if (error) {
		browser_tell(browser, error);
		return false;
	}
	vec_push(&browser->earlier, { before, TAKE(browser->chosen) });
	return true;
}

/* What a row of @key is made of; KEYS if the recording does not say. */
static enum key next_grouping(const struct browser *browser, enum key key)
{
	if (key == KEY_PID)
		return KEY_TID;
	if (key == KEY_TID || (key != KEY_CPU && key_table[key].side == SIDE_CPU))
		return browser->has_cpus ? KEY_CPU : KEYS;
	return browser->has_threads ? KEY_PID : KEYS;
}

static void drill_down(struct browser *browser)
{
	const struct table_row *row = row_at_cursor(browser);
	const enum key key = question_grouping(&browser->question);
	if (!row)
		return;
	if (!*row->choice) {
		browser_tell(browser,
			     error_new(ERROR_INPUT, "no filter of rep's chooses this row"));
		return;
	}
	if (!narrow(browser, question_flag_of_rows(key), row->choice))
		return;
	if (next_grouping(browser, key) != KEYS)
		question_group_by(&browser->question, next_grouping(browser, key));
	browser_ask(browser, true);
}

static void go_back(struct browser *browser)
{
	if (!browser->earlier.count)
		return;
	const struct step_back *step = &browser->earlier.at[--browser->earlier.count];
	browser->question.request.view = step->view;
	free(browser->chosen);
	browser->chosen = step->chosen;
	browser_ask(browser, true);
}

const char *browser_filter_flag(const struct browser *browser)
{
	const enum key key = question_grouping(&browser->question);
	if (key == KEY_CGROUP || (key != KEYS && key_table[key].side == SIDE_CPU))
		return question_flag_of_rows(key);
	return "--comm";
}

static void end_prompt(struct browser *browser)
{
	AUTO_FREE char *typed = xstrdup(buffer_string(&browser->typed));
	const char *text = text_trim(typed);
	const char *flag = browser_filter_flag(browser);
	/* People type a part of a name. */
	const bool is_part =
		*text && strcmp(flag, "-C") != 0 && !strpbrk(text, "*?[,") && *text != '/';
	AUTO_FREE char *pattern = xasprintf(is_part ? "*%s*" : "%s", text);
	if (browser->prompt == PROMPT_TIME && *text)
		browser_ask_time(browser, text);
	else if (browser->prompt == PROMPT_FILTER && narrow(browser, flag, pattern))
		browser_ask(browser, true);
	browser->prompt = PROMPT_NONE;
}

static void drop_last_character(struct buffer *text)
{
	while (text->count && (text->at[--text->count] & 0xc0) == 0x80)
		continue;
}

static void edit_prompt(struct browser *browser, uint32_t key, bool is_function)
{
	struct buffer *typed = &browser->typed;
	char bytes[MB_LEN_MAX];
	if (is_function)
		return;
	if (key == '\n') {
		end_prompt(browser);
	} else if (key == ESCAPE) {
		browser->prompt = PROMPT_NONE;
	} else if (key == DELETE) {
		drop_last_character(typed);
	} else if (key == CONTROL_U) {
		typed->count = 0;
	} else if (iswprint(key) && typed->count < LONGEST_TYPED) {
		const int size = wctomb(bytes, (wchar_t)key);
		buffer_put(typed, bytes, (size_t)MAX(size, 0));
	}
}

/* False if it is not a key that moves the window. */
static bool take_time_key(struct browser *browser, uint32_t key, bool is_function)
{
	struct question *question = &browser->question;
	const struct range range = browser->survey.range;
	/* The codes of function keys are also those of some letters, but of no ASCII ones. */
	if (is_function && (key == KEY_LEFT || key == KEY_RIGHT))
		question_step(question, range, key == KEY_LEFT ? -1 : 1);
	else if (is_function && (key == KEY_HOME || key == KEY_END))
		question_go_to(question, range, key == KEY_HOME ? 0 : TIME_NEVER);
	else if (key == '[' || key == ']')
		question_leap(question, range, key == '[' ? -1 : 1);
	else if (key == '+' || key == '=' || key == '-')
		question_zoom(question, range, key != '-');
	else if (key == 'a')
		question->length_ns = 0;
	else if (key == 'm')
		go_to_peak(browser);
	else
		return false;
	return true;
}

static void take_function_key(struct browser *browser, uint32_t key)
{
	const int64_t page = (int64_t)MAX(browser->page_rows, 1);
	if (key == KEY_UP || key == KEY_DOWN)
		move_cursor(browser, key == KEY_UP ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_cursor(browser, key == KEY_PPAGE ? -page : page);
}

static void take_character(struct browser *browser, uint32_t key)
{
	for (size_t i = 0; i < ARRAY_SIZE(groupings); i++) {
		if (key == (uint32_t)groupings[i].letter) {
			question_group_by(&browser->question, groupings[i].key);
			set_text(&browser->chosen, NULL);
			browser_ask(browser, false);
		}
	}
	switch (key) {
	case '<':
	case ',':
	case '>':
	case '.':
		shift_sort(browser, key == '>' || key == '.');
		break;
	case '\n':
		drill_down(browser);
		break;
	case ESCAPE:
	case DELETE:
		go_back(browser);
		break;
	case '/':
	case 'j':
		browser->prompt = key == '/' ? PROMPT_FILTER : PROMPT_TIME;
		browser->typed.count = 0;
		break;
	case '?':
		browser->shows_help = true;
		break;
	case CONTROL_L:
		clearok(stdscr, true);
		break;
	case 'q':
		browser->is_done = true;
		break;
	default:
		break;
	}
}

void browser_take_key(struct browser *browser, uint32_t key, bool is_function)
{
	/* Terminals send these two in several ways. */
	const bool is_erase = is_function ? key == KEY_BACKSPACE : key == '\b';
	if (is_erase || (is_function && key == KEY_ENTER)) {
		key = is_erase ? DELETE : '\n';
		is_function = false;
	}
	free(TAKE(browser->notice));
	if (browser->shows_help)
		browser->shows_help = false;
	else if (browser->prompt)
		edit_prompt(browser, key, is_function);
	else if (take_time_key(browser, key, is_function))
		browser_ask(browser, false);
	else if (is_function)
		take_function_key(browser, key);
	else
		take_character(browser, key);
}
