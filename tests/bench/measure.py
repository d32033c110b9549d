"""Ways of measuring a program from outside, the same for perf and for us."""
import contextlib
import os
import resource
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

Command = Sequence[object]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output_of(*command: object) -> str:
    return subprocess.run(words(command), capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def running(command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    """Ends it as Ctrl-C would."""
    with open("out.txt", "wb") as out:
        process = subprocess.Popen(
            words(command), stdin=subprocess.PIPE, stdout=out, stderr=subprocess.DEVNULL
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate()


def record_threads_with_perf(events: str) -> None:
    """Writes perf.data, of 200 working threads at 2,000 ticks."""
    with running(["known", "wakers", 200, "wait", 1]) as workload:
        time.sleep(0.5)
        flags = ["-p", workload.pid, "-I", 1, "--interval-count", 2000, "-e", f"{{{events}}}"]
        wall_seconds(["perf", "stat", "--quiet", "record", "-o", "perf.data", *flags])


def cpu_seconds(pid: int) -> float:
    """What the scheduler has given all its threads so far."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def wall_seconds(command: Command) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    start = time.perf_counter()
    pid = os.posix_spawnp(str(command[0]), words(command), os.environ, file_actions=quiet)
    status = os.waitpid(pid, 0)[1]
    if status:
        raise RuntimeError(f"{words(command)} failed")
    return time.perf_counter() - start


def milliseconds_after_pause(command: Command) -> float:
    # A second after the last event of a task has closed, the kernel unhooks them all.
    time.sleep(1.2)
    return 1000 * wall_seconds(command)


def cpu_seconds_of(command: Command) -> float:
    """With its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall_seconds(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_megabytes(command: Command) -> float:
    wall_seconds(["time", "-o", "peak.txt", "-f", "%M", *command])
    return int(Path("peak.txt").read_text()) / 1024


def interleaved(
    measure: Callable[[Command], float], commands: Sequence[Command], rounds: int
) -> list[float]:
    """The median for each command. They take turns, so that drift hits them alike."""
    samples = [[measure(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def tick_times(path: str) -> list[float]:
    """In seconds, from our file or perf's."""
    query = "select distinct time_ns from reads where kind = 'tick' and series = 0"
    if Path(path).read_bytes()[:4] != b"PERF":
        query = "select distinct end_ns from results"
    lines = output_of("rep", path, "--ticks", "--format=csv", "--sql", query).split()
    return [int(line) / 1e9 for line in lines[1:]]


def ticks_per_second(path: str) -> float:
    times = tick_times(path)[:-1]
    return (len(times) - 1) / (times[-1] - times[0])


def cpu_per_tick(command: Command, settle: float = 0.7, seconds: float = 1.5) -> float:
    """Microseconds of the recorder's own CPU, once it is past starting, for each tick delivered."""
    Path("tick.dat").unlink(missing_ok=True)
    with running(command) as recorder:
        while not os.path.exists("tick.dat") or os.path.getsize("tick.dat") < 200:
            time.sleep(0.01)
        time.sleep(settle)
        start, before = time.perf_counter(), cpu_seconds(recorder.pid)
        time.sleep(seconds)
        share = (cpu_seconds(recorder.pid) - before) / (time.perf_counter() - start)
    return 1e6 * share / ticks_per_second("tick.dat")


def spinners_lose() -> float:
    """Seconds that spinners on all CPUs lose in a second."""
    spinners = [
        subprocess.Popen(["spinner", str(cpu), "1500"], stdout=subprocess.PIPE)
        for cpu in os.sched_getaffinity(0)
    ]
    return sum(int(spinner.communicate()[0]) for spinner in spinners) / 1e9


def lost_per_tick(command: Command) -> float:
    """Microseconds, net of what the spinners lose with no recorder."""
    alone = spinners_lose()
    with running(command):
        time.sleep(0.3)
        lost = spinners_lose()
    return 1e6 * (lost - alone) / ticks_per_second("tick.dat")
