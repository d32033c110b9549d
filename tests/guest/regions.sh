#!/bin/sh
# regions.sh MANY: reads counters from user space, and counts the system calls that this takes.
# MANY lists more events than the PMU has counters.
set -eu
many=$1

sysctl -w kernel.perf_user_access=1
rec --self-test
plain_reads 0 1 2
rec --regions -I 0 -e instructions:u known begin loop loop 1000000 end

for regions in 1 1000; do
	# perf stat takes a bare "rec" for its own subcommand, record.
	perf stat -x, -e syscalls:sys_enter_read -o "reads$regions" \
		./rec -q -o /dev/null --regions -I 0 -e instructions:u known empty-regions "$regions"
done

rec --regions -o mux.dat -e "$many" known begin loop loop 100000000 end
