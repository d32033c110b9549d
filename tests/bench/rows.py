"""The rows of the benchmark's table, and what all its parts share."""
import os
from collections.abc import Sequence

from measure import Command, interleaved, wall_seconds

SOFTWARE = (
    "cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults major-faults"
    " alignment-faults".split()
)
PERF_REPORT: Command = ["perf", "stat", "report", "-i", "perf.data"]
ROUNDS = int(os.environ.get("ROUNDS", 3))


def number(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def verdict(goal: str, is_met: bool) -> str:
    return f"{goal}, {'met' if is_met else '**missed**'}"


def ratio_row(name: str, unit: str, figures: Sequence[float], goal: float | None = None) -> None:
    """figures are ours, perf's, and perhaps perf's at its best. Less is better."""
    ours, perf, *best = figures
    judged = "" if goal is None else verdict(f"{goal:g}x", perf / ours >= goal)
    cells = [number(ours), number(perf), number(best[0]) if best else ""]
    row(f"{name} ({unit})", *cells, f"{number(perf / ours)}x", judged)


def figure_row(name: str, figure: float) -> None:
    row(name, number(figure), "", "", "", "")


def limit_row(name: str, figure: float, most: float) -> None:
    """For a figure that perf has no counterpart to."""
    row(name, number(figure), "", "", "", verdict(f"at most {most:g}", figure <= most))


def milliseconds(commands: Sequence[Command], rounds: int) -> list[float]:
    return [1000 * seconds for seconds in interleaved(wall_seconds, commands, rounds)]
