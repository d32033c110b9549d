"""What rep reads and holds. Unlike its time, those do not depend on the machine's load."""
import re
import shutil
from pathlib import Path

from harness import IS_SANITIZED, needs, run

needs_costs = needs(
    not IS_SANITIZED and shutil.which("time") and Path("/proc/self/io").exists(),
    "a build without sanitizers, time, and a kernel that counts each task's reads",
)


def cost_of(*args):
    """The bytes that rep reads, and its peak memory in KB."""
    # A shell's figures include those of the children that it has waited for.
    script = 'command time -f %M -o peak rep -o /dev/null --format=csv "$@"; cat /proc/$$/io'
    read = re.search(r"rchar: (\d+)", run("sh", "-c", script, "sh", *args).stdout)[1]
    return int(read), int(Path("peak").read_text().split()[-1])
