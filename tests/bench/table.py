"""The benchmark. Each part prints rows of one table; docs/benchmark.md has the method."""
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from measure import (
    Command,
    cpu_per_tick,
    interleaved,
    lost_per_tick,
    output_of,
    peak_megabytes,
    running,
    tick_times,
    wall_seconds,
)

PERFDATA = Path(__file__).resolve().parents[3] / "shared/tools/perfdata.py"
SOFTWARE = (
    "cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults major-faults"
    " alignment-faults".split()
)
ROUNDS = int(os.environ.get("ROUNDS", 3))


def number(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def ratio_row(name: str, unit: str, figures: Sequence[float], goal: float | None = None) -> None:
    """figures are ours, perf's, and perhaps perf's at its best. Less is better."""
    ours, perf, *best = figures
    verdict = (
        "" if goal is None else f"{goal:g}x, " + ("met" if perf / ours >= goal else "**missed**")
    )
    row(
        f"{name} ({unit})",
        number(ours),
        number(perf),
        *map(number, best) if best else [""],
        f"{number(perf / ours)}x",
        verdict,
    )


def recorders(target: Command, count: int, ms: float) -> list[Command]:
    """Ours, perf's default, and perf at its best: quiet, with the events in one group."""
    events = ",".join(SOFTWARE * (count // len(SOFTWARE)))
    common = [*target, "-I", ms, "-o", "tick.dat", "-e"]
    return [
        ["rec", *common, events],
        ["perf", "stat", "record", *common, events],
        ["perf", "stat", "--quiet", "record", *common, f"{{{events}}}"],
    ]


def ticks() -> None:
    for count, goal in (8, 3), (32, 4), (128, 12):
        figures = interleaved(cpu_per_tick, recorders(["-a"], count, 1), ROUNDS)
        ratio_row(f"recorder CPU per tick, -a at 1 ms, {count} events", "us", figures, goal)
    ratio_row(
        "time a busy workload loses per tick, 32 events",
        "us",
        interleaved(lost_per_tick, recorders(["-a"], 32, 1), ROUNDS),
        5,
    )


def threads() -> None:
    workloads: list[tuple[str, Command, float]] = [
        ("working", ["wakers", 1000], 20),
        ("asleep", ["sleepers", 1000, 0], 100),
    ]
    for name, steps, goal in workloads:
        with running(["known", *steps, "wait", 1]) as workload:
            time.sleep(0.5)
            plain = recorders(["-i", "-p", workload.pid], 8, 10)
            inherited = recorders(["-p", workload.pid], 8, 10)
            *figures, default = interleaved(cpu_per_tick, [*plain, inherited[0]], min(ROUNDS, 2))
        ratio_row(f"CPU per tick, 1,000 threads {name}, -i", "us", figures, goal)
        ratio_row("the same with our default split", "us", [default, *figures[1:]])


def delivery() -> None:
    for ms, goal in (1, 99.9), (0.1, 99):
        cells = []
        for command in recorders(["-a"], 32, ms)[: 3 if ms == 1 else 1]:
            wall_seconds([*command, "sleep", 5])
            times = tick_times("tick.dat")[:-1]
            cells.append(100 * len(times) / int(times[-1] * 1000 / ms))
            if command[0] == "rec":
                late = sorted(t * 1e6 % (ms * 1000) for t in times[-len(times) // 10 :])
        verdict = f"{goal}%, " + ("met" if cells[0] >= goal else "**missed**")
        shown = [f"{cell:.2f}" for cell in cells] + ["cannot"] * (3 - len(cells))
        row(
            (
                f"ticks delivered at {ms} ms (%); at the end ours are {late[len(late) // 2]:.0f} us"
                " late"
            ),
            *shown,
            "",
            verdict,
        )


def start() -> None:
    commands: list[Command] = [
        ["rec", "true"],
        ["perf", "stat", "record", "-o", "perf.data", "true"],
        ["perf", "stat", "true"],
    ]
    # Back to back: after a pause, the kernel takes some milliseconds to switch perf events on.
    with running(["perf", "stat", "-e", "task-clock,cs,migrations,faults", "known", "wait", 1]):
        ratio_row(
            "start to exit around `true`; best is plain `perf stat`",
            "ms",
            [1000 * s for s in interleaved(wall_seconds, commands, 31)],
            25,
        )
    commands = [[*command, "sleep", 3] for command in recorders(["-a"], 32, 1)]
    ratio_row(
        "recorder memory, -a, 32 events at 1 ms", "MB", interleaved(peak_megabytes, commands, 1), 4
    )


def bytes_per_tick(command: Command) -> float:
    wall_seconds(command)
    return os.path.getsize("tick.dat") / len(tick_times("tick.dat"))


def sizes() -> None:
    for count, ms, seconds, goal in (8, 1, 30, 45), (32, 1, 5, 20), (8, 100, 10, None):
        commands = [[*command, "sleep", seconds] for command in recorders(["-a"], count, ms)[:2]]
        ratio_row(
            f"file size, -a, {count} events at {ms} ms for {seconds} s",
            "bytes a tick",
            interleaved(bytes_per_tick, commands, 1),
            goal,
        )


def replay() -> None:
    if not PERFDATA.exists():
        row("replay: skipped, since perfdata.py is not there", *[""] * 5)
        return
    output_of(sys.executable, PERFDATA, "perf.data")
    output_of("rep", "perf.data", "--convert", "run.dat")
    ratio_row(
        "file size, multiplexed hardware, simulated",
        "MB",
        [os.path.getsize(path) / 1e6 for path in ("run.dat", "perf.data")],
        8,
    )
    perf: Command = ["perf", "stat", "report", "-i", "perf.data"]
    cases: list[tuple[str, Command, Command, float]] = [
        (
            "replay of perf's own file, machine totals each tick",
            ["rep", "perf.data", "--ticks"],
            perf,
            10,
        ),
        ("the same from our format", ["rep", "--ticks"], perf, 10),
        ("replay of every read, little output", ["rep", "-I", 500], perf, 40),
        (
            "replay with every tick of every core printed",
            ["rep", "--ticks", "--per-core", "-x,"],
            ["perf", "stat", "-x,", *perf[2:], "--per-core"],
            30,
        ),
    ]
    for name, ours, theirs, goal in cases:
        ratio_row(
            name,
            "ms",
            [
                1000 * s
                for s in interleaved(wall_seconds, [ours, theirs], 1 if "-x," in ours else ROUNDS)
            ],
            goal,
        )
    ratio_row("replay memory", "MB", interleaved(peak_megabytes, [["rep", "--ticks"], perf], 1), 20)


def seek() -> None:
    output_of("synthesize", "big.dat", 128, 200000)
    questions: list[Command] = [["--ticks", "-x,"], [], ["--time", "1000,1001", "--ticks"]]
    commands: list[Command] = [["rep", "big.dat", *flags] for flags in questions]
    full, *parts = interleaved(wall_seconds, commands, 1)
    for name, part in zip(["totals", "a 1 s window"], parts):
        verdict = "under 1%, " + ("met" if part < full / 100 else "**missed**")
        row(
            (
                f"{name} of a {os.path.getsize('big.dat') / 1e9:.1f} GB file, of {full:.1f} s for"
                " every tick (%)"
            ),
            f"{100 * part / full:.2f}",
            "",
            "",
            "",
            verdict,
        )
    os.unlink("big.dat")


def export() -> None:
    output_of("synthesize", "run.dat", 8, 2000)
    ours = interleaved(wall_seconds, [["rep", "--sqlite", "out.db"]], ROUNDS)[0]
    bare = float(output_of("bare_inserts", "out.db", "copy.db"))
    row(
        "SQLite export, against bare inserts of its rows (times as long)",
        number(ours / bare),
        "",
        "",
        "",
        "1.5, " + ("met" if ours / bare <= 1.5 else "**missed**"),
    )


def split() -> None:
    for step, count, name in ("processes", 3000, "fork and exit"), (
        "switches",
        100000,
        "context switch",
    ):
        workload = ["known", step, count]
        commands: list[Command] = [
            ["rec", *workload],
            ["perf", "stat", *workload],
            ["rec", "--split=none", *workload],
            workload,
        ]
        ours, perf, unsplit, alone = (
            1e6 * s / count for s in interleaved(wall_seconds, commands, 2 * ROUNDS + 1)
        )
        ratio_row(
            (
                f"a {name}, which takes {number(alone)} uncounted and {number(unsplit)} with"
                " --split=none"
            ),
            "us",
            [ours, perf],
        )


PARTS: list[Callable[[], None]] = [
    ticks,
    threads,
    delivery,
    start,
    sizes,
    replay,
    seek,
    export,
    split,
]


def main() -> None:
    if os.geteuid() != 0 or not shutil.which("perf"):
        sys.exit("the benchmark needs root, and perf to compare with")
    print(
        f"{output_of('perf', '--version').strip()}, Linux {os.uname().release},"
        f" {os.cpu_count()} CPUs\n"
    )
    row("Measure", "recrep", "perf", "perf at its best", "Ratio", "Goal")
    row(*["---"] * 6)
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory(prefix="recrep-bench-") as folder:
                os.chdir(folder)
                part()


if __name__ == "__main__":
    main()
