/* What kind of CPU this is, spelt as vendor tables spell it. */
#include "common/file.h"
#include "common/text.h"
#include "record/host/host.h"

#if defined(__x86_64__)
#include <cpuid.h>

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

static struct leaf read_leaf(uint32_t number)
{
	struct leaf leaf;
	__cpuid(number, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	return leaf;
}

/* Only Intel says: as a ratio to its crystal, or else in the model name. */
static uint64_t tsc_hz(uint32_t highest_leaf, const char *model)
{
	enum { TSC_LEAF = 0x15 };
	struct leaf tsc = highest_leaf >= TSC_LEAF ? read_leaf(TSC_LEAF) : (struct leaf){ 0 };
	if (tsc.eax && tsc.ebx && tsc.ecx)
		return (uint64_t)tsc.ecx * tsc.ebx / tsc.eax;
	const char *speed = strstr(model, "@ ");
	return speed ? (uint64_t)(strtod(speed + 2, NULL) * 1e3 + 0.5) * 1000000 : 0;
}

static void ask_the_cpu(struct host *host)
{
	struct leaf vendor = read_leaf(0), brand[3];
	uint32_t version = read_leaf(1).eax;
	uint32_t family = version >> 8 & 0xf, model = version >> 4 & 0xf;
	model |= family >= 6 ? (version >> 16 & 0xf) << 4 : 0;
	family += family == 0xf ? version >> 20 & 0xff : 0;
	const uint32_t name[] = { vendor.ebx, vendor.edx, vendor.ecx };
	host->machine.cpuid = pool_printf(&host->pool, "%.12s-%u-%X-%X", (const char *)name, family,
					  model, version & 0xf);
	for (uint32_t i = 0; i < ARRAY_SIZE(brand); i++)
		brand[i] = read_leaf(0x80000002 + i);
	host->machine.model =
		text_trim(pool_strndup(&host->pool, (const char *)brand, sizeof(brand)));
	if (text_starts_with(host->machine.cpuid, "GenuineIntel"))
		host->machine.tsc_hz = tsc_hz(vendor.eax, host->machine.model);
}
#else
static void ask_the_cpu(struct host *host UNUSED)
{
}
#endif

void host_identify_cpu(struct host *host)
{
	const char *midr =
		file_text(&host->pool, "%s/devices/system/cpu/cpu%d/regs/identification/midr_el1",
			  host->sysfs, machine_online(&host->machine, &host->pool).at[0]);
	if (midr)
		host->machine.cpuid = midr;
	else
		ask_the_cpu(host);
}
