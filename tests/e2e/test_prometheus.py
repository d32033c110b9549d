"""--prometheus: the latest values, for node_exporter's textfile collector."""
import contextlib
import json
import os
import re
import subprocess
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path

import incidents
import pytest
from harness import (
    alone,
    background,
    counts,
    finish,
    free_port,
    needs_program,
    needs_switch,
    recording,
    rep,
    rows,
    run,
    wait_for,
)
from made_up import EXITED, SNAPSHOT, Recording, S, Sliced

EVENTS, RETIRED = "recrep_events_total", "recrep_retired_events_total"


def samples_in(text):
    """Maps each (name, labels) to its last value. The labels are a frozenset of pairs."""
    found = re.findall(r"^(\w+){(.*)} (\S+)", text, re.M)
    pairs = r'(\w+)="((?:[^"\\]|\\.)*)"'
    return {(name, frozenset(re.findall(pairs, own))): float(value) for name, own, value in found}


def exported(*args):
    text = rep(*args, "--prometheus", "-").stdout
    assert (
        len(samples_in(text)) == len(re.findall(r"^\w+{.*} \S+$", text, re.M)) == text.count("} ")
    )
    return samples_in(text)


def sums(samples, by="event", names=(EVENTS, RETIRED)):
    total = Counter()
    for (name, labels), value in samples.items():
        if name in names:
            total[dict(labels).get(by)] += value
    return total


@pytest.mark.parametrize("flags", [[], ["--per-thread"], ["--per-cgroup", "--per-socket"]])
def test_it_has_the_last_samples_of_openmetrics_under_the_same_names(flags):
    path = incidents.backup().write()
    ours, theirs = exported(path, *flags), samples_in(rep(*flags, "--openmetrics", "-").stdout)
    assert ours.items() <= theirs.items() and sums(ours) == counts()
    assert {key for key in theirs if key[0] == EVENTS} <= set(ours)
    # A metric is of the last interval, so a process that has gone has none.
    gauges = {dict(labels).get("comm") for name, labels in ours if name == "recrep_metric"}
    assert gauges and "tar" not in gauges


def test_estimates_have_margins_and_a_level_is_not_summed():
    flags = incidents.rotating().write(), "-e", "front", "-I", 1000, "--margins"
    assert sums(exported(*flags), names=["recrep_margin"])["front"] == rows(*flags)[-1]["margin"]
    made = Recording(wall=incidents.WALL)
    made.series(made.event("level", flags=SNAPSHOT), {t * S: (9 - t, t, t) for t in (1, 2, 3)})
    assert sums(exported(made.write())) == {"level": 6}
    assert sums(samples_in(rep("--openmetrics", "-").stdout)) == {"level": 6}


@needs_program("promtool")
def test_promtool_accepts_any_name():
    made = incidents.backup()
    made.thread(20 * S, 1, comm='a"\\\n\udcff{')
    made.thread(20 * S, 2, comm="other")
    run(
        "promtool",
        "check",
        "metrics",
        input=rep(made.write(), "--per-comm", "--prometheus", "-").stdout,
    )


def test_past_the_bound_the_largest_keep_their_series_and_sums_stay_right():
    flags = incidents.many_threads(500, 10, 2).write(), "--per-comm", "-e", "page-faults"
    samples = exported(*flags, "--max-series", 20)
    assert len(samples) <= 20 and sums(samples) == counts("-e", "page-faults")
    assert {"burst", "job499"} < set(sums(samples, by="comm")) and sums(samples, by="overflow")["1"]
    assert "--max-series" in rep(*flags, "--max-series", 20, "--prometheus", "-").stderr
    assert (
        "need --max-series" in rep(*flags, "--max-series", 1, "--prometheus", "-", status=2).stderr
    )


def test_under_follow_no_counter_falls_and_idle_series_make_room():
    made = Sliced(counts_cpus=1, interval=100 * S)
    made.groups([made.event("x")], cpus=[0])
    for id in range(1, 41):
        made.thread(id * 100 * S, id, comm=f"job{id}", flags=EXITED, exit=id * 100 * S)
        made.work(id * 100 * S, id, (id, S, S))
    flags = "-", "--follow", "--per-comm", "--max-series", 5, "--prometheus", "-"
    text = rep(*flags, input=Path(made.write(ticks_per_block=1)).read_bytes(), text=False).stdout
    writes = [samples_in(one) for one in text.decode().split(f"# HELP {EVENTS}")[1:]]
    assert len(writes) >= 40 and max(map(len, writes)) == 5
    assert [sums(samples)["x"] for samples in writes[:40]] == [
        n * (n + 1) / 2 for n in range(1, 41)
    ]
    for before, after in zip(writes, writes[1:]):
        assert all(after[key] >= before[key] for key in set(before) & set(after))
    assert "job39" in sums(writes[-1], by="comm") and sums(writes[-1], names=[RETIRED])["x"]


def test_what_a_file_holds_already_is_not_replayed_as_a_burst():
    path = incidents.backup().write(ticks_per_block=1)
    text = rep(path, "--follow", "-e", "page-faults", "--prometheus", "-").stdout
    values = [int(value) for value in re.findall(rf"^{EVENTS}{{.*}} (\d+)", text, re.M)]
    assert values[0] > 0.95 * values[-1] and values[-1] == counts()["page-faults"]


@pytest.mark.parametrize("flags", [["--html", "x"], ["--prometheus", "a", "--prometheus", "b"]])
def test_follow_takes_no_other_export(flags):
    assert "--prometheus" in rep(incidents.backup().write(), "--follow", *flags, status=2).stderr


@contextlib.contextmanager
def scraping(folder):
    """Gives a function that asks a Prometheus, which scrapes a node_exporter ten times a second."""
    exporter, server = (f"127.0.0.1:{free_port()}" for _ in range(2))
    job = dict(job_name="node", static_configs=[dict(targets=[exporter])])
    config = {"global": dict(scrape_interval="100ms"), "scrape_configs": [job]}
    Path("prometheus.yml").write_text(json.dumps(config))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://{server}{path}", timeout=30) as answer:
            return answer.read().decode()

    def ask(query):
        try:
            return json.loads(get(f"/api/v1/query?query={urllib.parse.quote(query)}"))["data"][
                "result"
            ]
        except OSError:
            return []

    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with background(
        "prometheus-node-exporter",
        f"--web.listen-address={exporter}",
        "--web.disable-exporter-metrics",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={folder}",
        **quiet,
    ), background(
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={server}",
        **quiet,
    ):
        wait_for(lambda: ask("up == 1"), seconds=90)
        yield ask, get


@alone
@needs_switch
@needs_program("prometheus")
@needs_program("prometheus-node-exporter")
def test_prometheus_scrapes_a_live_recording_and_has_its_totals():
    def by_label(query, *labels):
        return {
            tuple(e["metric"].get(label) for label in labels): float(e["value"][1])
            for e in ask(query)
        }

    os.mkdir("textfile")
    flags = "-a", "-I", 100, "--flush", 100, "-e", "cpu-clock,page-faults,cs"
    export = "--follow", "--per-cgroup", "--per-socket", "--prometheus", "textfile/recrep.prom"
    with scraping("textfile") as (ask, get):
        with recording(*flags) as recorder, background("rep", *export) as follower:
            moves = f'max(changes({EVENTS}{{event="page-faults"}}[5m])) >= 20'
            wait_for(lambda: run("known", "processes", 20) and ask(moves), seconds=90)
            recorder.terminate()
            recorder.wait(60)
            finish(follower)
        found = counts("--per-cgroup", "--per-socket", by=("name", "cgroup", "socket"))
        expected = {(name, cgroup, str(socket)): n for (name, cgroup, socket), n in found.items()}
        wait_for(lambda: by_label(EVENTS, "event", "cgroup", "socket") == expected)
        totals = by_label(f"sum by (event) ({EVENTS})", "event")
        assert totals == counts(by=("name",)) and os.listdir("textfile") == ["recrep.prom"]

        assert by_label("max_over_time(node_textfile_scrape_error[5m])") == {(): 0}
        assert by_label(f"max(resets({EVENTS}[5m]))") == {(): 0}
        dropped = re.findall(
            r"^prometheus_target_scrapes_(?:sample|exceeded)_\w+ (\d+)", get("/metrics"), re.M
        )
        assert len(dropped) >= 3 and set(dropped) == {"0"}
        # From its first on, every scrape that was answered had the series.
        scrapes = {time for time, up in ask("up[5m]")[0]["values"] if up == "1"}
        for series in ask(f"{EVENTS}[5m]"):
            times = {time for time, _ in series["values"]}
            assert times >= {time for time in scrapes if min(times) <= time <= max(times)}
