"""perf stat's own files as a source, against the raw reads that perf stored in them."""
import csv
import json
from collections import Counter

import pytest
from harness import (
    SHARED,
    counts,
    name_of,
    needs_program,
    needs_root,
    needs_shared,
    rep,
    rows,
    run,
    sql,
)

GOLDEN = sorted((SHARED / "golden/perf-stat").glob("*/reads.csv"))
each_golden = pytest.mark.parametrize("folder", [p.parent for p in GOLDEN], ids=name_of)


def timed_reads(folder):
    with open(folder / "reads.csv") as file:
        return [tuple(map(int, row)) for row in list(csv.reader(file))[1:] if row[0]]


def implied_counts(reads, edges):
    """Maps (end, event) to the sum of the scaled cells."""
    at = {(time, *cell): (val, ena, run) for time, *cell, val, ena, run in reads}
    sums = Counter()
    for start, end in zip(edges, edges[1:]):
        for cell in {key[1:] for key in at}:
            val, ena, run = (
                b - a for a, b in zip(at.get((start, *cell), (0, 0, 0)), at[(end, *cell)])
            )
            sums[end, cell[0]] += val if run >= ena else val * ena // run if run else 0
    return dict(sums)


def our_counts(*args):
    found, events = {}, Counter()
    for row in rows(*args):
        if row["state"] != "not-supported":
            found[row["end_ns"], events[row["end_ns"]]] = row["count"] or 0
        events[row["end_ns"]] += 1
    return found


@needs_shared
@each_golden
@pytest.mark.parametrize("converted", [False, True])
def test_counts_are_those_that_the_reads_imply(folder, converted):
    path, reads = folder / "perf.data", timed_reads(folder)
    if converted:
        rep(path, "--convert", "ours.dat")
        path = "ours.dat"
    times = [0] + sorted({read[0] for read in reads})
    assert our_counts(path, "--ticks") == implied_counts(reads, times)
    assert our_counts(path) == implied_counts(reads, [0, times[-1]])
    stored = sql("select time_ns, event, ifnull(cpu, -1), val, ena, run from reads", path)
    assert sorted(stored) == sorted(read[:3] + read[4:] for read in reads)


@needs_shared
@each_golden
def test_a_pipe_gives_what_the_file_gives(folder):
    piped = rep(
        "-", "--ticks", "--format=csv", input=(folder / "perf.data").read_bytes(), text=False
    )
    assert piped.stdout.decode() == rep(folder / "perf.data", "--ticks", "--format=csv").stdout


@needs_shared
@pytest.mark.parametrize(
    "name, flags",
    [
        ("arm64-per-socket-mux", ["--per-socket"]),
        ("arm64-no-aggr", ["-A"]),
        ("x86-command", []),
        ("arm64-offline-cpu", ["--per-core"]),
    ],
)
def test_csv_has_the_columns_and_counts_of_perfs_own_report(name, flags):
    folder = SHARED / "golden/perf-stat" / name
    theirs = [line.strip().split(",") for line in (folder / "report.csv").read_text().splitlines()]
    has_time = "-I" in (folder / "cmd.txt").read_text()
    ours = [
        line.split(",")
        for line in rep(
            folder / "perf.data", "-x,", *flags, *["--ticks"] * has_time
        ).stdout.splitlines()
    ]
    # Up to the run time: perf truncates the percentage, and its metrics are wrong on replay.
    ours, theirs = (
        [row[:-3] for row in table if len(row) > 4 and row[-5] and "<not supported>" not in row]
        for table in (ours, theirs)
    )
    assert sorted(ours) == sorted(theirs) != []


@needs_shared
@pytest.mark.parametrize(
    "path",
    sorted((SHARED / "data/real-runs/perf-record-headers").glob("perf.data.*[!x]?")),
    ids=name_of,
)
def test_a_perf_record_file_is_refused(path):
    assert "perf record file" in rep(path, status=1).stderr


@needs_shared
def test_a_pipe_file_has_no_topology_to_group_by():
    assert (
        "no topology"
        in rep(SHARED / "golden/perf-stat/arm64-pipe/perf.data", "--per-socket", status=1).stderr
    )


@needs_root
@needs_program("perf")
def test_what_perf_records_here_and_now(hits):
    event = hits.replace("/name=hits/", ":")
    run("perf", "stat", "record", "-o", "perf.data", "-e", event, "known", "hit", 1234)
    assert list(counts("perf.data").values()) == [1234]
    theirs = json.loads(
        run("perf", "stat", "-j", "-e", event, "known", "hit", 1234).stderr.splitlines()[0]
    )
    ours = json.loads(rep("perf.data", "-j").stdout)
    assert list(ours) == list(theirs) and ours["counter-value"] == theirs["counter-value"]
    piped = run(
        "perf", "record", "-o", "-", "-e", "cpu-clock", "known", "spin", 20, text=False
    ).stdout
    assert b"perf record file" in rep("-", input=piped, text=False, status=1).stderr
