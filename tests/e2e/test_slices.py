"""Recordings with slices, made up so that every number is plain arithmetic."""
import re
from pathlib import Path

import made_up
import pytest
from costs import cost_of, needs_costs
from harness import (
    BUILD,
    counts,
    metrics,
    rep,
    results,
    rows,
    run,
    sql,
    threaded,
)
from made_up import GAP, GAP_END, MARK, MIXED, NEVER_MULTIPLEXED, S, Sliced
from reference import recording as fmt


def plain(*names, **fields):
    """One software event, and a process for each name."""
    made = Sliced(**fields)
    made.groups([made.event("x", flags=NEVER_MULTIPLEXED)])
    for id, name in enumerate(names, 1):
        made.thread(S, id, comm=name, cgroup="/")
    return made


def multiplexed(*names):
    made = Sliced()
    made.groups([made.event("m", flags=made_up.MULTIPLEXED)])
    for id, name in enumerate(names, 1):
        made.thread(S, id, comm=name)
    return made


def ran(count):
    return count, 10, 10


def table(*args, keys, **how):
    """The count and state of each row, by the values of some columns."""
    found = rows(*args, **how)
    by_key = {
        tuple(row[key] for key in keys.split()): (row["count"], row["state"]) for row in found
    }
    assert len(by_key) == len(found)
    return by_key


def test_each_thread_has_its_own_on_each_cpu_at_each_tick():
    made = plain("a", "b")
    made.work(S, 1, ran(1))
    made.work(S, 2, ran(20))
    made.work(2 * S, 1, ran(300), cpu=1)
    made.work(5 * S, 1, ran(4000))
    made.write(ticks_per_block=2)
    assert results() == [(4321, "exact")]
    assert results("--per-thread", by="comm") == {"a": (4301, "exact"), "b": (20, "exact")}
    assert table("--per-thread", "--per-cpu", "--ticks", keys="end_ns cpu comm") == {
        (S, 0, "a"): (1, "exact"),
        (S, 0, "b"): (20, "exact"),
        (2 * S, 1, "a"): (300, "exact"),
        (5 * S, 0, "a"): (4000, "exact"),
    }
    assert results("-t", 101, "-C", 0) == [(4001, "exact")]
    assert results("--per-comm", "--time", "1,2", by="comm")["a"] == (300, "exact")


def test_a_thread_has_its_last_name_within_the_bin():
    made = plain("sh")
    made.work(S, 1, ran(1))
    made.thread(2 * S, 1, comm="cc1")
    made.work(2 * S, 1, ran(2))
    made.forget(2 * S, 1)
    made.tick(3 * S)
    made.write()
    assert results("--per-comm", by="comm") == {"cc1": (3, "exact")}
    assert results("--per-comm", "--ticks", by="comm") == {"sh": (1, "exact"), "cc1": (2, "exact")}


def test_a_process_that_execs_after_its_threads_ended_has_one_row():
    made = plain("java")
    for id in 2, 3:
        made.thread(S, id, comm=f"gc{id}", process=1)
        made.work(S, id, ran(10**id))
        made.forget(S, id)
    made.thread(2 * S, 1, comm="sh")
    made.work(2 * S, 1, ran(1))
    made.write()
    assert table("--per-process", keys="pid comm") == {(101, "sh"): (1101, "exact")}
    assert table("--per-process", "-t", 103, keys="pid comm") == {(101, "sh"): (1000, "exact")}


def test_a_reused_tid_is_another_row():
    made = plain("a")
    made.work(S, 1, ran(1))
    made.forget(S, 1)
    made.thread(2 * S, 2, comm="a", pid=101, tid=101)
    made.work(2 * S, 2, ran(2))
    assert results(made.write(), "--per-thread") == [(1, "exact"), (2, "exact")]


@pytest.mark.parametrize("counts_cpus", [0, 1])
def test_in_a_total_of_tasks_a_thread_that_never_ran_has_a_row(counts_cpus):
    made = plain("busy", "asleep", "gone", counts_cpus=counts_cpus)
    made.forget(S, 3)
    for time in 1, 2, 3:
        made.work(time * S, 1, ran(1))
    made.write()
    idle = {} if counts_cpus else {"asleep": (0, "idle"), "gone": (0, "idle")}
    assert results("--per-thread", by="comm") == {"busy": (3, "exact")} | idle
    idle.pop("gone", None)
    assert results("--per-thread", "--time", "2,", by="comm") == {"busy": (1, "exact")} | idle


@pytest.mark.parametrize("has, typed", [("cpu-clock", "task-clock"), ("task-clock", "cpu-clock")])
def test_whoever_names_the_wrong_clock_is_told_the_right_one(has, typed):
    made = Sliced()
    made.groups([made.event(has), made.event("wait-clock")])
    made.thread(S, 1, comm="a")
    made.write()
    assert rep("-e", typed, status=1).stderr.endswith(f"CPU time was recorded as {has}\n")


def test_a_table_says_why_a_row_that_it_shows_is_mixed():
    made = plain("a", "b")
    made.work(S, 1, ran(10))
    made.work(S, 2, ran(1), flags=MIXED)
    made.write()
    assert "went unseen" in rep("--per-comm").stderr
    for flags in [], ["--comm", "a"], ["--per-comm", "--top", 1]:
        assert rep(*flags).stderr == ""


def test_a_mixed_slice_lowers_only_the_rows_that_hold_it():
    made = plain("a", "b", "c")
    made.work(S, 1, ran(1))
    made.work(2 * S, 1, ran(10), flags=MIXED)
    made.work(2 * S, 2, (0, 0, 0), flags=MIXED)
    made.work(2 * S, 3, ran(100))
    made.work(2 * S, 1, ran(1000), cpu=1)
    made.note(GAP, S, number=1, reach=1, series=[0], text="a switch went unseen")
    made.note(GAP_END, 2 * S, number=1)
    made.write()
    assert table("--per-thread", "--per-cpu", "--ticks", keys="end_ns cpu comm") == {
        (S, 0, "a"): (1, "exact"),
        (2 * S, 0, "a"): (10, "partial"),
        (2 * S, 0, "b"): (0, "partial"),
        (2 * S, 0, "c"): (100, "exact"),
        (2 * S, 1, "a"): (1000, "exact"),
    }
    assert results("--per-cpu", by="cpu") == {0: (111, "partial"), 1: (1000, "exact")}
    assert results("-p", 103) == [(100, "exact")]


def test_a_seek_passes_brief_gaps_only_outside_the_window():
    made = plain("a")
    for second in range(1, 31):
        made.work(second * S, 1, ran(1))
    for number, second in enumerate([5, 17], 1):
        made.note(GAP, second * S + 1, number=number, reach=1, series=[0], text="unseen")
        made.note(GAP_END, (second + 1) * S, number=number)
    made.write(ticks_per_block=1, blocks_per_span=2)
    assert results() == [(30, "partial")]
    assert results("--time", "12,28") == [(16, "partial")]
    assert results("--time", "17,18") == [(1, "partial")]
    outside = rep("--time", "10,14", "--format=csv")
    assert ",exact" in outside.stdout and "unseen" not in outside.stderr


@pytest.mark.parametrize("thread", [None, 77], ids=["not kept", "unknown"])
def test_what_no_known_thread_claims_is_other_and_may_be_anyones(thread):
    made = plain("a")
    made.work(S, 1, ran(1))
    made.work(S, 1, ran(20), cpu=1)
    made.work(S, thread, ran(300))
    made.work(2 * S, 1, ran(4000))
    made.write()
    assert table("--per-thread", "--per-cpu", "--ticks", keys="end_ns cpu comm") == {
        (S, 0, "a"): (1, "partial"),
        (S, 0, "other"): (300, "partial"),
        (S, 1, "a"): (20, "exact"),
        (2 * S, 0, "a"): (4000, "exact"),
    }
    assert results("-p", 101) == [(4021, "partial")]
    assert results() == [(4321, "exact")]


def test_a_cell_with_no_counter_borrows_from_its_thread_and_then_from_the_others():
    made = multiplexed("a", "b", "c")
    made.work(S, 1, (100, 20, 10))
    made.work(S, 1, (0, 7, 0), cpu=1)
    made.work(S, 2, (500, 10, 10))
    made.work(S, 3, (0, 3, 0), cpu=1)
    made.forget(S, 3)
    made.work(2 * S, 2, (0, 5, 0))
    made.write()
    first = "--time", ",1"
    assert table("--per-thread", "--per-cpu", *first, keys="cpu comm") == {
        (0, "a"): (200, "scaled"),
        (1, "a"): (70, "scaled"),
        (0, "b"): (500, "exact"),
        (1, "c"): (90, "scaled"),
    }
    assert results("--per-comm", "-C", 1, *first, by="comm")["a"] == (70, "scaled")
    assert results("--per-cpu", *first, by="cpu") == {0: (900, "scaled"), 1: (300, "scaled")}
    assert results("--per-comm", "--time", "1,", by="comm")["b"] == (None, "not-counted")


@pytest.mark.parametrize(
    "run, unit, count",
    [(10, 1, 1 + 90 * 100), (30, 1, 3), (10, S // 1000, 10)],
    ids=["glimpse", "half-its-share", "whole-turns"],
)
def test_a_cell_with_only_a_glimpse_borrows_for_the_rest_of_its_time(run, unit, count):
    made = multiplexed("a")
    made.work(S, 1, (50000 - 1, 900 * unit, (500 - run) * unit))
    made.work(S, 1, (1, 100 * unit, run * unit), cpu=1)
    made.write()
    for flags in [], ["--per-thread"], ["-C", 1]:
        assert results("--per-cpu", *flags, by="cpu")[1] == (count, "scaled")


def test_phases_split_threads():
    made = plain("a", "b")
    for time, phase in enumerate(["load", "query", "load"]):
        made.note(MARK, time * S, text=phase)
        made.work((time + 1) * S, 1, ran(10**time))
    made.work(3 * S, 2, ran(5))
    made.forget(3 * S, 2)
    made.tick(4 * S)
    found = rows(made.write(), "--per-thread", "--per-region")
    assert {(row["comm"], row["region"]): (row["count"], row["entries"]) for row in found} == {
        ("a", "load"): (101, 2),
        ("a", "query"): (10, 1),
        ("b", "load"): (5, 2),
        ("b", "query"): (0, 1),
    }


def test_a_thread_that_moves_between_cgroups_counts_in_each():
    made = plain("a")
    made.work(S, 1, ran(1))
    made.thread(2 * S, 1, cgroup="web")
    made.work(2 * S, 1, ran(20), cgroup="/")
    made.work(2 * S, 1, ran(300))
    made.thread(3 * S, 1, cgroup="/")
    made.work(3 * S, 1, ran(4000))
    assert results(made.write(), "--per-cgroup", by="cgroup") == {
        "/": (4021, "exact"),
        "web": (300, "exact"),
    }


def test_under_rec_g_a_thread_has_rows_only_for_the_cgroups_that_it_was_in():
    made = Sliced(counts_cpus=1)
    made.groups(*([made.event("x", flags=NEVER_MULTIPLEXED, cgroup=name)] for name in "ab"))
    made.thread(S, 1, comm="in a", cgroup="a")
    made.thread(S, 2, comm="in b", cgroup="b")
    made.work(S, 1, ran(1), (0, 0, 0))
    made.work(S, 2, (0, 0, 0), ran(2))
    assert table(made.write(), "--per-comm", keys="comm cgroup") == {
        ("in a", "a"): (1, "exact"),
        ("in b", "b"): (2, "exact"),
    }


def test_a_cpu_that_comes_back_adds_to_its_rows():
    made = plain("a")
    made.work(S, 1, ran(1), cpu=1)
    made.groups([0], cpus=[1])
    made.work(2 * S, 1, ran(20), cpu=1)
    assert table(made.write(), "--per-comm", "--per-cpu", keys="cpu comm") == {
        (1, "a"): (21, "exact")
    }


def test_a_series_with_no_slices_is_nobodys():
    made = plain("a", counts_cpus=1)
    made.series(made.event("imc", flags=made_up.UNCORE), (7, S, S))
    made.work(S, 1, ran(1))
    assert table(made.write(), "--per-comm", keys="name comm") == {
        ("x", "a"): (1, "exact"),
        ("imc", None): (7, "exact"),
    }
    assert results("-p", 101, by="name") == {"x": (1, "exact")}


def test_a_gap_over_a_cpu_lowers_all_of_its_threads():
    made = plain("a", "b")
    made.work(S, 1, ran(1))
    made.work(S, 2, ran(2), cpu=1)
    made.note(GAP, 0, number=1, series=[0], text="it went offline")
    assert table(made.write(), "--per-comm", "--per-cpu", keys="cpu comm") == {
        (0, "a"): (1, "partial"),
        (0, "other"): (0, "partial"),
        (1, "b"): (2, "exact"),
    }


def test_what_one_host_lost_lowers_the_sum_of_hosts():
    whole, flawed = plain("a", counts_cpus=1), plain("a", counts_cpus=1)
    whole.work(S, 1, ran(1))
    flawed.work(S, None, ran(20))
    found = results(whole.write("1.dat"), flawed.write("2.dat"), "--per-comm", by="comm")
    assert found == {"a": (1, "partial"), "other": (20, "partial")}


def test_after_damage_no_thread_is_exact_until_a_roster():
    made = plain("a", counts_cpus=1)
    for time in range(1, 7):
        made.work(time * S, 1, ran(time))
    made.thread(2 * S, 1, comm="b")
    data = bytearray(Path(made.write(ticks_per_block=1, blocks_per_span=4)).read_bytes())
    second = [offset for offset, kind, _, _ in fmt.blocks_of(data) if kind == fmt.SLICES][1]
    data[second + 40] ^= 0xFF
    Path("run.dat").write_bytes(data)
    rep("--convert", "copy.dat", status=3)
    for path, status in ("run.dat", 3), ("copy.dat", 0):
        found = rows(path, "--per-comm", "--ticks", status=status)
        assert [(row["comm"], row["count"], row["state"]) for row in found if row["count"]] == [
            ("a", 1, "exact"),
            ("other", 2, "partial"),
            ("a", 3, "partial"),
            ("a", 4, "partial"),
            ("b", 5, "exact"),
            ("b", 6, "exact"),
        ]
    assert {state for _, state in results("copy.dat", "--ticks")} == {"exact"}


def test_what_a_lost_block_held_does_not_show_in_a_later_bin():
    made = plain("a")
    made.work(S, 1, ran(1), cpu=1)
    made.work(2 * S, 1, ran(20), cpu=1)
    made.tick(3 * S)
    made.work(4 * S, 1, ran(300), cpu=1)
    # Without the repeated reads, so that it is the copy's writer that adds them.
    made.write("made.dat", ticks_per_block=1, blocks_per_span=9, repeats_reads=False)
    rep("made.dat", "--convert", "run.dat")
    data = bytearray(Path("run.dat").read_bytes())
    second = [offset for offset, kind, _, _ in fmt.blocks_of(data) if kind == fmt.TICKS][1]
    data[second + 40] ^= 0xFF
    Path("run.dat").write_bytes(data)
    found = rows("--ticks", status=3)
    assert [(row["end_ns"], row["count"]) for row in found] == [(S, 1), (3 * S, 20), (4 * S, 300)]


def with_scheduler():
    made = Sliced(counts_cpus=1)
    flags = made_up.SCHEDULER | NEVER_MULTIPLEXED
    clock = dict(scale=1e-6, unit="msec")
    own = dict(pmu="sched", attr=b"", **clock)
    waits = made.event("wait-clock", flags=flags, **own)
    busy = made.event("busy-clock", flags=flags | made_up.FOR_METRICS, **own)
    cycles = made.event("cycles", flags=NEVER_MULTIPLEXED)
    made.groups([made.event("task-clock", flags=NEVER_MULTIPLEXED, **clock), cycles], [waits, busy])
    made.thread(S, 1, comm="swapper", pid=0, tid=0, flags=made_up.IDLE)
    made.thread(S, 2, comm="hog")
    made.thread(S, 3, comm="starved")
    made.work(S, 1, ([S, 0], S, S), ([0, 0], S, S))
    made.work(S, 2, ([S, 3 * S], S, S), ([0, S], S, S), cpu=1)
    made.work(S, 3, ([0, 0], 0, 0), ([S, 0], 0, 0), cpu=1)
    return made.write()


def test_a_thread_that_only_waited_has_an_exact_wait():
    found = table(with_scheduler(), "--per-thread", keys="tid name")
    assert found[103, "wait-clock"] == (S, "exact") and found[103, "task-clock"] == (0, "idle")
    assert found[0, "task-clock"] == (S, "exact")


def test_cpus_busy_leaves_out_idle_and_adds_nothing_to_perfs_formats():
    assert metrics(with_scheduler()) == {
        "CPUs_utilized": 2,
        "CPUs_busy": 1,
        "cycles_frequency": 1.5,
    }
    assert "1.000 CPUs busy" in rep().stdout
    assert list(counts()) == ["wait-clock", "cycles", "task-clock"]
    assert counts("-e", "busy-clock") == {"busy-clock": S}
    assert metrics("-e", "busy-clock") == metrics("-M", "CPUs_busy") == {"CPUs_busy": 1}
    assert "CPUs_busy" not in metrics("--per-thread")
    for style in ["-x,"], ["-j"], ["-x,", "--metric-only"]:
        assert "busy" not in rep(*style).stdout
        assert "busy" in rep(*style, "-M", "CPUs_busy").stdout


def test_info_dump_and_every_export_know_slices():
    made = plain("a", "b", collector_reason="it is permitted")
    made.work(S, 1, ran(1))
    made.work(S, 2, ran(2), flags=MIXED)
    made.forget(S, 2)
    made.work(2 * S, 1, ran(4))
    info = rep(made.write(), "--info").stdout
    for fact in "collector +switch: it is permitted", "slices +3, 1 mixed", "threads +2":
        assert re.search(f"^{fact}$", info, re.M), info
    assert sql("select time_ns, thread, val, kind from reads where thread") == [
        (S, 1, 1, "slice"),
        (S, 2, 2, "mixed-slice"),
        (2 * S, 1, 4, "slice"),
    ]
    assert rep("--dump").stdout.count("slice") == 3
    assert "which thread" in rep("--perf-data", "perf.data").stderr
    assert results("perf.data") == results() == [(7, "exact")]
    rep("--per-comm", "--perfetto", "trace.json", "--sqlite", "run.db")
    assert '"x a"' in Path("trace.json").read_text()


@needs_costs
def test_a_minute_of_a_long_file_reads_little_of_it_and_holds_few_threads():
    for path, ticks in ("short.dat", 6000), ("run.dat", 180000):
        run(BUILD / "tests/synthesize_slices", path, 1, ticks)
    size = Path("run.dat").stat().st_size
    _, short_peak = cost_of("short.dat", "--per-thread")
    read, peak = cost_of("--per-thread", "--time", "900,960")
    assert read < size / 8 and peak < short_peak + 1000
    assert cost_of()[0] < size / 20
    _, short_peak = cost_of("short.dat", "--per-comm")
    for flags in ["--per-comm"], ["--info"], ["--sql", "select count(*) from threads"]:
        assert cost_of(*flags)[1] < short_peak + 3000, flags


@threaded
def test_slices_that_are_decoded_ahead_give_what_a_pipe_does():
    run(BUILD / "tests/synthesize_slices", "run.dat", 4, 2000)
    flags = "--per-comm", "--per-cpu", "-I", 700, "--summary", "--time", "3,17"
    found = rows(*flags)
    assert {row["state"] for row in found} == {"exact"}
    assert rows("-", "--follow", *flags, input=Path("run.dat").read_bytes(), text=False) == found
