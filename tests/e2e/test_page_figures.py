"""For any window that a reader selects, the page shows what rep prints. --soak tries many more."""
import random
import re
from collections import Counter

import incidents
import made_up
import pytest
from browser import Cell, Page, needs_browser
from harness import alone, counts, needs_counters, needs_switch, rec, rep, rows
from made_up import SNAPSHOT, Recording, S
from page_figures import check_ranking
from sliced_runs import make_run

pytestmark = needs_browser
OVERVIEW = ".overview .area"


def open_page(driver, *args):
    rep(*args, "--html", "page.html")
    return Page(driver, size=(1000, 1000))


def check_every_ranking(page, *files):
    return Counter(v for tab in page.tabs() for v in check_ranking(page, tab, *files))


def test_windows_of_random_runs(driver, rounds):
    verdicts = Counter()
    # In the first four a row is in doubt because of a bin in which it counted nothing.
    for seed in 17, 23, 97, 159, *rounds(12, soak=280):
        print("seed", seed)
        made, chance = make_run(seed), random.Random(seed)
        args = [made.write("run.dat"), "--metric", "seconds=duration_time", "-e", "*"]
        if made.has_threads and seed % 3 == 0:
            args += ["--comm", "[cs]*,main"]
        if rep(*args, status=None).returncode:
            continue
        page = open_page(driver, *args, "--ticks")
        if seed % 2:
            verdicts += check_every_ranking(page, *args)
        if page.all(OVERVIEW):
            page.drag(OVERVIEW, chance.uniform(0, 0.45), chance.uniform(0.55, 0.99))
            verdicts += check_every_ranking(page, *args)
        page.check()
    assert verdicts["equal"] > 300, verdicts


@pytest.mark.parametrize("last, name, faults", [(12.5, "sh", 5000), (14.5, "tar", 15000)])
def test_a_thread_counts_under_the_name_that_it_has_when_the_window_ends(
    driver, last, name, faults
):
    page = open_page(driver, incidents.backup().write())
    page.drag(OVERVIEW, 10.5 / 20, last / 20)
    assert page.window() == ["--time", f"10,{last + 0.5:.0f}"]
    ranking = page.whole_ranking()
    assert set(ranking) & {"sh", "tar"} == {name} and ranking[name]["page-faults"].value == faults
    assert check_every_ranking(page)["equal"] > 50


def test_estimates_are_within_their_margins_and_the_whole_run_is_reps_own(driver):
    page = open_page(driver, incidents.rotating().write(), "-e", "*")
    assert check_every_ranking(page)["equal"] == 3 * 10
    ours = page.whole_ranking()["CPU1"]["back"]
    (theirs,) = rows("-C", 1, "-e", "back", "--margins")
    assert ours.margin == pytest.approx(theirs["margin"], abs=0.0006 * theirs["value"])
    for start, end in (0.1, 0.4), (0.3, 0.9), (0.52, 0.56):
        page.drag(OVERVIEW, start, end)
        assert check_every_ranking(page, "-e", "*")["within"] >= 3 * 4
        shown = page.ranking()
        assert all(cell.margin for name, cell in shown["CPU0"].items() if name != "slots")
        assert shown["sum"]["front"].state == "scaled" and not shown["sum"]["front"].margin


@pytest.mark.parametrize("start, end, name", [(0.05, 0.4, "frontend"), (0.6, 0.95, "memory")])
def test_top_down_follows_the_window(driver, start, end, name):
    page = open_page(driver, incidents.rotating().write())
    page.drag(OVERVIEW, start, end)
    lines = [line.split("\t") for line in page.texts("#topdown tbody tr")]
    expected = rows("--topdown", "--margins", *page.window(), kind="metric")
    assert [line[0] for line in lines] == [row["name"] for row in expected] and len(lines) == 5
    for line, row in zip(lines, expected):
        assert abs(Cell(line[1]).value - row["value"]) <= row["margin"]
    assert [line[0] for line in lines if line[-1] == "bottleneck"] == [f"tma_{name}_bound"]
    assert re.search(
        rf"tma_{name}_bound.*<== bottleneck\n", rep("--topdown", *page.window()).stdout
    )
    past = [line[0] for line in lines if line[-1] == "past its threshold"]
    assert past == ["tma_backend_bound"] * (name == "memory")


def test_every_operator_means_what_it_does_in_rep(driver):
    made = Recording(made_up.topology(2, 2), interval=S)
    a, b, none = made.event("a"), made.event("b", scale=0.25), made.event("none")
    for cpu in range(4):
        reads = {t * S: ([t * t * (cpu + 7), t * 400 * cpu, 0], t * S, t * S) for t in range(1, 9)}
        made.series([a, b, none], reads, cpu=cpu)
    expressions = """a+b*2 -a-b a/b a/none d_ratio(a,none) d_ratio(a,b) a%7 a%0.5 -a%7 min(a,b)
        max(a,b) a<b a>b a<=a a>=b a|none a&none a^b none&(a/none) (a/none)|1 m0*m0
        a/duration_time a/#num_cpus #num_packages""".split()
    expressions += ["a if a > b else b", "1 if a / none else 2", "1 if NaN else 2"]
    flags = [f"--metric=m{n}={text}" for n, text in enumerate(expressions)]
    page = open_page(driver, made.write(), *flags)
    page.drag(OVERVIEW, 0.3, 0.7)
    for tab in "socket", "CPU":
        page.press(tab, ".tabs")
        shown = page.whole_ranking()
        found = rows(f"--per-{tab.lower()}", *flags, *page.window(), kind="metric")
        assert len(found) == len(expressions) * (len(shown) - 1)
        for row in found:
            cell = shown[f"S{row['socket']}" if tab == "socket" else f"CPU{row['cpu']}"][
                row["name"]
            ]
            expected = row["value"] and pytest.approx(row["value"], abs=cell.rounding)
            assert cell.value == expected, row


def test_large_counts_stay_exact_and_a_level_is_not_summed(driver):
    made = Recording(interval=S)
    events = [made.event("huge"), made.event("level", flags=SNAPSHOT)]
    for cpu in 0, 1:
        reads = {t * S: ([t * (2**59 + 1), 100 - t], t * S, t * S) for t in range(1, 9)}
        made.series(events, reads, cpu=cpu)
    page = open_page(driver, made.write())
    page.drag(OVERVIEW, 1.5 / 8, 5.5 / 8)
    shown = page.whole_ranking()
    assert shown["sum"]["huge"].value == 10 * (2**59 + 1) and shown["CPU1"]["level"].value == 94


def test_several_hosts_whose_ticks_differ(driver):
    for number in 1, 2, 3:
        made = Recording(machine=dict(host=f"web{number}"), interval=S)
        made.run["wall"] = incidents.WALL + number * 1300 * incidents.MS
        reads = {t * S: (t * t * number * 10**6, t * S, t * S) for t in range(1, 30)}
        made.series(made.event("task-clock"), reads)
        made.write(f"web{number}.dat")
    files = "web1.dat", "web2.dat", "web3.dat"
    page = open_page(driver, *files)
    for start, end in (0.01, 0.3), (0.4, 0.99):
        page.drag(OVERVIEW, start, end)
        assert check_every_ranking(page, *files)["equal"] == 2 * (3 + 1 + 1)


def test_a_page_of_a_window_and_a_filter_keeps_to_them(driver):
    flags = "--comm", "server", "-e", "page-faults"
    page = open_page(driver, incidents.backup().write(), *flags, "--time", "5,16")
    assert page.window() == ["--time", "5,16"] and "--comm server" in page.text("#command")
    assert "--comm server -e page-faults --time 5,16" in page.text("dl")
    assert check_every_ranking(page, *flags)["equal"] >= 10
    page.drag(OVERVIEW, 0.3, 0.9)
    assert check_every_ranking(page, *flags)["equal"] >= 10


def test_a_phase_lasts_as_long_although_a_filter_leaves_it_no_row_in_some_bins(driver):
    flags = "-G", "cron"
    page = open_page(driver, incidents.backup().write(), *flags)
    page.drag(OVERVIEW, 9.5 / 20, 18.5 / 20)
    assert check_every_ranking(page, *flags)["equal"] >= 30
    page.press("region", ".tabs")
    shown = page.whole_ranking()
    assert list(shown) == ["nightly", "sum"] and shown["nightly"]["wall time"].value == 7 * S
    assert shown["nightly"]["CPUs_utilized"].value == 0.3


def test_a_window_in_which_a_thread_is_renamed_into_the_filter_is_partial(driver):
    page = open_page(driver, incidents.backup().write(), "--comm", "tar")
    page.press("program", ".tabs")
    for start, end, theirs, ours in (13.5, 16.5, 10000, "10,000"), (10.5, 16.5, 15000, "†10,000"):
        page.drag(OVERVIEW, start / 20, end / 20)
        assert counts("--comm", "tar", *page.window())["page-faults"] == theirs
        assert page.ranking()["tar"]["page-faults"].text == ours


def test_files_that_are_summed_and_filtered_never_give_a_wrong_rate(driver):
    for number, host in enumerate(["web1", "web1", "web2"]):
        made = incidents.backup()
        made.machine["host"] = host
        made.run |= dict(id=number + 1, wall=incidents.WALL + number * 400 * incidents.MS)
        made.write(f"{number}.dat")
    for files in ("0.dat", "2.dat", "-G", "cron"), ("0.dat", "1.dat", "2.dat"):
        page = open_page(driver, *files)
        page.drag(OVERVIEW, 0.4, 0.9)
        assert check_every_ranking(page, *files)["equal"] >= 30


@alone
@needs_counters
@pytest.mark.parametrize("how", ["--collector=inherit", pytest.param("-a", marks=needs_switch)])
def test_a_real_recording(driver, how):
    script = "known threads 4 spin 60; rec --mark late; ls -R /usr/share >/dev/null; known spin 60"
    rec(how, "-I", 10, "-e", "task-clock,page-faults,cs", "sh", "-c", script)
    page = open_page(driver)
    page.drag(OVERVIEW, 0.2, 0.8)
    assert {"program", "process", "thread", "region", "socket", "CPU"} <= set(page.tabs())
    assert check_every_ranking(page)["equal"] > 30
