"""What recstat does that perf cannot be asked about, or does wrongly."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    IS_ROOT,
    NOBODY,
    alone,
    background,
    counts,
    needs_counters,
    needs_namespaces,
    needs_root,
    needs_switch,
    reach,
    recstat,
    rep,
    resume,
    run,
    threaded,
)

pytestmark = needs_counters


def fields(text):
    return [line.split(",") for line in text.splitlines()]


def test_it_leaves_stdout_and_the_folder_to_the_command(hits, user):
    Path("closed").mkdir(0o555)
    result = recstat("-e", hits, "sh", "-c", "known hit 12; echo out", cwd="closed", user=user)
    assert result.stdout == "out\n" and re.search(r"^ +12 +hits", result.stderr, re.M)
    assert os.listdir("closed") == []


@needs_namespaces
def test_it_needs_nowhere_to_write():
    script = "for m in / /tmp /dev/shm $PWD; do mount -o remount,bind,ro $m; done; recstat -I 10 $0"
    for command in "true", "touch x":
        result = run("unshare", "-m", "sh", "-c", script, command, status=None)
        assert result.returncode == (command != "true") and "task-clock" in result.stderr


@pytest.mark.parametrize("form", ["-x,", "-j", "--format=csv"])
@pytest.mark.parametrize(
    "flags", [[], ["-D", 1], ["-r", 2], ["-I", 10], ["--timeout", 10], ["-e", "cycles,cs"]], ids=str
)
def test_a_program_gets_nothing_but_rows(form, flags, user):
    said = recstat(form, *flags, "known", "processes", 100, "sleep", 20, user=user).stderr
    lines = said.splitlines()
    if form == "-j":
        assert all("counter-value" in json.loads(line) for line in lines)
    else:
        assert len({line.count(",") for line in lines}) == 1
    assert len(lines) > 1


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -SEGV $$"], 139), (["no-such-program"], 127)],
)
@pytest.mark.parametrize("flags", [[], ["-I", 10], ["-r", 2]], ids=str)
def test_the_exit_status_is_the_commands(command, status, flags):
    said = recstat(*flags, *command, status=status).stderr
    assert said.count("recstat: cannot run") == (status == 127) and "empty" not in said


@threaded
def test_intervals_are_printed_while_the_command_runs(hits):
    steps = ["hit", 5, "wait", 1, "hit", 7, "wait", 1]
    with background("recstat", "-x,", "-I", 20, "-e", hits, "known", *steps) as counter:
        for expected in 5, 7:
            seen = 0
            while seen < expected:
                seen += int(counter.stderr.readline().split(",")[1])
            assert seen == expected
            resume(counter)
        assert counter.wait(60) == 0


@alone
def test_intervals_start_after_the_delay():
    said = recstat(
        "-x,", "-D", 400, "-I", 100, "--interval-count", 2, "-e", "cs", "sleep", 9
    ).stderr
    assert [float(row[0]) for row in fields(said)] == pytest.approx([0.1, 0.2], abs=0.09)


def test_a_command_that_ends_within_the_delay_was_not_counted():
    assert recstat("-x,", "-D", 60000, "-e", "faults", "true").stderr.startswith("<not counted>,")


def test_the_heading_comes_again_or_the_screen_is_cleared():
    flags = ["-I", 1, "--interval-count", 30, "-e", "cs", "sleep", 60]
    lines = recstat(*flags).stderr.splitlines()
    assert [n for n, line in enumerate(lines) if line.startswith("#")] == [0, 26]
    assert recstat("--interval-clear", *flags).stderr.count("\033[H\033[2J#  ") == 30


@threaded
@pytest.mark.parametrize("flags", [[], ["-I", 60000]], ids=str)
@pytest.mark.parametrize("trap", ["-", "''"])
def test_ctrl_c_prints_without_waiting_for_the_command(hits, flags, trap):
    script = f"trap {trap} INT; exec known hit 9 wait 1"
    argv = ["recstat", "-x,", *flags, "-e", hits, "sh", "-c", script]
    with background(*argv, start_new_session=True) as counter:
        reach(counter)
        os.killpg(counter.pid, signal.SIGINT)
        assert "9,,hits," in counter.stderr.readline()
        if trap != "-":
            assert counter.poll() is None
            resume(counter)
        assert counter.wait(60) == (130 if trap == "-" else 0)


@pytest.mark.parametrize("flags", [[], ["-I", 60000]], ids=str)
def test_a_child_that_is_left_behind_holds_nothing_up(flags):
    with background("recstat", *flags, "sh", "-c", "exec 3<&0; cat <&3 &") as counter:
        assert counter.wait(60) == 0


@threaded
def test_a_reader_that_goes_away_ends_the_counting():
    with background("recstat", "-I", 5, "-p", os.getpid(), "-e", "cs") as counter:
        counter.stderr.readline()
        counter.stderr.close()
        assert counter.wait(60) == 125


@threaded
def test_endless_runs_are_printed_one_by_one(hits):
    with background("recstat", "-r", 0, "-x,", "-e", hits, "known", "hit", 3) as counter:
        assert [counter.stderr.readline()[:8] for _ in range(5)] == ["3,,hits,"] * 5
        counter.send_signal(signal.SIGINT)
        counter.communicate(timeout=60)


@pytest.mark.parametrize(
    "flags, split",
    [
        ([], "none"),
        (["-I", 10], "none"),
        (["-A"], "cpu"),
        (["--per-comm"], "cpu,thread"),
        (["--split=cpu"], "cpu"),
        pytest.param(["-a"], "cpu", marks=needs_root),
    ],
    ids=str,
)
def test_it_records_only_on_request_and_only_the_split_that_it_needs(flags, split):
    recstat("--record", "kept.dat", *flags, "true")
    assert os.listdir() == ["kept.dat"] and "wait-clock" not in counts("kept.dat", "--summary")
    facts = rep("kept.dat", "--info").stdout
    assert re.search(f"^split +{split}$", facts, re.M) and "by   recstat --record" in facts


@needs_switch
def test_the_schedulers_events_are_counted_only_by_name():
    assert "wait-clock" not in recstat("-a", "--per-thread", "true").stderr
    assert re.match(r"[\d.]+,msec,wait-clock", recstat("-x,", "-e", "wait-clock", "true").stderr)


@threaded
def test_it_takes_reps_flags(hits):
    work = ["-e", hits, "sh", "-c", "known name a hit 3; known name b hit 40"]
    assert re.search(r"^b +40 +hits", recstat("--ptrace", "--per-comm", *work).stderr, re.M)
    assert recstat("-x,", "--ptrace", "--comm", "a", *work).stderr.startswith("3,,hits")
    assert "86.00 twice" in recstat("--metric", "twice=2*hits", *work).stderr
    assert recstat("--format=csv", "--sql", "select sum(count) n from deltas", *work).stderr == (
        "n\n43\n"
    )
    said = recstat("-x,", "-I", 10, "--convert", "copy.dat", "--record", "kept.dat", *work).stderr
    assert sum(int(row[1]) for row in fields(said)) == 43
    assert counts("copy.dat") == counts("kept.dat") == {"hits": 43}
    said = recstat("--per-region", "-e", hits, "known", "regions", 2).stderr
    assert re.search(r"^a/b +18 +hits", said, re.M)


def test_a_bad_question_does_not_cost_the_counts(hits):
    said = recstat("-e", hits, "--metric", "m=absent", "known", "hit", 5, status=125).stderr
    assert "needs absent" in said and re.search(r"^ +5 +hits", said, re.M)


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--table", "-r"),
        ("--interval-count 2", "give -I"),
        ("-o out --log-fd 1", "not both"),
        ("--log-fd 9", "9>FILE"),
        ("-o absent/out", "cannot create absent/out"),
        ("-o out --record out", "two outputs"),
        ("-x, --per-comm", "--format=csv"),
        ("--fail-above 2", "two commands"),
        ("--fail-above 2 -I 10", "with -I"),
        ("--record absent/kept", "with --record"),
        ("--smi-cost", "--smi-cost is left out"),
        ("--per-sokcet", "did you mean --per-socket"),
        ("-e page-fautls", "page-faults"),
        ("-r 2 record", "--record FILE"),
        ("record -o -", "--record -"),
    ],
)
def test_mistakes_are_named_before_the_command_runs(flags, cause):
    result = recstat(*flags.split(), "echo", "ran", status=125)
    assert cause in result.stderr and not result.stdout


def test_a_recording_is_not_overwritten_by_text():
    recstat("--record", "kept.dat", "true")
    assert "is a recording" in recstat("-o", "kept.dat", "true", status=125).stderr
    rep("kept.dat", "--check")


def test_a_title_stays_text():
    assert "'true \\x1b[2J\\x0a':" in recstat("true", "\033[2J\n").stderr


def test_commands_are_compared_and_the_status_is_the_gates(hits):
    flags = ["-r", 3, "--fail-above", 2, "-e", hits]
    said = recstat(*flags, "-L", "n=100,105", "known", "hit", "{n}", status=4).stderr
    assert "'known hit 100' won on hits: 'known hit 105' had 5.00% more." in said
    assert "duration_time" not in said
    crashes = ["true", ":::", "sh", "-c", "kill -SEGV $$"]
    recstat(*flags, *crashes, status=1)
    recstat(*flags, "--ignore-failure", *crashes)
    assert "max_rss" in recstat("-r", 2, "true", ":::", "true").stderr


def test_a_gate_judges_what_was_named_and_not_a_metrics_inputs(hits):
    Path("m.json").write_text('[{"MetricName": "one", "MetricExpr": "faults / faults"}]')
    flags = ["--tables", "m.json", "-M", "one", "-r", 5, "--fail-above", 2]
    sides = ["true", ":::", "sh", "-c", "ls; ls"]
    recstat(*flags, "-e", hits, *sides)
    recstat(*flags, "-e", "minor-faults", *sides, status=4)


def test_a_gate_that_is_interrupted_does_not_pass(hits):
    flags = ["-r", 1000, "--fail-above", 2, "-e", hits, "-L", "n=1,2"]
    with background("recstat", *flags, "known", "wait", "{n}") as counter:
        for _ in range(7):
            reach(counter)
            resume(counter)
        counter.terminate()
        assert counter.wait(60) == 143 and "No side won" in counter.stderr.read()


@needs_root
@pytest.mark.parametrize("form, mark", [([], "  (partial)"), (["-x,"], ",(partial)")])
def test_a_count_that_cannot_be_trusted_says_so_in_its_row(form, mark):
    shutil.copy(shutil.which("known"), "setuid")
    os.chmod("setuid", 0o4755)
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("needs a folder where setuid works")
    said = recstat(*form, "-e", "faults", "./setuid", "hit", 1, user=NOBODY).stderr
    assert [line.endswith(mark) for line in said.splitlines() if "faults" in line] == [True]


@contextlib.contextmanager
def controlled(*argv):
    """Gives the process, and a function that sends it a command and waits for the answer."""
    for fifo in "ctl", "ack":
        os.mkfifo(fifo)
    with background(*argv[:1], "--control", "fifo:ctl,ack", *argv[1:]) as counter:
        with open("ctl", "wb", buffering=0) as commands, open("ack", "rb", buffering=0) as acks:

            def send(line):
                commands.write(line.encode())
                assert acks.read(5) == b"ack\n\0"

            yield counter, send


@pytest.mark.parametrize("target", [[], pytest.param(["-a"], marks=[needs_root, alone])], ids=str)
def test_control_switches_events_one_by_one(hits, target):
    events = ["-e", hits.replace("hits", "a"), "-e", hits.replace("hits", "b")]
    lines = ["enable a\n", "Enable  B\r\n", "disable a", "disable b\n", "enable\n", "disable b\n"]
    steps = [word for n in range(len(lines)) for word in ("wait", 1, "hit", 2**n)]
    flags = ["-x,", "-D", -1, *target, *events, "--record", "run.dat"]
    with controlled("recstat", *flags, "known", "hit", 64, *steps) as (counter, send):
        for line in lines:
            reach(counter)
            send(line)
            resume(counter)
        found = {row[2]: int(row[0]) for row in fields(counter.stderr.read())}
    assert found == counts() == {"a": 1 + 2 + 16 + 32, "b": 2 + 4 + 16}
    assert "partial" not in rep().stdout and "scaled" not in rep().stdout


@pytest.mark.parametrize(
    "program, line, cause",
    [
        ("recstat -e cs", "enable cycles", "no event has that name"),
        ("recstat -x, -e {cs,faults}", "disable faults", "first event"),
        ("recstat -A -e cs", "disable cs", "kept by CPU"),
        ("rec -e cs", "disable cs", "recstat one by one"),
    ],
)
def test_control_says_what_it_cannot_switch_alone(program, line, cause):
    with controlled(*program.split(), "cat") as (counter, send):
        send(line + "\n")
        said = counter.communicate(timeout=60)[1]
    assert said.count(f"--control ignored '{line}'") == 1 and cause in said


def test_closed_standard_descriptors_do_not_take_the_recording(hits):
    script = f"recstat -x, -o out -r 2 -e {hits} known hit 4 <&- >&- 2>&-"
    run("sh", "-c", script, stdin=subprocess.DEVNULL, user=NOBODY if IS_ROOT else None)
    assert Path("out").read_text().splitlines()[2].startswith("4,,hits")
