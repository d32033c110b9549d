/* The text after -e, taken apart. Nothing here knows what any name means. */
#pragma once

#include "record/plan/terms.h"

struct event_spec {
	enum {
		SPEC_NAME,	 /* cycles, r1a8, inst_retired.any, and cycles/name=x/ */
		SPEC_PMU,	 /* cpu/event=0x3c/ */
		SPEC_NUMERIC,	 /* 4:0x1a8, which is type and config */
		SPEC_TRACEPOINT, /* sched:sched_switch */
		SPEC_BREAKPOINT, /* mem:0x1000/8:w */
		SPEC_UPROBE,
		SPEC_URETPROBE, /* uprobe:./app:parse */
		SPEC_USDT,	/* usdt:./app:provider:name */
	} kind;
	const char *text;     /* As typed, less the filler outside its terms. */
	const char *words[3]; /* The pieces between colons; a PMU's name is words[0]. */
	term_vec terms;
	const char *modifiers;	  /* Its own, then its group's. */
	bool has_inner_modifiers; /* cpu_core/cycles:u/ */
};

/* A lone event, or the members of a {group}. */
struct event_item {
	struct event_spec *at;
	size_t count;
	bool is_group;
};
typedef VEC(struct event_item) item_vec;

/* Appends to @items. All else that it makes is in @pool. */
MUST_CHECK struct error *syntax_parse(struct pool *pool, const char *text, item_vec *items);
