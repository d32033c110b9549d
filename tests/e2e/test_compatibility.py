"""The first release beside today's programs: the same files must give the same results.

New columns may follow the released ones, and messages may be reworded. Any other difference is
named here, in the function that allows it. docs/upgrading.md tells users of the same ones.
"""
import csv
import itertools
import json
import os
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import first_release
import pytest
from first_release import PROGRAMS, SOURCE, needs_first_release
from flag_tables import Flag, getopt_flags
from harness import (
    BUILD,
    CPUS,
    SHARED,
    alone,
    background,
    counts,
    name_of,
    needs_cgroups,
    needs_counters,
    needs_plain_build,
    needs_program,
    needs_root,
    needs_shared,
    reach,
    rec,
    rep,
    results,
    run,
)
from made_up import S, Recording

pytestmark = [needs_first_release, needs_counters, needs_plain_build]

OLD_REC, OLD_REP, OLD_KNOWN = (PROGRAMS / name for name in ("rec", "rep", "tests/workloads/known"))


@pytest.fixture(scope="module", autouse=True)
def old_hits(hits):
    """Builds the release. This is the event that counts the hits of its `known`."""
    first_release.build()
    return f"mem:{run(OLD_KNOWN, 'address').stdout.strip()}/8:w/name=hits/u"


WORK = f"known pin {CPUS[0]} hit 100 threads 5 spinner 25 pin {CPUS[-1]} processes 3 spin 15"
PHASES = "known hit 100 spin 15; rec --mark late; known regions 2 begin z spin 15 end hit 50"

# What the release's rec is given.
RECORDINGS = {
    "command": f"-I 10 -e task-clock,cs,migrations,faults sh -c '{WORK}; ls /'",
    "threads": f"-I 10 -e EVENTS,duration_time,user_time,system_time {WORK} sleepers 2 9",
    "ptrace": f"-I 10 -e EVENTS --ptrace {WORK}",
    "no-split": f"-I 0 -e EVENTS --split=none {WORK}",
    "delayed": f"-I 10 -e EVENTS -D 20 --timeout 60 {WORK} sleep 9000",
    "attached": "-I 10 -e EVENTS --timeout 60 -p PID",
    "phases": "-I 10 -e EVENTS sh -c 'known hit 9 spin 15; rec --mark late; known threads 2'",
    "regions": f"-I 10 -e EVENTS --regions sh -c '{PHASES}'",
    "trials": "-I 10 -e EVENTS -r 4 --warmup 1 known hit 100 threads 2 spin 15",
    "sides": "-I 10 -e EVENTS -r 5 known hit 100 spin 12 ::: known hit 150 spin 12",
    "rotated": f"-I 10 -e EVENTS --flush 10 --rotate-age 0.02 {WORK} sleep 50 hit 7",
    "failed": "-I 10 -e EVENTS known hit 5 spin 15 exit 3",
    "machine": "-I 10 -e cpu-clock,cs,faults -a sleep 0.05",
    "cgroup": f"-I 10 -e EVENTS --own-cgroup {WORK}",
}
MARKS = {"machine": [alone, needs_root], "cgroup": [needs_cgroups]}
each_recording = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=MARKS.get(name, [])) for name in RECORDINGS]
)

KEYS = "socket die cluster cache cache=L1 core node cpu pmu thread process comm region trial host"
QUESTIONS = [
    "",
    *(f"--per-{key}" for key in KEYS.split()),
    "-A",
    "--per-comm --per-cpu --top 2",
    "--per-region --per-thread",
    "--ticks --summary --no-csv-summary",
    "--ticks --per-thread",
    "-I 20 --per-core --summary",
    "--time 0.01,0.03 --per-comm",
    "--follow --per-cpu",
    f"-C {CPUS[-1]} -e '*-clock,page-faults'",
    "--metric-only --per-cpu",
    "--metric 'x=page-faults * #k / duration_time' --const k=2 -M x",
    "--no-scale --hybrid-merge --no-big-num",
]
TABLE, CSV, JSON = "--format=table", "--format=csv", "--format=json"
ACTIONS = ["--info", "--list", "--check", "--dump", "--dump --format=csv"]
TABLES = "recordings events cpus threads marks reads deltas thread_deltas results".split()


def old_path():
    """An environment in which rec and known are the release's."""
    return os.environ | {"PATH": f"{PROGRAMS}:{OLD_KNOWN.parent}:{os.environ['PATH']}"}


def record(name, hits):
    """Returns the files."""
    with background(OLD_KNOWN, "wakers", 3, "wait", 0) as server:
        reach(server)
        flags = RECORDINGS[name].replace("EVENTS", f"{hits},task-clock,page-faults")
        flags = flags.replace("PID", str(server.pid))
        run(OLD_REC, *shlex.split(flags), env=old_path(), status=3 if name == "failed" else 0)
    return sorted(Path().glob("run.dat*"))


def both(*args):
    """What the release's rep prints, and today's. They must end alike."""
    old = run(OLD_REP, *args, status=None)
    return old.stdout, rep(*args, status=old.returncode).stdout


def parse(text, form):
    """Each row is a list of (column, text)."""
    if form == JSON:
        as_text = dict(object_pairs_hook=list, parse_int=str, parse_float=str)
        return [json.loads(line, **as_text) for line in text.splitlines()]
    return [list(row.items()) for row in csv.DictReader(text.splitlines())]


def released_columns(old, new):
    """Returns both sets of rows as dicts. Today's must start with the release's columns."""
    width = len(old[0]) if old else 0
    assert not old or not new or [key for key, _ in new[0][:width]] == [key for key, _ in old[0]]
    return [dict(row) for row in old], [dict(row[:width]) for row in new]


def without_regions_rates(rows):
    """Corrected: a region's duration_time was the whole run's. These files do not have its own."""
    return [
        row | dict(value=None, state=None)
        if row.get("name") in ("CPUs_utilized", "x") and "/" in (row.get("region") or "")
        else row
        for row in rows
    ]


def without_late_remainder(rows):
    """Corrected: what no thread's read claimed was in no interval. Now the last one has it."""
    end = max((int(row["end_ns"]) for row in rows if "end_ns" in row), default=0)
    late = dict(bin="interval", end_ns=str(end), comm="other")
    return [row for row in rows if not late.items() <= row.items()]


def corrected_lines(text, args):
    """The same two faults, in a table or in perf's formats."""
    if "--per-region" in args:
        text = re.sub(r"(?m)^(.*late/.*)# +\S+ CPUs utilized", r"\1", text)
    if "--ticks" in args and "--per-thread" in args:
        text = re.sub(r"(?m)^.*\bother\b.*\n", "", text)
    return text


def without_additions(table):
    """The table for people has gained remarks: on a region's entries, and margins. Blanks pad."""
    table = re.sub(r"\(mean [^)]*\)|\(wall \S+ s\)|±\S+", "", table)
    return [line.split() for line in table.splitlines()]


def assert_same_report(*args):
    """The last of `args` is the format. Returns whether there was a report, and not a refusal."""
    old, new = both(*args)
    if args[-1] in (CSV, JSON):
        old, new = released_columns(parse(old, args[-1]), parse(new, args[-1]))
        old, new = (without_late_remainder(without_regions_rates(rows)) for rows in (old, new))
    else:
        old, new = corrected_lines(old, args), corrected_lines(new, args)
    if args[-1] == TABLE and old != new:
        assert "--per-region" in args or "(scaled" in old or "±" in new, args
        old, new = without_additions(old), without_additions(new)
    assert new == old, shlex.join(map(str, args))
    return bool(old)


def assert_same_reports(*files):
    """CSV has every number, so each question is asked in that and in one other format."""
    others = itertools.cycle([TABLE, JSON, TABLE, "-x,", "-j"])
    asked = [("", form) for form in (TABLE, JSON, "-x,", "-j")]
    asked += [(question, form) for question in QUESTIONS for form in (CSV, next(others))]
    answered = [assert_same_report(*files, *shlex.split(words), form) for words, form in asked]
    assert sum(answered) > 10


def tables_of(database):
    with closing(sqlite3.connect(database)) as connection:
        cursors = {table: connection.execute(f"select * from {table}") for table in TABLES}
        return {
            table: [list(zip((column[0] for column in cursor.description), row)) for row in cursor]
            for table, cursor in cursors.items()
        }


def assert_same_table(old, new, table):
    old, new = released_columns(old, new)
    assert without_late_remainder(new) == without_late_remainder(old), table


def assert_same_sql(*files):
    for table in TABLES:
        old, new = both(*files, "--sql", f"select * from {table}", JSON)
        assert_same_table(parse(old, JSON), parse(new, JSON), table)
    if export("--sqlite", *files):
        old, new = tables_of("old"), tables_of("new")
        assert old["deltas"]
        for table in TABLES:
            as_text = ([[(k, str(v)) for k, v in row] for row in one[table]] for one in (old, new))
            assert_same_table(*as_text, table)


def export(flag, *args):
    """Writes the files old and new. Returns False if both programs refuse."""
    for name in "old", "new":
        Path(name).unlink(missing_ok=True)
    status = run(OLD_REP, *args, flag, "old", status=None).returncode
    rep(*args, flag, "new", status=status)
    return status == 0


def assert_same_exports(*files):
    if export("--openmetrics", *files):
        assert Path("new").read_text() == Path("old").read_text()
    if export("--perfetto", *files):
        # Slices for phases, processes and threads follow the released events.
        old, new = (json.loads(Path(name).read_text())["traceEvents"] for name in ("old", "new"))
        assert old and new[: len(old)] == old
    for flag in "--perf-data", "--convert":
        if export(flag, *files):
            old, new = (rep(name, "--ticks", CSV).stdout for name in ("old", "new"))
            assert old and new == old, flag


@each_recording
def test_a_file_of_the_release_gives_the_same_results(name, old_hits):
    files = record(name, old_hits)
    assert (len(files) > 1) == (name == "rotated")
    assert_same_reports(*files)
    assert_same_sql(*files)
    assert_same_exports(*files)
    for action in ACTIONS:
        old, new = both(*files, *action.split())
        assert new == old, action


def test_multiplexed_counts_are_the_same_and_so_are_sums_of_files():
    run(PROGRAMS / "tests/synthesize", "run.dat", 2, 12)
    assert {state for _, state in results()} == {"scaled"}
    assert_same_reports("run.dat")
    run(PROGRAMS / "tests/synthesize", "more.dat", 4, 9)
    assert_same_reports("run.dat", "more.dat")


@needs_shared
@pytest.mark.parametrize("folder", sorted(SHARED.glob("golden/perf-stat/*-*")), ids=name_of)
def test_a_file_of_perf_gives_the_same_results(folder):
    assert assert_same_report(folder / "perf.data", "--ticks", "--summary", "--per-pmu", CSV)
    assert assert_same_report(folder / "perf.data", TABLE)


def test_a_comparison_has_the_same_estimates(old_hits):
    """Corrected: wall time was not compared, pairs were not used, and rows that nobody chose
    weakened the test. So there are more rows, `p` and `verdict` can differ, and the table is new.
    """
    record("sides", old_hits)
    old, new = released_columns(*(parse(text, CSV) for text in both("--compare", CSV)))
    added = {"duration_time", "user_time", "system_time", "max_rss"}
    assert {row["name"] for row in new} - {row["name"] for row in old} == added
    untested = dict(p=None, verdict=None)
    assert [row | untested for row in new if row["name"] not in added] == [
        row | untested for row in old
    ]
    assert assert_same_report("--compare", "-e", "hits", CSV)
    for limit, status in (49, 4), (51, 0):
        for program in OLD_REP, "rep":
            run(program, "--compare", "-e", "hits", "--fail-above", limit, status=status)


@pytest.mark.parametrize(
    "second, flags, now",
    [("kill -9 $$", [], 1), ("known hit 100; known name new hit 999; :", ["--per-comm"], 4)],
    ids=["a side that crashes", "a program that the first side lacks"],
)
def test_a_gate_no_longer_passes(old_hits, second, flags, now):
    sides = ["sh", "-c", "known hit 100; :", ":::", "sh", "-c", second]
    run(OLD_REC, "-r", 5, "--ptrace", "-e", old_hits, *sides, env=old_path(), status=None)
    gate = ["--compare", "-e", "hits", "--fail-above", 2, *flags]
    run(OLD_REP, *gate, status=0)
    rep(*gate, status=now)


def a_program_named_other():
    made = Recording(keeps_threads=1, follows_children=1)
    made.series(made.event("x"), (1000, S, S), task=made.task(), clock=0)
    made.child(101, "other", {(0, 9): (100, 5, 5)}, exit=9)
    made.child(102, "alive", {})
    made.write()
    return ["--per-comm"]


def a_condition_that_divides_by_zero():
    made = Recording()
    made.count("x", 5)
    made.count("z", 0)
    made.write()
    return ["--metric-only", "--metric", "m=111 if x/z > 1 else 222", "-M", "m"]


def a_command_that_ran_for_longer_than_it_was_counted():
    made = Recording()
    made.series(made.event("x", inherits=True), (5, 1000, 1000), task=made.task(), clock=0)
    made.outcome = dict(has_command=1, user=S)
    made.write()
    return []


def taking_turns(*cells, sweep=0):
    """A task that was on each CPU for 1000 ns. A cell is its count there, and its time counted."""
    made = Recording()
    task, event = made.task(), made.event("x")
    for cpu, (val, counted) in enumerate(cells):
        clock = made.series([], ([], 0, 1000), cpu=cpu, task=task, clock=2 * cpu)
        made.series(event, (val, 0, counted), cpu=cpu, task=task, clock=clock)
    made.write(sweep=sweep)
    return []


def a_slow_tick_that_hid_multiplexing():
    return taking_turns((900, 900), sweep=100)


def an_event_with_no_turn_on_one_cpu():
    return taking_turns((100, 500), (0, 0))


@pytest.mark.parametrize(
    "make, then, now",
    [
        (
            a_program_named_other,
            "0 lagged, 1000 exact, 0 lagged",
            "0 lagged, 100 exact, 900 exact, 0 lagged",
        ),
        (a_condition_that_divides_by_zero, "111 exact", " undefined"),
        (a_command_that_ran_for_longer_than_it_was_counted, "5 exact", "5 partial"),
        (a_slow_tick_that_hid_multiplexing, "900 exact", "1000 scaled"),
        (an_event_with_no_turn_on_one_cpu, "200 partial", "400 scaled"),
    ],
)
def test_a_corrected_fault_changes_a_result(make, then, now):
    tables = (csv.DictReader(text.splitlines()) for text in both(*make(), CSV))
    found = [", ".join(f"{row['value']} {row['state']}" for row in rows) for rows in tables]
    assert found == [then, now]


# For flags that do not take 1 as their value.
VALUES = {
    "--split": "cpu",
    "--read": "syscall",
    "--time": "0,1",
    "--metric": "a=1",
    "--const": "a=1",
    "--format": "csv",
    "--for-each-cgroup": "/",
}


@pytest.mark.parametrize("program, folder", [("rec", "record"), ("rep", "report")])
def test_each_released_flag_is_still_taken(program, folder):
    """--version ends the parsing, so whatever comes before it has been taken."""
    flags = getopt_flags((SOURCE / folder / "options.c").read_text())
    if program == "rec":
        flags.append(Flag("-S", "", False))
    else:
        # Keys and exports have tables of their own.
        helped = set(re.findall(r"--[a-z-]+", run(OLD_REP, "--help").stdout))
        rest = helped - {flag.name for flag in flags}
        flags += [Flag(name, "", not name.startswith("--per-")) for name in rest]
    uses = [
        ["-e", "cs", name, *([VALUES.get(flag.name, "1")] * flag.needs_value), "--version"]
        for flag in flags
        for name in (flag.name, flag.letter)
        if name
    ]
    released = [words for words in uses if run(PROGRAMS / program, *words, status=None).stdout]
    # Without a cgroup file system, the release refuses the flags for cgroups.
    assert len(uses) > 60 and all(re.search("cgroup|-G", w[2]) for w in uses if w not in released)
    assert [words for words in released if not run(program, *words, status=None).stdout] == []


@pytest.mark.parametrize(
    "flags",
    ["", "-ddd", "-n", "-a --all-user", "-e {cs,faults}:u,r1a8,mem:0x1000/8:w,duration_time -C 0"],
)
def test_the_same_events_are_planned(flags):
    old, new = (
        json.loads(run(program, "--dry-run", *flags.split(), "true").stdout)["events"]
        for program in (OLD_REC, "rec")
    )
    assert len(new) == len(old) and all(a.items() <= b.items() for a, b in zip(old, new))


def link_with_the_release(source):
    """Returns an environment in which ./a.out finds today's library, and no other."""
    library = PROGRAMS / "record/librecrep.so.1.0.0"
    run("cc", "-D_GNU_SOURCE", "-no-pie", "-pthread", "-I", SOURCE, source, library)
    env = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "record")}
    assert f"{BUILD}/record/librecrep.so.1 " in run("ldd", "./a.out", env=env).stdout
    return env


@needs_program("cc")
@pytest.mark.parametrize("library", ["built in", "today's"])
def test_a_program_of_the_release_has_its_regions_counted(library):
    program, env = OLD_KNOWN, None
    if library == "today's":
        program, env = "./a.out", link_with_the_release(SOURCE / "tests/workloads/known.c")
    event = f"mem:{run(program, 'address', env=env).stdout.strip()}/8:w/name=hits/u"
    rec("--regions", "-e", event, program, "hit", 100, "regions", 2, env=env)
    assert counts("--per-region", by="region") == {"(none)": 102, "a": 6, "a/b": 18, "c": 14}


@needs_program("cc")
def test_a_program_of_the_release_reads_counters_through_todays_library():
    env = link_with_the_release(SOURCE / "tests/workloads/plain_reads.c")
    reads = [line.split() for line in run("./a.out", 1, 1, 0, env=env).stdout.splitlines()]
    assert len(reads) == 3 and 0 < int(reads[0][1]) < int(reads[2][1])

    def functions(folder):
        symbols = run("nm", "-D", "--defined-only", folder / "record/librecrep.so.1").stdout
        return set(re.findall(r" T (recrep_\w+)", symbols))

    assert "recrep_scale" in functions(PROGRAMS) <= functions(BUILD)
