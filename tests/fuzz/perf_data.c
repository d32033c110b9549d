/* perf.data, in file and pipe form. */
#include "format/perfdata/layout.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const uint8_t *data, size_t size, const char *text)
{
	if (strncmp(text, PERFDATA_MAGIC, strlen(PERFDATA_MAGIC)) == 0)
		fuzz_report(fuzz_file(data, size));
}
