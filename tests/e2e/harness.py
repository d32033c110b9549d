"""Running rec, rep and the workloads, and saying why when a test cannot."""
import contextlib
import fcntl
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RECREP_BUILD", ROOT / "build")).resolve()
SHARED = ROOT.parent / "shared"
NOBODY = 65534
CPUS = sorted(os.sched_getaffinity(0))
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
KERNEL = tuple(int(n) for n in os.uname().release.replace("-", ".").split(".")[:2])
IS_ROOT = os.geteuid() == 0
IS_SANITIZED = bool(os.environ.get("RECREP_SANITIZED"))

INHERIT, SWITCH = "--collector=inherit", "--collector=switch"


def needs(condition, reason):
    return pytest.mark.skipif(not condition, reason=f"needs {reason}")


def needs_program(name):
    return needs(shutil.which(name), name)


needs_root = needs(IS_ROOT, "root")
needs_counters = needs(IS_ROOT or PARANOID <= 2, "kernel.perf_event_paranoid <= 2")
needs_shared = needs(SHARED.is_dir(), "the shared recordings and tables")
needs_two_cpus = needs(len(CPUS) > 1, "two CPUs")
needs_plain_build = needs(not IS_SANITIZED, "a build without sanitizers")

# pyproject.toml says what these mean.
alone = pytest.mark.alone
threaded = pytest.mark.threaded


def name_of(path):
    """A parameter's id. Without the shared folder there are no paths, and pytest passes a dummy."""
    return getattr(path, "name", None)


def as_user(user):
    return dict(user=user, group=user, extra_groups=[]) if user else {}


def run(*argv, status=0, user=None, **how):
    how = dict(capture_output=True, timeout=300, text=True, errors="surrogateescape") | how
    if not how["text"]:
        del how["errors"]
    result = subprocess.run([str(word) for word in argv], **as_user(user), **how)
    assert status is None or result.returncode == status, result.stderr
    return result


rec = functools.partial(run, "rec")
rep = functools.partial(run, "rep")
recstat = functools.partial(run, "recstat")


def rows(*args, kind="event", **how):
    lines = rep(*args, "--format=json", **how).stdout.splitlines()
    return [row for row in map(json.loads, lines) if not kind or row.get("kind", kind) == kind]


def sql(query, *args, **how):
    return [tuple(row.values()) for row in rows(*args, "--sql", query, kind=None, **how)]


def has_full_joins(*files):
    """The SQLite of rep, which may not be Python's, has them from 3.39."""
    ((version,),) = sql("select sqlite_version()", *files)
    return tuple(map(int, version.split("."))) >= (3, 39)


def counts(*args, by="name", **how):
    """Maps a key, or a tuple of several, to the count. No key may come twice."""
    found = rows(*args, **how)
    keys = [row[by] if isinstance(by, str) else tuple(row[key] for key in by) for row in found]
    assert len(set(keys)) == len(keys), keys
    return {key: row["count"] for key, row in zip(keys, found)}


def results(*args, by=None):
    """The (count, state) of each row: a list, or a dict by the column `by`."""
    found = rows(*args)
    if by:
        return {row[by]: (row["count"], row["state"]) for row in found}
    return [(row["count"], row["state"]) for row in found]


def metrics(*args, **how):
    return {row["name"]: row["value"] for row in rows(*args, kind="metric", **how)}


def blocks_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@functools.cache
def has_exit_records():
    """Linux 6.19 and later report the totals of exiting threads; a few before have the fix too."""
    if KERNEL >= (6, 19):
        return True
    forks = [BUILD / "rec", INHERIT, "-o", "/dev/null", "-e", "page-faults", "sh", "-c", "(:); :"]
    return "--ptrace" not in run(*forks, status=None).stderr


def why_switch_cannot_run():
    """Empty if it should. Any other refusal is a fault, for the tests to show."""
    if KERNEL < (5, 10):
        return "Linux 5.10"
    said = run(BUILD / "rec", "-o", "/dev/null", SWITCH, "-e", "cs", "true", status=None)
    if "built without it" in said.stderr:
        return "a build with the switch collector"
    return "root, and leave to trace with BPF" if not IS_ROOT or "needs root" in said.stderr else ""


def collector(*files):
    """The one that ran, and why."""
    return re.search(r"^collector +(\w+): (.*)", rep(*files, "--info").stdout, re.M).groups()


def mixed_slices(*files):
    query = "select count(*) from reads where kind = 'mixed-slice' and event = 0"
    return sql(query, *files)[0][0]


def unmixed(record):
    """Some hypervisors hide a few switches a second. This records until a run has no such slice."""
    for _ in range(30):
        result = record()
        if not mixed_slices():
            return result
    pytest.fail("every run had a mixed slice")


def can_unshare(*flags):
    return shutil.which("unshare") and not run("unshare", *flags, "true", status=None).returncode


@contextlib.contextmanager
def one_worker_at_a_time(lock_file):
    """For work in a build folder, which parallel workers share."""
    with open(lock_file) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def background(*argv, user=None, **how):
    how = (
        dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) | how
    )
    with subprocess.Popen([str(word) for word in argv], **as_user(user), **how) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recording(*args, path="run.dat", **how):
    """A recorder that has started to count."""
    Path(path).unlink(missing_ok=True)
    with background("rec", "-o", path, *args, **how) as recorder:
        wait_for(
            lambda: recorder.poll() is not None or (os.path.exists(path) and os.path.getsize(path))
        )
        yield recorder


def finish(recorder, status=0):
    assert recorder.wait(60) == status, recorder.stderr.read()


def workers(count):
    """The hits of the workers that `known` starts, by name."""
    return {f"w{n}": n % 17 + 1 for n in range(count)}


def reach(workload):
    """Returns once `known` has come to its next wait step."""
    assert workload.stdout.readline()


def resume(workload):
    workload.stdin.write("\n")
    workload.stdin.flush()


def cgroup_root():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    return next(
        (Path(m[1]) for m in mounts if m[2] == "cgroup2" and os.access(m[1], os.W_OK)), None
    )


needs_cgroups = needs(IS_ROOT and cgroup_root(), "a writable cgroup2 mount")
needs_real_time = needs(
    run("chrt", "-f", 1, "true", status=None).returncode == 0, "real-time priority"
)
needs_exit_records = needs(has_exit_records(), "a kernel that reports exiting threads' totals")
needs_namespaces = needs(can_unshare("-Tnpf", "--mount-proc"), "namespaces of its own")
SWITCH_LACKS = why_switch_cannot_run()
needs_switch = needs(not SWITCH_LACKS, SWITCH_LACKS)
needs_btf = needs(os.path.exists("/sys/kernel/btf/vmlinux"), "the kernel's BTF")

# What `auto` chooses depends on the machine, so a test that cares says which it means.
with_switch = pytest.param(SWITCH, marks=needs_switch)
each_task_collector = pytest.mark.parametrize("how", [INHERIT, with_switch])
each_cpu_collector = pytest.mark.parametrize("how", ["--split=cpu", with_switch])
