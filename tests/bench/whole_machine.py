"""The parts of the benchmark that measure the switch collector, with 8 software events."""
import os
import re
import sys
import time

import emulator
from measure import (
    milliseconds_after_pause,
    Command,
    cpu_per_tick,
    cpu_seconds,
    interleaved,
    output_of,
    peak_megabytes,
    running,
    wall_seconds,
)
from rows import ROUNDS, SOFTWARE, limit_row, number, ratio_row, row

EVENTS = ["-e", ",".join(SOFTWARE)]


def switch_cost() -> None:
    for step, count, name, most in [
        ("switches", 100000, "context switch", 2),
        ("processes", 2000, "fork and exit", 20),
    ]:

        def microseconds(recorder: Command) -> float:
            """Of one step, while the recorder is already running."""
            with running(recorder):
                time.sleep(0.2)
                return 1e6 * wall_seconds(["taskset", "-c", 0, "known", step, count]) / count

        recorders: list[Command] = [
            ["rec", "-a", *EVENTS],
            ["rec", "-a", *EVENTS, "-e", "wait-clock,blocked-clock,preemptions"],
            ["perf", "stat", "-a", *EVENTS],
            ["sleep", "inf"],
        ]
        ours, with_waits, perf, alone = interleaved(microseconds, recorders, 5 * ROUNDS)
        ratio_row(f"a {name} under -a, which takes {number(alone)} uncounted", "us", [ours, perf])
        limit_row("what `switch` adds to it (us)", ours - alone, most)
        limit_row("the same with the three events of the scheduler (us)", with_waits - alone, most)


def switch_cpus() -> None:
    """In the emulated machine, which can have many CPUs and counts instructions for time."""
    if lacks := emulator.lacks("6.12"):
        print(f"switch_cpus is skipped: it needs {lacks}", file=sys.stderr)
        return
    for step, count, name in ("switches", 20000, "context switch"), ("processes", 500, "fork"):
        for cores in 1, 16:
            machine = emulator.shape(2, cores) | {"GUEST_KERNEL": "6.12"}
            said = emulator.boot("switch_cost.sh", EVENTS[1], step, count, machine=machine)
            alone, switch, inherit = (int(ns) / count for ns in said.split())
            title = f"what `switch` adds to a {name} on {2 * cores} emulated CPUs (instructions)"
            row(title, number(switch - alone), "", "", "", "")
            row("the same for `inherit`", number(inherit - alone), "", "", "", "")


def perf_per_tick(command: Command) -> float:
    """Microseconds of its CPU for each interval that it prints."""
    with running(command) as perf:
        time.sleep(2)
        start, before = time.perf_counter(), cpu_seconds(perf.pid)
        time.sleep(2)
        share = (cpu_seconds(perf.pid) - before) / (time.perf_counter() - start)
    with open("perf.csv") as lines:
        times = sorted({float(line.split(",")[0]) for line in lines if line[:1] == " "})
    return 1e6 * share * (times[-2] - times[0]) / (len(times) - 2)


def count_in_file(what: str) -> int:
    found = re.search(rf"^{what} +(\d+)", output_of("rep", "--info", "tick.dat"), re.MULTILINE)
    assert found
    return int(found[1])


def switch_ticks() -> None:
    workloads: list[tuple[str, Command, int]] = [
        ("asleep", ["sleepers", 1000, 0], 10),
        ("working", ["wakers", 1000], 10),
        ("working", ["wakers", 1000], 100),
    ]
    for name, steps, ms in workloads:
        ours: Command = ["rec", "-a", "-I", ms, "-o", "tick.dat", *EVENTS]
        perf: Command = ["perf", "stat", "-a", "--per-thread", "-I", ms, "-x,", "-o", "perf.csv"]
        with running(["known", *steps, "wait", 1]):
            time.sleep(0.5)
            figures = interleaved(
                lambda command: cpu_per_tick(command, 1.2, 3)
                if command is ours
                else perf_per_tick(command),
                [ours, [*perf, *EVENTS]],
                ROUNDS,
            )
            wall_seconds([*ours, "sleep", 10])
        slices = count_in_file("slices")
        each = slices / count_in_file("ticks")
        title = f"CPU per tick, -a among 1,000 threads {name}, at {ms} ms"
        ratio_row(f"{title}; perf has --per-thread", "us", figures, 10)
        most = round(100 + 0.6 * each)
        limit_row(f"the same, for {each:.0f} slices a tick (us)", figures[0], most)
        if name == "working":
            limit_row("its file (bytes a slice)", os.path.getsize("tick.dat") / slices, 8)


def switch_start() -> None:
    commands: list[Command] = [
        ["rec", "-a", *EVENTS, "true"],
        ["perf", "stat", "-a", "--per-thread", *EVENTS, "true"],
        ["rec", "--collector=switch", *EVENTS, "true"],
        ["rec", "--collector=switch", *EVENTS, "-r", 21, "true"],
        ["rec", *EVENTS, "-e", "wait-clock", "true"],
        ["perf", "stat", *EVENTS, "true"],
    ]
    ours, perf, once, repeated, *auto = interleaved(milliseconds_after_pause, commands, 7 * ROUNDS)
    title = "start to exit around `true` after a pause"
    ratio_row(f"{title}, -a; perf has --per-thread", "ms", [ours, perf])
    limit_row("the same (ms)", ours, 30)
    limit_row("the same for a command, with --collector=switch (ms)", once, 30)
    limit_row("the same where `auto` takes `switch` (ms)", auto[0], 30)
    ratio_row("the same, beside plain `perf stat`", "ms", auto)
    limit_row("each further trial of -r (ms)", (repeated - once) / 20, 3)
    peaks = interleaved(
        peak_megabytes, [[*command[:-1], "sleep", 1] for command in commands[:2]], 1
    )
    ratio_row("recorder memory, -a; perf has --per-thread", "MB", peaks)
