"""The Python module, as it is installed."""
import importlib.util
import os
import pickle
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    blocks_in,
    counts,
    needs,
    needs_counters,
    needs_plain_build,
    one_worker_at_a_time,
    rec,
    rep,
    rows,
    run,
)
from made_up import Recording, S, write_turns

pytestmark = needs_plain_build
needs_pandas = needs(importlib.util.find_spec("pandas"), "pandas")
SYSTEM_PYTHON = Path("/usr/bin/python3")
AWKWARD = ["-", "-e", "--help", "a b", "=1+1", "'\"$(x)`", "日本", "a\u2028b", "a\nb", "007", "null"]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage")
    # The same lock as that of the other tests that install.
    with one_worker_at_a_time(Path(__file__).with_name("test_release.py")):
        run("ninja", "-C", BUILD, "install", env=os.environ | {"DESTDIR": folder})
    return folder


@pytest.fixture
def site(stage, monkeypatch):
    (marker,) = stage.rglob("recrep/py.typed")
    monkeypatch.setenv("PYTHONPATH", str(marker.parents[1]))
    return marker.parents[1]


@pytest.fixture
def recrep(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    return importlib.import_module("recrep")


def write_count(value, path="run.dat", name="x"):
    made = Recording()
    made.count(name, value)
    return made.write(path)


@needs(SYSTEM_PYTHON.exists(), SYSTEM_PYTHON)
def test_it_is_installed_where_the_systems_python_looks(stage, site):
    if not str(site.relative_to(stage)).startswith("usr/"):
        pytest.skip("needs a prefix under /usr")
    searched = run(SYSTEM_PYTHON, "-c", "import site; print(*site.getsitepackages())").stdout
    assert f"/{site.relative_to(stage)}" in searched.split()


def test_it_runs_its_own_rep_whatever_the_path(recrep, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    assert recrep.rows(write_count(5))[0]["count"] == 5


@needs_counters
def test_regions_count_the_pages_that_they_touch(site):
    Path("work.py").write_text(
        """import mmap, threading, recrep

def touch(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1

def beside():
    with recrep.region("beside"):
        touch(700)

with recrep.region("outer"):
    touch(1000)
    inner = recrep.region("inner")
    for _ in range(3):
        try:
            with inner:
                touch(100)
                raise KeyError
        except KeyError:
            touch(500)
    thread = threading.Thread(target=beside)
    thread.start()
    thread.join()
touch(5000)
"""
    )
    run(sys.executable, "work.py")
    rec("--regions", "-e", "page-faults", sys.executable, "work.py")
    found = {row["region"]: row for row in rows("--per-region")}
    assert set(found) == {"(none)", "outer", "outer/inner", "beside"}
    for name, pages, entries in ("outer", 2500, 1), ("outer/inner", 300, 3), ("beside", 700, 1):
        # The interpreter touches a few pages of its own.
        assert pages <= found[name]["count"] < pages + 50
        assert found[name]["entries"] == entries


@needs_counters
def test_names_of_regions_stay_text(recrep):
    names = [*AWKWARD, "\udcff"]
    script = f"import recrep\nfor name in {names!a}:\n with recrep.region(name): pass"
    rec("--regions", "-e", "task-clock", sys.executable, "-c", script)
    with pytest.warns(recrep.RepWarning, match="each entry adds"):
        found = recrep.rows("run.dat", "--per-region")
    assert {row["region"] for row in found} == {*AWKWARD, r"\xff", "(none)"}


def test_a_name_that_the_library_cannot_take_is_refused(recrep):
    with pytest.raises(ValueError, match="NUL"):
        recrep.region("a\0b")
    with pytest.raises(TypeError, match="must be a str, not int"):
        recrep.region(7)


@pytest.mark.parametrize("name", [*AWKWARD, "\udcff.dat"])
def test_names_of_files_stay_text(recrep, name):
    write_count(5, name)
    for spelling in name, os.fsencode(name), Path(name), [name]:
        assert [row["count"] for row in recrep.rows(spelling)] == [5]


@pytest.mark.parametrize("name", AWKWARD)
def test_names_of_threads_stay_text(recrep, name):
    made = Recording(keeps_threads=1)
    event = made.event("x")
    for tid, comm in (1, name), (2, "other"):
        made.series(event, (tid, S, S), task=made.task(tid, comm))
    # A newline parts the patterns of a list.
    (row,) = recrep.rows(made.write(), "--per-comm", "--comm", name.replace("\n", "?"))
    assert (row["comm"], row["count"]) == (name, 1)


def test_a_query_is_utf8_in_any_locale(site):
    script = r"import recrep; print(ascii(recrep.sql('run.dat', 'select \'\xe9\' as a')))"
    write_count(5)
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run(sys.executable, "-c", script, env=env).stdout == "[{'a': '\\xe9'}]\n"


def test_several_files_flags_and_queries(recrep):
    made = Recording(machine={"host": "other"})
    made.series(made.event("x"), {S: (10, S, S), 2 * S: (30, 2 * S, 2 * S)})
    made.write("b.dat"), write_count(5, "a.dat")
    assert [row["count"] for row in recrep.rows(Path().glob("*.dat"))] == [35]
    assert [row["count"] for row in recrep.rows("b.dat", "-I", 1000)] == [10, 20]
    query = "-- a comment\nselect count, null as none, '1' as text from deltas"
    assert recrep.sql("b.dat", query, "--time", "1,") == [{"count": 20, "none": None, "text": "1"}]
    assert recrep.sql("b.dat", "select 1 where 0") == []


def write_each_state():
    made = Recording()
    made.count("large", 2**53 + 1)
    made.count("largest", 2**64 - 1)
    made.series(made.event("half"), (21, S, S // 2))
    made.series(made.event("never"), (0, S, 0))
    return made.write()


EACH_STATE = [
    ("large", 2**53 + 1, "exact"),
    ("largest", 2**64 - 1, "exact"),
    ("half", 42, "scaled"),
    ("never", None, "not-counted"),
]


def test_counts_are_exact_and_states_and_warnings_reach_the_caller(recrep):
    with pytest.warns(recrep.RepWarning, match="never ran") as caught:
        found = recrep.rows(write_each_state())
    assert [(row["name"], row["count"], row["state"]) for row in found] == EACH_STATE
    assert [str(warning.message) for warning in caught] == rep().stderr.splitlines()
    assert caught[0].filename == __file__


@needs_pandas
@pytest.mark.filterwarnings("ignore:rep")
def test_pandas_takes_the_rows(recrep):
    import pandas

    frame = pandas.DataFrame(recrep.rows(write_each_state(), "-e", "large,half"))
    assert frame["count"].tolist() == [2**53 + 1, 42]
    scope = {}
    (example,) = (block for block in blocks_in("docs/python.md", "python") if "UInt64" in block)
    exec(example, scope)
    assert scope["frame"]["count"][:3].tolist() == [2**53 + 1, 2**64 - 1, 42]
    assert scope["frame"]["count"][3] is pandas.NA


@pytest.mark.parametrize(
    "words, status",
    [(["absent.dat"], 1), (["run.dat", "-e", "y"], 1), (["run.dat", "--per-cpus"], 2)]
    + [(["run.dat", "--comm"], 2), (["run.dat", "--sql", "select * from absent"], 1)],
)
def test_an_error_has_the_message_and_status_of_rep(recrep, words, status):
    write_count(5)
    with pytest.raises(recrep.RepError) as caught:
        recrep.rows(*words)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (f"{error}\n", error.status) == (rep(*words, status=status).stderr, status)


def test_damage_and_regressions_raise_with_their_rows(recrep):
    Path("cut.dat").write_bytes(Path(write_count(5)).read_bytes()[:-3])
    with pytest.raises(recrep.RepError, match="cut.dat") as caught:
        recrep.rows("cut.dat")
    assert (caught.value.status, caught.value.rows[0]["count"]) == (3, 5)
    write_turns({"old": [100, 101, 99, 100, 102], "new": [200, 201, 199, 200, 202]})
    with pytest.raises(recrep.RepError, match="regression") as caught:
        recrep.rows("run.dat", "--compare", "--fail-above", 2.5)
    assert (caught.value.status, caught.value.rows[1]["verdict"]) == (4, "higher")


def test_a_call_that_cannot_give_rows_says_why(recrep):
    write_count(5)
    with pytest.raises(ValueError, match="at least one recording"):
        recrep.rows([])
    for flag in "--format=csv", "-x,", "--info":
        with pytest.raises((ValueError, recrep.RepError), match="--format|-x"):
            recrep.rows("run.dat", flag)


@needs_counters
@needs_pandas
def test_the_manuals_examples_run_as_written(site, monkeypatch):
    Path("python3").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=":")
    work, *questions = blocks_in("docs/python.md", "python")
    Path("work.py").write_text(work)
    (command,) = blocks_in("docs/python.md", "sh")
    run("sh", "-ec", command)
    printed = [run("python3", "-c", question).stdout for question in questions]
    faults = counts("--per-region", "-e", "page-faults*", by="region")
    assert ["load/sort", str(faults["load/sort"]), "exact"] in [
        line.split()[1:] for line in printed[0].splitlines()
    ]
    assert all(printed)
