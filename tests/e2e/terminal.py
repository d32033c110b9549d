"""A program in tmux: what its screen shows, and keys for it."""
import contextlib
import os
import re
import shlex
import time
import uuid

from harness import run

PLAIN = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "TZ": "UTC"}


class Terminal:
    def __init__(self):
        # A server that has been told to end may still hold its own.
        self.socket = f"tmux-{uuid.uuid4().hex[:8]}"

    def tmux(self, *words, **how):
        return run("tmux", "-S", self.socket, "-f", "/dev/null", "-u", *words, **how).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait(self, *patterns, seconds=30):
        """The screen, once it is at rest and has all of them."""
        deadline, last = time.monotonic() + seconds, None
        while True:
            screen = self.screen()
            if screen == last and all(re.search(pattern, screen, re.M) for pattern in patterns):
                return screen
            assert time.monotonic() < deadline, f"{patterns} are not in:\n{screen}"
            last = screen
            time.sleep(0.01)

    def children(self, pid=None):
        pid = pid or self.tmux("display", "-p", "#{pane_pid}").strip()
        with open(f"/proc/{pid}/task/{pid}/children") as listing:
            return [int(child) for child in listing.read().split()]


@contextlib.contextmanager
def terminal(*argv, size=(160, 30), **env):
    """When the program ends, the screen shows "status N"."""
    started = Terminal()
    command = (
        f"{shlex.join(map(str, argv))}; echo status $?; stty -a | grep -o '.icanon'; exec sleep 600"
    )
    shape = "-x", size[0], "-y", size[1]
    started.tmux("new-session", "-d", *shape, "sh", "-c", command, env=os.environ | PLAIN | env)
    try:
        yield started
    finally:
        started.tmux("kill-server", status=None)


def table_on(screen):
    """Maps each row, less its arguments, to a map from each column's name to its text."""
    lines = screen.splitlines()
    top = next(n for n, line in enumerate(lines) if re.search(r" \*\w", line))
    headings = [(found[0].lstrip("*"), found.end()) for found in re.finditer(r"\S+", lines[top])]
    table = {}
    for line in lines[top + 2 :]:
        if line.startswith("sum of"):
            return table
        table[re.match(r".*?-\d+(?= )|\S+", line)[0]] = {
            name: line[:end].split()[-1] for name, end in headings[1:]
        }
    raise AssertionError(screen)


def command_on(screen):
    return shlex.split(re.search(r"^rep .*", screen, re.M)[0])
