#!/bin/sh
# as_user.sh [--paranoid=N] COMMAND...: runs it as an ordinary user, by default at paranoid 2.
set -eu
paranoid=2
case $1 in --paranoid=*) paranoid=${1#*=} && shift ;; esac
mkdir -p /etc
echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
echo 'user:x:1000:' >/etc/group
echo "$paranoid" >/proc/sys/kernel/perf_event_paranoid
# shellcheck disable=SC2016 # The user's shell expands these.
exec su user -c 'PATH=$0 exec "$@"' -- "$PATH" "$@"
