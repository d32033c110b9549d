/* Turns terms and aliases into the bits of an attr, by a PMU's files in sysfs. */
#pragma once

#include "record/host/host.h"
#include "record/plan/event.h"
#include "record/plan/syntax.h"

/* From sysfs, or from the vendor tables if they have been loaded. */
bool alias_find(struct host *host, const struct pmu *pmu, const char *name, struct alias *ret);
bool table_event_fits(struct host *host, const struct pmu *pmu, const struct table_event *event);
/* Sets the type, PMU, CPUs and flags that every event of @pmu has. */
void encode_pmu(const struct host *host, const struct pmu *pmu, struct planned_event *planned);
/* Makes @planned a generic hardware or cache event of the core PMU @pmu, which may be NULL. */
void encode_generic(const struct host *host, const struct pmu *pmu, uint32_t type, uint64_t config,
		    struct planned_event *planned);
/* @pmu may be NULL, for the terms that every event takes. Explicit terms override an alias's. */
MUST_CHECK struct error *encode_terms(struct host *host, const struct pmu *pmu, term_vec typed,
				      struct planned_event *planned);
/* After encode_terms(): the generic event that they name, or NULL if none or if they alter it. */
const char *terms_generic_name(const struct pmu *pmu, term_vec terms);
/* Notes whether the encoded event is Intel's slots, or needs it as a leader. */
void encode_topdown_role(struct host *host, struct planned_event *planned);
void encode_modifiers(const char *modifiers, struct planned_event *planned);
/* "r1a8" or "r0x1a8". */
bool parse_raw(const char *name, uint64_t *config);
/* The error for a name that nothing knows, with suggestions. */
MUST_CHECK struct error *unknown_event(struct host *host, const char *name, const struct pmu *pmu);
