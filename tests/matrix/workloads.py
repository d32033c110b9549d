"""The workloads, as loops for `known` to run."""
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

WORKLOADS = ["long", "migrating", "processes", "short"]


class Meter(NamedTuple):
    """An event, and the step of `known` that adds to it by a known amount."""

    event: str = "instructions:u"
    step: str = "loop"
    per_turn: int = 2


class Loop(NamedTuple):
    cpu: int
    turns: int
    child: str = ""  # The name of a process that is forked for it.


def loops_of(workload: str, cpus: Sequence[int], turns_per_ms: int) -> list[Loop]:
    """No two run at once, since emulated CPUs would count each other's instructions."""
    tour = [cpus[(n + 1) % len(cpus)] for n in range(30)]
    # A child starts with the events that its parent has, and those move on only while the parent
    # runs. So it takes many children, out of step with the rotation, to give each event a turn.
    length = random.Random(1).uniform
    return {
        "long": [Loop(cpus[-1], 120 * turns_per_ms)],
        "migrating": [Loop(cpu, 6 * turns_per_ms) for cpu in tour],
        "processes": [
            Loop(tour[n // 500], round(length(0.05, 0.35) * turns_per_ms), f"child{n}")
            for n in range(1000)
        ],
        "short": [Loop(cpus[-1], turns_per_ms // 5)],
    }[workload]


def steps_of(loops: Sequence[Loop], meter: Meter) -> str:
    words = []
    for loop in loops:
        # Of one width, so that reading the number costs the same whatever it is.
        steps = ["pin", str(loop.cpu), meter.step, f"{loop.turns:010}"]
        if loop.child:
            steps = ["child", str(len(steps) + 2), "name", loop.child, *steps]
        words += steps
    return " ".join(words)


def counts_of(loops: Sequence[Loop], meter: Meter) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {by: Counter() for by in ("total", "cpu", "comm")}
    for loop in loops:
        for by, key in ("total", ""), ("cpu", str(loop.cpu)), ("comm", loop.child or "known"):
            counts[by][key] += loop.turns * meter.per_turn
    return {by: dict(counter) for by, counter in counts.items()}
