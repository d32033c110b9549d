#!/bin/sh
# in_cgroup.sh NAME COMMAND...: runs the command in that cgroup.
set -eu
echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
shift
exec "$@"
