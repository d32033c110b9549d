/* The text after -e. */
#include "record/plan/syntax.h"
#include "tests/fuzz/machine.h"

void fuzz(const uint8_t *data UNUSED, size_t size UNUSED, const char *text)
{
	static bool has_machine;
	if (!has_machine)
		write_machine("");
	has_machine = true;
	SCOPED(pool) pool = { 0 };
	item_vec items = { 0 };
	OWNED(error) error = syntax_parse(&pool, text, &items);
	vec_free(&items);
	/* A probe names a file, and we are not to open whatever the search thinks of. */
	if (!error && !strstr(text, "probe:") && !strstr(text, "usdt:"))
		plan_events(text);
}
