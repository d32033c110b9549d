/*
 * Turns a formula of Intel's perfmon into a metric expression. Intel writes "a / b" and lists what
 * each alias stands for: add those, events first, and then translate.
 */
#pragma once

#include "common/error.h"
#include "common/intern.h"

/* A name is repeated for each use of its alias, so this bounds how much a formula can grow. */
enum { INTEL_LONGEST_NAME = 200 };

/* Starts zeroed, but for is_tma. */
struct intel_formula {
	bool is_tma; /* It belongs to the top-down method. */
	struct pool pool;
	struct intern aliases;
	string_vec meanings;   /* Of each alias, as an operand of an expression. */
	const char *cha_event; /* One that is counted on every CHA, or NULL. */
};

/* @name may have Intel's suffixes, as in UOPS_RETIRED.MS:c1:e1. */
MUST_CHECK struct error *intel_formula_add_event(struct intel_formula *formula, const char *alias,
						 const char *name);
MUST_CHECK struct error *intel_formula_add_constant(struct intel_formula *formula,
						    const char *alias, const char *name);
/* With @is_percent, the alias stands for 100 times the metric. */
void intel_formula_add_metric(struct intel_formula *formula, const char *alias, const char *name,
			      bool is_percent);
/* What cannot be translated is left for the parser to refuse, if the metric is ever used. */
const char *intel_formula_translate(const struct intel_formula *formula, const char *text,
				    struct pool *pool);
void intel_formula_clear(struct intel_formula *formula);
