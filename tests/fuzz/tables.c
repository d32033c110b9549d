/* Vendor tables: a JSON file, what perf lists, and a mapfile. */
#include "common/tables/tables.h"
#include "tests/fuzz/fuzz.h"

/* Twice, so that the table is also laid over itself. */
static void load(const char *path, const char *cpuid)
{
	SCOPED(tables) tables = { 0 };
	const char *paths[] = { path, path };
	error_free(tables_load_layers(&tables, &(string_vec){ .at = paths, .count = 2 }, cpuid));
}

void fuzz(const uint8_t *data, size_t size, const char *text)
{
	SCOPED(tables) listing = { 0 };
	load(fuzz_file(data, size), "GenuineIntel-6-55-4");
	error_free(tables_add_perf_list(&listing, text));
	/* A mapfile names folders, and must not lead the search out of ours. */
	if (!strchr(text, ',') || strstr(text, "..") || strchr(text, '{'))
		return;
	fuzz_write("mapfile.csv", data, size);
	load(fuzz_folder(), size % 2 ? "GenuineIntel-6-55-4" : "0x410fd0c0");
}
