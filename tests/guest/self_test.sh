#!/bin/sh
# self_test.sh WAY...: runs rec --self-test in each way, and keeps what it says in WAY.txt.
set -eu

# qemu translates code again at each new address, which is slow.
echo 0 >/proc/sys/kernel/randomize_va_space
# rec is alone in a folder of its own, where it would leave anything that it left.
mkdir -m 777 /tmp/alone
cp rec /tmp/alone
results=$PWD
cd /tmp/alone

check() {
	case $1 in
	root) ./rec --self-test ;;
	user) as_user.sh ./rec --self-test ;;
	forbidden) as_user.sh --paranoid=3 ./rec --self-test ;;
	low) MISCOUNT_PERCENT=80 LD_PRELOAD=$results/miscount.so ./rec --self-test ;;
	high) MISCOUNT_PERCENT=120 LD_PRELOAD=$results/miscount.so ./rec --self-test ;;
	esac
}

for way; do
	status=0
	check "$way" >/tmp/said 2>&1 || status=$?
	{ cat /tmp/said; echo "status $status"; } >"$results/$way.txt"
done
[ "$(ls -A)" = rec ]
