/* Vendor tables: a JSON file, what perf lists, and a mapfile. */
#include "common/tables/tables.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const uint8_t *data, size_t size, const char *text)
{
	SCOPED(tables) file = { 0 };
	SCOPED(tables) listing = { 0 };
	SCOPED(tables) mapped = { 0 };
	error_free(tables_load(&file, fuzz_file(data, size), "GenuineIntel-6-55-4"));
	error_free(tables_add_perf_list(&listing, text));
	/* A mapfile names folders, and must not lead the search out of ours. */
	if (!strchr(text, ',') || strstr(text, "..") || strchr(text, '{'))
		return;
	fuzz_write("mapfile.csv", data, size);
	error_free(tables_load(&mapped, fuzz_folder(),
			       size % 2 ? "GenuineIntel-6-55-4" : "0x410fd0c0"));
}
