"""A name that users give is never taken for a kind of row or event, and never shifts a column."""
import json
import unicodedata
from pathlib import Path

import pytest
from harness import counts, metrics, needs_counters, rec, rep, rows, sql
from made_up import Recording, S


def with_children(*names):
    """Each child has counted 100 more than the last. One more is alive, and has not been read."""
    made = Recording(keeps_threads=1, follows_children=1, wall=10**18)
    made.series(made.event("x"), (10000, S, S), task=made.task(), clock=0)
    for number, name in enumerate(names, 1):
        made.child(100 + number, name, {(0, 9): (100 * number, 5, 5)}, exit=9)
    made.child(999, "alive", {})
    return made.write()


def test_a_program_named_other_is_told_from_the_rest():
    with_children("other")
    expected = {("other", 0): 100, ("other", 1): 9900}
    assert counts("--per-comm", by=("comm", "remainder")).items() >= expected.items()
    query = "select comm, remainder, sum(count) from thread_deltas group by 1, 2"
    assert sql(query) == [(*key, count) for key, count in expected.items()]
    lines = [line.split()[:2] for line in rep("--per-comm").stdout.splitlines()]
    assert ["'other'", "100"] in lines and ["other", "9,900"] in lines
    rep("--per-comm", "--perfetto", "trace.json", "--openmetrics", "run.txt")
    tracks = {event["name"] for event in json.loads(Path("trace.json").read_text())["traceEvents"]}
    assert tracks >= {"x other", "x 'other'"}
    assert 'comm="other",remainder="0"} 100 ' in Path("run.txt").read_text()


@needs_counters
def test_so_is_a_region_named_none(hits):
    rec("--regions", "-e", hits, "known", "hit", 1, "begin", "(none)", "hit", 20)
    found = counts("--per-region", by=("region", "remainder"))
    assert found == {("(none)", 0): 20, ("(none)", 1): 1}


@needs_counters
@pytest.mark.parametrize("name", ["user_time", "duration_time", "task-clock", "entries"])
def test_page_faults_under_any_name_are_page_faults(name):
    rec("-e", f"software/config=2,name={name}/,page-faults", "true")
    renamed, plain = rows()
    assert (renamed["name"], renamed["unit"], renamed["value"]) == (name, "", plain["value"])
    assert "CPUs_utilized" not in metrics() and "page_faults_per_second" not in metrics()
    if name != "duration_time":
        assert metrics("--metric", f"m={name}")["m"] == plain["value"]


def columns(text):
    def width(character):
        is_wide = unicodedata.east_asian_width(character) in "WF"
        return 0 if unicodedata.combining(character) else 1 + is_wide

    return sum(map(width, text))


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize(
    "flags, end", [([], " x"), (["--metric-only", "--metric", "m=x"], ".00"), (["--ticks"], " x")]
)
def test_wide_and_combining_characters_keep_the_columns(monkeypatch, locale, flags, end):
    monkeypatch.setenv("LC_ALL", locale)
    with_children("plain", "日本語の名", "작업자", "cafe\u0301", "🙂🙂", "bad\udcff")
    lines = [line for line in rep("--per-comm", *flags).stdout.splitlines() if "00" in line]
    ends = [columns(line[: line.rindex(end)]) for line in lines if end in line]
    assert len(ends) >= 7 and len(set(ends)) == 1
