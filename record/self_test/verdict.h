/* The line that each check prints. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum verdict { VERDICT_OK, VERDICT_SKIPPED, VERDICT_FAILED };

/* False if the check has failed. */
static inline bool verdict_print(enum verdict verdict, const char *check, const char *finding)
{
	static const char *const words[] = {
		[VERDICT_OK] = "ok", [VERDICT_SKIPPED] = "skipped", [VERDICT_FAILED] = "FAILED"
	};
	printf("%-8s %s: %s\n", words[verdict], check, finding);
	fflush(stdout);
	return verdict != VERDICT_FAILED;
}
