"""A week of one large server, and many hosts at once. All recordings are simulated."""
import os
import time

from measure import Command, output_of, peak_megabytes, record_threads_with_perf
from rows import PERF_REPORT, ROUNDS, SOFTWARE, figure_row, limit_row, milliseconds, ratio_row

WEEK = 7 * 24 * 3600
CPUS = 128
SLICES = WEEK * CPUS * 16
CSV = "--format=csv"


def seconds_and_megabytes(command: Command) -> tuple[float, float]:
    start = time.perf_counter()
    megabytes = peak_megabytes(command)
    return time.perf_counter() - start, megabytes


def week() -> None:
    record_threads_with_perf(",".join(SOFTWARE))
    perf_reads = int(
        output_of("rep", "perf.data", CSV, "--sql", "select count(*) from reads").split()[1]
    )
    output_of("synthesize_slices", "run.dat", CPUS, WEEK, "server")
    os.sync()
    size = os.path.getsize("run.dat")
    figure_row("a week of 128 CPUs at 1 s, with a million threads (GB)", size / 1e9)
    figure_row("the same (bytes a slice)", size / SLICES)

    # This one goes first, and so brings the file into the page cache.
    seconds, memory = seconds_and_megabytes(["rep", "--per-process", CSV])
    figure_row(f"memory for every process's totals of it, in {seconds:.0f} s (MB)", memory)
    (perf_before,) = milliseconds([PERF_REPORT], ROUNDS)
    full, memory = seconds_and_megabytes(["rep", "--per-thread", CSV])
    (perf_after,) = milliseconds([PERF_REPORT], ROUNDS)
    times = [1e9 * full / SLICES / len(SOFTWARE), 1e6 * (perf_before + perf_after) / 2 / perf_reads]
    ratio_row(f"every thread's totals of that week, in {full:.0f} s", "ns a read", times, 40)
    limit_row("its memory (MB)", memory, 200)

    minutes = [
        seconds_and_megabytes(["rep", "--per-process", "--time", f"{start},{start + 60}"])
        for start in range(0, WEEK - 60, WEEK // 20 - 7)
    ]
    longest = max(seconds for seconds, _ in minutes)
    name = f"the slowest of {len(minutes)} minutes by process, in {1000 * longest:.0f} ms"
    limit_row(f"{name} (% of that)", 100 * longest / full, 1)
    limit_row("its memory (MB)", max(megabytes for _, megabytes in minutes), 200)

    figure_row("each hour of the whole machine (ms)", *milliseconds([["rep", "-I", 3600000]], 1))


def hosts() -> None:
    """One file stands for all, so the disk plays no part."""
    lengths = ["300", "3000"]
    for ticks in lengths:
        output_of("synthesize", ticks, 8, ticks)
    for name, flags in ("totals", ""), ("each second", "-I 1000"):
        commands = [["rep", *[path] * 10000, CSV, *flags.split()] for path in lengths]
        short, long = map(seconds_and_megabytes, commands)
        figure_row(f"{name} of 10,000 hosts with 8 CPUs and 3,000 ticks (s)", long[0])
        figure_row("its memory (MB)", long[1])
        limit_row("the same, over that for 300 ticks", long[1] / short[1], 1.1)
