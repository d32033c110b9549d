"""Hardware events, sockets and hotplug, in the emulated arm64 machine (Linux 6.1)."""
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    ROOT,
    SHARED,
    counts,
    metrics,
    needs,
    needs_plain_build,
    rep,
    rows,
    run,
    sql,
)
from machines import TABLES

GUEST = SHARED / "rig/guest"
pytestmark = [
    needs(GUEST.exists() and shutil.which("qemu-system-aarch64"), "the guest machine"),
    needs_plain_build,
]
ONE_CPU = dict(GUEST_SOCKETS="1", GUEST_CORES="1", GUEST_THREADS="1")
TWO_SOCKETS = dict(GUEST_SOCKETS="2", GUEST_CORES="2", GUEST_THREADS="1")
MANY = ",".join(["instructions:u"] * 12)


@pytest.fixture(scope="module")
def guest():
    build = BUILD.with_name("build-arm64")
    if not (build / "build.ninja").exists():
        run("meson", "setup", build, ROOT, "--cross-file", run(GUEST, "cross").stdout.strip())
    programs = ["rec", "tests/workloads/known", "tests/workloads/plain_reads"]
    run("ninja", "-C", build, *programs, timeout=1200)

    def boot(script, machine):
        for program in programs:
            shutil.copy(build / program, ".")
        result = run(
            GUEST,
            "run",
            ".",
            f"set -e; export PATH=$PWD:$PATH; {script}",
            env=os.environ | machine | {"GUEST_TIMEOUT": "280"},
            stdin=-3,
            status=None,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return boot


def test_on_one_cpu_instructions_agree_with_perf_and_threads_are_exact(guest):
    log = guest(
        # With the same environment, since the loader's work depends on it.
        (
            "W='known loop 1000000'; rec -e instructions:u $W;"
            " RECREP_CONTROL=@recrep-0123456789abcdef perf stat -x, -o perf.csv -e instructions:u"
            " $W;E='-e {instructions:u,cycles:u},page-faults'; W='known name small loop 1000000"
            ' & known name large loop 3000000; wait\';rec -o default.dat $E sh -c "$W"; rec'
            f' --ptrace -o threads.dat $E sh -c "$W";rec --per-thread -o mux.dat -e {MANY} sh -c'
            f" 'known name long loop 100000000; :'; rec -o weak.dat -e '{{{MANY}}}:W' known loop"
            " 50000000"
        ),
        ONE_CPU,
    )
    theirs = int(re.search(r"^(\d+),,instructions:u", Path("perf.csv").read_text(), re.M)[1])
    # perf adds its own folder to PATH, which costs the loader a few instructions.
    assert (
        counts()["instructions:u"] == pytest.approx(theirs, abs=1000)
        and rows()[0]["state"] == "exact"
    )
    by_name = counts("threads.dat", "--per-comm", "-e", "instructions:u", by="comm")
    assert by_name["large"] - by_name["small"] == pytest.approx(4000000, abs=20000)
    assert sum(by_name.values()) == counts("threads.dat")["instructions:u"]
    # This kernel has no exit records, so without ptrace only the total is known.
    assert log.count("rec --ptrace gets them") == 1 and "lost" not in log and "alive" not in log
    untraced = rows("default.dat", "--per-comm", "-e", "instructions:u")
    assert {row["comm"]: row["state"] for row in untraced if row["comm"] != "other"} == {
        name: "lagged" for name in ("sh", "small", "large")
    }
    assert [row["count"] for row in untraced if row["comm"] == "other"] == [
        pytest.approx(sum(by_name.values()), rel=0.01)
    ]
    estimates = [row for row in rows("mux.dat", "--per-comm") if row["comm"] == "long"]
    assert {row["state"] for row in estimates + rows("weak.dat")} == {"scaled"}
    assert [row["count"] for row in estimates] == [pytest.approx(2e8, rel=0.03)] * 12


def test_attaching_without_exit_records_keeps_totals_and_names(guest):
    log = guest(
        (
            "await() { while [ ! -s $1 ]; do sleep 0.1; done; echo; };attach() { await $1 | known"
            " wait 1 $2 > $1.ready & await $1.ready; rec -o $1 -e instructions:u -p $!; };attach"
            " alone.dat 'loop 1000000'; attach forks.dat 'threads 3 loop 1000000'"
        ),
        ONE_CPU,
    )
    assert log.count("rec --ptrace gets them") == 1 and "lost" not in log
    assert [(row["count"], row["state"]) for row in rows("alone.dat", "--per-thread")] == [
        (pytest.approx(2e6, rel=0.02), "exact")
    ]
    by_name = counts("forks.dat", "--per-comm", by="comm")
    assert set(by_name) == {"known", "w0", "w1", "w2", "other"}
    assert by_name["other"] == pytest.approx(2e6, rel=0.05)


def test_regions_are_read_through_the_page(guest):
    log = guest(
        "sysctl -w kernel.perf_user_access=1; rec --self-test; plain_reads 0 1 2;"
        "W='known begin loop loop 1000000 end'; rec --regions -I 0 -e instructions:u $W;"
        # perf stat takes a bare "rec" for its own subcommand, record.
        "for n in 1 1000; do perf stat -x, -e syscalls:sys_enter_read -o reads$n ./rec -q -o"
        " /dev/null --regions -I 0 -e instructions:u known empty-regions $n; done;rec --regions -o"
        f" mux.dat -e {MANY} known begin loop loop 100000000 end",
        ONE_CPU,
    )
    assert re.findall(r"^(ok|skipped|FAILED) ", log, re.M) == ["ok", "ok", "skipped"]
    assert re.findall(r"^(\d) \d+ \d+ \d+", log, re.M) == ["1", "0", "1"]
    ((overhead,),) = sql("select number from marks where kind = 'region-cost'")
    # The workload itself looks up the next steps, and reads the number, inside the region.
    assert (
        0 < counts("--per-region", by="region")["loop"] - 2000000 - overhead < 3000
        and overhead < 500
    )
    few, many = (
        int(re.search(r"^(\d+),", Path(f"reads{n}").read_text(), re.M)[1]) for n in (1, 1000)
    )
    assert many - few < 10
    assert [row["count"] for row in rows("mux.dat", "--per-region") if row["region"] == "loop"] == [
        pytest.approx(2e8, rel=0.1)
    ] * 12


def test_sockets_cgroups_pinned_readers_and_hotplug(guest):
    guest(
        (
            f"rec -a -I 50 -e {MANY} known pin 2 loop 100000000;cd /sys/fs/cgroup; mkdir a b; cd -;"
            ' in_cgroup() { echo "echo 0 > /sys/fs/cgroup/$1/cgroup.procs; exec known loop $2";'
            ' };rec -o cgroups.dat -e instructions:u --for-each-cgroup a,b sh -c "taskset 1 sh -c'
            " '$(in_cgroup a 5000000)'; taskset 8 sh -c '$(in_cgroup b"
            " 20000000)'\";CALLS='taskset 8 dd if=/dev/zero of=/dev/null bs=77 count=500';"
            " E='-e syscalls:sys_enter_write --filter count==77';for how in user syscall; do rec"
            " -a -I 5 -o $how.dat --read=$how $E $CALLS;"
            ' done;ON=/sys/devices/system/cpu/cpu3/online; REPLUG="$CALLS; echo 0 > $ON; sleep'
            ' 0.3; echo 1 > $ON; sleep 0.3; $CALLS";rec -a -o plug.dat -e cpu-clock,cycles $E sh'
            ' -c "$REPLUG"; echo 0 > $ON; rec -o late.dat $E sh -c "echo 1 > $ON; $REPLUG"'
        ),
        TWO_SOCKETS,
    )
    busy = [row for row in rows("--per-socket") if row["socket"] == 1]
    assert {row["state"] for row in busy} == {"scaled"} and sum(
        row["val"] for row in busy
    ) == pytest.approx(6 * 2e8, rel=0.05)
    assert sum(row["count"] for row in busy) / 12 == pytest.approx(2e8, rel=0.25)
    assert sum(row["count"] or 0 for row in rows("--per-socket")) == sum(counts().values())
    assert sql("select read_method from recordings") == [("pinned syscall",)]
    by_socket = counts("cgroups.dat", "--per-socket", by=("cgroup", "socket"))
    assert (by_socket["a", 1], by_socket["b", 0]) == (0, 0) and 1e7 < by_socket[
        "a", 0
    ] < 4e7 < by_socket["b", 1]
    assert [counts(f"{how}.dat") for how in ("user", "syscall")] == [
        {"syscalls:sys_enter_write": 500}
    ] * 2
    assert sql("select kind, number from marks", "plug.dat") == [
        ("cpu-offline", 3),
        ("cpu-online", 3),
    ]
    for path in "plug.dat", "late.dat":
        assert counts(path, "--per-cpu", "-e", "syscalls:*", by="cpu") == {
            0: 0,
            1: 0,
            2: 0,
            3: 1000,
        }


def test_metrics_recorded_there_are_shown_here_with_no_tables(guest):
    for path in "arm64/arm/neoverse-n1", "common":
        shutil.copytree(TABLES / path, f"tables/{path}", copy_function=shutil.copyfile)
    for path in TABLES.glob("arm64/*.*"):
        shutil.copyfile(path, f"tables/arm64/{path.name}")
    guest("rec --tables tables -M ipc,backend_stalled_cycles known loop 10000000", ONE_CPU)
    run("chmod", "-R", "u+w", "tables")
    shutil.rmtree("tables")
    assert (metrics()["ipc"], metrics()["backend_stalled_cycles"]) == (
        pytest.approx(1, abs=0.01),
        0,
    )
    assert "ipc" in rep().stdout
