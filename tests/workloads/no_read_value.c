/*
 * Preloaded, it refuses BPF programs that begin with a call of bpf_perf_event_read_value(), as some
 * kernels refuse any that call it. It creates /tmp/refused when it does.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool begins_with_the_call(const union bpf_attr *attr)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel takes it. */
	const struct bpf_insn *code = (const void *)attr->insns;
	return code->code == (BPF_JMP | BPF_CALL) && code->imm == BPF_FUNC_perf_event_read_value;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is reserved. */
long syscall(long number, ...)
{
	void *words[6];
	va_list arguments;
	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);
	if (number == SYS_bpf && (int)(long)words[0] == BPF_PROG_LOAD &&
	    begins_with_the_call(words[1])) {
		close(creat("/tmp/refused", 0666));
		errno = EINVAL;
		return -1;
	}
	__typeof__(syscall) *call = dlsym(RTLD_NEXT, "syscall");
	return call(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
