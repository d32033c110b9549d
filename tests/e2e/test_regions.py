"""Named regions and marked phases, with the read() fallback that software events use."""
import pytest
from harness import (
    BUILD,
    counts,
    finish,
    needs_counters,
    reach,
    rec,
    recording,
    rep,
    resume,
    rows,
    run,
    sql,
    threaded,
)

pytestmark = [needs_counters, threaded]


def by_region(*args):
    return {
        row["region"]: (row["count"], row["entries"])
        for row in rows("--per-region", "-e", "hits", *args)
    }


@pytest.mark.parametrize("flags", [[], ["-I", 0.2], ["--split=none"]])
def test_nested_regions_in_eight_threads_are_exact(hits, user, flags):
    rec(
        "--regions",
        *flags,
        "-e",
        f"task-clock,{hits}",
        "known",
        "hit",
        100,
        "regions",
        8,
        user=user,
    )
    assert by_region() == {
        "(none)": (108, 0),
        "a": (2 * 36, 36),
        "a/b": (3 * 72, 72),
        "c": (7 * 8, 8),
    }
    assert "(inclusive 288)" in rep("--per-region").stdout
    assert sql("select sum(count) from results where name = 'hits'", "--per-region") == [
        (counts()["hits"],)
    ]


def test_the_library_that_is_installed_serves_eight_threads():
    """`known` has its own copy, which no sanitizer sees."""
    rec("--regions", "-I", 1, "-e", "task-clock", BUILD / "tests/workloads/linked", "regions", 8)
    entries = {row["region"]: row["entries"] for row in rows("--per-region")}
    assert entries == {"(none)": 0, "a": 36, "a/b": 72, "c": 8}


def test_regions_combine_with_threads_and_metrics(hits):
    rec("--regions", "-e", hits, "known", "regions", 8)
    inner = [row for row in rows("--per-region", "--per-thread") if row["region"] == "a/b"]
    assert sorted((row["count"], row["entries"]) for row in inner) == [
        (6 * n, 2 * n) for n in range(1, 9)
    ]
    assert {
        row["region"]: row["value"]
        for row in rows("--per-region", "--metric", "m=hits/2", kind="metric")
    }["a/b"] == 108
    assert "not by CPU" in rep("--per-region", "--per-cpu", status=1).stderr


def test_nothing_is_lost_however_fast_regions_come_or_the_process_ends(hits):
    rec(
        "--regions",
        "-e",
        hits,
        "known",
        "empty-regions",
        200000,
        "begin",
        "open",
        "hit",
        5,
        "processes",
        2,
        "end",
        "end",
        "begin",
        "last",
        "hit",
        9,
        "exit",
        3,
        status=3,
    )
    assert by_region() == {"(none)": (3, 0), "empty": (0, 200000), "open": (5, 1), "last": (9, 1)}


def test_an_open_region_counts_in_the_interval_where_it_ran(hits):
    with recording(
        "--regions",
        "-I",
        0,
        "-e",
        hits,
        "known",
        "begin",
        "r",
        "hit",
        4,
        "wait",
        1,
        "hit",
        6,
        "end",
    ) as recorder:
        reach(recorder)
        rec("--mark", "later", "-o", "run.dat")
        resume(recorder)
        finish(recorder)
    assert by_region() == {"(none)": (0, 0), "r": (4, 1), "later": (0, 1), "later/r": (6, 0)}


def test_regions_past_a_limit_count_towards_the_one_around_them(hits):
    assert (
        "past a limit"
        in rec(
            "--regions",
            "-e",
            hits,
            "known",
            "begin",
            "a",
            "begin",
            "x" * 200,
            "hit",
            2,
            "end",
            "hit",
            1,
            "end",
            "hit",
            7,
        ).stderr
    )
    assert by_region() == {"(none)": (7, 0), "a": (3, 1)}


def test_the_cost_of_a_region_is_reported():
    rec("--regions", "-e", "task-clock", "known", "empty-regions", 1)
    assert sql("select name, number > 0 from marks where kind = 'region-cost'") == [
        ("task-clock", 1)
    ]
    assert "Each entry into a region cost about" in rep("--per-region").stdout


def test_without_the_flag_regions_do_nothing(hits):
    run("known", "regions", 2)
    rec("-e", hits, "known", "regions", 1)
    assert counts() == {"hits": 16} and "rec --regions" in rep("--per-region", status=1).stderr


def test_three_marks_make_three_exact_phases(hits, user):
    rec(
        "-e",
        hits,
        "sh",
        "-c",
        (
            "known hit 1; rec --mark load; known hit 20; rec --mark run; known threads 3 hit 300;"
            " rec --mark end; known hit 4000"
        ),
        user=user,
    )
    assert by_region() == {"(none)": (1, 0), "load": (20, 1), "run": (306, 1), "end": (4000, 1)}
    assert sql(
        "select sum(count) from results where region = 'run'", "--per-region", "--per-cpu", "-I", 1
    ) == [(306,)]
    assert sql("select name from marks") == [("load",), ("run",), ("end",)]


def test_a_mark_needs_a_running_recorder():
    assert "no recorder" in rec("--mark", "x", status=125).stderr
    rec("--warmup", 1, "--pre", "rec --mark x", "rec", "--mark", "y")
    assert "has ended" in rec("--mark", "x", status=125).stderr


def test_plain_reads_need_no_recorder():
    reads = [
        tuple(map(int, line.split())) for line in run("plain_reads", 1, 1, 0).stdout.splitlines()
    ]
    assert [read[0] for read in reads] == [0, 0, 0] and 0 < reads[0][1] < reads[2][1]


def test_regions_are_the_same_under_ptrace(hits, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:detect_leaks=0")
    found = []
    for flags in [], ["--ptrace"]:
        rec("--regions", *flags, "-e", hits, "known", "regions", 4)
        found.append(counts("--per-region", by="region"))
    assert found[0] == found[1] and found[0]["a/b"] > 0
