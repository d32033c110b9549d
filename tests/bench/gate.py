"""How often a real change is caught on a busy machine, by our gate and by hyperfine."""
import contextlib
import json
import math
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Command, output_of, running, words
from rows import ROUNDS, row

RUNS, TURNS = 30, 50_000_000
# It works and rests by turns, for about half a second at a time, as a build on a CI runner does.
NEIGHBOUR = """
import random, sys, time
rng = random.Random(sys.argv[1])
while True:
    until = time.monotonic() + rng.expovariate(2)
    while time.monotonic() < until:
        bytearray(1 << 22)
    time.sleep(rng.expovariate(2))
"""


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    with contextlib.ExitStack() as neighbours:
        for cpu in os.sched_getaffinity(0):
            neighbours.enter_context(running([sys.executable, "-c", NEIGHBOUR, cpu]))
        yield


def fails_our_gate(old: Command, new: Command) -> list[bool]:
    """With the default rows, and with wall time alone."""
    output_of("recstat", "--record", "run.dat", "-r", RUNS, *old, ":::", *new)
    judge = ["rep", "--compare", "--fail-above", "1"]
    choices: list[list[str]] = [[], ["-e", "duration_time"]]
    return [subprocess.run(judge + rows, capture_output=True).returncode == 4 for rows in choices]


def looks_slower_to_hyperfine(old: Command, new: Command) -> list[bool]:
    """By the ratio and deviation in its summary, and by a t-test that it does not make itself."""
    commands = (" ".join(words(command)) for command in (old, new))
    output_of("hyperfine", "-N", "-r", RUNS, "--export-json", "times.json", *commands)
    a, b = json.loads(Path("times.json").read_text())["results"]
    ratio = b["mean"] / a["mean"]
    deviation = ratio * math.hypot(a["stddev"] / a["mean"], b["stddev"] / b["mean"])
    return [ratio - deviation > 1, ratio - 2 * deviation / math.sqrt(RUNS) > 1 and ratio > 1.01]


def gate() -> None:
    if not shutil.which("hyperfine"):
        row("gate: skipped, since hyperfine is not installed", *[""] * 5)
        return
    tries = 20 * ROUNDS
    print()
    row(
        f"Called slower, of {tries} tries",
        "gate",
        "gate on wall time",
        "hyperfine",
        "t-test on its times",
    )
    row(*["---"] * 5)
    for name, turns in ("2% more work", TURNS * 102 // 100), ("the same work", TURNS):
        old, new = ["known", "loop", TURNS], ["known", "loop", turns]
        with busy_machine():
            found = [
                fails_our_gate(old, new) + looks_slower_to_hyperfine(old, new) for _ in range(tries)
            ]
        row(name, *(str(sum(column)) for column in zip(*found)))
