"""How soon the page and --browse can be used, on simulated recordings. perf has neither."""
import os
import re
import shutil
import statistics
import time

from measure import output_of, wall_seconds
from rows import ROUNDS, figure_row, limit_row

CHROMIUM = """chromium --headless --disable-gpu --disable-quic --no-first-run --no-sandbox
    --disable-background-networking --disable-component-update --disable-sync
    --user-data-dir=profile --window-size=1400,1000 --screenshot=shot.png""".split()
TICKS_IN_WEEK = 7 * 24 * 3600


def seconds_to_show(path: str) -> float:
    return statistics.median(wall_seconds([*CHROMIUM, path]) for _ in range(ROUNDS))


def page_rows() -> None:
    with open("empty.html", "w"):
        browser_alone = seconds_to_show("empty.html")
    for name, generator, *shape in [
        ("256 CPUs", "synthesize", 256, 3600),
        ("10,000 threads", "synthesize_slices", 4, 9000),
    ]:
        output_of(generator, "run.dat", *shape)
        figure_row(f"page of {name}: writing (s)", wall_seconds(["rep", "--html", "page.html"]))
        limit_row(f"page of {name}: size (MB)", os.path.getsize("page.html") / 1e6, 5)
        limit_row(f"page of {name}: opening (s)", seconds_to_show("page.html") - browser_alone, 2)


def tmux(*words: object) -> str:
    return output_of("tmux", "-S", "tmux.socket", "-f", "/dev/null", *words)


def seconds_until(*patterns: str) -> float:
    start = time.perf_counter()
    while True:
        screen = tmux("capture-pane", "-p")
        if all(re.search(pattern, screen, re.M) for pattern in patterns):
            return time.perf_counter() - start


def browser_rows() -> None:
    output_of("synthesize_slices", "run.dat", 1, TICKS_IN_WEEK)
    tmux("new-session", "-d", "-x", 120, "-y", 40, "rep --browse")
    figure_row("--browse of a week: the sparkline (s)", seconds_until("up to"))
    figure_row("--browse of a week: the whole run by process (s)", seconds_until("^sum of"))
    tmux("send-keys", "Right")
    echoes, tables = [], []
    for step in range(1, 10):
        tmux("send-keys", "]")
        tables.append(seconds_until("^sum of", rf"--time {step * 6048 // 10}\b"))
    for _ in range(5):
        for key, shown in ("a", "^rep run.dat --per-process$"), ("Home", "--time 0,"):
            tmux("send-keys", key)
            echoes.append(seconds_until(shown))
    tmux("kill-server")
    figure_row("--browse of a week: a leap, to its table (ms)", 1000 * statistics.median(tables))
    figure_row("--browse of a week: the slowest key while it reads (ms)", 1000 * max(echoes))


def seeing() -> None:
    if shutil.which("chromium"):
        page_rows()
    if shutil.which("tmux"):
        browser_rows()
