#!/bin/sh
# as_user.sh COMMAND...: runs it as an ordinary user, who may count their own tasks in user mode.
set -eu
mkdir -p /etc
echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
echo 'user:x:1000:' >/etc/group
echo 2 >/proc/sys/kernel/perf_event_paranoid
# shellcheck disable=SC2016 # The user's shell expands these.
exec su user -c 'PATH=$0 exec "$@"' -- "$PATH" "$@"
