"""A coarse -I leaves out the ticks between its edges, and must give what reading them would."""
import functools
import random
from collections import Counter
from pathlib import Path

import pytest
from costs import cost_of, needs_costs
from harness import BUILD, ROOT, counts, rep, rows, run, threaded
from made_up import NEVER_MULTIPLEXED, Recording, topology
from reference import recording as fmt

MS = 10**6
TICKS, CPUS = 1200, 96
FALLS_AT = 617


@functools.cache
def machine(falls=False):
    """Ticks are about 10 ms apart, and CPU 3 is read at only some. Also each tick's counts."""
    rng = random.Random(5)
    recording = Recording(topology(cores=CPUS), counts_cpus=1, interval=10 * MS)
    times = [tick * 10 * MS + rng.randrange(-3 * MS, 3 * MS) for tick in range(1, TICKS + 1)]
    event, steps = recording.event("x", flags=NEVER_MULTIPLEXED), Counter()
    for cpu in range(CPUS):
        reads, total = {}, 0
        for tick, time in enumerate(times):
            if cpu == 3 and rng.random() < 0.5:
                continue
            step = -5 if falls and (cpu, tick) == (2, FALLS_AT) else rng.randrange(1 << 20)
            total += step
            reads[time] = total, time, time
            steps[time] += max(step, 0)
        recording.series(event, reads, cpu=cpu)
    return recording, times, steps


def write(falls=False):
    """Our own writer makes the predictions and the signposts."""
    recording, times, steps = machine(falls)
    rep(recording.write("plain.dat", ticks_per_block=16), "--convert", "run.dat")
    return times, steps


def by_arithmetic(times, steps, interval, start=0, end=13000):
    edges = [*range(start, end, interval), end]
    cuts = sorted({min([0, *times], key=lambda time: abs(time - edge * MS)) for edge in edges})
    return {
        last: sum(steps[time] for time in times if first < time <= last)
        for first, last in zip(cuts, cuts[1:])
    }


def blocks():
    return list(fmt.blocks_of(Path("run.dat").read_bytes()))


@threaded
@pytest.mark.parametrize("interval", [35, 170, 1500, 5000])
def test_each_interval_has_the_counts_between_its_nearest_ticks(interval):
    times, steps = write()
    assert counts("-I", interval, by="end_ns") == by_arithmetic(times, steps, interval)
    found = counts("-I", interval, "--time", "1.234,9.876", by="end_ns")
    assert found == by_arithmetic(times, steps, interval, 1234, 9876)


@pytest.mark.parametrize("interval", [170, 5000])
def test_a_counter_that_falls_between_two_edges_is_still_noticed(interval):
    times, steps = write(falls=True)
    found = rows("-I", interval)
    assert {row["end_ns"]: row["count"] for row in found} == by_arithmetic(times, steps, interval)
    for row in found:
        has_fall = row["start_ns"] < times[FALLS_AT] <= row["end_ns"]
        assert row["state"] == ("partial" if has_fall else "exact")


def test_a_damaged_block_is_never_landed_on():
    times, steps = write()
    whole = Path("run.dat").read_bytes()
    offsets = [offset for offset, kind, _, _ in blocks() if kind == fmt.TICKS]
    edge = max(tick for tick, time in enumerate(times) if time < 5000 * MS)
    data = bytearray(whole)
    data[offsets[edge // 16] + 100] ^= 1
    Path("run.dat").write_bytes(data)
    piped = rows("-", "--follow", "-I", 5000, input=bytes(data), text=False, status=3)
    assert rows("-I", 5000, status=3) == piped
    assert sum(row["count"] for row in piped) == sum(steps.values())


@needs_costs
def test_most_of_an_unfinished_file_is_not_read():
    run(BUILD / "tests/synthesize", "whole.dat", 16, 20000)
    data = Path("whole.dat").read_bytes()
    Path("run.dat").write_bytes(data[:-100])
    assert rows("-I", 50000, status=3) == rows("whole.dat", "-I", 50000)
    assert cost_of("-I", 50000)[0] < len(data) / 4


def test_a_recording_with_signposts_still_opens():
    """It is from tests/bench/synthesize.c. Its totals are those that the second reader finds."""
    path = ROOT / "tests/data/v1-signposts.dat"
    data = path.read_bytes()
    assert sum(kind == fmt.SIGNPOST for _, kind, _, _ in fmt.blocks_of(data)) > 2
    last = {(series, event): val for _, series, event, val, _, _ in fmt.tick_reads(data)}
    expected = Counter()
    for (_, event), val in last.items():
        expected[f"e{event}"] += val
    assert counts(path, "--no-scale") == expected


def test_the_margins_of_a_window_do_not_depend_on_what_was_passed():
    run(BUILD / "tests/synthesize", "run.dat", 2, 3000)
    flags = "--time", "12.3,25", "--margins"
    piped = rows("-", *flags, input=Path("run.dat").read_bytes(), text=False)
    assert rows(*flags) == piped and all(row["margin"] for row in piped)
