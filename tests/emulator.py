"""The emulated arm64 machine, which runs the scripts of tests/guest."""
import fcntl
import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("RECREP_BUILD", ROOT / "build")).resolve()
GUEST = ROOT.parent / "shared/rig/guest"
KERNELS = ["5.10", "6.1", "6.12", "new"]
WORKLOADS = ["known", "plain_reads", "miscount.so", "no_read_value.so"]
PROGRAMS = ["rec", "recstat", *(f"tests/workloads/{name}" for name in WORKLOADS)]


def output_of(*argv: object, env: dict[str, str] | None = None) -> str:
    words = [str(word) for word in argv]
    result = subprocess.run(
        words, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        said = result.stdout + result.stderr
        raise RuntimeError(f"{shlex.join(words)} ended with status {result.returncode}:\n{said}")
    return result.stdout


@functools.cache
def lacks(kernel: str) -> str | None:
    """What is needed before this kernel can boot, if anything."""
    if not (GUEST.exists() and shutil.which("qemu-system-aarch64")):
        return "the guest machine"
    sysroot = subprocess.run([GUEST, "sysroot"], capture_output=True, text=True).stdout.strip()
    if not (sysroot and Path(sysroot).with_name(kernel).joinpath("initrd").exists()):
        return f"the guest's kernel {kernel} (guest setup {kernel})"
    return None


def shape(sockets: int = 1, cores: int = 1, threads: int = 1) -> dict[str, str]:
    return dict(GUEST_SOCKETS=str(sockets), GUEST_CORES=str(cores), GUEST_THREADS=str(threads))


@functools.cache
def cross_build() -> Path:
    build = BUILD.with_name("build-arm64")
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Parallel tests share the folder.
        if not (build / "build.ninja").exists():
            cross_file = output_of(GUEST, "cross").strip()
            output_of("meson", "setup", build, ROOT, "--cross-file", cross_file)
        output_of("ninja", "-C", build, *PROGRAMS)
    return build


def boot(script: str, *args: object, machine: dict[str, str], folder: Path = Path(".")) -> str:
    """Runs a script in the folder, and returns what it printed.

    `machine` holds the guest's settings: a shape(), and any other, such as GUEST_KERNEL.
    """
    for path in *(cross_build() / name for name in PROGRAMS), *ROOT.glob("tests/guest/*.sh"):
        shutil.copy(path, folder)
    command = "PATH=$PWD:$PATH " + shlex.join([f"./{script}", *map(str, args)])
    settings = os.environ | {"GUEST_TIMEOUT": "280"} | machine
    return output_of(GUEST, "run", folder, command, env=settings)
