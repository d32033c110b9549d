"""Comparisons of trials that took turns, and the gate: what it stops, and what it admits to."""
import csv
import io
import math
import random
import re
import statistics
from pathlib import Path

import pytest
from harness import counts, needs_counters, needs_plain_build, rec, rep, rows, sql
from made_up import write_trials, write_turns

MS = 10**6
OUTCOME_ROWS = ["duration_time", "user_time", "system_time", "max_rss"]


def second_side(*flags, side="b", **how):
    return {row["name"]: row for row in rows("--compare", *flags, **how) if row["command"] == side}


def paired(a, b, *flags, **how):
    write_turns({"a": a, "b": b})
    return second_side(*flags, **how)["x"]


def busy_machine(rng, pairs, rise):
    """The halves of a pair share a drift of 10%. Each has 1% noise; one in 20 is an outlier."""

    def trial(level):
        stall = rng.uniform(1.2, 3) if rng.random() < 0.05 else 1
        return round(level * rng.gauss(1, 0.01) * stall)

    levels = [1e8 * rng.lognormvariate(0, 0.1) for _ in range(pairs)]
    return [trial(level) for level in levels], [trial(level * (1 + rise)) for level in levels]


def test_thirty_pairs_catch_two_percent_through_drift_and_outliers(rounds):
    rng, tries = random.Random(1), rounds(200, soak=2000)
    found = [paired(*busy_machine(rng, 30, 0.02), "-e", "x") for _ in tries]
    assert sum(row["verdict"] == "higher" for row in found) >= 0.95 * len(tries)
    assert statistics.mean(row["paired_change"] for row in found) == pytest.approx(2, abs=0.1)
    # Means alone would have missed it.
    assert sum(row["p"] < 0.05 for row in found) < 0.1 * len(tries)


@pytest.mark.parametrize("pairs", [3, 5, 8, 30])
def test_identical_sides_seldom_fail_even_a_gate_at_zero(pairs, rounds):
    rng, tries, failures = random.Random(pairs), rounds(500, soak=3000), 0
    for _ in tries:
        write_turns(dict(zip("ab", busy_machine(rng, pairs, 0))))
        status = rep("--compare", "--fail-above", 0, status=None).returncode
        assert status in (0, 4)
        failures += status == 4
    assert failures <= 0.05 * len(tries)


def test_counts_and_times_that_come_in_steps_raise_no_false_alarms(rounds):
    """A short command has a few switches, and all of its time is user's or all the system's."""
    rng, tries, failures = random.Random(2), rounds(200, soak=2000), 0

    def outcome(command, trial):
        mode, took = rng.choice(["user", "system"]), round(rng.gauss(MS, MS / 50))
        return {mode: took, "peak": 1536 + 128 * rng.randrange(2), "length": took}

    for _ in tries:
        sides = {side: [{n: rng.randrange(2) for n in "xyz"} for _ in range(5)] for side in "ab"}
        write_turns(sides, outcomes=outcome)
        failures += rep("--compare", "--fail-above", 2, status=None).returncode == 4
    assert failures <= 0.025 * len(tries)


def test_the_paired_figures_are_yuens_of_the_ratios():
    """Worked by hand: two logarithms go at each end, and t = 2.571 with 5 degrees of freedom."""
    logs = [-0.5, -0.02, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.2, 0.9]
    a = [10**12 * (1 + trial) for trial in range(10)]
    row = paired(a, [round(value * math.exp(log)) for value, log in zip(a, logs)])
    error = math.sqrt((6 * 0.025**2 + 2 * 0.015**2 + 2 * 0.005**2) / (6 * 5))
    assert row["paired_change"] == pytest.approx(100 * math.expm1(0.035), rel=1e-6)
    assert row["detectable"] == pytest.approx(100 * math.expm1(2.570582 * error), rel=1e-5)
    # t is 2.94, between the tabled 2.571 for 0.05 and 3.365 for 0.02.
    assert row["verdict"] == "higher" and 0.02 < row["paired_p"] < 0.05
    assert row["median"] == pytest.approx((5e12 * math.exp(0.03) + 6e12 * math.exp(0.04)) / 2)
    assert row["change"] == pytest.approx(100 * (row["value"] / 5.5e12 - 1)) and row["p"] > 0.05


@pytest.mark.parametrize(
    "b",
    [
        [1500, 1530, 1470, 1515, 1485],
        [1200, 1300, 1500, 1800, 2000],
        [1500, 1530, 1470, 1515, 90000],
        [1500, 1530, 1470, 1515, 10],
    ],
)
def test_five_clear_pairs_are_enough_even_with_an_outlier(b):
    row = paired([1000, 1020, 980, 1010, 990], b, "--fail-above", 2, status=4)
    assert row["verdict"] == "higher"


def test_outliers_on_one_side_make_no_verdict():
    rng = random.Random(3)
    a, b = ([round(rng.gauss(1e6, 1e3)) for _ in range(50)] for _ in "ab")
    row = paired(a, [3 * value for value in b[:6]] + b[6:], "--fail-above", 2)
    assert row["p"] < 0.05 and row["verdict"] == "no change"
    result = rep("--compare", "--fail-above", 2)
    assert "outliers move the mean +2" in result.stdout and "in too few trials" in result.stderr


def test_a_change_of_exactly_the_limit_passes():
    for limit in range(1, 30):
        row = paired([1000] * 5, [1000 + 10 * limit] * 5, "--fail-above", limit)
        assert (row["paired_change"], row["paired_p"], row["detectable"]) == (limit, 0, 0)


def test_files_recorded_apart_are_not_paired():
    files = write_trials("a", [100, 200, 300, 400, 500]), write_trials(
        "b", [110, 220, 330, 440, 550]
    )
    row = second_side(*files)["x"]
    assert (row["paired_change"], row["paired_p"], row["verdict"]) == (None, None, "no change")
    assert row["median"] == 330 and row["detectable"] > 50


def test_the_new_columns_come_last():
    write_turns({"a": [1, 2], "b": [3, 4]})
    heading = rep("--compare", "--format=csv", "--margins").stdout.split()[0]
    assert heading.endswith(",p,verdict,margin,median,paired_change,paired_p,detectable")
    assert sql("select median from results", "--compare") == [(1.5,), (3.5,)]
    assert "median" not in rep("--format=csv").stdout


def test_an_inconclusive_gate_passes_and_says_how_many_trials_would_tell():
    def record(pairs):
        rng = random.Random(4)
        write_turns({side: [round(rng.gauss(1e6, 5e4)) for _ in range(pairs)] for side in "ab"})
        return rep("--compare", "--fail-above", 2)

    result = record(20)
    needed = int(re.search(r"no change; inconclusive: about (\d+) trials", result.stdout)[1])
    # (1.96 x 5% x sqrt 2 / 2%)^2 = 48, and trimming costs a seventh more.
    assert 25 < needed < 110 and "inconclusive" in result.stderr
    row = second_side("--fail-above", 2)["x"]
    assert row["verdict"] == "no change" and row["detectable"] > 2
    assert "inconclusive" not in rep("--compare").stdout
    result = record(2 * needed)
    assert "inconclusive" not in result.stdout + result.stderr


def test_only_what_was_chosen_is_judged():
    a, b = [100, 102, 98, 101, 99], [103, 105, 101, 104, 102]
    files = [
        write_trials(name, [{"task-clock": n} for n in side]) for name, side in (("a", a), ("b", b))
    ]
    for flags in ["-e", "task-clock"], []:
        assert round(second_side(*files, *flags)["task-clock"]["p"], 3) == 0.017
    utilized = second_side(*files, "-e", "task-clock", kind="metric")["CPUs_utilized"]
    assert (utilized["p"], utilized["verdict"]) == (None, None)
    assert second_side(*files, kind="metric")["CPUs_utilized"]["verdict"] == "higher"


@pytest.mark.parametrize("name, field", zip(OUTCOME_ROWS, ["length", "user", "system", "peak"]))
def test_times_and_peak_memory_are_judged_unless_others_are_chosen(name, field):
    def outcome(command, trial):
        usual = dict(length=900 * MS + trial, user=500 * MS, system=300 * MS, peak=50000)
        return usual | {field: usual[field] * (2 if command == "b" else 1)}

    write_turns({"a": [7] * 5, "b": [7] * 5}, outcomes=outcome)
    found = second_side("--fail-above", 2, status=4)
    assert list(found) == ["x", *OUTCOME_ROWS]
    assert [row["name"] for row in found.values() if row["verdict"] == "higher"] == [name]
    assert list(second_side("--fail-above", 2, "-e", "x")) == ["x"]
    assert list(second_side("--fail-above", 2, "-e", name.upper(), status=4)) == [name]


@needs_counters
def test_a_candidate_that_only_waits_longer_fails_the_gate():
    rec("-r", 5, "sleep", 0.02, ":::", "sleep", 0.3)
    result = rep("--compare", "--fail-above", 2, status=4)
    assert re.search(r"regression: duration_time went from .* to [\d.]+ ms with", result.stderr)
    assert re.search(r"duration_time +sleep 0.3 +3\d\d\.\d ms ", result.stdout)
    assert re.fullmatch(
        r"'sleep 0.02' won on duration_time: 'sleep 0.3' had \d+\.\d\d times as much\.",
        result.stdout.splitlines()[-1],
    )
    rep("--html", "page.html")
    times = re.findall(r"<td>(.*) time elapsed<td[^>]*>([\d.]+)", Path("page.html").read_text())
    assert [(side, float(time) > 0.3) for side, time in times] == [
        ("sleep 0.02", False),
        ("sleep 0.3", True),
    ]


@pytest.mark.parametrize(
    "endings, cause",
    [
        ({"b": dict(status=139, signal=11)}, "trial 1 of 'b' was killed by signal 11"),
        ({side: dict(status=139, signal=11) for side in "ab"}, "trial 1 of 'a' was killed"),
        ({("b", 4): dict(status=3)}, "trial 4 of 'b' ended with status 3, but trial 1 of 'a'"),
        ({"a": dict(status=1)}, "trial 1 of 'b' ended with status 0, but"),
        ({"b": dict(status=143, signal=15, outlived_counting=1)}, "'b' was still running"),
        ({side: dict(status=1) for side in "ab"}, None),
        ({side: dict(status=143, signal=15, outlived_counting=1) for side in "ab"}, None),
    ],
)
def test_a_gate_judges_no_trials_that_died_or_ended_differently(endings, cause):
    write_turns(
        {"a": [1000] * 5, "b": [100] * 5},
        outcomes=lambda side, trial: endings.get((side, trial), endings.get(side, {})),
    )
    result = rep("--compare", "-e", "x", "--fail-above", 2, status=1 if cause else 0)
    if cause:
        assert cause in result.stderr and "--ignore-failure" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("No side won" if cause else "'b' won")
    assert "'b' won" in rep("--compare", "-e", "x", "--fail-above", 2, "--ignore-failure").stdout


@needs_counters
def test_a_side_that_really_crashes_fails_the_gate():
    rec("-r", 3, "sleep", 0.01, ":::", "sh", "-c", "kill -SEGV $$", status=139)
    assert "Segmentation fault" in rep("--compare", "--fail-above", 2, status=1).stderr


@needs_counters
@pytest.mark.parametrize("flags", [["--per-comm"], ["--comm", "newcomer"]])
def test_work_in_a_program_that_the_first_side_lacks_is_a_rise_from_nothing(hits, flags):
    sides = ["known", "hit", 100], ["sh", "-c", "known hit 100; known name newcomer hit 1275"]
    for (first, second), status in (sides, 4), (sides[::-1], 0):
        rec("--ptrace", "-r", 3, "-e", hits, *first, ":::", *second)
        found = rows("--compare", "-e", "hits", "--fail-above", 2, *flags, status=status)
        values = [row["value"] for row in found if row.get("comm", "newcomer") == "newcomer"]
        assert values == ([0, 1275] if status else [1275, 0])


def test_an_event_that_the_first_side_lacks_is_no_rise():
    files = write_trials("a", [5, 5]), write_trials("b", [dict(x=5, y=9)] * 2)
    said = rep("--compare", *files, "--per-cpu", "--fail-above", 2).stderr
    assert "y have no counterpart" in said


def test_a_gate_names_what_it_could_not_judge_or_find():
    files = write_trials("a", [dict(x=5, y=9)] * 2), write_trials("b", [5, 5])
    said = rep("--compare", *files, "--fail-above", 2, "--higher-is-better", "x,z").stderr
    assert "no verdict: y\n" in said and "names 'z'" in said and len(said.splitlines()) == 2


@pytest.mark.parametrize(
    "sides, flags, sentence",
    [
        ({"a": 100, "b": 105}, [], "'a' won on x: 'b' had 5.00% more."),
        ({"a": 100, "b": 60}, [], "'b' won on x: beside 'a' it had 40.0% less."),
        ({"a": 100, "b": 60}, ["--higher-is-better", "x"], "'a' won on x: 'b' had 40.0% less."),
        ({"a": 100, "b": 90, "c": 50, "d": 200}, [], "'c' won on x: beside 'a' it had 50.0% less."),
        ({"a": 100, "b": 900, "c": 250}, [], "'a' won on x: 'c' had 2.50 times as much."),
        ({"a": 100, "b": 900, "c": 100}, [], "No side won on x."),
        ({"a": 0, "b": 7}, [], "'a' won on x: 'b' had 7 against 0."),
    ],
)
def test_the_last_sentence_says_who_won(sides, flags, sentence):
    write_turns({side: [count] * 3 for side, count in sides.items()})
    assert rep("--compare", *flags).stdout.splitlines()[-1] == sentence


def cells_of(line):
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def test_markdown_has_the_tables_cells_and_keeps_names_as_text():
    hostile = "a|b <img> *c* `d` [e](f) _g_ h_i\nj"
    write_turns({"old": [100, 101, 99], hostile: [200, 202, 198]})
    heading, rule, *lines = rep("--compare", "--format=Markdown").stdout.splitlines()
    assert re.fullmatch(r"(\|---:?){10}\|", rule) and cells_of(heading)[4] == "median"
    escaped = r"a\|b \<img\> \*c\* \`d\` \[e\](f) \_g\_ h_i\\x0aj"
    assert cells_of(lines[1])[:7] == ["x", escaped, "200.0", "2.000", "200.0", "3", "+100.00%"]
    assert lines[2] == "" and lines[-1] == f"'old' won on x: '{escaped}' had 2.00 times as much."
    plain = rep("--format=markdown").stdout.splitlines()
    assert cells_of(plain[2]) == ["old", "x", "100.00", "", "0.58%", "exact"]
    query = rep("--format=markdown", "--sql", "select 1 as n, 'a|b' as t").stdout
    assert query == "| n | t |\n|---:|---|\n| 1 | a\\|b |\n"


@needs_counters
@needs_plain_build
def test_times_and_peak_memory_can_be_named_for_any_recording_of_a_command():
    rec("-e", "cs", "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
    (facts,) = sql("select end_ns, user_ns, system_ns, max_rss_kb from recordings")
    found = rows("-e", ",".join(OUTCOME_ROWS))
    assert [(row["count"], row["state"]) for row in found] == [(fact, "exact") for fact in facts]
    assert 64 << 10 < facts[3] < 70 << 10 and [row["name"] for row in rows("-e", "*")] == ["cs"]
    (ratio,) = rows("-e", "max_rss", "--metric", "mb=max_rss/1024", kind="metric")
    assert ratio["value"] == facts[3] / 1024


@needs_counters
def test_what_the_kernel_tells_only_of_a_whole_command_is_not_given_for_a_part():
    def states(*flags):
        return [row["state"] for row in rows("-e", "duration_time,user_time", *flags)][:2]

    rec("-I", 10, "-e", "cs", "sleep", 0.05)
    assert states("--time", "0,0.02") == states("--ticks") == ["exact", "not-counted"]
    rec("-D", 5, "-e", "cs", "sleep", 0.05)
    assert states() == ["exact", "not-counted"]


@needs_counters
def test_the_recorders_own_memory_is_not_passed_off_as_a_small_commands():
    rec("-e", "max_rss", "true")
    result = rep("--format=csv")
    assert [row["state"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["partial"]
    assert "may be too high" in result.stderr


@needs_counters
def test_a_regions_wall_time_can_be_named_without_having_been_recorded():
    rec("--regions", "-e", "task-clock", "known", "regions", 3)
    flags = ["--per-region", "--metric", "ns=duration_time*1e9", "-e", "duration_time"]
    times = {row["region"]: row["value"] for row in rows(*flags, kind="metric")}
    assert counts(*flags, by="region") == pytest.approx(times) and {"a", "a/b"} < set(times)
