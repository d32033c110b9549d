/*
 * What Linux has gained since the headers of 5.10, and glibc's list of calls since 2.31. The
 * numbers are the kernel's ABI, so a build on an old system still uses all that a newer kernel
 * offers.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

/* Newer headers have it in an enum, which the preprocessor cannot see. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11

/* Calls since pidfd_send_signal() are in the same order on every architecture. */
#ifndef SYS_openat2
#define SYS_openat2 (SYS_pidfd_open + 3)
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 (SYS_pidfd_open + 5)
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 (SYS_pidfd_open + 7)
#endif

/* Old headers mask a type's kind to four bits, and so take the newer kinds for others. */
#define LINUX_BTF_KIND(info) ((info) >> 24 & 0x1f)
enum { LINUX_BTF_KIND_DECL_TAG = 17, LINUX_BTF_KIND_ENUM64 = 19 };

/* A struct bpf_prog_info, as far as the field that Linux 5.12 added. */
struct linux_prog_info {
	__u64 older_fields[26];
	__u64 recursion_misses;
};
