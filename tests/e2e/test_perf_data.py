"""perf stat's own files as a source, against the raw reads that perf stored in them."""
import csv
import json
import struct
from collections import Counter
from pathlib import Path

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


def cpu_list(cpus):
    return struct.pack(f"<HH{len(cpus)}h", 0, len(cpus), *cpus)


def cpu_mask(cpus, word_size=8):
    head = struct.pack("<3H", 1, 1, word_size) + bytes(word_size - 4)
    return head + sum(1 << cpu for cpu in cpus).to_bytes(word_size, "little")


def write_perf_data(form, run_map, events, task=-1):
    """An event is (name, its own map or None, {what a read stores as its CPU: its count})."""

    def record(kind, body):
        return struct.pack("<IHH", kind, 0, 8 + len(body)) + body

    attrs, data, reads = [], b"", []
    for number, (name, own_map, cells) in enumerate(events):
        ids = [100 * number + n for n in range(len(cells))]
        attr = struct.pack("<II", 20 if name.startswith("uncore") else 4, 64).ljust(64, b"\0")
        attrs.append((attr, struct.pack(f"<{len(ids)}Q", *ids)))
        data += record(78, struct.pack("<QQ", 2, ids[0]) + name.encode() + b"\0")
        if own_map:
            data += record(78, struct.pack("<QQ", 3, ids[0]) + own_map)
        reads += [(n, cpu, count) for n, (cpu, count) in zip(ids, cells.items())]
    data += record(73, struct.pack("<Qq16x", 1, task)) + record(74, run_map)
    for tick in range(1, 5):
        for n, cpu, count in reads:
            data += record(76, struct.pack("<QiI3Q", n, cpu, 0, count * tick // 4, tick, tick))
        data += record(77, struct.pack("<QQ", 0, tick))
    if form == "pipe":
        start = struct.pack("<Q", 16) + b"".join(record(64, attr + ids) for attr, ids in attrs)
    else:
        ids, table = b"", b""
        for attr, own in attrs:
            table += attr + struct.pack("<QQ", 104 + len(ids), len(own))
            ids += own
        at = 104 + len(ids)
        start = struct.pack("<6Q48x", 104, 80, at, len(table), at + len(table), len(data))
        start += ids + table
    Path("perf.data").write_bytes(b"PERFILE2" + start + data)
    return "perf.data"


IMC = "uncore_imc_0/reads/"
# The run's CPUs, and for each event its own and those that it was opened on.
LAYOUTS = {
    "all": (range(8), {"cycles": (None, range(8)), IMC: ([0, 4], [0, 4])}),
    "uncore alone": (range(8), {IMC: ([0, 4], [0, 4])}),
    "one offline": ([0, 2, 3], {"cycles": (None, [0, 2, 3])}),
    "-C": ([2, 6], {"cycles": (None, [2, 6]), IMC: ([0, 4], [2, 6])}),
    "-C of one": ([5], {IMC: ([0], [5])}),
    "-C from 0": ([0, 1], {IMC: ([0, 4], [0, 1])}),
    "core types": (range(4), {"big": ([0, 1], [0, 1]), "little": ([2, 3], [2, 3])}),
}


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("stores", ["positions", "numbers"])
@pytest.mark.parametrize("encode", [cpu_list, cpu_mask, lambda cpus: cpu_mask(cpus, 4)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_read_is_on_its_cpu_whichever_perf_stored_it(layout, encode, stores, form):
    cpus, events = LAYOUTS[layout]
    written, expected = [], {}
    for name, (own, opened) in events.items():
        stored = range(len(opened)) if stores == "positions" else opened
        cells = {key: 100 + 200 * cpu for key, cpu in zip(stored, opened)}
        written.append((name, own and encode(own), cells))
        expected |= {(name, cpu): 100 + 200 * cpu for cpu in opened}
    path = write_perf_data(form, encode(cpus), written)
    assert counts(path, "--per-cpu", by=("name", "cpu")) == expected


def test_an_old_perf_kept_the_order_of_its_cpu_list():
    path = write_perf_data("file", cpu_list([3, 1]), [("cycles", None, {0: 300, 1: 100})])
    assert counts(path, "--per-cpu", by="cpu") == {3: 300, 1: 100}


@pytest.mark.parametrize("stored", [0, -1])
@pytest.mark.parametrize("own_map", [None, cpu_list([0]), cpu_list(range(4))])
def test_a_tasks_read_is_on_no_cpu(stored, own_map):
    path = write_perf_data("pipe", cpu_list([-1]), [("cycles", own_map, {stored: 8})], task=7)
    assert sql("select distinct cpu from reads", path) == [(None,)]


@pytest.mark.parametrize("run_map", [b"", cpu_list([2, 6])[:-1], cpu_list([2, -5]), b"\7\0"])
def test_a_cpu_map_that_makes_no_sense_moves_nothing(run_map):
    path = write_perf_data("file", run_map, [("cycles", None, {0: 4, 1: 8})])
    assert counts(path, "--per-cpu", by="cpu") == {0: 4, 1: 8}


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
