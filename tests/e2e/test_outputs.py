"""Every way out: numbers stay exact, and text stays text."""
import contextlib
import csv
import io
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path

import made_up
import pytest
from harness import (
    SHARED,
    alone,
    background,
    blocks_in,
    counts,
    each_task_collector,
    free_port,
    name_of,
    needs_counters,
    needs_program,
    needs_root,
    needs_shared,
    rec,
    rep,
    rows,
    run,
    sql,
    wait_for,
)
from made_up import S, Recording, Sliced
from reference.recording import record

NAMES = [
    "a,b",
    'q"x',
    "=1+1",
    "b\\s",
    "new\nline",
    "esc\x1b[2J",
    "\udcff\udcfe",
    "csi\u009b",
    "</script><b id=x>",
    "'); --",
]
AS_TEXT = [name.replace("\udcff\udcfe", "\\xff\\xfe") for name in NAMES]
EVENT = "cpu/event=0x4,umask=0x3/"


@pytest.fixture
def hostile():
    made = Recording(
        machine={"host": NAMES[-2]}, command=" ".join(NAMES), keeps_threads=1, wall=1700000000 * S
    )
    events = [made.event(EVENT), made.event(NAMES[-2] + NAMES[5], unit=NAMES[5])]
    for number, name in enumerate(NAMES):
        made.series(events, ([number + 1, 0], S, S), task=made.task(100 + number, name))
    made.notes.append(record("note", kind=7, text=NAMES[5]))
    return made.write()


def test_names_stay_text_in_json_sql_and_csv(hostile):
    assert list(counts("--per-thread", "-e", EVENT, by="comm")) == AS_TEXT
    assert [name for name, in sql("select comm from threads")] == AS_TEXT
    assert len(
        [json.loads(line) for line in rep("--per-thread", "-j").stdout.splitlines()]
    ) == 2 * len(NAMES)
    for flag in "--format=csv", "-x,":
        table = list(csv.reader(io.StringIO(rep("--per-thread", flag).stdout)))
        assert len({len(row) for row in table}) == 1 and any(EVENT in row for row in table)
        assert not any(cell.startswith("=") for row in table for cell in row)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--per-thread",
        "--per-comm --format=csv",
        "--per-thread -x,",
        "--per-thread -j",
        "--format=json",
        "--info",
        "--check",
        "--list",
        "--per-comm --metric-only --metric m=1",
        "--sql=select*from(threads)",
        "-e nonesuch",
        "--openmetrics -",
        "--perfetto -",
        "--per-comm --prometheus -",
        "--html -",
    ],
)
def test_nothing_reaches_a_terminal_unescaped(hostile, flags):
    result = rep(*flags.split(), text=False, status=None)
    assert result.returncode == ("nonesuch" in flags)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", (result.stdout + result.stderr).decode())


@pytest.mark.parametrize("count", [2**53 + 1, 2**63 + 1])
def test_a_large_count_is_exact_everywhere(count):
    made = Recording()
    made.count("x", count)
    rep(made.write(), "--sqlite", "out.db")
    (row,) = csv.DictReader(io.StringIO(rep("--format=csv").stdout))
    ((stored,),) = sqlite3.connect("out.db").execute("select count from deltas")
    assert {
        int(row["count"]),
        int(row["value"]),
        counts()["x"],
        int(stored),
        int(rep("-x,").stdout.split(",")[0]),
    } == {count}


def test_times_are_on_the_named_clock():
    made = Recording(wall=1700000000 * S, monotonic=100 * S)
    made.series(made.event("x"), {S // 4: (5, S, S)})
    text = rep(made.write(), "--openmetrics", "-").stdout
    assert (
        'recrep_events_total{event="x",host="made-up"} 5 1700000000.250\n' in text
        and "CLOCK_REALTIME" in text
    )
    trace = json.loads(rep("--perfetto", "-").stdout)
    assert [
        (event["ts"], event["args"]["value"])
        for event in trace["traceEvents"]
        if event["ph"] == "C"
    ] == [(100e6, 5), (100.25e6, 0)]
    assert trace["otherData"]["clock"] == "CLOCK_MONOTONIC"


def test_a_failed_export_leaves_no_file_and_never_replaces_the_input(hostile):
    Path("out.db").write_text("older")
    rep("--per-region", "--sqlite", "out.db", status=1)
    assert Path("out.db").read_text() == "older" and sorted(os.listdir()) == ["out.db", "run.dat"]
    for flag in "--convert", "-o":
        assert "being read" in rep(flag, "./run.dat", status=2).stderr
    assert "No space left" in rep("-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize(
    "flags, words",
    [
        ("--per-sockt", "did you mean --per-socket?"),
        ("--time 2,1", "ends before"),
        ("--format=xml", "table, csv or json"),
        ("-x, --per-comm", "--format=csv"),
        ("--fail-above 1", "--compare"),
    ],
)
def test_bad_usage_exits_2(hostile, flags, words):
    assert words in rep(*flags.split(), status=2).stderr


@alone
@needs_root
@needs_program("perf")
@pytest.mark.parametrize(
    "flags",
    [
        ["-I", 0],
        ["-I", 2],
        ["-a", "-I", 0],
        ["-a", "--split=cpu", "-I", 0],
        ["--split=none", "-I", 0],
    ],
)
def test_perf_reports_our_counts(hits, flags):
    rec(
        *flags,
        "-e",
        f"{hits},page-faults,cycles,duration_time",
        "known",
        "processes",
        50,
        "sleep",
        10,
    )
    assert "leaves out" in rep("--perf-data", "perf.data").stderr
    theirs = [
        line.split(",")[bool(flags[-1]) :]
        for line in run(
            "perf", "stat", "-x,", "report", "-i", "perf.data", stdin=subprocess.DEVNULL
        ).stderr.splitlines()
    ]
    for name in "hits", "page-faults":
        assert (
            sum(int(row[0]) for row in theirs if row[2] == name and row[0].isdigit())
            == counts()[name]
        )


@needs_shared
@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in SHARED.glob("golden/**/perf.data")), ids=name_of
)
def test_perf_data_to_ours_and_back_keeps_every_read(folder):
    path = folder / "perf.data"
    rep(path, "--convert", "ours.dat")
    rep("ours.dat", "--perf-data", "back.data")
    assert rep("back.data", "--dump").stdout == rep(path, "--dump").stdout
    assert (
        rep("back.data", "--ticks", "--format=csv").stdout
        == rep(path, "--ticks", "--format=csv").stdout
    )


@pytest.fixture
def fleet():
    for number in 1, 2, 3:
        made = Recording(machine={"host": f"web{number}"}, wall=1700000000 * S + number * 777777)
        # Three ticks a millisecond, which is more than Prometheus takes.
        made.series(
            made.event("cycles"),
            {n * 333333: (n * number * (2**40 + 1), n, n) for n in range(1, 900)},
        )
        made.event("instructions", failure="no")
        made.write(f"web{number}.dat", ticks_per_block=100)
    return ["web1.dat", "web2.dat", "web3.dat"]


@needs_program("promtool")
@needs_program("prometheus")
def test_prometheus_takes_three_hosts_and_returns_our_totals(fleet):
    for path in fleet:
        rep(path, "--openmetrics", "host.txt")
        run("promtool", "tsdb", "create-blocks-from", "openmetrics", "host.txt", "data")
    Path("empty.yml").write_text("{}")
    address = f"127.0.0.1:{free_port()}"
    with background(
        "prometheus",
        "--config.file=empty.yml",
        "--storage.tsdb.path=data",
        "--storage.tsdb.retention.time=100y",
        f"--web.listen-address={address}",
        stderr=subprocess.DEVNULL,
    ):
        answer = wait_for(
            lambda: run(
                "promtool",
                "query",
                "instant",
                "-o",
                "json",
                "--time=1700000060",
                f"http://{address}",
                "recrep_events_total",
                status=None,
            ).stdout
        )
    assert {
        entry["metric"]["host"]: int(entry["value"][1]) for entry in json.loads(answer)
    } == counts(*fleet, "--per-host", "-e", "cycles", by="host")


@contextlib.contextmanager
def clickhouse():
    port = free_port()
    Path("server.xml").write_text(
        f"""<yandex><listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
        <path>{os.getcwd()}/data/</path><logger><console>1</console></logger>
        <mark_cache_size>1000000</mark_cache_size>
        <profiles><default/></profiles><quotas><default/></quotas>
        <users><default><password/><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota></default></users></yandex>"""
    )
    client = ["clickhouse-client", "--host", "127.0.0.1", "--port", port, "--query"]
    with background(
        "clickhouse-server",
        "--config-file=server.xml",
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ):
        wait_for(lambda: run(*client, "select 1", status=None, input="").stdout)
        yield port, lambda query: run(*client, query, input="").stdout


@needs_program("clickhouse-server")
def test_clickhouse_takes_three_hosts_as_the_manual_says(fleet):
    table, question = blocks_in("docs/exports.md", "sql")
    (load,) = [
        block for block in blocks_in("docs/exports.md", "sh") if "clickhouse-client" in block
    ]
    with clickhouse() as (port, ask):
        ask(table)
        for path in fleet:
            run(
                "sh",
                "-ec",
                load.replace("run.dat", path).replace(
                    "clickhouse-client", f"clickhouse-client --host 127.0.0.1 --port {port}"
                ),
            )
        found = {
            (host, name): total
            for host, name, total, *_ in map(str.split, ask(question).splitlines())
        }
    assert found == {
        key: str(count or "\\N")
        for key, count in counts(*fleet, "--per-host", by=("host", "name")).items()
    }


@alone
@needs_counters
@each_task_collector
def test_each_sql_recipe_runs_and_has_rows(how):
    rec(
        how,
        "-I",
        1,
        "sh",
        "-c",
        "known threads 5 spinner 30; rec --mark late; known processes 5 spin 10",
    )
    recipes = blocks_in("docs/sql.md", "sql")
    assert len(recipes) >= 8
    # No real run is sure to have a mixed slice.
    made = Sliced()
    made.groups([made.event("x")])
    made.thread(S, 1, comm="a")
    made.work(S, 1, (1, 1, 1), flags=made_up.MIXED)
    for path in "run.dat", made.write("mixed.dat"):
        rep(path, "--sqlite", f"{path}.db")
    for recipe in recipes:
        path = "mixed.dat" if "mixed-slice" in recipe else "run.dat"
        assert (
            [pytest.approx(row) for row in sql(recipe, path)]
            == sqlite3.connect(f"{path}.db").execute(recipe).fetchall()
            != []
        ), recipe
    assert rows("--sql", "select 1 a; select 2 a") == [{"a": 1}, {"a": 2}]


def test_a_rowid_names_the_same_row_whatever_the_conditions():
    recording = Recording()
    event = recording.event("x")
    for cpu, count in enumerate([5, 70]):
        recording.series(event, (count, S, S), cpu=cpu)
    recording.write()
    query = "select count from deltas where rowid in (select rowid from deltas where cpu = 1)"
    assert sql(query) == [(70,)]


def test_a_generic_event_is_chosen_by_any_of_its_names():
    recording = Recording()
    recording.count("page-faults", 1234567)
    recording.count("cycles", 1)
    recording.write()
    assert counts("-e", "faults") == {"page-faults": 1234567}
    rep("-e", "faults", "-o", "out.txt")
    rep("-e", "faults", "-o", "out.txt", "--append", "--no-big-num")
    assert re.findall(r"1,?234,?567", Path("out.txt").read_text()) == ["1,234,567", "1234567"]
    assert "summary" in rep("-x,", "--ticks", "--summary").stdout
    assert "summary" not in rep("-x,", "--ticks", "--summary", "--no-csv-summary").stdout
    assert '\n"summary"m' in rep("-xm", "--ticks", "--summary").stdout


@pytest.mark.parametrize("text", ["1 é", "é", "x ±", "日本"])
def test_a_table_lines_up_text_that_is_not_ascii(text):
    made = Recording()
    made.count("x", 1)
    query = f"select '{text}' as first, 'b' as second"
    lines = rep(made.write(), "--sql", query, timeout=10).stdout.splitlines()
    assert lines[1] == text + " " * (7 - len(text) * (2 if text == "日本" else 1)) + "b"
