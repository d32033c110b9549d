"""Many hosts, many threads and long recordings: the results, and what they take."""
import os
import random
import resource
from collections import Counter
from pathlib import Path

import pytest
from costs import cost_of, needs_costs
from harness import BUILD, background, counts, needs_plain_build, rep, rows, run, threaded
from made_up import GAP, GAP_END, NEVER_MULTIPLEXED, Recording, S, Sliced

MS = 10**6
EPOCH = 1_700_000_000 * S


def write_fleet(hosts, seconds=6):
    """Hosts start up to 3.4 s apart. Returns their paths, and each one's count by second."""
    rng = random.Random(hosts)
    paths, truth = [], {}
    for number in range(hosts):
        late, jitter = (rng.randrange(4), rng.randrange(400 * MS)) if number else (0, 0)
        host = f"h{number:05}"
        wall = EPOCH + late * S + jitter
        recording = Recording(machine=dict(host=host), wall=wall, interval=S, id=number + 1)
        reads, total = {}, 0
        for second in range(1, seconds + 1):
            truth[host, late + second] = step = rng.randrange(10**9)
            total += step
            reads[second * S] = total, second * S, second * S
        recording.series(recording.event("x"), reads)
        paths.append(recording.write(f"{host}.dat", ticks_per_block=rng.randrange(1, 5)))
    return paths, truth


def total_by(truth, key):
    sums = Counter()
    for both, count in truth.items():
        sums[both[key]] += count
    return sums


def with_few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))


@pytest.mark.parametrize("hosts", [5, 1100])
def test_hosts_add_up_in_each_second_with_few_descriptors(hosts):
    paths, truth = write_fleet(hosts)
    how = dict(preexec_fn=with_few_descriptors)
    assert counts(*paths, **how) == {"x": sum(truth.values())}
    assert counts(*paths, "--per-host", by="host", **how) == total_by(truth, 0)
    found = rows(*paths, "--ticks", **how)
    assert [(row["end_ns"] // S, row["count"]) for row in found] == sorted(
        total_by(truth, 1).items()
    )
    found = rows(*paths, "--per-host", "-I", 1000, **how)
    assert [((row["host"], row["end_ns"] // S), row["count"]) for row in found] == sorted(
        truth.items(), key=lambda item: item[0][::-1]
    )


@threaded
def test_many_copies_of_a_file_of_each_kind_count_that_many_times():
    run(BUILD / "tests/synthesize", "ticks.dat", 8, 1500)
    run(BUILD / "tests/synthesize_slices", "slices.dat", 4, 400)
    rep("ticks.dat", "--perf-data", "perf.data")
    for path, *flags in [
        ("ticks.dat", "--no-scale"),
        ("perf.data", "--no-scale"),
        ("slices.dat", "--per-thread", "-e", "e1"),
    ]:
        for interval in 700, 9000:
            asked = [*flags, "-I", interval, "--summary"]
            many = rows(*[path] * 12, *asked)
            assert [row["count"] for row in many] == [12 * r["count"] for r in rows(path, *asked)]


@needs_plain_build
def test_200_wide_files_fit_in_little_address_space():
    run(BUILD / "tests/synthesize", "run.dat", 32, 200)

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))

    found = rows(*["run.dat"] * 200, "-I", 10, "-e", "e0", "--no-scale", preexec_fn=limit)
    alone = rows("--ticks", "-e", "e0", "--no-scale")
    assert [row["count"] for row in found] == [200 * row["count"] for row in alone]


def test_a_file_that_is_replaced_between_turns_is_refused():
    run(BUILD / "tests/synthesize", "run.dat", 2, 20000)
    with background("rep", *["run.dat"] * 9, "-I", 10, "-x,") as reader:
        reader.stdout.readline()
        Path("other.dat").write_bytes(Path("run.dat").read_bytes())
        os.rename("other.dat", "run.dat")
        assert "run.dat was replaced while it was being read" in str(reader.communicate()[1])
        assert reader.returncode == 1


def test_hosts_that_tick_apart_keep_their_rate():
    """Each keeps one CPU busy, and their ticks are 0.4 s apart."""
    for number, late in enumerate([0, 400 * MS]):
        recording = Recording(machine=dict(host=str(number)), wall=EPOCH + late, interval=S)
        clock = recording.event("task-clock", flags=NEVER_MULTIPLEXED)
        recording.series(clock, {n * S: (n * S,) * 3 for n in range(1, 6)})
        recording.write(f"{number}.dat")
    found = rows("0.dat", "1.dat", "-I", 1000, kind="metric")
    assert [row["value"] for row in found if row["name"] == "CPUs_utilized"] == [2] * 5


@needs_costs
def test_the_memory_for_many_hosts_does_not_grow_with_their_length():
    for path, ticks in ("short.dat", 1000), ("long.dat", 20000):
        run(BUILD / "tests/synthesize", path, 2, ticks)
    for flags in [], ["--ticks"], ["-I", 3000, "--per-cpu"]:
        short, long = (cost_of(*[path] * 100, *flags)[1] for path in ("short.dat", "long.dat"))
        assert long < short + 1500, flags


def write_brief_gaps(path, ticks):
    """CPU 1 has five at every third tick of the first half."""
    recording = Sliced(counts_cpus=1)
    recording.groups([recording.event("x", flags=NEVER_MULTIPLEXED)])
    recording.thread(S, 1, comm="a")
    for tick in range(1, ticks + 1):
        for cpu in 0, 1:
            recording.work(tick * S, 1, (1, S, S), cpu=cpu)
        for id in range(5 * tick, 5 * tick + 5) if tick % 3 == 0 and tick <= ticks // 2 else ():
            recording.note(GAP, tick * S - 1, number=id, series=[1], text="lost")
            recording.note(GAP_END, tick * S, number=id)
    return recording.write(path, ticks_per_block=20, blocks_per_span=10)


def test_gaps_that_have_been_forgotten_still_mark_their_interval():
    write_brief_gaps("run.dat", 400)
    for seconds in 1, 2, 70, 400:
        for row in rows("--per-cpu", "-I", 1000 * seconds, "--summary"):
            ticks = range(row["start_ns"] // S + 1, row["end_ns"] // S + 1)
            has_gap = row["cpu"] == 1 and any(tick % 3 == 0 and tick <= 200 for tick in ticks)
            assert row["state"] == ("partial" if has_gap else "exact"), row


@needs_costs
def test_and_they_take_no_memory():
    short, long = (cost_of(write_brief_gaps("run.dat", ticks))[1] for ticks in (200, 12000))
    assert long < short + 1000


@needs_costs
def test_a_row_by_thread_takes_a_few_bytes_and_none_once_it_is_printed():
    for path, ticks in ("short.dat", 2000), ("long.dat", 62000):
        run(BUILD / "tests/synthesize_slices", path, 1, ticks)
    for flags, most_bytes in (["--per-thread"], 120), (["--per-thread", "-I", 5000], 15):
        short, long = (cost_of(path, *flags)[1] for path in ("short.dat", "long.dat"))
        assert (long - short) * 1024 < 60000 * most_bytes, flags


def test_pages_of_rows_have_what_perfs_columns_have_in_one():
    run(BUILD / "tests/synthesize_slices", "run.dat", 2, 700)
    found = rows("--per-thread", "-e", "e1")
    tids = [row["tid"] for row in found]
    assert tids == sorted(set(tids)) and len(tids) > 1600
    lines = [line.split(",") for line in rep("--per-thread", "-e", "e1", "-x,").stdout.split()]
    assert {f"{row['comm']}-{row['tid']}": row["count"] for row in found} == {
        fields[0]: int(fields[1]) for fields in lines
    }


@pytest.mark.parametrize("copies", [2, 9])
def test_an_interval_of_several_files_has_the_arguments_of_its_own_time(copies):
    recording = Sliced()
    recording.groups([recording.event("x", flags=NEVER_MULTIPLEXED)])
    for second in 1, 2, 3, 4:
        recording.thread(second * S, 1, comm="python", args=f"python {second}.py")
        recording.work(second * S, 1, (1, S, S))
    found = rows(*[recording.write(ticks_per_block=4)] * copies, "--per-process", "-I", 1000)
    assert [(row["args"], row["count"]) for row in found] == [
        (f"python {second}.py", copies) for second in (1, 2, 3, 4)
    ]


def test_the_time_that_a_process_had_no_counter_is_scaled_as_one():
    """Each of 30 threads would count a third, at the rate of the one that had a counter."""
    recording = Sliced()
    recording.groups([recording.event("x")])
    recording.thread(S, 1, comm="lender")
    recording.work(S, 1, (1, 3 * MS, 3 * MS))
    for id in range(2, 32):
        recording.thread(S, id, comm="pool", process=2)
        recording.work(S, id, (0, MS, 0))
    assert counts(recording.write(), "--per-process", by="comm") == {"lender": 1, "pool": 10}


@needs_costs
def test_many_files_without_signposts_are_still_read_by_their_index():
    run(BUILD / "tests/synthesize_slices", "run.dat", 1, 100000)
    assert counts(*["run.dat"] * 9, "-I", 200000, "-e", "e1", by="end_ns") == {
        end: 9 * count for end, count in counts("-I", 200000, "-e", "e1", by="end_ns").items()
    }
    assert cost_of(*["run.dat"] * 9, "-I", 200000)[0] < 9 * os.path.getsize("run.dat") / 8
