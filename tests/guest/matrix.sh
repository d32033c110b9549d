#!/bin/sh
# Does the jobs in root.jobs and user.jobs, for tests/matrix.
set -eu

# qemu translates code again at each new address, which would take most of the time.
echo 0 >/proc/sys/kernel/randomize_va_space
# The work of writing to the host's folder would be counted on every other CPU too.
results=$PWD
mkdir -m 777 /tmp/matrix
cp ./* /tmp/matrix
cd /tmp/matrix
PATH=$PWD:$PATH

[ ! -f root.jobs ] || ./jobs.sh root.jobs
[ ! -f user.jobs ] || ./as_user.sh ./jobs.sh user.jobs
cp ./*.out "$results"
