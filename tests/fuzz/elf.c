/* Symbols, USDT notes and build ids. */
#include "record/host/binary.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const uint8_t *data, size_t size, const char *text UNUSED)
{
	SCOPED(pool) pool = { 0 };
	site_vec sites = { 0 };
	const char *path = fuzz_file(data, size);
	binary_build_id(&pool, path);
	error_free(binary_find_function(path, "parse", &sites));
	error_free(binary_find_usdt(path, "demo", "tick", &sites));
	vec_free(&sites);
}
