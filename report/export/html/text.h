/* Text and bytes as the page holds them. Names are cut short, so that its size has a bound. */
#pragma once

#include "common/bytes.h"

enum { LONGEST_NAME = 240, LONGEST_SENTENCE = 2000 }; /* In bytes. */

/* Each of these keeps @value plain text, and ends it with an ellipsis after @most bytes. */
void put_html(struct buffer *text, const char *value, size_t most);
void put_json_name(struct buffer *text, const char *value, size_t most);

/* NaN is null. */
void put_json_number(struct buffer *text, double value);
/* A comma, unless an array or an object has just been opened or @text is empty. */
void put_comma(struct buffer *text);
void put_base64(struct buffer *text, const struct buffer *bytes);
