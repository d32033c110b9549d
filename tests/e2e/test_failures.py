"""No recording is lost, no failure goes unsaid, and no message misleads."""
import contextlib
import os
import platform
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    background,
    blocks_in,
    counts,
    finish,
    needs_counters,
    needs_plain_build,
    needs_program,
    rec,
    recording,
    rep,
    resume,
    rows,
    run,
    sql,
    wait_for,
)

pytestmark = needs_counters


def files():
    return sorted(os.listdir())


def test_of_recorders_that_start_together_one_writes_and_the_rest_refuse(rounds):
    for _ in rounds(5, soak=200):
        rec("true")
        older = Path("run.dat").read_bytes()
        with contextlib.ExitStack() as stack:
            script = "echo started; read line"
            four = [stack.enter_context(background("rec", "sh", "-c", script)) for _ in range(4)]
            (winner,) = [recorder for recorder in four if recorder.stdout.readline()]
            for loser in set(four) - {winner}:
                assert loser.wait() == 125 and "%p" in loser.stderr.read()
            resume(winner)
            finish(winner)
        assert files() == ["run.dat", "run.dat.old"] and Path("run.dat.old").read_bytes() == older
        rep("--check")


def test_nothing_else_moves_or_removes_a_file_that_is_being_written():
    rec("-o", "a", "true")
    with recording("known", "wait", 1, path="a.old") as first:
        with recording("known", "wait", 1, path="b.000001") as second:
            assert "writing a.old" in rec("-o", "a", "true", status=125).stderr
            rec("-o", "a.old", "--pre", "touch ran", "--warmup", 1, "touch", "ran", status=125)
            rec("-o", "b", "-I", 5, "--flush", 5, "--rotate-age", 0.01, "--keep", 1, "sleep", 0.1)
            rep("a", "--convert", "a.old", status=2)
            rep("a", "-o", "a.old", status=2)
            for recorder in first, second:
                resume(recorder)
                finish(recorder)
    assert files() == ["a", "a.old", "b", "b.000001"]
    assert sql("select command from recordings", "a.old", "b.000001") == [("known wait 1",)] * 2


def test_nor_one_that_is_written_through_stdout_or_a_fifo():
    with open("run.dat", "wb") as file:
        with background("rec", "-o", "-", "known", "wait", 1, stdout=file) as recorder:
            assert recorder.stderr.readline()
            assert "writing run.dat" in rec("true", status=125).stderr
            resume(recorder)
            finish(recorder)
        rec("true")
    os.mkfifo("fifo")
    with open("fifo", "r+b", buffering=0) as fifo, background("rec", "-o", "fifo", "cat"):
        fifo.read(1)
        assert "writing fifo" in rec("-o", "fifo", "true", status=125).stderr


def test_the_output_can_be_named_for_the_host_the_pid_and_a_variable(monkeypatch):
    monkeypatch.setenv("RANK", "7%p")
    with background("rec", "-o", "%h-%p-%q{RANK}-%%p-%x-%q-%", "true") as recorder:
        finish(recorder)
        name = f"{platform.node()}-{recorder.pid}-7%p-%p-%x-%q-%"
        assert files() == [name] and name in recorder.stderr.read()
    assert "'UNSET'" in rec("-o", "%q{UNSET}", "true", status=125).stderr


@needs_program("mpirun")
@needs_plain_build
def test_the_manuals_mpi_example_runs_as_written(monkeypatch):
    for name in "ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe":
        monkeypatch.setenv(f"OMPI_{name}", "1")
    # All ranks are on this machine, so it needs no remote shell.
    monkeypatch.setenv("OMPI_MCA_plm", "isolated")
    Path("app").write_text("#!/bin/sh\nexec known spin 10\n")
    Path("app").chmod(0o755)
    (example,) = (block for block in blocks_in("docs/exports.md", "sh") if "mpirun" in block)
    assert "4 recordings" in run("sh", "-ec", example).stdout
    ranks = [f"run.{rank}.dat" for rank in range(4)]
    assert files() == ["app", *ranks]
    assert counts(*ranks)["page-faults"] == sum(counts(rank)["page-faults"] for rank in ranks)


@pytest.mark.parametrize(
    "script, status, words, number",
    [
        ("kill -SEGV $$", 139, "was killed by signal 11 (Segmentation fault)", 11),
        ("exit 3", 3, "ended with status 3", None),
        ("exit 139", 139, "ended with status 139", None),
    ],
)
def test_a_command_that_fails_is_said_to_by_rec_rep_and_the_page(script, status, words, number):
    assert words in rec("sh", "-c", script, status=status).stderr
    assert words in rep().stderr and words in rep("--ticks", "-x,").stderr
    assert sql("select exit_status, exit_signal from recordings") == [(status, number)]
    assert f"<dt>Ended<dd>the command {words}" in rep("--html", "-").stdout


def test_so_is_a_warm_up_or_a_later_trial_but_not_a_command_that_rec_ends():
    script = "echo >> runs; case $(wc -l < runs) in 1) exit 5;; 3|4) exit 6;; esac"
    said = rec("--warmup", 1, "-r", 3, "sh", "-c", script, status=6).stderr
    assert "status 5 while warming up" in said and "status 6 in trial 2" in said
    assert said.count("status 6") == 1 and "status 6 in some trials" in rep().stderr
    assert "signal" not in rec("--timeout", 10, "sleep", 9).stderr + rep().stderr


def test_a_warning_that_first_arises_in_a_later_trial_is_said_once():
    script = f"test -e ran && known begin {'x' * 200}; touch ran"
    assert rec("--regions", "-r", 3, "sh", "-c", script).stderr.count("past a limit") == 1


def test_follow_shows_a_warning_while_the_run_goes_on():
    steps = "begin", "x" * 200, "wait", 1
    with recording("--regions", "-I", 5, "--flush", 5, "known", *steps):
        with background("sh", "-c", "exec rep --follow 2> said > /dev/null"):
            wait_for(lambda: Path("said").exists() and "past a limit" in Path("said").read_text())


def blocks_signals(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("SigBlk:")[2].split()[0], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_recorder_that_waits_for_a_fifos_reader_can_be_ended(number):
    os.mkfifo("fifo")
    with background("rec", "-o", "fifo", "touch", "ran") as recorder:
        wait_for(lambda: blocks_signals(recorder.pid))
        # By now it has forked the command, which is the last step before it opens its output.
        wait_for(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text)
        recorder.send_signal(number)
        finish(recorder, 128 + number)
    assert files() == ["fifo"]


def test_a_fifos_reader_may_come_late(hits):
    os.mkfifo("fifo")
    with background("rec", "-o", "fifo", "-e", hits, "known", "hit", 5) as recorder:
        run("sleep", 0.1)
        assert counts("fifo") == {"hits": 5}
        finish(recorder)


@pytest.mark.parametrize(
    "flags",
    [
        ["--html", "X", "--perfetto", "X"],
        ["--perfetto", "X", "--sqlite", "./here/X"],
        ["--perfetto", "X", "--perfetto", "X"],
        ["--convert", "X", "--info", "-o", "X"],
        ["--perfetto", "-", "--openmetrics", "/dev/stdout"],
    ],
)
def test_two_outputs_cannot_share_a_file(flags):
    rec("true")
    Path("here").symlink_to(".")
    assert "two outputs" in rep(*flags, status=2).stderr and files() == ["here", "run.dat"]


@needs_program("parallel")
@pytest.mark.parametrize("program", ["parallel", "/usr/bin/parallel", "nice -n 1 env X=1 parallel"])
def test_gnu_parallel_gets_its_arguments(program):
    Path("input").write_text("#!/bin/sh\ntouch ran\n")
    Path("input").chmod(0o755)
    said = rec("--", *program.split(), "--will-cite", "wc", "-l", ":::", "./input")
    assert said.stdout == "2 ./input\n" and "ran" not in files()


def test_any_other_program_does_with_single():
    assert rec("--single", "echo", "a", ":::", "b").stdout == "a ::: b\n"
    assert "--single" in rec("echo", "a", ":::", "b", status=127).stderr
    assert rec("nice", "echo", "parallel", ":::", "echo", "b").stdout == "parallel\nb\n"
    shutil.copy("/bin/echo", "parallel")
    assert rec("./parallel", "a", ":::", "echo", "b").stdout == "a\nb\n"


@pytest.mark.parametrize("command", [["./old 1"], ["X=1", "./old"], ["true|true"], ["~/old"]])
def test_a_command_that_needs_a_shell_gets_a_hint(command):
    assert "no shell is used" in rec(*command, status=127).stderr
    assert "shell" not in rec("./old", status=127).stderr


def test_a_script_with_crlf_line_ends_gets_one_too():
    Path("script").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    Path("script").chmod(0o755)
    assert "CRLF" in rec("./script", status=127).stderr


def test_perfs_table_flag_is_not_taken_for_tables():
    rec("-r", 2, "true")
    for flags in ["--table"], ["--table", "run.dat"]:
        assert "--per-trial" in rep(*flags, status=2).stderr
    assert rows("--per-trial")
