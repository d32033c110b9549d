/* Matching a CPU against the ids in vendor tables. */
#pragma once

#include <stdbool.h>

/* True for an Arm MIDR such as 0x00000000410fd0c0. */
bool cpuid_is_arm(const char *cpuid);
bool cpuid_matches(const char *pattern, const char *cpuid);
/* True if the POSIX extended @pattern matches all of @text, in any letter case. */
bool regex_matches(const char *pattern, const char *text);
