"""A region's own wall time, and its entries: how many, their mean and the largest."""
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import made_up
import pytest
from harness import (
    ROOT,
    alone,
    counts,
    finish,
    needs,
    needs_counters,
    reach,
    rec,
    recording,
    rep,
    resume,
    rows,
    run,
    threaded,
)
from made_up import Recording, S

pytestmark = [needs_counters, threaded]
RELEASE = "b80e1f2"


def by_region(*args, of=("count", "entries", "entry_mean", "entry_max")):
    found = rows("--per-region", "-e", "hits", *args)
    return {row["region"]: tuple(row[column] for column in of) for row in found}


def metric(expression, *args):
    found = rows(*args, "--per-region", "--metric", f"m={expression}", kind="metric")
    return {row["region"]: row["value"] for row in found if row["name"] == "m"}


def request(hits):
    return ["begin", "request", "hit", hits, "begin", "log", "hit", 1, "end", "end"]


@pytest.mark.parametrize("interval", [0, 0.2])
def test_one_slow_request_among_200_shows(hits, interval):
    steps = request(10) * 120 + request(5000) + request(10) * 79
    rec("--regions", "-I", interval, "-e", hits, "known", *steps)
    assert by_region() == {
        "(none)": (0, 0, None, None),
        "request": (6990, 200, 34.95, 5000),
        "request/log": (200, 200, 1, 1),
    }
    assert "(200 entries)" in rep("--per-region").stdout
    assert "(mean 34.95, largest 5,000)" in rep("--per-region").stdout
    assert metric("hits/entries") == {"(none)": None, "request": 34.95, "request/log": 1}
    assert "--per-region" in rep("--metric", "m=hits/entries", status=1).stderr


def test_the_largest_is_that_of_each_bin_and_of_all_threads_and_trials(hits):
    script = "known begin r hit 900 end; rec --mark late; known begin r hit 7 end begin r hit 30"
    rec("--regions", "-r", 2, "-e", hits, "sh", "-c", f"{script} exit 0")
    assert by_region()["late/r"] == (None, 2, 18.5, 30)
    late = [row for row in rows("--per-region", "--ticks") if row["region"] == "late/r"]
    assert max(row["entry_max"] or 0 for row in late) == 30
    rec("--regions", "-e", hits, "known", "regions", 8)
    assert by_region()["c"] == (56, 8, 7, 7)


def test_a_phase_that_comes_twice_has_a_largest_entry_too(hits):
    script = "rec --mark a; known hit 5; rec --mark b; known hit 1; rec --mark a; known hit 40"
    rec("-e", hits, "sh", "-c", script)
    assert by_region()["a"] == (45, 2, 22.5, 40)


@alone
def test_a_region_has_its_own_wall_time():
    steps = "sleep 300 begin busy spin 60 begin nap sleep 100 end end".split()
    rec("--regions", "-e", "task-clock,duration_time", "known", *steps)
    walls, durations = metric("duration_time"), counts("--per-region", by=("region", "name"))
    assert 0.06 <= walls["busy"] < 0.1 <= walls["busy/nap"] < 0.2 and 0.3 <= walls["(none)"] < 0.4
    assert sum(walls.values()) == pytest.approx(counts()["duration_time"] / S)
    for region, wall in walls.items():
        assert durations[region, "duration_time"] / S == pytest.approx(wall)
    found = rows("--per-region", "-e", "task-clock", kind="metric")
    busy = {row["region"]: row["value"] for row in found if row["name"] == "CPUs_utilized"}
    assert 0.7 < busy["busy"] <= 1.01 and busy["busy/nap"] < 0.1


def test_entries_made_before_a_delay_is_over_are_not_counted(hits):
    steps = request(1) * 10 + ["wait", 1] + request(2) * 3
    with recording("--regions", "-D", 250, "-e", hits, "known", *steps) as recorder:
        reach(recorder)
        while recorder.stderr.readline() != "Events enabled\n":
            assert recorder.poll() is None
        resume(recorder)
        finish(recorder)
    assert by_region()["request"] == (6, 3, 2, 2)


def test_an_entry_that_is_counted_in_part_is_one_entry_of_a_region_or_a_phase(hits):
    os.mkfifo("ctl")
    os.mkfifo("ack")
    flags = "--regions", "-D", -1, "--control", "fifo:ctl,ack", "-e", hits
    steps = "begin r hit 500 wait 1 hit 7 wait 2 wait 3 end begin r hit 1 end".split()
    with recording(*flags, "known", *steps) as recorder, open("ack", "rb", buffering=0) as ack:
        for name in "aba":
            rec("--mark", name, "-o", "run.dat")
        for switch in "enable", "disable", "enable":
            reach(recorder)
            Path("ctl").write_text(switch)
            ack.read(5)
            resume(recorder)
        finish(recorder)
    found = by_region()
    assert (found["a/r"], found["a"][1], found["b"][1]) == ((8, 2, 4, 7), 1, 0)


def test_wall_time_needs_no_counted_event_and_user_time_cannot_be_split():
    rec("--regions", "-e", "duration_time,user_time", "known", "begin", "r", "sleep", 50, "end")
    found = {(row["region"], row["name"]): row for row in rows("--per-region")}
    assert found["r", "duration_time"]["entry_max"] >= 0.05 * S
    assert found["(none)", "user_time"]["state"] == "partial"


def test_whenever_counting_is_switched_only_counted_entries_are_entries(hits, rounds):
    os.mkfifo("ctl")
    os.mkfifo("ack")
    for seed in rounds(8, soak=300):
        choose = random.Random(seed)
        switches = [choose.choice(["enable", "disable"]) for _ in range(6)] + ["enable"]
        steps, entries = [], {name: [] for name in "rs"}
        for switch in switches:
            steps += ["wait", 1]
            for name in choose.choices("rs", k=choose.randint(1, 4)):
                count = choose.randint(0, 50)
                steps += ["begin", name, "hit", count, "end"]
                entries[name] += [count] * (switch == "enable")
        flags = "--regions", "-I", choose.choice([0, 1]), "-D", -1, "--control", "fifo:ctl,ack"
        with recording(*flags, "-e", hits, "known", *steps) as recorder:
            with open("ack", "rb", buffering=0) as ack:
                for switch in switches:
                    reach(recorder)
                    Path("ctl").write_text(switch)
                    ack.read(5)
                    resume(recorder)
            finish(recorder)
        found = by_region(of=("count", "entries", "entry_max"))
        expected = {name: (sum(own), len(own), max(own)) for name, own in entries.items() if own}
        assert found == expected | {"(none)": (0, 0, None)}, seed
        counted = rows("--metric", "t=duration_time", kind="metric")[0]["value"]
        assert sum(metric("duration_time").values()) == pytest.approx(counted)


def test_a_thread_that_is_alive_in_a_region_at_the_end_is_counted_once(hits):
    os.mkfifo("ready")
    os.mkfifo("never")
    with open("never", "r+b", buffering=0) as never:
        lingers = "known begin r hit 637 wait 1 > ready < never 2>&-"
        rec("--regions", "-e", hits, "sh", "-c", f"{lingers} & read line < ready; known hit 49")
        never.write(b"\n")
    for bins in [], ["--ticks"]:
        total = Counter()
        for row in rows("--per-region", "--per-thread", *bins):
            total[row["region"]] += row["count"]
        assert total == {"r": 637, "(none)": 49}


def test_following_by_process_gives_the_first_thread_its_own(hits):
    rec("-e", hits, "known", "hit", 1000, "sleepers", 3, 109)
    for flags in [], ["--follow"]:
        assert sum(row["count"] for row in rows("--per-process", "--ticks", *flags)) == 1327


def test_two_hosts_rates_in_a_phase_add_up():
    for host in "one", "two":
        made = Recording(machine={"host": host})
        made.series(made.event("x"), {S: (10, S, S), 4 * S: (70, 4 * S, 4 * S)})
        made.note(made_up.MARK, S, text="late")
        made.write(host)
    assert metric("x/duration_time", "one") == {"(none)": 10, "late": 20}
    assert metric("x/duration_time", "one", "two") == {"(none)": 20, "late": 40}


def has_release():
    return (
        shutil.which("git")
        and not run("git", "-C", ROOT, "cat-file", "-e", RELEASE, status=None).returncode
    )


@needs(has_release(), "the git history, for the released library")
def test_a_program_with_the_released_library_keeps_working():
    run("sh", "-c", f"git -C '{ROOT}' archive {RELEASE} common record tests/workloads | tar x")
    sources = "tests/workloads/known.c", "record/library/region.c"
    run("cc", "-D_GNU_SOURCE", "-I.", "-no-pie", "-pthread", *sources, "-o", "old")
    hits = f"mem:{run('./old', 'address').stdout.strip()}/8:w/name=hits/u"
    rec("--regions", "-e", f"{hits},task-clock", "./old", "hit", 100, "regions", 8)
    if rows()[0]["state"] == "not-supported":
        pytest.skip("needs hardware breakpoints")
    assert by_region() == {
        "(none)": (108, 0, None, None),
        "a": (72, 36, 2, None),
        "a/b": (216, 72, 3, None),
        "c": (56, 8, 7, None),
    }
    assert metric("duration_time")["a"] is None and "no wall time" in rep("--per-region").stderr
