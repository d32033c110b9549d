/* The text between an event's slashes, or in an alias, taken apart. */
#pragma once

#include "common/error.h"
#include "common/memory.h"

struct term {
	const char *name;
	const char *value; /* NULL for a bare name. */
};
typedef VEC(struct term) term_vec;

/* True for the name of a term that sets no bits. */
bool term_is_plain(const char *name);
/* The length of @text up to the slash that ends its terms, or to its end. */
size_t terms_length(const char *text);
/* "event=0x3c,edge,name='a,b'". All that it makes is in @pool. */
MUST_CHECK struct error *terms_parse(struct pool *pool, const char *text, term_vec *ret);
