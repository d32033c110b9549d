#!/bin/sh
# taken.sh: someone else pins counters on every CPU, before a run and during one.
set -eu
i=instructions:u
six="$i,$i,$i,$i,$i,$i"
on_two_cpus='known pin 0 loop 50000000 pin 1 loop 50000000'

# perf takes a command named rec for its own "record", so it is given a path.
beside() {
	pinned=$1
	shift
	perf stat -o /dev/null -a -e "{$pinned}:D" -- "$@"
}

# shellcheck disable=SC2086 # The steps are words.
{
	beside $i ./rec -o group.dat -e "{$six},cycles:u" $on_two_cpus
	beside $i ./rec -q -o wide.dat -a -e "{$six},cycles:u" $on_two_cpus
	beside "$six" ./rec -o none.dat -e "$i,cycles:u" $on_two_cpus
}

# The command says when it is half way, and again when it has done the rest.
mkfifo /tmp/said /tmp/told
rec -q -o during.dat -e "$i,$i" known pin 1 loop 50000000 wait 1 loop 50000000 wait 2 \
	>/tmp/said </tmp/told &
exec 3</tmp/said 4>/tmp/told
read -r _ <&3
beside "$six" sh -c 'echo >&4; read -r _ <&3'
echo >&4
wait
