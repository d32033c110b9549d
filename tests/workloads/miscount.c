/* Preloaded, it makes each read() of a perf_event group give MISCOUNT_PERCENT of its counts. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* From <unistd.h>, where a fortified build would define read() inline. */
ssize_t read(int fd, void *buffer, size_t size);
long syscall(long number, ...);

ssize_t read(int fd, void *buffer, size_t size)
{
	enum { FIRST_VALUE = 3 }; /* After nr, ena and run. */
	ssize_t got = syscall(SYS_read, fd, buffer, size);
	int saved = errno;
	const char *percent = getenv("MISCOUNT_PERCENT");
	uint64_t id, *words = buffer;
	if (got > 0 && percent && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
		for (size_t i = FIRST_VALUE; i < (size_t)got / sizeof(*words); i++)
			words[i] = words[i] * strtoul(percent, NULL, 10) / 100;
	errno = saved;
	return got;
}
