"""Deltas, scaling, states and groupings, on reads whose right answer is plain arithmetic."""
import random
from collections import Counter

import made_up
import pytest
from harness import counts, has_full_joins, metrics, rep, results, rows, sql
from made_up import Recording, S
from reference.recording import record


@pytest.mark.parametrize(
    "read, expected",
    [
        ((3 * 10**10, 10**10, 5 * 10**9), (6 * 10**10, "scaled")),
        ((0, 10**9, 0), (None, "not-counted")),
        ((0, 0, 0), (0, "idle")),
        ((7, 100, 101), (7, "exact")),
        ((2**62 + 1, 2**62 + 3, 2**61), ((2**62 + 1) * (2**62 + 3) // 2**61, "scaled")),
        ((2**63, 100, 1), (None, "not-counted")),
    ],
)
def test_one_cell(read, expected):
    made = Recording()
    made.series(made.event("x"), read)
    assert results(made.write()) == [expected]


def test_each_event_is_scaled_by_its_own_times():
    made = Recording()
    made.series(made.event("a"), (100, 100, 50))
    made.series(made.event("b"), (100, 100, 25))
    assert counts(made.write()) == {"a": 200, "b": 400}
    assert counts("--no-scale") == {"a": 100, "b": 100}


def test_intervals_are_scaled_after_the_delta_and_the_total_is_one_bin():
    made = Recording()
    made.series(made.event("x"), {S: (100, 100, 10), 2 * S: (110, 200, 110)})
    assert [row["count"] for row in rows(made.write(), "--ticks", "--summary")] == [1000, 10, 200]


def test_a_group_that_never_ran_is_explained_and_has_no_metrics():
    made = Recording()
    group = [made.event(name, group=0) for name in ["cycles", "instructions", *"abcde"]]
    made.series(group, ([0] * 7, 2 * S, 0))
    assert results(made.write()) == [(None, "not-counted")] * 7
    assert metrics() == {"insn_per_cycle": None}
    assert "never ran" in rep().stderr and "watchdog" in rep().stderr


def test_time_on_another_cpu_is_not_multiplexing():
    made = Recording()
    event, task = made.event("x"), made.task()
    made.series(event, (30000, 131405061, 93189024), cpu=0, task=task)
    made.series(event, (10000, 131401545, 38218540), cpu=1, task=task)
    assert results(made.write()) == [(40000, "exact")]
    assert counts("--per-cpu", by="cpu") == {0: 30000, 1: 10000}
    assert results("-C", 1) == [(10000, "exact")]


def test_copies_of_a_multiplexed_task_event_share_one_factor():
    made = Recording()
    event, task = made.event("x"), made.task()
    made.series(event, (300, 1000, 300), cpu=0, task=task)
    made.series(event, (70, 1000, 200), cpu=1, task=task)
    assert counts(made.write(), "--per-cpu", by="cpu") == {0: 600, 1: 140}


def test_time_on_another_core_type_is_not_multiplexing():
    made = Recording()
    task = made.task()
    for pmu, read in ("cpu_core", (9000, 1000, 900)), ("cpu_atom", (500, 1000, 100)):
        made.series(
            made.event(f"{pmu}/cycles/", pmu=pmu, flags=made_up.CORE_TYPE, family=0),
            read,
            cpu=-1,
            task=task,
        )
    assert counts(made.write(), by="pmu") == {"cpu_core": 9000, "cpu_atom": 500}
    assert counts("--hybrid-merge") == {"cycles": 9500}


def test_an_event_that_cannot_multiplex_is_never_scaled_by_a_clock():
    made = Recording()
    task = made.task()
    made.series([], ([], 5000, 1000), task=task, clock=0)
    made.series(
        made.event("x", flags=made_up.NEVER_MULTIPLEXED), (9, 5000, 500), task=task, clock=0
    )
    assert results(made.write()) == [(9, "exact")]


def test_a_cgroup_that_ran_on_one_cpu_of_a_socket_is_exact():
    made = Recording()
    event = made.event("x", cgroup="web")
    made.series(event, (500, 100, 100), cpu=0)
    made.series(event, (0, 0, 0), cpu=1)
    assert results(made.write(), "--per-socket") == [(500, "exact")]


def test_a_cell_with_no_estimate_makes_its_sum_partial():
    made = Recording()
    event = made.event("x")
    made.series(event, (500, 100, 100), cpu=0)
    made.series(event, (0, 100, 0), cpu=1)
    assert results(made.write()) == [(500, "partial")]


def test_a_read_at_the_start_is_a_baseline_and_the_last_bin_is_short():
    made = Recording()
    times = [0, S, 2 * S, 21 * S // 10]
    made.series(made.event("x"), {t: (5000 + 100 * n, t, t) for n, t in enumerate(times)})
    assert [row["count"] for row in rows(made.write(), "--ticks")] == [100, 100, 100]
    assert metrics("--metric", "rate=x/duration_time") == {"rate": pytest.approx(300 / 2.1)}


def test_dividing_by_zero_is_undefined():
    made = Recording()
    made.count("instructions", 0)
    made.count("cycles", 0)
    (row,) = rows(made.write(), kind="metric")
    assert (row["name"], row["value"], row["state"]) == ("insn_per_cycle", None, "undefined")


@pytest.mark.parametrize("ticks_per_block", [1, 2, 9])
def test_a_backward_step_is_left_out_with_a_warning(ticks_per_block):
    made = Recording()
    values = [10, 30, 5, 12, 20]
    made.series(made.event("x"), {n * S: (v, n * S, n * S) for n, v in enumerate(values, 1)})
    made.write(ticks_per_block=ticks_per_block)
    assert results() == [(10 + 20 + 7 + 8, "partial")]
    assert [count for count, _ in results("--ticks")] == [10, 20, None, 7, 8]
    assert results("--time", "3,") == [(15, "exact")]
    assert "went backwards" in rep().stderr


def test_a_snapshot_gives_the_last_read_of_the_bin():
    made = Recording()
    event = made.event("level", flags=made_up.SNAPSHOT)
    made.series(event, {n * S: (v, n * S, n * S) for n, v in enumerate([50, 20, 30], 1)})
    assert results(made.write(), "--ticks", "--summary") == [(v, "exact") for v in (50, 20, 30, 30)]


def test_a_per_package_event_counts_once_for_each_package():
    made = Recording(made_up.topology(sockets=2))
    event = made.event("energy", flags=made_up.PER_PKG)
    for cpu, read in enumerate([(0, 0, 0), (7, S, S), (9, S, S), (9, S, S)]):
        made.series(event, read, cpu=cpu)
    assert counts(made.write(), "--per-socket", by="socket") == {0: 7, 1: 9}
    assert sql("select count from deltas where cpu = 3") == [(0,)]


def test_tool_events_keep_their_own_values():
    made = Recording()
    made.count("duration_time", 1000000, cpu=-1, flags=made_up.TOOL)
    made.count("user_time", 28, cpu=-1, flags=made_up.TOOL)
    made.count("task-clock", 5)
    assert counts(made.write()) == {"duration_time": 1000000, "user_time": 28, "task-clock": 5}


def test_no_rows_are_invented_for_cpus_that_an_event_was_not_on():
    made = Recording()
    made.count("a", 7)
    made.series(made.event("b"), (9, S, S), cpu=-1, task=made.task())
    assert counts(made.write(), "--per-cpu", by=("name", "cpu")) == {("a", 0): 7, ("b", None): 9}


def test_an_uncore_cell_belongs_to_the_socket_of_its_cpu():
    made = Recording(made_up.topology(sockets=2, cores=18))
    event = made.event("reads", pmu="uncore_imc_0", flags=made_up.UNCORE)
    made.series(event, (100, S, S), cpu=0)
    made.series(event, (300, S, S), cpu=18)
    assert counts(made.write(), "--per-socket", by="socket") == {0: 100, 1: 300}


def test_sparse_core_ids_on_two_sockets_make_eight_cores():
    made = Recording([dict(socket=s, core=c) for s in (0, 1) for c in (0, 2, 7, 48)])
    event = made.event("x")
    for cpu in range(8):
        made.series(event, (1, S, S), cpu=cpu)
    assert len(counts(made.write(), "--per-core", by=("socket", "core"))) == 8


def test_offline_cpus_have_no_rows():
    made = Recording([dict(online=1 - n % 2, core=n) for n in range(8)])
    event = made.event("x")
    for cpu in 0, 2, 4, 6:
        made.series(event, (10, S, S), cpu=cpu)
    assert counts(made.write(), "--per-cpu", by="cpu") == {0: 10, 2: 10, 4: 10, 6: 10}
    assert counts() == {"x": 40}


def test_events_that_would_print_alike_are_numbered():
    made = Recording()
    for value in 1, 2, 3:
        made.count("x", value)
    assert counts(made.write()) == {"x": 1, "x #2": 2, "x #3": 3}


KEYS = {
    "socket": ["socket"],
    "die": ["socket", "die"],
    "cluster": ["socket", "die", "cluster"],
    "cache": ["socket", "die", "cache"],
    "core": ["socket", "die", "cluster", "core"],
    "node": ["node"],
    "cpu": ["cpu"],
}


def nearest(ticks, time):
    return min(ticks, key=lambda tick: (abs(tick - time), tick))


@pytest.mark.parametrize("seed", range(60))
def test_any_grouping_and_window_equals_the_sum_of_scaled_cells(seed):
    rng = random.Random(seed)
    ids = "socket", "die", "cluster", "core", "node"
    cpus = [
        {key: rng.randrange(3) for key in ids} | {"l4": rng.randrange(2)}
        for _ in range(rng.randint(1, 12))
    ]
    made = Recording(cpus)
    times = [0] + sorted(rng.sample(range(1000, 10**8, 1000), rng.randint(4, 40)))
    event, history = made.event("x"), []
    for cpu in range(len(cpus)):
        reads, standing = {}, {0: (0, 0, 0)}
        for before, time in zip(times, times[1:]):
            ena = rng.randint(1, 2**40)
            step = rng.randrange(2**50), ena, rng.choice([ena, rng.randint(ena // 4 + 1, ena)])
            standing[time] = standing[before]
            if cpu == 0 or time == times[1] or rng.random() < 0.8:
                standing[time] = reads[time] = tuple(map(sum, zip(standing[before], step)))
        made.series(event, reads, cpu=cpu)
        history.append(standing)
    made.write(ticks_per_block=rng.randint(1, 9))

    start, end = rng.choice([0, times[1] + 1000]), rng.choice(
        [2 * 10**8, times[-1] - 1000, times[4]]
    )
    step = rng.randrange(10**6, 4 * 10**7, 1000)
    edges = sorted({nearest(times, t) for t in [*range(start, end, step), end]})
    chosen = rng.sample(sorted(KEYS), rng.randint(0, 3))
    keys = sorted({key for name in chosen for key in KEYS[name]})
    expected = Counter()
    for kind, first, last in [("total", edges[0], edges[-1])] + [
        ("interval", *pair) for pair in zip(edges, edges[1:])
    ]:
        for cpu, standing in enumerate(history):
            val, ena, run = (b - a for a, b in zip(standing[first], standing[last]))
            place = cpus[cpu] | {"cpu": cpu, "cache": cpus[cpu]["l4"]}
            expected[(kind, first, last, *(place[key] for key in keys))] += (
                val * ena // run if run else 0
            )

    flags = [f"--per-{name}" for name in chosen] + ["--time", f"{start / S},{end / S}"]
    found = counts(
        *flags, "-I", step / 10**6, "--summary", by=("bin", "start_ns", "end_ns", *keys)
    )
    assert found == dict(expected)
    total = sum(count for key, count in found.items() if key[0] == "total")
    assert counts(*flags[-2:]) == {"x": total}


def test_a_sum_of_threads_is_lagged_if_one_was_not_read():
    made = Recording(keeps_threads=1, follows_children=1)
    reads = {S: (100, S, S), 2 * S: (200, 2 * S, 2 * S)}
    made.series(made.event("x"), reads, task=made.task(tid=7), clock=0)
    made.parts += [
        record(
            "thread", id=2, parent=1, root=1, pid=7, tid=8, flags=3, birth=10, exit=20, comm="brief"
        ),
        record("part", kind=1, thread=2, time=20, values=[5, 5, 5]),
    ]
    assert results(made.write(), "--per-process", "--time", ",1") == [(5, "lagged")]
    assert results("--per-thread") == [(195, "exact"), (5, "exact")]
    assert "no row is left" in rep("-p", 1, status=1).stderr


def test_a_rate_in_a_phase_is_over_the_time_of_that_phase():
    made = Recording()
    made.series(made.event("x"), {S: (10, S, S), 4 * S: (70, 4 * S, 4 * S)})
    made.notes.append(record("note", time=S, text="late"))
    found = rows(made.write(), "--per-region", "--metric", "rate=x/duration_time", kind="metric")
    assert [(row["region"], row["value"]) for row in found] == [("(none)", 10), ("late", 20)]


def test_a_full_join_sees_every_row_once():
    made = Recording()
    made.count("x", 1, cpu=0)
    made.count("y", 1, cpu=1)
    if not has_full_joins(made.write()):
        pytest.skip("needs a rep with SQLite 3.39")
    query = "select c.cpu a, r.cpu b from cpus c full join reads r on r.cpu = 1 and c.cpu = r.cpu"
    assert sql(query, made.write()) == [(0, None), (1, 1), (None, 0)]
