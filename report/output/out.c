#include "report/output/out.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include <wchar.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/progress.h"
#include "common/text.h"

void out_write(struct out *out)
{
	progress_hide();
	if (out->replaces && ftruncate(out->fd, 0) != 0 && errno != EINVAL)
		out->error = error_os("cannot truncate");
	out->replaces = false;
	if (!out->error && !out->discards)
		out->error = fd_write_all(out->fd, out->text.at, out->text.count);
	out->text.count = 0;
}

struct error *out_flush(struct out *out)
{
	out_write(out);
	return TAKE(out->error);
}

void out_clear(struct out *out)
{
	buffer_clear(&out->text);
	error_cleanup(&out->error);
}

static const uint64_t powers_of_ten[] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
	UINT64_C(10000000000000000000),
};

static size_t count_digits(uint64_t value)
{
	/* 1233 / 4096 is just over log10(2). */
	size_t guess = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
	return guess + ((value | 1) >= powers_of_ten[guess]);
}

/* Exactly @count digits, with leading zeros. */
static void put_digits(struct buffer *text, uint64_t value, size_t count)
{
#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
		TENS("6") TENS("7") TENS("8") TENS("9");
	uint8_t *digits = buffer_room(text, count);
	text->count += count;
	for (; count >= 2; count -= 2, value /= 100)
		memcpy(digits + count - 2, pairs + value % 100 * 2, 2);
	if (count)
		digits[0] = (uint8_t)('0' + value % 10);
}

void put_u64(struct buffer *text, uint64_t value)
{
	put_digits(text, value, count_digits(value));
}

static void put_scaled(struct buffer *text, bool is_negative, uint64_t scaled, size_t decimals)
{
	if (is_negative && scaled)
		buffer_byte(text, '-');
	put_u64(text, scaled / powers_of_ten[decimals]);
	if (decimals) {
		buffer_byte(text, '.');
		put_digits(text, scaled % powers_of_ten[decimals], decimals);
	}
}

void put_real(struct buffer *text, double value)
{
	enum { DIGITS = 15 };
	double size = fabs(value);
	if (size != 0 && (size < 1e-4 || size >= 1e15)) {
		buffer_printf(text, "%.*g", DIGITS, value);
		return;
	}
	/* printf would take most of the time of a replay. */
	size_t decimals = DIGITS + 4 - count_digits((uint64_t)(size * 1e4));
	put_scaled(text, value < 0, (uint64_t)llrint(size * (double)powers_of_ten[decimals]),
		   decimals);
	while (decimals && text->at[text->count - 1] == '0')
		text->count--;
	text->count -= text->at[text->count - 1] == '.';
}

void put_decimals(struct buffer *text, double value, int decimals)
{
	double scaled = fabs(value) * (double)powers_of_ten[decimals];
	if (scaled < 1e15)
		put_scaled(text, value < 0, (uint64_t)llrint(scaled), (size_t)decimals);
	else
		buffer_printf(text, "%.*f", decimals, value);
}

void put_seconds(struct buffer *text, uint64_t ns)
{
	put_u64(text, ns / NS_PER_S);
	buffer_byte(text, '.');
	put_digits(text, ns % NS_PER_S, 9);
}

static void open_gap(struct buffer *text, size_t at, size_t size, int fill)
{
	buffer_room(text, size);
	memmove(text->at + at + size, text->at + at, text->count - at);
	memset(text->at + at, fill, size);
	text->count += size;
}

void separate_thousands(struct buffer *text, size_t start)
{
	start += text->at[start] == '-';
	size_t end = start;
	while (end < text->count && text->at[end] >= '0' && text->at[end] <= '9')
		end++;
	size_t commas = end > start ? (end - start - 1) / 3 : 0;
	open_gap(text, end, commas, ',');
	uint8_t *from = text->at + end, *to = from + commas;
	while (to > from) {
		for (int i = 0; i < 3; i++)
			*--to = *--from;
		*--to = ',';
	}
}

/* The length of @value if it is printable ASCII with none of the three bytes; else SIZE_MAX. */
static inline size_t plain_length(const char *value, char a, char b, char c)
{
	const char *at = value;
	while (*at >= ' ' && *at < 0x7f && *at != a && *at != b && *at != c)
		at++;
	return *at ? SIZE_MAX : (size_t)(at - value);
}

void put_json_string(struct buffer *text, const char *value)
{
	buffer_byte(text, '"');
	/* '<' is escaped so that the string is safe inside a page's <script> too. */
	size_t length = plain_length(value, '"', '\\', '<');
	AUTO_FREE char *valid = length == SIZE_MAX ? text_escape(value, ESCAPE_INVALID) : NULL;
	if (!valid)
		buffer_put(text, value, length);
	for (const uint8_t *c = (const uint8_t *)valid; c && *c; c++) {
		if (*c == '"' || *c == '\\')
			buffer_printf(text, "\\%c", *c);
		else if (*c < ' ' || *c == 0x7f || *c == '<')
			buffer_printf(text, "\\u%04x", *c);
		else if (*c == 0xc2 && c[1] < 0xa0)
			buffer_printf(text, "\\u%04x", *++c);
		else
			buffer_byte(text, *c);
	}
	buffer_byte(text, '"');
}

void put_csv_field(struct buffer *text, const char *value, const char *separator)
{
	bool is_formula = *value == '=' || *value == '+' || *value == '-' || *value == '@';
	size_t length = plain_length(value, '"', *separator, '"');
	if (length != SIZE_MAX && !is_formula) {
		buffer_put(text, value, length);
		return;
	}
	AUTO_FREE char *safe = text_escape(value, ESCAPE_CONTROLS);
	const char *quote = strpbrk(safe, "\"\n") || strstr(safe, separator) ? "\"" : "";
	buffer_printf(text, "%s%s", quote, is_formula ? "'" : "");
	for (const char *c = safe; *c; c++)
		buffer_put(text, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
	buffer_text(text, quote);
}

void put_printable(struct buffer *text, const char *value)
{
	size_t length = plain_length(value, 0, 0, 0);
	AUTO_FREE char *safe = length == SIZE_MAX ? text_escape(value, ESCAPE_LINE) : NULL;
	buffer_put(text, safe ?: value, safe ? strlen(safe) : length);
}

void put_markdown(struct buffer *text, const char *value)
{
	AUTO_FREE char *safe = text_escape(value, ESCAPE_LINE);
	for (const char *c = safe; *c; c++) {
		bool is_inside_word = c > safe && isalnum((uint8_t)c[-1]) && isalnum((uint8_t)c[1]);
		if (strchr("\\|`*~[]<>&$", *c) || (*c == '_' && !is_inside_word))
			buffer_byte(text, '\\');
		buffer_byte(text, (uint8_t)*c);
	}
}

void put_word(struct buffer *text, const char *value)
{
	if (!*value)
		return;
	buffer_byte(text, ' ');
	put_printable(text, value);
}

/* @text is UTF-8, whatever the user's locale is. */
static size_t width_of_wide_text(const uint8_t *text, size_t length)
{
	static locale_t utf8;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	size_t width = 0;
	for (size_t at = 0; at < length;) {
		wchar_t character;
		size_t size = mbrtowc(&character, (const char *)text + at, length - at,
				      &(mbstate_t){ 0 });
		bool is_valid = size && size <= length - at;
		int columns = is_valid ? wcwidth(character) : -1;
		width += columns < 0 ? 1 : (size_t)columns;
		at += is_valid ? size : 1;
	}
	uselocale(before);
	return width;
}

size_t width_since(const struct buffer *text, size_t start)
{
	const uint64_t top_bits = 0x8080808080808080;
	size_t i = start;
	for (uint64_t word; i + sizeof(word) <= text->count; i += sizeof(word)) {
		memcpy(&word, text->at + i, sizeof(word));
		if (word & top_bits)
			break;
	}
	while (i < text->count && text->at[i] < 0x80)
		i++;
	return i - start +
	       (i < text->count ? width_of_wide_text(text->at + i, text->count - i) : 0);
}

size_t printed_width(const char *value)
{
	size_t length = plain_length(value, 0, 0, 0);
	if (length != SIZE_MAX)
		return length;
	SCOPED(buffer) text = { 0 };
	put_printable(&text, value);
	return width_since(&text, 0);
}

static size_t shortfall(const struct buffer *text, size_t start, size_t width)
{
	return width - MIN(width, width_since(text, start));
}

void pad_left(struct buffer *text, size_t start, size_t width)
{
	size_t size = shortfall(text, start, width);
	if (size)
		open_gap(text, start, size, ' ');
}

void pad_right(struct buffer *text, size_t start, size_t width)
{
	size_t size = shortfall(text, start, width);
	memset(buffer_room(text, size), ' ', size);
	text->count += size;
}

void end_line(struct buffer *text)
{
	while (text->count && text->at[text->count - 1] == ' ')
		text->count--;
	buffer_byte(text, '\n');
}
