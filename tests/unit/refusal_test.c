/* The advice that follows a refusal must be such that taking it helps. */
#include <errno.h>

#include "record/plan/plan.h"
#include "tests/unit/unit.h"

#define INTEL "GenuineIntel-6-55-4"
#define AMD "AuthenticAMD-25-11-1"

/* What a user is told when a machine with two core types refuses @event. The caller frees it. */
static char *advice_for(const char *event, const char *cpuid, int paranoid)
{
	SCOPED(host) host = { .has_tables = true, .core_pmus = 2 };
	host.machine.cpuid = cpuid;
	host.machine.paranoid = paranoid;
	vec_push(&host.pmus, { .name = "cpu_core", .path = "/none", .type = 4, .is_core = true });
	vec_push(&host.pmus, { .name = "cpu_atom", .path = "/none", .type = 8, .is_core = true });
	vec_push(&host.pmus, { .name = "other", .path = "/none", .type = 9 });
	struct event_list list = { .text = event };
	struct request request = { .event_lists = { &list, 1, 1 }, .levels = "" };
	SCOPED(plan) plan = { 0 };
	assert_ok(plan_resolve(&plan, &request, &host));
	errno = EACCES;
	OWNED(error) error = plan_explain_refusal(&plan, plan.events.at, error_os("refused"));
	return xstrdup(error->message);
}

/* Debian's patch, at the top of perf_event_open(), tests CAP_SYS_ADMIN. Ubuntu's does too. */
static void cap_perfmon_is_advised_only_where_it_helps(void **state UNUSED)
{
	static const char *const events[] = { "cs:u", "cs:k", "r20003c:u" };
	for (int paranoid = -1; paranoid <= 4; paranoid++) {
		for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
			AUTO_FREE char *advice = advice_for(events[i], INTEL, paranoid);
			assert_int_equal(strstr(advice, "CAP_PERFMON") != NULL, paranoid <= 2);
			assert_int_equal(strstr(advice, "root") != NULL, paranoid > 2);
		}
	}
}

/* ARCH_PERFMON_EVENTSEL_ANY is bit 21, and perf_allow_cpu() wants a paranoia of 0 or less. */
static void the_any_bit_needs_the_paranoia_of_a_whole_cpu(void **state UNUSED)
{
	static const struct {
		const char *event, *cpuid;
		bool has_bit;
	} cases[] = { { "r20003c:u", INTEL, true },
		      { "cpu_core/config=0x20003c/k", INTEL, true },
		      { "cpu_atom/r20003c/u", INTEL, true },
		      { "r10003c:u", INTEL, false },
		      { "r20003c:u", AMD, false },
		      { "other/config=0x200000/u", INTEL, false } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (int paranoid = 0; paranoid <= 2; paranoid++) {
			AUTO_FREE char *advice =
				advice_for(cases[i].event, cases[i].cpuid, paranoid);
			bool is_to_blame = cases[i].has_bit && paranoid > 0;
			assert_int_equal(strstr(advice, "paranoid=0, which") != NULL, is_to_blame);
			assert_int_equal(strstr(advice, "any bit") != NULL, is_to_blame);
			assert_int_equal(strstr(advice, "seccomp") != NULL, !is_to_blame);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cap_perfmon_is_advised_only_where_it_helps),
		cmocka_unit_test(the_any_bit_needs_the_paranoia_of_a_whole_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
