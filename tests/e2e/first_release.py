"""The first release, built from this repository's history."""
import shutil

import pytest
from harness import BUILD, ROOT, needs, one_worker_at_a_time, run

COMMIT = "b80e1f29b2c3467d16fb98126f8335d12c7fce22"
SOURCE = BUILD / "first-release"
PROGRAMS = SOURCE / "build"
TARGETS = ["rec", "rep", "record/librecrep.so.1.0.0", "tests/workloads/known", "tests/synthesize"]


def is_in_history():
    if not shutil.which("git"):
        return False
    return not run("git", "-C", ROOT, "cat-file", "-e", COMMIT, status=None).returncode


needs_first_release = needs(is_in_history(), f"git, and a clone that has commit {COMMIT[:7]}")


def build():
    """Once for each build folder. With no optimization it takes about 15 s of one CPU."""
    with one_worker_at_a_time(__file__):
        if (SOURCE / "built").exists():
            return
        shutil.rmtree(SOURCE, ignore_errors=True)
        SOURCE.mkdir()
        archive = run("git", "-C", ROOT, "archive", COMMIT, text=False).stdout
        run("tar", "-xC", SOURCE, input=archive, text=False)
        setup = run(
            "meson", "setup", PROGRAMS, SOURCE, "-Doptimization=0", "-Dtests=enabled", status=None
        )
        if setup.returncode:
            lack = setup.stdout.partition("ERROR: ")[2].partition("\n")[0]
            pytest.skip(f"needs what the first release builds with: {lack}")
        run("ninja", "-C", PROGRAMS, *TARGETS, timeout=900)
        (SOURCE / "built").touch()
