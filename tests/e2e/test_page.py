"""The page of --html, used as a reader would: with a mouse, a finger and the keys."""
import re

import incidents
import pytest
from browser import DESKTOP, PHONE, Page, needs_browser
from harness import counts, rep
from made_up import MARK, S, write_trials, write_turns

pytestmark = needs_browser
OVERVIEW, HEAT, TIMELINE = ".overview .area", "#heat .area", "#threads .area"
FAULTS = '[aria-label="page-faults over time"]'


def open_page(driver, *args, **how):
    rep(*args, "--html", "page.html")
    return Page(driver, **how)


@pytest.fixture
def page(driver):
    opened = open_page(driver, incidents.backup().write())
    yield opened
    opened.check()


def first_row(page):
    return next(iter(page.ranking()))


def colours_in(pixels):
    return {dot[:3] for line in pixels for dot in line if dot[3] == 255}


def test_a_drag_over_a_spike_names_its_cause_in_every_ranking(page):
    assert first_row(page) == "worker"
    page.drag(FAULTS, 12.2 / 20, 14.8 / 20)
    assert page.window() == ["--time", "12,15"] and "12.00 s to 15.00 s" in page.text("#window")
    causes = dict(program="tar", process="tar-103", thread="tar-103", cgroup="/cron")
    for tab, cause in (causes | dict(region="nightly", socket="S1", CPU="CPU3")).items():
        page.press(tab, ".tabs")
        assert first_row(page) == cause
    assert page.texts("#charts .figures")[1] == f"{15000 + 342 + 420:,}"
    page.press("Back")
    assert page.window() == []


@pytest.mark.parametrize("plot", [OVERVIEW, FAULTS, HEAT, TIMELINE])
def test_every_plot_selects_and_follows(page, plot):
    page.drag(plot, 15.5 / 20, 10.5 / 20)
    assert page.window() == ["--time", "10,16"]
    for other in FAULTS, HEAT, TIMELINE:
        assert page.hover(other, 0.01).startswith("10.00 s to 11.00 s")
        assert page.hover(other, 0.99).startswith("15.00 s to 16.00 s")


def test_the_readout_is_of_the_step_under_the_pointer_and_names_its_phase(page):
    for across in 12.05, 12.95:
        said = page.hover(FAULTS, across / 20)
        assert "page-faults: 5,243, or 5,243.00 per second" in said and "Phase nightly" in said
    assert "At 18.00 s CPU 1 went offline" in page.hover(HEAT, 18.5 / 20)
    assert "per second of CPU time" in page.text(
        "#charts figure:has([aria-label^=page_faults_per])"
    )


def test_a_phase_is_drawn_on_every_plot_and_can_be_selected(page):
    green = (0x17, 0x79, 0x4A)
    for plot in OVERVIEW, FAULTS, HEAT, TIMELINE:
        line = page.pixels(f"{plot} canvas")[30]
        marks = [round(20 * x / len(line)) for x, dot in enumerate(line) if dot[:3] == green]
        assert marks == [4, 12], plot
    assert page.texts("ul.phases li")[0] == "serve from 4.00 s, for 8 s"
    page.press("serve", "#phases")
    assert page.window() == ["--time", "4,12"]


def test_rows_sort_by_any_column_and_can_be_searched(page):
    page.press("page-faults", "#ranking thead")
    assert list(page.ranking())[:3] == ["tar", "server", "worker"]
    page.press("page_faults_per_second", "#charts")
    assert list(page.ranking()["sum"])[0] == "page_faults_per_second"
    page.press("process", ".tabs")
    page.click("#search")
    page.keys("HOME.tgz")
    shown = page.whole_ranking()
    assert list(shown) == ["tar-103", "the rest: 2 more", "sum"]
    found, rest, whole = (cells["page-faults"].value for cells in shown.values())
    assert found + rest == whole == counts()["page-faults"]
    assert page.texts("#threads .labels div") == ["tar-103 czf /backup/home.tgz /home"]
    page.click("#search", 0.2)
    page.keys("END", "z")
    assert "No process in this window matches" in page.text("#ranking")


def test_choosing_a_row_shows_its_history(page):
    before = page.pixels(f"{FAULTS} canvas")
    page.press("worker", "#ranking")
    assert "worker page-faults: 130," in page.hover(FAULTS, 12.5 / 20)
    assert page.texts("#charts .figures")[1].startswith("worker: 2,100")
    assert page.pixels(f"{FAULTS} canvas") != before
    page.press("worker ✕")
    assert page.pixels(f"{FAULTS} canvas") == before


def test_the_timeline_has_lifetimes_arguments_and_waits(page):
    lanes = [label.split()[0] for label in page.texts("#threads .labels div")]
    assert lanes == ["server-101", "worker-102", "server-101", "tar-103"]
    said = page.hover(TIMELINE, 0.7, 0.76)
    assert "tar czf /backup/home.tgz /home" in said
    assert "Born at 12.25 s; exited at 14.75 s, after 2.5 s" in said
    assert "In the window: running 6,000.00 ms, waiting 1,200.00 ms" in page.hover(
        TIMELINE, 0.1, 0.4
    )
    pixels, red = page.pixels(f"{TIMELINE} canvas"), (0xE0, 0x44, 0x2E)
    waits = {
        int(20 * (x + 0.5) / len(line))
        for line in pixels
        for x, dot in enumerate(line)
        if dot[:3] == red
    }
    assert waits == {12, 13, 14}
    page.click(TIMELINE, 0.7, 0.76)
    assert "tar-103 ✕" in page.texts("#toolbar button")


def test_margins_are_bands(driver):
    def thickness(page):
        """Of what is drawn more than faintly, a fifth of the way along."""
        pixels = page.pixels('[aria-label="front over time"] canvas')
        return sum(line[len(line) // 5][3] > 80 for line in pixels[:-17])

    path = incidents.rotating().write()
    page = open_page(driver, path, "-e", "front")
    said = page.hover("#charts .area", 0.21)
    expected = rep("-e", "front", "--time", "4,4.5").stdout
    assert said.startswith("4.00 s to 4.50 s") and re.search(r"±\S+%", expected)[0] in said
    with_band = thickness(page)
    assert with_band > thickness(open_page(driver, path, "-e", "front", "--ticks")) + 2


def test_the_keys_reach_everything(page):
    page.tab_to(OVERVIEW)
    page.keys("HOME", "PAGE_DOWN", "RIGHT", "RIGHT")
    assert page.text("#readout").startswith("12.00 s to 13.00 s")
    page.keys("RIGHT", "RIGHT", shift=True)
    page.keys("ENTER")
    assert page.window() == ["--time", "12,15"]
    page.tab_to('.tabs [data-key="process"]')
    page.keys("ENTER")
    page.tab_to("#ranking tbody button")
    page.keys("SPACE")
    assert page.ask("document.activeElement.textContent") == "tar-103"
    assert "tar-103 ✕" in page.texts("#toolbar button")
    page.tab_to(HEAT)
    page.keys("DOWN", "DOWN", "DOWN")
    assert "S1 CPU3 task-clock: 700.00 msec" in page.text("#readout")
    page.keys("-")
    assert "(6 s" in page.text("#window")
    page.keys("ESCAPE", "ESCAPE")
    assert page.window() == []


def test_enter_takes_a_lane_that_the_plot_has_wherever_the_cursor_was(page):
    page.hover(TIMELINE, 0.7, 0.76)
    page.ask("document.querySelector(arguments[0]).focus({preventScroll: true})", TIMELINE)
    page.keys("HOME", "+", "+", "ENTER")
    assert "server-101 ✕" in page.texts("#toolbar button")


def comparison():
    sides = {"old": [1000 + n % 3 for n in range(12)], "new": [1100 + n % 4 for n in range(12)]}
    trials = {side: [dict(x=count, a=7, b=9) for count in own] for side, own in sides.items()}
    return write_turns(trials)


@pytest.mark.parametrize("make", [incidents.backup, incidents.rotating, comparison])
def test_on_a_phone_nothing_sticks_out_and_no_number_is_cut(driver, make):
    made = make()
    page = open_page(driver, made if isinstance(made, str) else made.write(), size=PHONE)
    assert page.ask("document.documentElement.scrollWidth") <= PHONE[0]
    numbers = page.ask(
        """[...document.querySelectorAll("td.number")].filter(cell => cell.innerText).map(cell =>
        cell.closest(".scroll").getBoundingClientRect().right
        - cell.getBoundingClientRect().right)"""
    )
    assert len(numbers) > 10 and min(numbers) > -1


def test_on_a_phone_a_swipe_across_selects_and_one_down_only_scrolls(driver):
    page = open_page(driver, incidents.backup().write(), size=PHONE)
    before = page.pixels(f"{FAULTS} canvas")
    page.swipe(FAULTS, (0.5, 0.9), (0.52, -2))
    assert page.window() == [] and page.pixels(f"{FAULTS} canvas") == before
    page = Page(driver, size=PHONE)
    page.swipe(FAULTS, (12.5 / 20, 0.5), (17.5 / 20, 0.5))
    assert page.window() == ["--time", "12,18"]
    assert len(colours_in(page.pixels(f"{FAULTS} canvas"))) > 2
    page.check()


def test_dark_mode_redraws_the_charts_too(page):
    def lightness(property):
        return sum(
            map(int, re.findall(r"\d+", page.ask(f"getComputedStyle(document.body).{property}")))
        )

    assert lightness("backgroundColor") > 600 > 200 > lightness("color")
    assert (0x25, 0x63, 0xB8) in colours_in(page.pixels(f"{FAULTS} canvas"))
    page.set_scheme("dark")
    page.point(FAULTS)
    assert lightness("color") > 600 > 200 > lightness("backgroundColor")
    assert (0x6E, 0xA8, 0xF5) in colours_in(page.pixels(f"{FAULTS} canvas"))


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_a_comparison_opens_with_its_answer_and_plots_every_trial(driver, size):
    page = open_page(driver, comparison(), size=size)
    assert page.text("#answer") == rep("--compare").stdout.splitlines()[-1]
    assert page.ask("document.querySelector('#answer').getBoundingClientRect().bottom") < 200
    assert page.all(".remark") == [] and page.texts("#comparison td")[0] == "x"
    assert page.text("#trials h3") == "x" and "new: mean 1,101.5 of 12" in page.text("#trials")
    columns = list(zip(*page.pixels("#trials canvas")))
    for colour in (0x25, 0x63, 0xB8), (0xC8, 0x57, 0x0A):
        is_dot = "".join(" x"[sum(dot[:3] == colour for dot in own) > 2] for own in columns)
        assert len(is_dot.split()) == 12


def test_a_page_of_repeated_runs_says_which_trial_it_draws(driver):
    page = open_page(driver, write_trials("run.dat", [100, 200, 600]))
    assert "only trial 1" in page.text(".scope") and page.ranking()["sum"]["x"].value == 100
    assert "mean 300.0 of 3" in page.text("#trials")


def test_files_that_do_not_tick_together_are_drawn_at_the_sum_of_their_rates(driver):
    for number in 0, 1:
        made = incidents.backup()
        made.machine["host"] = f"web{number}"
        made.run["wall"] += number * 400 * incidents.MS
        made.write(f"{number}.dat")
    page = open_page(driver, "0.dat", "1.dat")
    assert "or 1,000.00 msec per second" in page.hover(OVERVIEW, 0.4)


def test_names_stay_text(driver):
    name = "</script><b id=x>"
    made = incidents.backup()
    made.machine["host"] = made.run["command"] = name
    made.thread(20 * S, 2, comm=name, cgroup=name)
    made.thread(20 * S, 1, args=name)
    made.note(MARK, 19 * S, text=name)
    page = open_page(driver, made.write(f"{name[2:]}.dat"))
    page.press(name, "#ranking")
    assert name in page.hover(TIMELINE, 0.99, 0.2) and page.all("#x") == []
    assert all(name in page.text(part) for part in ("h1", "#toolbar", "#phases", "#threads"))
    page.check()


def test_the_heat_map_of_256_busy_cpus_shows_the_one_that_differs(driver):
    page = open_page(driver, incidents.many_cpus(events=4).write(ticks_per_block=200))
    labels = page.texts("#heat .labels div")
    assert labels[0] == "S0 CPU0" and "S1 CPU128" in labels
    assert re.fullmatch(r"cycles: 3,000,000,000 +3,640,000,000 per second", page.text("#heat .key"))
    pixels = page.pixels(f"{HEAT} canvas")
    hot = [(x, y) for y, line in enumerate(pixels) for x, dot in enumerate(line) if dot[0] > 200]
    x, y = hot[len(hot) // 2]
    assert len({y for _, y in hot}) == 2
    assert "S1 CPU200 cycles" in page.hover(HEAT, x / len(pixels[0]), (y + 0.5) / len(pixels))
    assert re.match(r"22:4[67]:\d\d", page.text("#readout"))


def test_of_10000_threads_the_rest_is_one_row_and_a_short_burst_is_kept(driver):
    page = open_page(driver, incidents.many_threads().write(ticks_per_block=50))
    assert re.search(r"\d+ of 10000 threads have no row of their own", page.text("#limits"))
    page.press("page-faults", "#charts")
    page.drag(OVERVIEW, 0.455, 0.515)
    for tab, name in ("program", "burst"), ("thread", "burst-10100"):
        page.press(tab, ".tabs")
        *lines, whole = [cells["page-faults"].value for cells in page.ranking().values()]
        assert first_row(page) == name and "merged" in list(page.ranking())[-2]
        assert sum(lines) == whole == counts(*page.window())["page-faults"]
