/*
 * Text in columns, each as wide as its widest cell. That is known only after the last row, so
 * the cells wait in memory and, when they are many, in a temporary file.
 */
#pragma once

#include "report/output/out.h"

struct aligned;

struct aligned *aligned_new(struct out *out, size_t columns);
/* Adds the next cell, row by row. @cell is as put_printable() writes it. */
void aligned_add(struct aligned *table, const struct buffer *cell);
void aligned_set_right(struct aligned *table, size_t column);
/* Call it once. Trouble with the temporary file is left in out->error. */
void aligned_print(struct aligned *table);
void aligned_cleanup(struct aligned **table);
