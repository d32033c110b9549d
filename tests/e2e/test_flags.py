"""Each flag that a program takes has an entry of its own, in --help and in the man page."""
import re
import string

import flag_tables
import pytest
from harness import ROOT, run

each_program = pytest.mark.parametrize("program", ["rec", "rep", "recstat"])


def help_entries(program):
    text = run(program, "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    return re.findall(r"^ {2,6}(-\S+(?: \S+)*)(.*(?:\n {7,}.*)*)", text, re.M)


def man_entries(program):
    page = (ROOT / f"docs/man/{program}.1.scd").read_text()
    options = re.sub(r"[*_]", "", re.search(r"^# OPTIONS\n(.*?)^# ", page, re.M | re.S)[1])
    return re.findall(r"^(-.*)((?:\n+\t.*)*)", options, re.M)


def names_in(head):
    return re.findall(r"(?<![\w-])-[-\w]+", head)


@each_program
@pytest.mark.parametrize("entries_of", [help_entries, man_entries])
def test_each_flag_has_its_own_sentence(program, entries_of):
    entries = entries_of(program)
    found = [(names_in(head), bool(re.search(r" [A-Z]", head))) for head, _ in entries]
    assert sorted(found) == sorted(
        ([name for name in (flag.letter, flag.name) if name], flag.needs_value)
        for flag in flag_tables.of(program)
    )
    sentences = [" ".join(text.split()) for _, text in entries]
    assert [text for text in sentences if not re.fullmatch(r"[A-Z]\w* .* .*\.", text)] == []
    assert len(set(sentences)) == len(sentences)


@each_program
def test_the_tables_have_the_flags_that_the_program_takes(program):
    """--version ends the parsing; a flag that needs a value takes the first for that."""

    def is_taken(flag):
        said = run(program, flag, "--version", "--version", status=None).stderr
        return not re.search("not an option|is left out|neither rec nor|after recording", said)

    names = {name for flag in flag_tables.of(program) for name in (flag.letter, flag.name) if name}
    letters = {f"-{letter}" for letter in string.ascii_letters}
    assert {flag for flag in names | letters if is_taken(flag)} == names
