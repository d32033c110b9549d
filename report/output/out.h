/* Where results go, and how numbers are written. Nothing here depends on the locale. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

struct out {
	int fd;
	const char *name; /* For messages. */
	bool discards;
	bool replaces; /* The file is emptied at the first write, so an early failure spares it. */
	struct buffer text;
	struct error *error; /* Of the first failed write. */
};

void out_write(struct out *out);
/* Call between rows. */
static inline void out_drain(struct out *out)
{
	if (out->text.count >= 1 << 16)
		out_write(out);
}
MUST_CHECK struct error *out_flush(struct out *out);
void out_clear(struct out *out);

void put_u64(struct buffer *text, uint64_t value);
/* @value must be finite. Fifteen significant digits, less trailing zeros. */
void put_real(struct buffer *text, double value);
void put_decimals(struct buffer *text, double value, int decimals);
/* Nanoseconds as seconds with nine decimals. */
void put_seconds(struct buffer *text, uint64_t ns);
/* Puts commas between the thousands of the number that starts at byte @start. */
void separate_thousands(struct buffer *text, size_t start);

/* Each of these keeps @value plain text for its reader, and for a terminal. */
void put_json_string(struct buffer *text, const char *value);
void put_csv_field(struct buffer *text, const char *value, const char *separator);
void put_markdown(struct buffer *text, const char *value);
void put_printable(struct buffer *text, const char *value);
/* The same after a space, or nothing for "". */
void put_word(struct buffer *text, const char *value);

/* Widths are in a terminal's columns, of which a character takes none, one or two. */
size_t printed_width(const char *value); /* Of what put_printable() would write. */
size_t width_since(const struct buffer *text, size_t start);
/* Pads what was written since byte @start to @width. */
void pad_left(struct buffer *text, size_t start, size_t width);
void pad_right(struct buffer *text, size_t start, size_t width);
void end_line(struct buffer *text); /* Drops trailing spaces too. */
