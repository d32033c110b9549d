"""The output in the manual is what rep prints for the recordings in tests/data/manual.

A page's `rec` command must be the one that made the recording, and is not run again.
"""
import re
import shlex

import pytest
from harness import ROOT, run, sql

RECORDINGS = ROOT / "tests/data/manual"
PAGES = ["tutorial", "states", "compare", "margins", "regions"]


def steps_of(page):
    """Each command of its console blocks, and the lines after it."""
    # A recording of the whole machine is not kept. test_tutorial.py makes one.
    text = (ROOT / f"docs/{page}.md").read_text().partition("## The whole machine")[0]
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)


def pattern_of(shown):
    """[…] stands for one line or more."""
    lines = shown.splitlines()
    return "".join(r"(.*\n)+?" if line == "[…]" else re.escape(line) + "\n" for line in lines)


def as_shown(result):
    """Warnings come last, and blanks at the ends are dropped."""
    lines = [line.rstrip() for line in (result.stdout + result.stderr).splitlines()]
    return "\n".join(lines).strip("\n") + "\n"


def assert_made_its_recording(command, shown):
    words = shlex.split(command)
    path = RECORDINGS / (words[2] if words[1] == "-o" else "run.dat")
    ((made_by,),) = sql("select distinct command_line from recordings", path)
    assert shlex.split(made_by) == words
    assert shown == "[…]\n" or f" {path.stat().st_size / 1000:.1f} KB to {path.name} " in shown


@pytest.mark.parametrize("page", PAGES)
def test_a_page_shows_what_rep_prints(page):
    result = None
    for command, shown in steps_of(page):
        if command.startswith("rec "):
            assert_made_its_recording(command, shown)
        elif command == "echo $?":
            assert shown == f"{result.returncode}\n"
        elif command.startswith("rep"):
            result = run(*shlex.split(command), cwd=RECORDINGS, status=None)
            printed = as_shown(result)
            assert shown.replace("[…]", "").strip(), command
            assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"
        else:
            assert not shown, command
    assert result
