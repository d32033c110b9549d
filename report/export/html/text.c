#include "report/export/html/text.h"

#include <math.h>

#include "report/output/out.h"

static void put_shortened(struct buffer *text, const char *value, size_t most)
{
	size_t length = strnlen(value, most);
	while (length && (value[length] & 0xc0) == 0x80)
		length--;
	AUTO_FREE char *start = xstrndup(value, length);
	put_printable(text, start);
	if (value[length])
		buffer_text(text, "…");
}

void put_html(struct buffer *text, const char *value, size_t most)
{
	SCOPED(buffer) printable = { 0 };
	put_shortened(&printable, value, most);
	vec_each (c, &printable) {
		if (strchr("<>&\"'", *c))
			buffer_printf(text, "&#%d;", *c);
		else
			buffer_byte(text, *c);
	}
}

void put_json_name(struct buffer *text, const char *value, size_t most)
{
	SCOPED(buffer) printable = { 0 };
	put_shortened(&printable, value, most);
	put_json_string(text, buffer_string(&printable));
}

void put_json_number(struct buffer *text, double value)
{
	if (isnan(value))
		buffer_text(text, "null");
	else if (isinf(value))
		buffer_text(text, value > 0 ? "1e999" : "-1e999");
	else
		buffer_printf(text, "%.17g", value);
}

void put_comma(struct buffer *text)
{
	if (text->count && !strchr("[{", text->at[text->count - 1]))
		buffer_byte(text, ',');
}

void put_base64(struct buffer *text, const struct buffer *bytes)
{
	static const uint8_t digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < bytes->count; at += 3) {
		const size_t count = MIN(bytes->count - at, 3);
		uint32_t bits = 0;
		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes->at[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			buffer_byte(text, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
	}
}
