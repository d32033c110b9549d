#include "record/self_test/self_test.h"

#include "record/run/process.h"
#include "record/self_test/loops.h"
#include "record/self_test/pages.h"
#include "record/self_test/subject.h"

struct error *self_test(struct host *host)
{
	/* The plan budgets for every CPU, as a recording's does. */
	struct rlimit before;
	raise_soft_limit(RLIMIT_NOFILE, &before);
	struct route route;
	TRY(route_enter(&route, host));
	bool pages_agree = check_pages(host);
	bool loops_agree = check_loops(&route);
	if (!pages_agree)
		return error_new(ERROR_INPUT,
				 "reads through the page are wrong here; use --read=syscall, and "
				 "do not use --regions with hardware events");
	if (!loops_agree)
		return error_new(ERROR_INPUT, "known loops were miscounted here; do not trust "
					      "hardware events under the collectors that failed");
	return NULL;
}
