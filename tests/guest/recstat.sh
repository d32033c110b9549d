#!/bin/sh
# recstat.sh MANY: the same flags for perf stat and recstat, with hardware events.
# MANY lists more events than the PMU has counters.
set -eu
many=$1

# both NAME ARGS...: leaves NAME.perf and NAME.ours.
both() {
	name=$1
	shift
	perf stat "$@" 2>"$name.perf"
	recstat "$@" 2>"$name.ours"
}

fits=task-clock,cycles:u,instructions:u
both fits -e $fits known loop 10000000
both many -e "$many" known loop 100000000
both sockets -a --per-socket -x, -e cpu-clock,cycles,instructions known loop 10000000
both cores -a --per-core -I 60000 -e cpu-clock,cycles,instructions known loop 10000000
both metrics --metric-only -e $fits known loop 10000000
as_user.sh recstat -x, -e instructions known loop 10000000 2>user.ours

# The shared folder cannot hold a FIFO.
mkfifo /tmp/ctl /tmp/ack
control=--control=fifo:/tmp/ctl,/tmp/ack
steps='known loop 30000000
echo enable instructions:u >/tmp/ctl; head -c5 /tmp/ack >/dev/null
known loop 10000000'
both alone -x, -D -1 $control -e instructions:u,cycles:u sh -c "$steps"
recstat -x, -D -1 $control -e "$many" sh -c "$steps" 2>refused.ours
