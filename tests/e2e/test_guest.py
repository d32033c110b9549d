"""Hardware events, sockets and hotplug, in the emulated arm64 machine (Linux 6.1)."""
import re
import shutil
from pathlib import Path

import pytest
from guest_machine import boot, needs_guest, shape
from harness import counts, metrics, needs_plain_build, rep, rows, run, sql
from machines import TABLES
from shapes import assert_same_shapes

pytestmark = [needs_guest, needs_plain_build]
ONE_CPU = shape()
TWO_SOCKETS = shape(sockets=2, cores=2)
MANY = ",".join(["instructions:u"] * 12)


def test_on_one_cpu_instructions_agree_with_perf_and_threads_are_exact():
    log = boot("instructions.sh", MANY, machine=ONE_CPU)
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


def test_attaching_without_exit_records_keeps_totals_and_names():
    log = boot("attach.sh", machine=ONE_CPU)
    assert log.count("rec --ptrace gets them") == 1 and "lost" not in log
    assert [(row["count"], row["state"]) for row in rows("alone.dat", "--per-thread")] == [
        (pytest.approx(2e6, rel=0.02), "exact")
    ]
    by_name = counts("forks.dat", "--per-comm", by="comm")
    assert set(by_name) == {"known", "w0", "w1", "w2", "other"}
    assert by_name["other"] == pytest.approx(2e6, rel=0.05)


def test_regions_are_read_through_the_page():
    log = boot("regions.sh", MANY, machine=ONE_CPU)
    assert re.findall(r"^(ok|skipped|FAILED) ", log, re.M) == ["ok", "ok", "skipped"] + ["ok"] * 10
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


def test_sockets_cgroups_pinned_readers_and_hotplug():
    boot("sockets.sh", MANY, machine=TWO_SOCKETS)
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


def test_metrics_recorded_there_are_shown_here_with_no_tables():
    for path in "arm64/arm/neoverse-n1", "common":
        shutil.copytree(TABLES / path, f"tables/{path}", copy_function=shutil.copyfile)
    for path in TABLES.glob("arm64/*.*"):
        shutil.copyfile(path, f"tables/arm64/{path.name}")
    boot("metrics.sh", machine=ONE_CPU)
    run("chmod", "-R", "u+w", "tables")
    shutil.rmtree("tables")
    assert (metrics()["ipc"], metrics()["backend_stalled_cycles"]) == (
        pytest.approx(1, abs=0.01),
        0,
    )
    assert "ipc" in rep().stdout


def test_recstat_prints_hardware_counts_as_perf_does():
    boot("recstat.sh", MANY, machine=TWO_SOCKETS)

    def printed(name):
        return [Path(f"{name}.{who}").read_text() for who in ("perf", "ours")]

    for name in "fits", "many", "sockets", "cores":
        assert_same_shapes(*printed(name))
    theirs, ours = (re.findall(r"(\d+) +instructions:u", text) for text in printed("fits"))
    # With several emulated CPUs, perf's count varies by some thousands from run to run.
    assert int(ours[0]) == pytest.approx(int(theirs[0]), rel=0.005)
    estimates = re.findall(r"(\d+) +instructions:u +\(\d\d\.\d\d%\)$", printed("many")[1], re.M)
    assert [int(count) for count in estimates] == [pytest.approx(2e8, rel=0.05)] * 12
    theirs, ours = (text.splitlines()[3:5] for text in printed("metrics"))
    # Here perf 6.1 leaves its own heading blank.
    assert ours[0].split() == ["GHz", "insn", "per", "cycle"]
    assert [len(word) for word in ours[1].split()] == [len(word) for word in theirs[1].split()]
    assert re.fullmatch(r"20\d{6},,instructions:u,\d+,100.00,,\n", Path("user.ours").read_text())
    # Only the second loop, and the start of two programs, come after the event is enabled.
    for text in printed("alone"):
        assert 2e7 < int(re.search(r"(\d+),,instructions:u", text)[1]) < 2.2e7
        assert "<not counted>,,cycles:u" in text
    assert "must take turns" in Path("refused.ours").read_text()
