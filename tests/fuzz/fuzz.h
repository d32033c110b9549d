/* What the fuzz targets share. Each is one file that defines fuzz(). */
#pragma once

#include "common/error.h"
#include "common/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* @text is the same bytes with a NUL after them. */
void fuzz(const uint8_t *data, size_t size, const char *text);

/* The path of a file that holds these bytes, until the next call. */
const char *fuzz_file(const void *data, size_t size);
/* Puts the file through rep's queries and printers. */
void fuzz_report(const char *path);
/* A folder of this process's own. */
const char *fuzz_folder(void);
/* Writes a file below that folder, and makes the folders between. */
void fuzz_write(const char *name, const void *data, size_t size);
