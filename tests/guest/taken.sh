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

pinned=instructions:uD
rec -q -o own.dat -e "$pinned,$pinned,$pinned,$pinned,$pinned,$pinned,$pinned" known loop 1000000

# halfway NAME EVENTS THEIRS: the command says when it is half way, and when it has done the rest.
halfway() {
	mkfifo "/tmp/$1.said" "/tmp/$1.told"
	rec -q -o "$1.dat" -e "$2" known pin 1 loop 20000000 wait 1 loop 20000000 wait 2 \
		>"/tmp/$1.said" <"/tmp/$1.told" &
	exec 3<"/tmp/$1.said" 4>"/tmp/$1.told"
	read -r _ <&3
	perf stat -o /dev/null -a -e "$3" -- sh -c 'echo >&4; read -r _ <&3'
	echo >&4
	wait
}
halfway all "$i,$i" "{$six}:D"
halfway one "$six" $pinned
halfway exclusive "$i,$i" instructions:uDe
halfway pinned "$pinned,$six,$i" "{$six}:D"
