"""What the file of --html holds, with no browser: its header, its size, and what it leaves out."""
import json
import os
import re
from pathlib import Path

import incidents
import made_up
import pytest
from harness import BUILD, ROOT, SHARED, name_of, needs_shared, rep, run
from made_up import MARK, Recording, S, write_turns
from sliced_runs import make_run


def make_page(*args, **how):
    """Its HTML, and the data that its script draws from."""
    text = rep(*args, "--html", "-", **how).stdout
    assert len(text.encode()) < 5e6
    return text, json.loads(re.search(r'id="data">(.*?)</script>', text, re.S)[1])


def tabs_of(data):
    return {ranking["name"]: ranking for ranking in data["explorer"]["rankings"]}


def test_the_header_says_when_where_what_with_which_filter_and_how_it_ended():
    flags = "-C", "0-1", "-G", "web", "--time", "2,12"
    text, _ = make_page(incidents.backup().write(), *flags, env=os.environ | dict(TZ="JST-9"))
    assert dict(re.findall(r"<dt>(\w+)<dd>(.*)</div>", text)) == {
        "When": "2023-11-15T07:13:22+09:00, for 10.000 s",
        "Where": "web1, Made-up Xeon, 4 CPUs in 2 sockets, Linux 6.1.0-test, x86_64",
        "What": "rec -a -I 1000",
        "Filter": "-C 0-1 -G web --time 2,12",
        "Ended": "the command ended with status 3",
    }


def test_every_kind_of_run_makes_a_page(rounds):
    for seed in rounds(28, soak=700):
        made = make_run(seed)
        tabs = tabs_of(make_page(made.write("run.dat"))[1])
        assert ("thread" in tabs) == bool(made.has_threads), seed


def test_the_files_of_the_first_release_make_pages():
    data = ROOT / "tests/data"
    assert {"thread", "region"} <= set(tabs_of(make_page(data / "v1.dat")[1]))
    assert "+5.00% to +5.00%" in make_page(data / "v1-trials.dat")[0]


@needs_shared
@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in SHARED.glob("golden/**/perf.data")), ids=name_of
)
def test_perfs_files_make_pages(folder):
    text, data = make_page(folder / "perf.data")
    assert "at a time that was not recorded" in text and "total" in tabs_of(data)


def test_its_own_questions_cause_no_warnings():
    path = write_turns({"old": [5, 6, 7], "new": [7, 8, 9]})
    assert rep(path, "--html", "page.html").stderr == rep(path, "--compare").stderr == ""
    assert 'class="remark"' not in Path("page.html").read_text().split("<noscript>")[0]


def test_256_cpus_fit_whole_and_it_says_how_wide_the_bins_are():
    run(BUILD / "tests/synthesize", "run.dat", 256, 3000)
    text, data = make_page()
    cpus = tabs_of(data)["CPU"]
    assert (len(cpus["rows"]), cpus["merged"]) == (256, 0)
    assert "Reads are summed into bins of about" in text
    text, data = make_page(incidents.many_cpus(2, 1, ticks=1300).write(ticks_per_block=500))
    assert "Each bin sums 3 recorded intervals of 5.000 s" in text
    assert len(data["explorer"]["bins"]) == 434


def test_10000_threads_fit_by_merging_some():
    text, data = make_page(incidents.many_threads().write(ticks_per_block=50))
    threads = tabs_of(data)["thread"]
    assert len(threads["rows"]) > 1000 and len(threads["rows"]) + threads["merged"] == 10000
    assert f"{threads['merged']} of 10000 threads have no row of their own" in text


def test_with_too_much_of_everything_it_fits_and_says_what_it_lacks():
    made = Recording(made_up.topology(2, 32), interval=S)
    events = [made.event(f"e{n}" + "<" * 300) for n in range(300)]
    for cpu in range(64):
        reads = {t * S: ([t * 2**50] * 300, t * S, t * S // 2) for t in range(1, 41)}
        made.series(events, reads, cpu=cpu)
    for n in range(1000):
        made.note(MARK, (n + 1) * S // 30, text=f"{n}" + "<" * 100)
    text, _ = make_page(made.write(ticks_per_block=20), "--per-cpu", "--ticks")
    limits = text[text.index('id="limits"') :]
    for words in (
        "lacks \\d+ rows",
        "44 events or metrics",
        "400 of 1000 phases",
        "of 64 CPUs have no row",
    ):
        assert re.search(words, limits), words
