"""rep --sql gives what SQLite gives on the export, with one scan of each table, in flat memory."""
import contextlib
import itertools
import json
import os
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from harness import has_full_joins, needs, needs_plain_build, needs_program, rep, run, sql
from made_up import MARK, S, Recording
from random_queries import Queries
from random_runs import write_trials
from sliced_runs import make_run

MOST_STEPS = 300_000  # A random query that takes more is passed over.


def exported(*args):
    rep(*args, "--sqlite", "run.db")
    return contextlib.closing(sqlite3.connect("run.db"))


def tally(found):
    """In any order, and to fewer digits than rep prints."""
    return Counter(
        tuple(float(f"{cell:.15g}") if isinstance(cell, float) else cell for cell in row)
        for row in found
    )


def answers(queries, *args):
    """From one rep, so that what a statement leaves behind is tested too."""
    script = "".join(f"{query}; select 1 as end;" for query in queries)
    lines = rep(*args, "--format=json", "--sql", script).stdout.splitlines()
    found = iter(json.loads(line) for line in lines)
    for _ in queries:
        own = itertools.takewhile(lambda row: row != {"end": 1}, found)
        yield [tuple(row.values()) for row in own]


def test_random_queries_give_what_the_export_gives(rounds):
    with_rows = 0
    for seed in rounds(28, soak=700):
        made = make_run(seed)
        runs = [made] if seed % 3 else [make_run(seed, trial=n, has_trials=1) for n in (1, 2)]
        flags = made.random.choice([[], ["--ticks", "--per-cpu"], ["-C", 0], ["--no-scale"]])
        args = [write_trials("run.dat", runs), *(flags if not made.has_regions else [])]
        with exported(*args) as export:
            queries, expected = Queries(seed, export, has_full_joins(*args)), {}
            for query in [queries.any() for _ in range(50)]:
                budget = iter(range(MOST_STEPS // 1000))
                export.set_progress_handler(lambda: next(budget, None) is None, 1000)
                try:
                    expected[query] = export.execute(query).fetchall()
                except sqlite3.OperationalError as error:
                    assert str(error) == "interrupted", query
        for query, found in zip(expected, answers(expected, *args)):
            assert tally(found) == tally(expected[query]), (seed, args, query)
            with_rows += bool(found)
    assert with_rows > 400


def write_busy(size, path="run.dat"):
    """Threads that each live for one tick, on two CPUs, and a mark at every tick."""
    made = Recording(keeps_threads=1, interval=S)
    event, root = made.event("x", inherits=True), made.task()
    reads = {tick * S: (tick * 10, tick * S, tick * S) for tick in range(1, size + 1)}
    series = [made.series(event, reads, cpu=cpu, task=root) for cpu in (0, 1)]
    for tick in range(1, size + 1):
        made.child(200 + tick, "child", {(series[0], tick * S): (1, S, S)}, exit=tick * S)
        made.note(MARK, tick * S, text=f"m{tick}")
    return made.write(path, ticks_per_block=50)


def scans(query, *args):
    """Each opens the file."""
    trace = run("strace", "-e", "openat", "rep", "run.dat", *args, "--sql", query).stderr
    return trace.count('"run.dat"')


def scans_beyond_the_start(query):
    return scans(query, "--ticks") - scans("select 1", "--ticks")


TABLES = "recordings events cpus threads marks gaps reads deltas thread_deltas results".split()
KEYS = dict.fromkeys(TABLES, "recording") | dict.fromkeys(TABLES[-3:], "end_ns")


@needs_plain_build
@needs_program("strace")
@pytest.mark.parametrize(
    "shape",
    [
        "select count(*) from {a} a join {b} b on {x} = {y}",
        "select count(*) from {a} a left join {b} b on {x} < {y}",
        "select (select count(*) from {b} b where {x} = {y}) from {a} a",
    ],
)
def test_any_two_tables_are_each_scanned_once(shape):
    write_busy(6)
    alone = {table: scans_beyond_the_start(f"select count(*) from {table}") for table in TABLES}
    assert all(alone.values())
    for a, b in itertools.product(TABLES, TABLES):
        query = shape.format(a=a, b=b, x=f"a.{KEYS[a]}", y=f"b.{KEYS[b]}")
        assert scans_beyond_the_start(query) <= sum(alone[table] for table in {a, b}), query


@needs_plain_build
@needs_program("strace")
@pytest.mark.parametrize(
    "query",
    [
        "select * from deltas where name = 'x' and cpu in (0, 1) and end_ns in (1e9, 2e9)",
        "select * from deltas where cpu = 0 or end_ns = 2e9",
        "select * from json_each('[0, 1, 2]') j cross join deltas on cpu = j.value",
        "create view v as select * from deltas; select * from v a join v b using (end_ns)",
        "select 1;; select * from main.deltas a join main.deltas b using (end_ns)",
    ],
)
def test_lists_and_views_take_one_scan(query):
    write_busy(6)
    assert scans_beyond_the_start(query) == scans_beyond_the_start("select * from deltas")


LINEAR = [
    "select c.comm, p.comm from threads c join threads p on p.thread = c.parent",
    "select (select count(*) from threads c where c.parent = p.thread) from threads p",
    "select tid from threads t where exists (select 1 from thread_deltas where tid = t.tid)",
    "select d.count from thread_deltas d join threads t using (tid)",
    "select d.count from thread_deltas d join threads t on d.tid = t.tid + 1",
    "select d.count from thread_deltas d join threads t on t.tid = d.tid + 1",
    "select r.count from results r left join marks m on m.time_ns = r.end_ns",
    "select a.count - b.count from deltas a join deltas b on b.start_ns = a.end_ns"
    " and b.cpu = a.cpu where a.name = 'x' and b.name = 'x'",
    "select b.count from deltas a join deltas b on b.end_ns between a.end_ns and a.end_ns + 2e9",
    "select (select name from marks where time_ns <= end_ns order by time_ns desc) from deltas",
    "select r.val, d.count from reads r join events e using (event)"
    " join deltas d on d.name = e.name and d.end_ns = r.time_ns",
    "with recursive chain(tid) as (select 201 union select t.tid from chain"
    " join threads t on t.tid = chain.tid + 1) select * from chain",
]
HAS_STEPS = ("ENABLE_STMTVTAB",) in sqlite3.connect(":memory:").execute("pragma compile_options")


@needs(HAS_STEPS, "an SQLite with the table sqlite_stmt")
@pytest.mark.parametrize("query", LINEAR)
def test_twice_the_rows_take_twice_the_steps(query):
    def steps(size):
        # A statement's steps are added up whenever it gives a row.
        counting = (
            f"with q(row) as (select 0 from ({query} limit -1)) select * from q"
            " union all select max(nstep) from sqlite_stmt"
        )
        return sql(counting, write_busy(size), "--ticks")[-1][0]

    assert 1.5 < steps(200) / steps(100) < 2.3
    with exported("--ticks") as export:
        assert tally(sql(query, "--ticks")) == tally(export.execute(query))


def test_words_of_a_query_do_not_keep_its_conditions_from_the_reader():
    made = Recording()
    made.series(made.event("x"), {n * S: (n * n, n * S, n * S) for n in range(1, 40)})
    query = "select count as 'full, right, rowid' from deltas where end_ns <= 1e9"
    (line,) = sql(f"explain query plan {query}", made.write())
    assert "INDEX 0:<" in line[-1]
    assert sql(query) == [(1,)]


def test_a_name_that_is_not_utf8_is_found_as_it_is_shown():
    made = Recording()
    made.count("a\udcff", 7)
    assert sql(r"select count from deltas where name = 'a\xff'", made.write()) == [(7,)]


def write_long(ticks, path="run.dat"):
    made = Recording()
    events = [made.event(f"event-{n}") for n in range(10)]
    for cpu in range(4):
        reads = {n * S: ([n * n] * 10, n * S, n * S) for n in range(1, ticks + 1)}
        made.series(events, reads, cpu=cpu)
    return made.write(path, ticks_per_block=100)


def test_a_long_table_is_lined_up_by_its_last_row():
    query = """with recursive c(n) as (select 1 union all select n + 1 from c where n < 200000)
        select n, iif(n < 200000, 'é', 'the widest') as text, n % 7 as rest from c"""
    expected = [("n", "text", "rest"), *((n, "é", n % 7) for n in range(1, 200000))]
    expected.append((200000, "the widest", 200000 % 7))
    lines = rep(write_long(1), "--sql", query).stdout.splitlines()
    assert lines == [f"{n:>6}  {text:<10}  {rest:>4}" for n, text, rest in expected]
    failed = rep("--sql", query, env=os.environ | {"TMPDIR": "absent"}, status=1)
    assert failed.stdout == ""
    assert "temporary file: absent" in failed.stderr and "set TMPDIR" in failed.stderr


@needs_plain_build
@needs_program("time")
@pytest.mark.parametrize(
    "query",
    [
        "select * from deltas",
        "select * from reads join events using (event)",
        "select count(*) from deltas a join deltas b using (end_ns, cpu, name)",
    ],
)
def test_memory_does_not_grow_with_the_rows(query):
    def peak_kb(ticks):
        command = "rep", write_long(ticks), "--sql", query, "-o", "/dev/null"
        run("time", "-f", "%M", "-o", "peak", *command)
        return int(Path("peak").read_text())

    assert peak_kb(8000) - peak_kb(2000) < 2000


@needs_plain_build
@needs_program("strace")
def test_the_large_table_of_a_join_is_not_copied():
    def temporary_files(query):
        trace = run("strace", "-e", "openat", "rep", "--sql", query).stderr
        return trace.count("O_CREAT")

    write_long(8000)
    by_socket = "select sum(count), max(name) from cpus c {} deltas using (cpu) where c.socket = 0"
    assert temporary_files(by_socket.format("join")) == 0
    assert temporary_files(by_socket.format("cross join")) > 0
