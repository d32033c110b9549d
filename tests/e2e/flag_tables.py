"""The flags of the programs, read from the tables that getopt_long() is given."""
import re
from typing import NamedTuple

from harness import ROOT


class Flag(NamedTuple):
    name: str  # As typed: --event.
    letter: str  # -e, or empty.
    needs_value: bool


def getopt_flags(source):
    """What follows a comment in the table is no flag of its own: a short form, or a refusal."""
    table = re.search(r"struct option \w+\[\] = \{\n(.*?)\n(\t/\*|\};)", source, re.S)[1]
    rows = re.findall(r'\{ "([\w-]+)", (\w+)_argument, NULL, (?:\'(\w)\')?', table)
    assert len(rows) == table.count('{ "')
    flags = []
    for name, kind, letter in rows:
        is_first = letter and f"-{letter}" not in (flag.letter for flag in flags)
        flags.append(Flag(f"--{name}", f"-{letter}" if is_first else "", kind == "required"))
    return flags


def of_rec():
    """-S has no long name."""
    return [*getopt_flags((ROOT / "record/options.c").read_text()), Flag("-S", "", False)]


def of_rep():
    source = (ROOT / "report/options.c").read_text()
    exports = re.findall(r'\{ "([\w-]+)", export_\w+ \}', source)
    keys = re.findall(r'\.flag = "(\w+)"', (ROOT / "report/keys.c").read_text())
    assert exports and keys
    return [
        *getopt_flags(source),
        *(Flag(f"--{name}", "", True) for name in exports),
        *(Flag(f"--per-{key}", "", False) for key in keys),
    ]


def of_recstat():
    """Its own, less those that it only refuses, and then rep's."""
    source = (ROOT / "stat/command_line.c").read_text()
    rows = re.findall(r'^\t\{ "([\w-]+)", (?:0|\'(\w)\'), (\w+)_argument, (\w+)', source, re.M)
    assert len(rows) == source.count('\n\t{ "')
    names = {f"--{row[0]}" for row in rows}
    own = [
        Flag(f"--{name}", letter and f"-{letter}", kind == "required")
        for name, letter, kind, route in rows
        if route != "REFUSED"
    ]
    return own + [flag._replace(letter="") for flag in of_rep() if flag.name not in names]


def of(program):
    return {"rec": of_rec, "rep": of_rep, "recstat": of_recstat}[program]()
