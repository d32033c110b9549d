/*
 * The characters of event syntax. Blanks, and characters that mean nothing in it, such as the
 * quotes and backslashes that a script leaves in, are *filler*: as in perf, they only keep tokens
 * apart.
 */
#pragma once

#include "common/error.h"
#include "common/memory.h"

#define MODIFIERS "ukhGHIDeWpPSbRX"
#define BLANKS " \t\r\n"
#define QUOTES "'\"\\"

/* The length of the filler, the word, or the decimal or 0x number at @text; 0 if there is none. */
size_t filler_length(const char *text);
size_t word_length(const char *text);
size_t number_length(const char *text);
/* The length of @text up to the filler at its end. */
size_t length_before_filler(const char *text);
/* The character that reads as "not" in the filler before a token at @text, or 0. */
char filler_negation(const char *text);
/* Refuses such filler, since skipping it would count the opposite. */
MUST_CHECK struct error *filler_check(const char *text);
