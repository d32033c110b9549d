"""The benchmark. Each part prints rows of one table; docs/benchmark.md has the method."""
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fleet import hosts, week
from gate import gate
from joins import joins
from measure import (
    Command,
    cpu_per_tick,
    cpu_seconds_of,
    interleaved,
    lost_per_tick,
    milliseconds_after_pause,
    output_of,
    peak_megabytes,
    record_threads_with_perf,
    running,
    tick_times,
    wall_seconds,
)
from rows import (
    PERF_REPORT,
    ROUNDS,
    SOFTWARE,
    limit_row,
    milliseconds,
    number,
    ratio_row,
    row,
    verdict,
)
from seeing import seeing
from whole_machine import switch_cost, switch_cpus, switch_start, switch_ticks

PERFDATA = Path(__file__).resolve().parents[3] / "shared/tools/perfdata.py"


def recorders(target: Command, count: int, ms: float) -> list[Command]:
    """Ours without `switch`, perf's default, and perf at its best: quiet, with one group."""
    own = "--split=cpu" if "-a" in target else "--collector=inherit"
    events = ",".join(SOFTWARE * (count // len(SOFTWARE)))
    common = [*target, "-I", ms, "-o", "tick.dat", "-e"]
    return [
        ["rec", own, *common, events],
        ["perf", "stat", "record", *common, events],
        ["perf", "stat", "--quiet", "record", *common, f"{{{events}}}"],
    ]


def ticks() -> None:
    for count, goal in (8, 3), (32, 4), (128, 12):
        figures = interleaved(cpu_per_tick, recorders(["-a"], count, 1), ROUNDS)
        ratio_row(
            f"recorder CPU per tick, -a --split=cpu at 1 ms, {count} events", "us", figures, goal
        )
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
        ratio_row("the same without -i", "us", [default, *figures[1:]])


def share_delivered(command: Command) -> float:
    wall_seconds([*command, "sleep", 5])
    times = tick_times("tick.dat")[:-1]
    return 100 * len(times) / int(times[-1] * 1000 / float(str(command[command.index("-I") + 1])))


def delivery() -> None:
    for ms, goal in (1, 99.9), (0.1, 99):
        ours, *perfs = recorders(["-a"], 32, ms)
        *theirs, share = interleaved(share_delivered, [*perfs, ours] if ms == 1 else [ours], ROUNDS)
        cells = [f"{cell:.2f}" for cell in theirs] or ["cannot"] * 2
        row(
            f"ticks delivered at {ms} ms (%)",
            f"{share:.2f}",
            *cells,
            "",
            verdict(f"{goal}%", share >= goal),
        )
    last = tick_times("tick.dat")[-1001:-1]
    limit_row(
        "drift: how late a tick is after 5 s (us)",
        statistics.median(t * 1e6 % 100 for t in last),
        50,
    )
    wall_seconds("rec --collector=inherit -I 100 known sleepers 5000 0 sleep 3000".split())
    missed = output_of("rep", "--sql", "select missed_ticks from recordings").split()[-1]
    limit_row("ticks missed at 100 ms as 5,000 threads start, sleep and exit", int(missed), 0)


def start() -> None:
    commands: list[Command] = [
        ["rec", "--collector=inherit", "true"],
        ["rec", "--split=cpu", "true"],
        ["recstat", "true"],
        ["perf", "stat", "record", "-o", "perf.data", "true"],
        ["perf", "stat", "true"],
    ]
    # Back to back: after a pause, the kernel takes some milliseconds to switch perf events on.
    with running(["perf", "stat", "-e", "task-clock,cs,migrations,faults", "known", "wait", 1]):
        ours, ringless, one_step, *perfs = milliseconds(commands, 61)
    ratio_row("start to exit around `true`; best is plain `perf stat`", "ms", [ours, *perfs], 25)
    ratio_row("the same with --split=cpu", "ms", [ringless, *perfs])
    ratio_row("`recstat true`, beside `perf stat true`", "ms", [one_step, perfs[1]], 1)
    after_pause = interleaved(milliseconds_after_pause, [commands[2], commands[4]], 7 * ROUNDS)
    ratio_row("the same after a pause", "ms", after_pause, 1)
    commands = [[*command, "sleep", 3] for command in recorders(["-a"], 32, 1)]
    ratio_row(
        "recorder memory, -a --split=cpu, 32 events at 1 ms",
        "MB",
        interleaved(peak_megabytes, commands, 1),
        4,
    )


def bytes_per_tick(command: Command) -> float:
    wall_seconds(command)
    return os.path.getsize("tick.dat") / len(tick_times("tick.dat"))


def sizes() -> None:
    for count, ms, seconds, goal in (8, 1, 30, 45), (32, 1, 5, 20), (8, 100, 10, None):
        commands = [[*command, "sleep", seconds] for command in recorders(["-a"], count, ms)[:2]]
        ratio_row(
            f"file size, -a --split=cpu, {count} events at {ms} ms for {seconds} s",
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
    megabytes = [os.path.getsize(path) / 1e6 for path in ("run.dat", "perf.data")]
    ratio_row("file size, multiplexed hardware, simulated", "MB", megabytes, 8)
    cases: list[tuple[str, Command, float | None]] = [
        ("replay of that, with totals at each tick", ["rep", "--ticks"], 10),
        ("the same straight from perf.data", ["rep", "perf.data", "--ticks"], 10),
        ("replay at every 50th tick, little output", ["rep", "-I", 500, "-x,"], 40),
        ("the same with margins", ["rep", "-I", 500], None),
    ]
    *ours, perf = milliseconds([*(command for _, command, _ in cases), PERF_REPORT], 3 * ROUNDS)
    for (name, _, goal), figure in zip(cases, ours):
        ratio_row(name, "ms", [figure, perf], goal)
    by_core: list[Command] = [
        ["rep", "--ticks", "--per-core", "-x,"],
        ["perf", "stat", "-x,", *PERF_REPORT[2:], "--per-core"],
    ]
    ratio_row("replay with every tick of every core printed", "ms", milliseconds(by_core, 1), 30)
    peaks = interleaved(peak_megabytes, [["rep", "--ticks"], PERF_REPORT], ROUNDS)
    ratio_row("replay memory", "MB", peaks, 20)


def replay_groups() -> None:
    """perf.data repeats a group's times for each member, and so does a copy of it. rec does not."""
    output_of("synthesize", "run.dat", 128, 2000)
    output_of("rep", "--perf-data", "perf.data")
    figures = milliseconds([["rep", "-I", 500, "-x,"], PERF_REPORT], 3 * ROUNDS)
    ratio_row("replay at every 50th tick of such a run as rec writes it", "ms", figures, 40)


def replay_threads() -> None:
    record_threads_with_perf(",".join(SOFTWARE))
    output_of("rep", "perf.data", "--convert", "run.dat")
    figures = milliseconds([["rep", "-I", 500], PERF_REPORT], 3 * ROUNDS)
    ratio_row("replay of 200 real threads at every 500 ms, little output", "ms", figures, 40)


def seek() -> None:
    output_of("synthesize", "run.dat", 128, 200000)
    commands: list[Command] = [
        ["rep", "--ticks", "-x,"],
        ["rep"],
        ["rep", "--time", "1000,1001", "--ticks"],
    ]
    full, *parts = milliseconds(commands, 1)
    size = f"{os.path.getsize('run.dat') / 1e9:.1f} GB"
    for name, part, most in zip(["totals with margins", "a 1 s window"], parts, [2, 1]):
        limit_row(
            f"{name} of {size} (% of {full / 1000:.1f} s for every tick)", 100 * part / full, most
        )


def export() -> None:
    output_of("synthesize", "run.dat", 8, 2000)
    ours = interleaved(wall_seconds, [["rep", "--sqlite", "out.db"]], ROUNDS)[0]
    bare = float(output_of("bare_inserts", "out.db", "copy.db"))
    limit_row("SQLite export (times as long as bare inserts of its rows)", ours / bare, 1.5)


def split() -> None:
    for step, count, name in [
        ("processes", 3000, "fork and exit"),
        ("switches", 100000, "context switch"),
        ("mmaps", 100000, "call of mmap and munmap"),
    ]:
        workload = ["known", step, count]
        prefixes: list[Command] = [
            ["rec", "--collector=inherit"],
            ["rec", "--split=cpu"],
            ["rec", "--split=none"],
            ["perf", "stat"],
            [],
        ]
        figures = milliseconds([[*prefix, *workload] for prefix in prefixes], 2 * ROUNDS + 1)
        *ours, perf, alone = (1000 * figure / count for figure in figures)
        ratio_row(f"a {name}, which takes {number(alone)} uncounted", "us", [ours[0], perf])
        ratio_row("the same with --split=cpu", "us", [ours[1], perf])
        ratio_row("the same with --split=none", "us", [ours[2], perf])


def growth_rows(name: str, commands: Sequence[Command], is_length: bool = False) -> None:
    """Of a usual command and a tenfold one. A tenth is allowed for noise."""
    before, after = interleaved(cpu_seconds_of, commands, ROUNDS)
    limit_row(f"{name}: CPU time (times as much)", after / before, 11)
    before, after = interleaved(peak_megabytes, commands, ROUNDS)
    limit_row(f"{name}: memory (times as much)", after / before, 1.1 if is_length else 11)


def growth() -> None:
    growth_rows(
        "rec, ten times the length", [["rec", "-a", "-I", 0.2, "sleep", n] for n in (1, 10)], True
    )
    growth_rows(
        "rec, ten times the counters",
        [[*recorders(["-a"], n, 1)[0], "sleep", 1] for n in (64, 640)],
    )
    sizes = 3000, 30000
    growth_rows(
        "rec, ten times the threads", [["rec", "-o", n, "known", "threads", n] for n in sizes]
    )
    growth_rows(
        "rep, ten times the threads", [["rep", n, "--per-thread", "--ticks", "-x,"] for n in sizes]
    )
    growth_rows(
        "rec -a, ten times the threads",
        [["rec", "-a", "-o", n, "known", "threads", n] for n in sizes],
    )
    growth_rows("rep of those by program", [["rep", n, "--per-comm"] for n in sizes])
    files = {"usual": (16, 10000), "length": (16, 100000), "CPUs": (160, 10000)}
    for name, size in files.items():
        output_of("synthesize", name, *size)
    for name in "length", "CPUs":
        replays = [["rep", path, "--ticks", "--per-socket", "-x,"] for path in ("usual", name)]
        growth_rows(f"rep, ten times the {name}", replays, name == "length")


PARTS: list[Callable[[], None]] = [
    ticks,
    threads,
    delivery,
    start,
    sizes,
    replay,
    replay_groups,
    replay_threads,
    seek,
    week,
    hosts,
    export,
    joins,
    split,
    switch_cost,
    switch_cpus,
    switch_ticks,
    switch_start,
    growth,
    seeing,
    gate,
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
