import os
import shutil
import tempfile

import pytest
from browser import chromium
from harness import BUILD, IS_ROOT, NOBODY, PARANOID, rec, rows, run

# A sanitizer's finding must not pass for one of our own exit statuses.
for sanitizer in "ASAN", "UBSAN", "TSAN", "LSAN":
    os.environ[f"{sanitizer}_OPTIONS"] = "exitcode=99:halt_on_error=1"
os.environ.pop("RECREP_TABLES", None)
pytest.register_assert_rewrite("shapes", "switching", "page_figures")


@pytest.fixture
def rounds(request):
    """rounds(quick, soak=long) is the range for a loop that --soak makes longer."""
    return lambda quick, soak: range(soak if request.config.getoption("--soak") else quick)


@pytest.fixture(scope="session", autouse=True)
def programs():
    """Copies, on PATH, in a place that an ordinary user can reach."""
    with tempfile.TemporaryDirectory(prefix="recrep-bin-") as folder:
        os.chmod(folder, 0o755)
        workloads = (f"tests/workloads/{name}" for name in ("known", "plain_reads", "uring"))
        for program in "rec", "rep", "recstat", *workloads:
            shutil.copy(BUILD / program, folder)
        os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="recrep-test-") as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        yield
        monkeypatch.undo()


@pytest.fixture(scope="module")
def driver():
    """A browser, for tests that are marked needs_browser."""
    with chromium() as started:
        yield started


@pytest.fixture(params=["root", "user"])
def user(request):
    """The uid to run as, or None for our own."""
    if request.param == "root" and not IS_ROOT:
        pytest.skip("needs root")
    if request.param == "user" and PARANOID > 2:
        pytest.skip("needs kernel.perf_event_paranoid <= 2")
    return NOBODY if request.param == "user" and IS_ROOT else None


@pytest.fixture(scope="session")
def hits(programs, tmp_path_factory):
    """The event that counts the hits of `known`, under the name hits."""
    if not IS_ROOT and PARANOID > 2:
        pytest.skip("needs kernel.perf_event_paranoid <= 2")
    event = f"mem:{run('known', 'address').stdout.strip()}/8:w/name=hits/u"
    path = tmp_path_factory.mktemp("probe") / "run.dat"
    rec("-o", path, "-e", event, "true")
    if rows(path)[0]["state"] == "not-supported":
        pytest.skip("needs hardware breakpoints")
    return event
