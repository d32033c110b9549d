"""More events than counters, and counters that others hold, in the emulated arm64 machine."""
from pathlib import Path

import pytest
from guest_machine import boot, every_kernel, kernel_param, needs_kernel, shape
from harness import counts, needs_plain_build, rep, rows, sql

pytestmark = needs_plain_build
FEW, MANY = (",".join(["instructions:u"] * copies) for copies in (4, 12))
# A fork can keep a CPU from being read at a tick, and the bins on both sides of it are then lagged.
STATES_OF_TICKS_THAT_WERE_READ = """
    with late as (select time_ns from gaps where kind = 'late-read')
    select distinct state from deltas
    where not (state = 'lagged' and (start_ns in late or end_ns in late))
"""


def estimate_of(instructions):
    """Forks and exits take long in the guest, and put perf's estimates 15% off too."""
    return about(instructions, 0.25)


def about(instructions, within=0.05):
    return pytest.approx(instructions, rel=within)


def hardware(path, *flags):
    return rows(path, "-e", "instructions*", *flags)


def states(found):
    return {row["state"] for row in found}


def check_default(log):
    # A reader that knows of no unbound groups must refuse that file, and only that.
    assert [Path(name).read_bytes()[16] for name in ("default.dat", "fit.dat")] == [1, 0]
    assert (
        "take turns on the counters" in log and "fitted=no" in rep("default.dat", "--info").stdout
    )
    found = hardware("default.dat", "--per-socket")
    assert [(row["socket"], row["count"]) for row in found] == [(None, estimate_of(1.8e8))] * 12
    assert {row["comm"] for row in hardware("default.dat", "--per-comm")} == {"other"}
    assert set(counts("default.dat", "--per-socket", "-e", "page-faults", by="socket")) == {0, 1}


def check_threads(path):
    by_name = counts(path, "--per-comm", by=("comm", "name"))
    for name, total in counts(path).items():
        assert by_name["small", name] == estimate_of(6e7)
        assert by_name["large", name] == estimate_of(1.2e8)
        assert total == estimate_of(1.8e8)
    assert not {"exact", "idle"} & states(
        row for row in rows(path, "--per-comm") if row["comm"] in ("small", "large")
    )


@every_kernel
def test_what_fits_is_never_scaled_and_what_does_not_is_estimated_honestly(kernel):
    log = boot("turns.sh", FEW, MANY, machine=shape(sockets=2, cores=2) | {"GUEST_KERNEL": kernel})
    check_default(log)
    check_threads("traced.dat")
    check_threads("chosen.dat")
    brief = rows("brief.dat")
    assert "idle" not in states(brief)
    assert all(row["count"] == about(1.1e6, 0.1) for row in brief if row["state"] == "exact")
    for row in rows("brief_children.dat"):
        assert row["state"] != "exact" or row["count"] >= 6e6
    found = rows("brief_children.dat", "--per-comm", "--per-socket")
    assert [(row["comm"], row["socket"]) for row in found] == [("other", None)] * 12
    assert [row["count"] for row in hardware("mixed.dat")] == [about(2.1e6, 0.1)] * 2
    assert states(rows("exclusive.dat")) == {"exact"}
    for path, truth in ("fit.dat", 4.2e7), ("attached.dat", 1e8):
        assert [row["count"] for row in rows(path)] == [about(truth)] * 4
        assert set(sql(STATES_OF_TICKS_THAT_WERE_READ, path)) == {("exact",), ("idle",)}
        assert "fitted=yes" in rep(path, "--info").stdout
    # A CPU is read at a tick only if the command has been there; and at the first and the last.
    (stored,), (moved,) = sql(
        "select count(*) from reads where event = 0 and kind = 'tick' union all "
        "select count(*) from deltas where name = 'instructions:u' and run > 0",
        "fit.dat",
    )
    assert moved <= stored <= 1.2 * moved + 2 * 4


@every_kernel
def test_counters_that_others_have_pinned_are_noticed(kernel):
    log = boot("taken.sh", machine=shape(cores=2) | {"GUEST_KERNEL": kernel})
    assert "the group of instructions:u got no counters" in log
    for path in "group.dat", "wide.dat":
        assert [row["count"] for row in rows(path)] == [about(2e8, 0.3)] * 7
    assert "instructions:u is not supported: it got no counter in a test run" in log
    assert [(row["count"], row["state"]) for row in rows("none.dat")] == [
        (None, "not-supported"),
        (about(2e8), "exact"),
    ]
    assert [row["state"] for row in rows("own.dat")] == ["exact"] * 6 + ["not-counted"]
    assert [(row["val"], row["count"], row["state"]) for row in rows("all.dat")] == [
        (about(4e7), about(8e7), "scaled")
    ] * 2
    for name in "all", "one", "exclusive", "unread", "child", "traced", "pinned":
        for row in rows(f"{name}.dat"):
            assert row["count"] == estimate_of(8e7), name
            assert row["state"] == "scaled" or (name == "one" and row["val"] == about(8e7)), name


@pytest.mark.parametrize("kernel", [kernel_param("5.10"), kernel_param("6.1")])
def test_a_child_that_exits_during_a_read_is_counted_once(kernel):
    boot("exits.sh", FEW, machine=shape(cores=2) | {"GUEST_KERNEL": kernel})
    assert "went backwards" not in rep("exits.dat").stderr
    found = rows("exits.dat")
    assert states(found) == {"exact"} and len({row["count"] for row in found}) == 1


@every_kernel
def test_counts_that_go_missing_lower_the_rows(kernel):
    boot("gaps.sh", machine=shape(cores=2) | {"GUEST_KERNEL": kernel})
    assert states(rows("plain.dat")) == {"exact"}
    for path in "inherit.dat", "ptrace.dat", "witness.dat":
        assert [(row["count"], row["state"]) for row in rows(path)] == [
            (about(4e6, 0.3), "partial")
        ]
    for path in "inherit.dat", "ptrace.dat":
        found = rows(path, "--per-comm")
        assert [row["comm"] for row in found if row["state"] == "partial"] == ["secret"]
    found = {
        row["region"]: (row["count"], row["state"]) for row in rows("cgroup.dat", "--per-region")
    }
    assert found == {"(none)": (0, "partial"), "back": (about(2e7), "exact")}
    assert [row["state"] for row in rows("plug.dat", "--per-cpu")] == ["exact", "partial"]
    assert rows("plug.dat", "--ticks")[-1]["state"] == "exact"


@needs_kernel("6.12")
def test_a_tickless_cpu_is_not_throttled_and_a_profiler_finds_locked_memory():
    settings = {"GUEST_KERNEL": "6.12", "GUEST_APPEND": "nohz_full=1"}
    boot("neighbours.sh", machine=shape(cores=2) | settings)
    assert ("throttled",) not in sql("select kind from marks", "tickless.dat")
    assert counts("tickless.dat")["instructions:u"] == about(8e8)
