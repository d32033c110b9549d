"""rep --browse, driven in tmux."""
import fcntl
import glob
import os
import re
import signal
from pathlib import Path

import incidents
import pytest
from harness import (
    alone,
    background,
    counts,
    needs_counters,
    needs_program,
    needs_switch,
    rec,
    recording,
    recstat,
    rep,
    wait_for,
)
from made_up import S, write_trials
from sliced_runs import make_run
from terminal import command_on, table_on, terminal

needs_tmux = needs_program("tmux")
TABLE = r"^sum of \d+"


@pytest.fixture
def browser():
    with terminal("rep", incidents.backup().write(), "--browse") as started:
        started.wait(TABLE)
        yield started
        started.keys("q")
        assert " icanon" in started.wait("^status 0$", "icanon"), "it left the terminal raw"


def press(browser, keys, command):
    """The screen, once it answers the command that ends so."""
    browser.keys(*keys)
    return browser.wait(TABLE, f"^rep .*{re.escape(command)}$")


def check_against_its_command(screen, by, event="page-faults", label="{}"):
    """The table has the counts that the command on the screen prints."""
    _, *words = command_on(screen)
    words = [path for word in words for path in sorted(glob.glob(word)) if ".dat" in word] + [
        word for word in words if ".dat" not in word
    ]
    expected = counts(*words, "-e", event, by=by, status=None)
    shown = {name: int(re.sub(r"[,!~]", "", row[event])) for name, row in table_on(screen).items()}
    named = {
        label.format(*(key if isinstance(key, tuple) else [key])): n for key, n in expected.items()
    }
    # What no thread claims has no pid.
    named["other"] = named.get("other-None", named.get("other"))
    assert shown and shown == {name: named[name] for name in shown}
    return shown


@needs_tmux
def test_it_opens_by_process_on_the_whole_run_under_a_sparkline(browser):
    screen = browser.wait("task-clock, up to 1,200.0 msec/s")
    assert command_on(screen) == ["rep", "run.dat", "--per-process"]
    shown = check_against_its_command(screen, ("comm", "pid"), label="{}-{}")
    assert shown == {"server-101": 4310, "tar-103": 15000, "<idle>-0": 0}
    assert list(shown)[0] == "server-101" and "czf /backup/home.tgz" in screen
    assert "whole run, 0.000 to 20.000 s" in screen and "2023-11-14 22:13:20 UTC" in screen
    assert screen.splitlines()[2] == " " * (160 * 12 // 20) + "█" * (160 * 3 // 20)


@needs_tmux
def test_keys_step_jump_and_zoom(browser):
    for keys, window in [
        (["Right"], "0,1"),
        (["Right", "Right"], "2,3"),
        (["Left"], "1,2"),
        (["]"], "3,4"),
        (["End"], "19,20"),
        (["Right", "["], "17,18"),
        (["Home", "Left"], "0,1"),
        (["m"], "12,13"),
        (["-", "-"], "11,15"),
        (["+"], "12,14"),
        (["j", "22:13:25", "Enter"], "5,7"),
        (["j", "12,155", "BSpace", "Enter"], "12,15"),
    ]:
        screen = press(browser, keys, f"--time {window}")
        check_against_its_command(screen, ("comm", "pid"), label="{}-{}")
    assert screen.splitlines()[5] == "-" * 96 + "^" * 24 + "-" * 40
    assert list(table_on(screen))[0] == "tar-103"
    press(browser, ["a"], "--per-process")


@needs_tmux
def test_keys_group_and_sort(browser):
    for key, flag, by, label in [
        ("n", "--per-comm", "comm", "{}"),
        ("t", "--per-thread", ("comm", "tid"), "{}-{}"),
        ("g", "--per-cgroup", "cgroup", "{}"),
        ("s", "--per-socket", "socket", "S{}"),
        ("c", "--per-cpu", "cpu", "CPU{}"),
        ("h", "--per-host", "host", "{}"),
        ("r", "--per-region", "region", "{}"),
    ]:
        check_against_its_command(press(browser, [key], flag), by, label=label)
    assert list(table_on(press(browser, ["n"], "--per-comm")))[0] == "worker"
    browser.keys(">")
    assert list(table_on(browser.wait(r"\*page-faults", "page-faults, up to")))[0] == "tar"
    browser.keys(">")
    assert list(table_on(browser.wait(r"\*wait-clock")))[0] == "worker"


@needs_tmux
def test_keys_filter_drill_down_and_come_back(browser):
    press(browser, ["s"], "--per-socket")
    assert set(table_on(press(browser, ["Enter"], "--per-cpu -C 0-1"))) == {"CPU0", "CPU1"}
    press(browser, ["Enter"], "--per-process -C 1")
    assert list(table_on(press(browser, ["Enter"], "--per-thread -C 1 -p 101"))) == ["worker-102"]
    press(browser, ["BSpace", "BSpace", "BSpace", "g"], "run.dat --per-cgroup")
    screen = press(browser, ["Down", "Enter"], "--per-process -G /cron")
    assert list(table_on(screen)) == ["tar-103"]
    press(browser, ["Escape"], "run.dat --per-cgroup")
    browser.wait("^2 of 3, exact: /cron")
    screen = press(browser, ["t", "/", "ork", "Enter"], "--per-thread --comm '*ork*'")
    assert list(table_on(screen)) == ["worker-102"]
    press(browser, ["/", "Enter"], "run.dat --per-thread")


@needs_tmux
def test_what_cannot_be_answered_is_said_and_the_browser_goes_on(browser):
    for keys, words in [
        (["j", "noon", "Enter"], "noon"),
        (["j", "99", "Enter"], "the recording ends at 20.000 s"),
        (["g"], "^1 of 3, exact: /web"),
        (["NPage", "Enter"], "no filter of rep's chooses this row"),
        (["p", "/", "nobody", "Enter"], "no row is left after --comm"),
        (["BSpace", "c", "/", "x", "Enter"], "^-C: "),
        (["?"], "drill down into the row"),
    ]:
        browser.keys(*keys)
        browser.wait(words)
    press(browser, ["Space"], "--per-cpu")


@needs_tmux
def test_it_survives_any_size_and_cuts_no_number(browser):
    whole = table_on(browser.wait(TABLE))
    for columns, lines in (60, 16), (20, 5), (2, 2), (31, 12), (300, 80):
        browser.resize(columns, lines)
        if columns < 30:
            browser.keys("Down", "Up", "NPage", "PPage")
            browser.wait("^to")
            continue
        shown = next(iter(table_on(browser.wait(TABLE, rf"^\^{{{columns}}}$")).values()))
        assert set(shown.values()) <= set(whole["server-101"].values()) or columns > 160


@needs_tmux
def test_keys_are_answered_while_the_file_is_still_being_read():
    """A lease makes every reader wait at its open(), as it would for a week of data."""
    with terminal("rep", incidents.backup().write(), "--browse") as browser:
        browser.wait(TABLE, "up to")
        before = signal.signal(signal.SIGIO, signal.SIG_IGN)
        with open("run.dat", "r+b") as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            for key, command in (
                ("t", "--per-thread"),
                ("Right", "--time 0,1"),
                ("c", "--per-cpu .*"),
            ):
                browser.keys(key)
                browser.wait(r"^reading\.\.\.", f"^rep .*{command}$", seconds=20)
            assert len(browser.children(browser.children()[0])) == 1, "earlier ones were stopped"
        signal.signal(signal.SIGIO, before)
        assert "CPU1" in table_on(browser.wait(TABLE))


@needs_tmux
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_stay_text(locale):
    made = incidents.backup()
    made.thread(20 * S, 2, comm="a,*\x1b[2J\udcff日本")
    with terminal("rep", made.write(), "--browse", "--per-comm", LC_ALL=locale) as browser:
        name = "a,*\\x1b[2J\\xff" + ("??" if locale == "C" else "日本")
        assert re.search(f"^{re.escape(name)} .* 6,000.00", browser.wait(TABLE), re.M)
        browser.keys("Enter")
        browser.wait("^server-101 .* 6,000.00", "--per-process --comm")


@needs_tmux
def test_a_rotated_set_and_trials():
    paths = make_run(3, "sliced machine").write_rotated("host.dat")
    with terminal("rep", *paths, "--browse", "--per-cpu") as browser:
        screen = browser.wait(TABLE)
        assert len(paths) > 1 and command_on(screen) == ["rep", "host.dat.*", "--per-cpu"]
        check_against_its_command(screen, "cpu", list(table_on(screen)["CPU0"])[0], "CPU{}")
    with terminal("rep", write_trials("run.dat", [100, 200, 600]), "--browse") as browser:
        browser.wait("^CPU0 +300.00", "means of trials", "x in trial 1")


@needs_tmux
@needs_counters
def test_the_processes_of_several_trials_are_not_summed():
    rec("-r", 3, "-e", "page-faults", "true")
    with terminal("rep", "--browse") as browser:
        browser.wait(r"^sum of \d +[\d.]+", "--per-comm$")
        browser.keys("p")
        browser.wait(r"^sum of \d$", "--per-process$")


@needs_tmux
def test_of_many_rows_it_has_the_first_thousand_by_any_column():
    made = incidents.many_threads(threads=3000, ticks=10, turns=1)
    made.work(10 * S, 1500, ([0, 0, 10 * S], S, S))
    with terminal("rep", made.write(), "--browse") as browser:
        browser.wait("^sum of 3000", "^1 of the first 1000, exact: job2999 ")
        browser.keys(">", ">")
        browser.wait("^1 of the first 1000, exact: job1500 ")


@alone
@needs_tmux
@needs_switch
def test_a_live_recording_of_the_machine_through_its_rotations():
    def end_of(screen):
        return float(re.search(r" to ([\d.]+) s", screen)[1])

    os.symlink(Path(os.environ["PATH"].split(":")[0]) / "known", "hog")
    flags = "-a", "-I", 500, "--flush", 500, "--rotate-age", 2, "-e", "cpu-clock,page-faults"
    with recording(*flags, path="host.dat") as recorder:
        with terminal("rep", "host.dat", "--browse") as browser:
            first = browser.wait(TABLE, "LIVE", "--per-process --time")
            with background("./hog", "spin", 600000) as hog:
                browser.wait(f"^hog-{hog.pid} ", r"host\.dat\* ")
                browser.keys("Left")
                held = browser.wait(TABLE, "growing; End follows")
            assert end_of(held) > end_of(first)
            pieces = len(glob.glob("host.dat*"))
            wait_for(lambda: len(glob.glob("host.dat*")) > pieces)
            assert end_of(browser.wait(TABLE)) == end_of(held)
            browser.keys("End")
            wait_for(lambda: end_of(browser.wait(TABLE, "LIVE")) > end_of(held) + 0.6)
            recorder.terminate()
            recorder.wait(60)
            check_against_its_command(held, ("comm", "pid"), label="{}-{}")
            wait_for(lambda: "LIVE" not in browser.screen())
            browser.keys("a")
            assert f"hog-{hog.pid}" in table_on(browser.wait(TABLE, "whole run, 0.000 to"))
            browser.keys("q")
            browser.wait("^status 0$")


@pytest.mark.parametrize(
    "flags, status, words",
    [
        ([], 2, "needs a terminal"),
        (["-e", "nonesuch"], 1, "no recorded event"),
        (["--compare", "run.dat"], 2, "for a comparison"),
        (["--format=csv"], 2, "no format"),
        (["-"], 2, "needs a file"),
    ],
)
def test_what_cannot_be_browsed_is_refused_before_the_screen_is_touched(flags, status, words):
    result = rep(incidents.backup().write(), "--browse", *flags, status=status, input="")
    assert words in result.stderr and result.stdout == ""


@needs_tmux
def test_a_terminal_that_cannot_draw_and_recstat_say_what_to_do():
    with terminal("env", "TERM=dumb", "rep", incidents.backup().write(), "--browse") as browser:
        browser.wait("set TERM to another", "^status 2$")
    assert "rep FILE --browse" in recstat("--browse", "true", status=None).stderr
