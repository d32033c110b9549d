"""Files with blocks large enough for other cores and for the vector arithmetic."""
import functools
import random
from collections import Counter
from pathlib import Path

import pytest
from harness import counts, rep, rows, threaded
from made_up import Recording, topology

pytestmark = threaded
TICKS = 330
STAT_SIZE = 48


@functools.cache
def machine(cpus):
    """A recording, and the count that arithmetic gives for each time and event."""
    rng = random.Random(cpus)
    recording, expected = Recording(topology(cores=cpus), counts_cpus=1), Counter()
    for name in "abc":
        event = recording.event(name)
        for cpu in range(cpus):
            reads, total = {}, (0, 0, 0)
            for tick in range(1, TICKS + 1):
                time, ena = tick * 10**7, 10**7
                val, run = rng.randrange(10**8), rng.choice([ena, rng.randrange(10**5, ena)])
                if cpu == 1 and tick == 150:
                    val, run = 10**10, 7  # An estimate past a double's 53 bits.
                if cpu == 2 and tick == 222:
                    val = -5
                reads[time] = total = (total[0] + val, total[1] + ena, total[2] + run)
                expected[time, name] += max(val, 0) * ena // run
            recording.series(event, reads, cpu=cpu)
    return recording, dict(expected)


@pytest.mark.parametrize("cpus", [90, 200])
def test_every_tick_is_right_in_our_format_and_in_perfs(cpus):
    recording, expected = machine(cpus)
    recording.write(ticks_per_block=41)
    rep("--perf-data", "perf.data")
    rep("perf.data", "--convert", "again.dat")
    for path in "run.dat", "perf.data", "again.dat":
        assert counts(path, "--ticks", by=("end_ns", "name")) == expected
        partial = {row["end_ns"] for row in rows(path, "--ticks") if row["state"] == "partial"}
        assert partial == {222 * 10**7}


def test_a_round_in_another_order_changes_nothing():
    recording, expected = machine(200)
    recording.write(ticks_per_block=41)
    rep("--perf-data", "perf.data")
    data = bytearray(Path("perf.data").read_bytes())
    at = data.index(bytes([76, 0, 0, 0, 0, 0, STAT_SIZE, 0]), len(data) // 2)
    middle, end = at + STAT_SIZE, at + 2 * STAT_SIZE
    assert data[middle] == 76
    data[at:end] = data[middle:end] + data[at:middle]
    Path("perf.data").write_bytes(data)
    assert counts("perf.data", "--ticks", by=("end_ns", "name")) == expected


def test_damage_among_blocks_that_are_read_ahead_costs_only_its_own():
    recording, expected = machine(90)
    data = bytearray(Path(recording.write(ticks_per_block=41)).read_bytes())
    data[len(data) * 3 // 10] ^= 1
    Path("run.dat").write_bytes(data)
    found = rows("--ticks", status=3)
    whole = [row for row in found if row["end_ns"] - row["start_ns"] == 10**7]
    assert len(whole) == 3 * (TICKS - 42) and len(found) == len(whole) + 3
    assert all(row["count"] == expected[row["end_ns"], row["name"]] for row in whole)
