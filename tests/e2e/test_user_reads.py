"""Reads without system calls (rdpmc, on x86), on a machine that has a real PMU."""
import ctypes
import mmap
import os
import platform
import re
import struct

import pytest
from harness import IS_ROOT, PARANOID, alone, counts, needs, needs_plain_build, rec, rows, sql
from matrix.machines import instructions_event

EVENT, (CPU, *_) = instructions_event()
IS_ARM = platform.machine() == "aarch64"
TURNS = 500_000_000


def lack_of_user_reads():
    """Asks the kernel, with none of our code, whether a counter's page can serve."""
    perf_event_open = {"x86_64": 298, "aarch64": 241}.get(platform.machine())
    if not perf_event_open:
        return "x86-64 or arm64"
    hardware, instructions, user_mode_only, arm_user_read = 0, 1, 0b1100000, 2
    attr = struct.pack(
        "IIQ24xQ8xQ", hardware, 64, instructions, user_mode_only, arm_user_read if IS_ARM else 0
    )
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    fd = ctypes.CDLL(None, use_errno=True).syscall(perf_event_open, attr, *arguments)
    if fd < 0:
        return f"a PMU that we may use ({os.strerror(ctypes.get_errno())})"
    with open(fd, "rb"), mmap.mmap(fd, mmap.PAGESIZE, prot=mmap.PROT_READ) as page:
        (capabilities,) = struct.unpack_from("Q", page, 40)
    if not capabilities & 0b100:
        return "a kernel that lets user space read counters (cap_user_rdpmc)"
    return None if capabilities & 0b1000 else "a clock that user space can read (cap_user_time)"


LACK = lack_of_user_reads()
pytestmark = [needs(not LACK, LACK), needs_plain_build, alone]


@needs(not IS_ARM, "x86, as arm64 lets user space read only a thread's counters")
@needs(IS_ROOT or PARANOID <= 0, "root or kernel.perf_event_paranoid <= 0")
@pytest.mark.parametrize("method, used", [("user", "pinned user"), ("syscall", "syscall")])
def test_a_cpus_counter_gives_the_loop_by_either_read(method, used):
    found = []
    for _ in range(3):
        rec("-C", CPU, "-I", 5, f"--read={method}", "-e", EVENT, "known", "pin", CPU, "loop", TURNS)
        assert sql("select read_method from recordings") == [(used,)]
        (row,) = rows()
        assert row["state"] == "exact"
        # A wrong read in the middle would cancel out of the total.
        reads = [val for (val,) in sql("select val from reads order by time_ns")]
        assert reads == sorted(reads) and len(reads) > 5
        found.append(row["count"])
    # Other programs on that CPU can only add.
    assert 2 * TURNS * 0.999 < min(found) < 2 * TURNS * 1.05


def record_regions(copies, *command):
    rec("--regions", "-e", ",".join([EVENT] * copies), "taskset", "-c", CPU, *command)


def test_regions_give_their_loops():
    steps = f"begin a loop {TURNS} begin b loop 1000000 end end"
    record_regions(1, "known", *steps.split())
    by_region = counts("--per-region", by="region")
    # x86 counts one more at each interrupt, and the steps are looked up inside the regions.
    assert by_region["a"] == pytest.approx(2 * TURNS, rel=0.001)
    assert by_region["a/b"] == pytest.approx(2_000_000, abs=10_000)


def test_multiplexed_regions_estimate_their_loop():
    record_regions(20, "known", "begin", "a", "loop", 4 * TURNS, "end")
    found = [(row["count"], row["state"]) for row in rows("--per-region") if row["region"] == "a"]
    assert found == [(pytest.approx(8 * TURNS, rel=0.1), "scaled")] * 20


@needs(os.path.exists("/proc/self/io"), "a kernel that counts each task's reads")
def test_regions_make_no_system_calls():
    # A shell's figures include those of the children that it has waited for.
    record_regions(1, "sh", "-c", "known empty-regions 10000; cat /proc/$$/io >io")
    with open("io") as file:
        assert int(re.search(r"syscr: (\d+)", file.read())[1]) < 100
    assert [row["entries"] for row in rows("--per-region") if row["region"] == "empty"] == [10000]
