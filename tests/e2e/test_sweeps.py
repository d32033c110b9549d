"""What each trial is given: the values of -L, and its standard input."""
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from harness import background, needs_counters, rec, rep, rows, sql

pytestmark = needs_counters


def test_each_value_is_a_side_with_a_column(hits):
    rec("-r", 2, "-L", "size=100,150,300", "-e", hits, "known", "hit", "{size}")
    found = rows("--compare", "-e", "hits")
    assert [(row["command"], row["size"], row["paired_change"]) for row in found] == [
        ("known hit 100", "100", None),
        ("known hit 150", "150", 50),
        ("known hit 300", "300", 200),
    ]
    assert list(found[0])[-1] == "size"
    assert re.search(r"side +size +mean.*\nhits +known hit 100 +100 ", rep("--compare").stdout)
    query = "select distinct json_extract(parameters, '$.size') from recordings"
    assert sql(query) == [("100",), ("150",), ("300",)]


def test_names_combine_and_reach_the_hooks_and_the_input():
    for name in "ab":
        Path(name).write_text(f"{name} ")
    flags = ["-L", "n=1,2", "-L", "file=a,b", "--input", "{file}", "--pre", "printf {n}"]
    assert rec(*flags, "cat").stdout == "1a 1b 2a 2b "
    last = rows("--compare", "-e", "duration_time")[-1]
    assert (last["command"], last["parameter_n"], last["n"]) == ("cat (n=2) (file=b)", "2", 1)


def test_a_value_stays_text():
    values = r"$(touch x); {v}\,'", "{w} y"
    flags = ["-L", f"v={','.join(values)}", "-L", "w=0", "--pre", "printf '<%s>' {v}"]
    printed = rec(*flags, "printf", "[%s]", "{v}{w}{other}").stdout
    plain = [value.replace("\\", "") for value in values]
    assert printed == "".join(f"<{value}>[{value}0{{other}}]" for value in plain)
    assert [row["v"] for row in rows("-e", "task-clock")] == plain and not Path("x").exists()


@pytest.mark.parametrize("values", ["1, 2 ,3", "1\n2\n3", "\ufeff1\r\n2\r\n\r\n3\r"])
def test_values_may_be_typed_or_come_from_a_file(values):
    assert rec("-L", f"n={values}", "printf", "{n}.").stdout == "1.2.3."


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["-L", "n", "1,2"], "NAME=A,B,C"),
        (["-L", "n=1,,2"], "empty value"),
        (["-L", "n="], "empty value"),
        (["-L", "N=1,2"], "write {N}"),
        (["-L", "n=1", "-L", "n=2"], "twice"),
        (["-L", "n=" + "1," * 5000 + "1"], "4096 sides"),
        (["--input", "absent"], "cannot open absent"),
        (["--input", "."], "folder"),
        (["--input", "/dev/stdin"], "pipe"),
    ],
)
def test_mistakes_are_named_before_anything_runs(flags, cause):
    Path("run.dat").write_text("older")
    result = rec(*flags, "echo", "{n}", status=125, input="")
    assert cause in result.stderr and not result.stdout and Path("run.dat").read_text() == "older"


def test_every_trial_and_warm_up_reads_the_same_input():
    Path("text").write_text("skipped\none\ntwo\n")
    flags = ["-q", "-r", 2, "--warmup", 1]
    assert rec(*flags, "--input", "text", "wc", "-l", ":::", "wc", "-w").stdout == "3\n" * 6
    with open("text", "rb", buffering=0) as text:
        text.seek(len("skipped\n"))
        result = rec(*flags, "wc", "-l", stdin=text)
    assert (result.stdout, result.stderr) == ("2\n" * 3, "")


def test_a_pipe_that_the_first_trial_has_drained_is_pointed_out():
    for writer in "echo x", "sleep 0.3; echo x":
        with background("sh", "-c", writer) as source:
            result = rec("-q", "-r", 3, "wc", "-l", stdin=source.stdout)
        assert result.stdout == "1\n0\n0\n" and result.stderr.count("--input") == 1
        assert "different input" in rep().stderr


def test_a_pipe_that_nobody_reads_is_not():
    ours, theirs = os.pipe()
    os.write(theirs, b"unread")
    assert rec("-q", "-r", 3, "true", stdin=ours).stderr == ""
    os.close(theirs)
    assert rec("-q", "-r", 3, "true", stdin=ours).stderr == ""
    os.close(ours)


def test_the_progress_bar_estimates_the_time_of_a_trial_and_of_the_rest():
    ours, theirs = pty.openpty()
    subprocess.run(["rec", "-r", "4", "sleep", "0.4"], stderr=theirs, check=True)
    bars = re.findall(r"(\d+)% ETA 0:00:(\d\d) ([\d.]+) ms: sleep", os.read(ours, 4096).decode())
    assert [int(share) for share, _, _ in bars] == [25, 50, 75]
    assert int(bars[0][1]) >= 1 and all(float(mean) >= 400 for _, _, mean in bars)
