"""Runs the scripts of tests/guest in the emulated arm64 machine."""
import functools
import os
import shlex
import shutil
import subprocess

from harness import BUILD, ROOT, SHARED, needs, one_worker_at_a_time, run

GUEST = SHARED / "rig/guest"
PROGRAMS = ["rec", "tests/workloads/known", "tests/workloads/plain_reads"]

needs_guest = needs(GUEST.exists() and shutil.which("qemu-system-aarch64"), "the guest machine")


def shape(sockets=1, cores=1, threads=1):
    return dict(GUEST_SOCKETS=str(sockets), GUEST_CORES=str(cores), GUEST_THREADS=str(threads))


@functools.cache
def cross_build():
    build = BUILD.with_name("build-arm64")
    with one_worker_at_a_time(__file__):
        if not (build / "build.ninja").exists():
            run("meson", "setup", build, ROOT, "--cross-file", run(GUEST, "cross").stdout.strip())
        run("ninja", "-C", build, *PROGRAMS, timeout=1200)
    return build


def boot(script, *args, machine):
    """Runs a script in the current folder, and returns what it printed.

    `machine` holds the guest's settings: a shape(), and any other, such as GUEST_KERNEL.
    """
    for path in *(cross_build() / name for name in PROGRAMS), *ROOT.glob("tests/guest/*.sh"):
        shutil.copy(path, ".")
    result = run(
        GUEST,
        "run",
        ".",
        "PATH=$PWD:$PATH " + shlex.join([f"./{script}", *map(str, args)]),
        env=os.environ | {"GUEST_TIMEOUT": "280"} | machine,
        stdin=subprocess.DEVNULL,
        status=None,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
