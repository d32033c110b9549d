"""What rep makes of tasks' events that took turns, on reads whose right answer is arithmetic."""
import made_up
import pytest
from harness import counts, metrics, rep, results, rows, sql
from made_up import FITTED, MULTIPLEXED, NO_THREAD_READS, Recording, S


def add_cpu(made, event, cpu, clock, cell):
    """clock maps times to the task's time on that CPU, and cell maps them to (val, run)."""
    number = len(made.widths)
    made.series([], {t: ([], 0, run) for t, run in clock.items()}, cpu=cpu, task=0, clock=number)
    reads = {t: (val, 0, run) for t, (val, run) in cell.items()}
    made.series(event, reads, cpu=cpu, task=0, clock=number)


def one_task(flags=0, **run):
    made = Recording(made_up.topology(2, 2), keeps_threads=1, **run)
    made.task()
    return made, made.event("x", flags=flags)


@pytest.mark.parametrize("flags", [0, FITTED, MULTIPLEXED])
@pytest.mark.parametrize(
    "cell, expected", [((880, 880), (1000, "scaled")), ((0, 0), (None, "not-counted"))]
)
def test_a_long_sweep_at_the_last_tick_forgives_nothing(flags, cell, expected):
    made, x = one_task(flags)
    add_cpu(made, x, 0, {S: 1000}, {S: cell})
    assert results(made.write(sweep=10**7)) == [expected]


@pytest.mark.parametrize(
    "sweep, last_run, expected",
    [(50, 2000, (990, "exact")), (50, 1999, (1000, "scaled")), (9, 2000, (1000, "scaled"))],
)
def test_only_the_head_start_of_a_cell_is_forgiven(sweep, last_run, expected):
    made, x = one_task(FITTED)
    add_cpu(made, x, 0, {S: 1000, 2 * S: 2000}, {S: (1010, 1010), 2 * S: (last_run, last_run)})
    made.write(sweep=sweep)
    assert results("-I", "1000") == [(1010, "exact"), expected]
    assert results("--time", "1,2") == [expected]


def test_a_read_that_a_fork_kept_from_its_tick_lags_and_is_not_scaled():
    made, x = one_task(FITTED)
    add_cpu(made, x, 0, {S: 1000, 3 * S: 2000}, {S: (1600, 1600), 3 * S: (2000, 2000)})
    add_cpu(made, x, 1, {2 * S: 10}, {2 * S: (10, 10)})
    made.note(made_up.LATE_READ, 2 * S, series=[0, 1])
    made.write(sweep=5)
    assert results("--ticks", "-C", "0") == [(1600, "exact"), (0, "lagged"), (400, "lagged")]
    assert results("--time", "2,", "-C", "0") == [(400, "lagged")]
    assert results() == [(2010, "exact")]


@pytest.mark.parametrize("lag, state", [(100, "exact"), (101, "scaled")])
def test_an_older_file_is_forgiven_its_share_of_the_sweep(lag, state):
    made, x = one_task()
    for cpu in range(4):
        lost = lag if cpu == 0 else 0
        add_cpu(made, x, cpu, {S: 1000, 2 * S: 2000}, {S: (1, 500), 2 * S: (2, 1500 - lost)})
    # Two of the eight reads.
    assert results(made.write(sweep=400), "--time", "1,2")[0][1] == state


def test_a_cell_with_no_counter_takes_the_rate_of_the_others_in_every_grouping():
    made, x = one_task(MULTIPLEXED)
    add_cpu(made, x, 0, {S: 200}, {S: (100, 100)})
    add_cpu(made, x, 1, {S: 300}, {S: (1100, 300)})
    add_cpu(made, x, 2, {S: 50}, {S: (0, 0)})
    made.write()
    borrowed = (50 * 1200 // 400, "scaled")
    assert results("--per-cpu", by="cpu") == {0: (200, "scaled"), 1: (1100, "exact"), 2: borrowed}
    assert results("--per-socket", by="socket") == {0: (1300, "scaled"), 1: borrowed}
    assert results("-C", "2") == sql("select count, state from deltas where cpu = 2") == [borrowed]
    assert results() == results("--per-thread") == [(1450, "scaled")]
    assert results("--no-scale") == [(1200, "partial")]


def test_an_export_to_perf_data_keeps_each_cpus_estimate():
    made, x = one_task(MULTIPLEXED)
    add_cpu(made, x, 0, {S: 200}, {S: (100, 100)})
    add_cpu(made, x, 1, {S: 200}, {S: (300, 100)})
    rep(made.write(sweep=10**6), "--perf-data", "perf.data")
    assert results("perf.data") == [(800, "scaled")]


def test_a_cpu_with_no_counter_takes_no_rate_from_other_cpus():
    made = Recording()
    x = made.event("x")
    made.series(x, (100, 100, 100), cpu=0)
    made.series(x, (0, 100, 0), cpu=1)
    assert results(made.write()) == [(100, "partial")]


def test_a_thread_that_never_had_a_counter_is_estimated_and_not_given_to_the_root():
    made, x = one_task(MULTIPLEXED, follows_children=1)
    add_cpu(made, x, 0, {S: 1000}, {S: (800, 400)})
    made.child(101, "brief", {(0, 9): ([], 100, 100)}, exit=9)
    assert results(made.write(), "--per-comm", by="comm") == {
        "brief": (200, "scaled"),
        "task": (1800, "scaled"),
    }


@pytest.mark.parametrize("val, rest", [(300, 400), (500, 0), (700, 0)])
def test_other_is_the_scaled_total_less_the_estimates_of_threads(val, rest):
    made, x = one_task(MULTIPLEXED, follows_children=1)
    for cpu in 0, 1:
        add_cpu(made, x, cpu, {S: 1000}, {S: (700, 500)})
    # It is alive at the end, and its sample on CPU 0 alone claims more than that CPU's total.
    made.child(101, "worker", {(0, 9): ([], 0, 1000), (1, 9): (val * 2, 0, 250)})
    found = results(made.write(), "--per-comm", by="comm")
    assert found["worker"] == (val * 8, "lagged") and found["other"][0] == rest
    assert found["other"][1] == ("scaled" if val * 2 <= 700 else "partial")


def unbound(forks):
    made, x = one_task(MULTIPLEXED | NO_THREAD_READS, follows_children=1)
    faults = made.event("page-faults", flags=made_up.NEVER_MULTIPLEXED)
    made.series(faults, (7, 1000, 1000), cpu=2, task=0, clock=0)
    made.series(x, (300, 1000, 500), cpu=-1, task=0)
    if forks:
        made.child(101, "child", {(0, 9): (5, 100, 100)}, exit=9)
    return made.write()


@pytest.mark.parametrize("key", ["socket", "core", "node", "cpu"])
def test_an_event_that_was_kept_on_no_cpu_is_unattributed(key):
    unbound(forks=False)
    found = {row["name"]: (row[key] is None, row["count"]) for row in rows(f"--per-{key}")}
    assert found == {"page-faults": (False, 7), "x": (True, 600)}
    shown = rep(f"--per-{key}")
    assert "\nunattributed " in shown.stdout and "not kept by CPU" in shown.stderr
    assert "\nunattributed," in "\n" + rep(f"--per-{key}", "-x,").stdout
    assert '"unattributed"' in rep(f"--per-{key}", "-j").stdout
    assert rep().stderr == ""


def test_it_is_not_put_on_the_cpus_of_a_filter():
    assert results(unbound(forks=False), "-C", "2", by="name") == {
        "page-faults": (7, "exact"),
        "x": (None, "not-counted"),
    }


@pytest.mark.parametrize("bins", [[], ["-I", "1000"]])
def test_it_belongs_to_the_command_until_that_forks_and_then_to_other(bins):
    by_name = "--per-comm", "-e", "x", *bins
    assert results(unbound(forks=False), *by_name, by="comm") == {"task": (600, "scaled")}
    assert results(unbound(forks=True), *by_name, by="comm") == {"other": (600, "scaled")}
    assert "not kept by thread" in rep(*by_name).stderr


def test_where_forks_were_not_watched_it_is_never_the_commands_alone():
    made, x = one_task(MULTIPLEXED | NO_THREAD_READS, follows_children=0)
    made.series(x, (300, 1000, 500), cpu=-1, task=0)
    path = made.write()
    assert counts(path, "--per-comm", by="comm") == {"other": 600}
    rep(path, "--perf-data", "perf.data")
    assert "which thread" in rep("perf.data", "--per-thread", status=1).stderr


def test_a_metric_does_not_divide_a_whole_tree_by_some_of_its_threads():
    flags = "--metric", "m=x/page-faults", "--per-comm"
    assert metrics(unbound(forks=False), *flags)["m"] == pytest.approx(600 / 7)
    made, x = one_task(MULTIPLEXED | NO_THREAD_READS, follows_children=1)
    made.series(made.event("page-faults"), (7, 1000, 1000), task=0, clock=0)
    made.series(x, (300, 1000, 500), cpu=-1, task=0)
    made.child(101, "alive", {(0, 9): (5, 100, 100)})
    found = rows(made.write(), *flags, kind="metric")
    assert {row["state"] for row in found if row["name"] == "m"} == {"not-counted"}


def test_a_traced_thread_on_any_cpu_is_scaled_by_its_own_times():
    made, x = one_task(MULTIPLEXED, follows_children=1)
    made.series(x, (300, 1000, 500), cpu=-1, task=0)
    made.child(101, "child", {(0, 9): (100, 400, 100)}, exit=9)
    assert results(made.write(), "--per-comm", by="comm") == {
        "child": (400, "scaled"),
        "task": (300, "scaled"),
    }
