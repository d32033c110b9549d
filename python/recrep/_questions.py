"""Runs rep, and reads its JSON."""
import json
import os
import subprocess
import warnings
from collections.abc import Iterable
from typing import Any, Union

from ._paths import REP

Row = dict[str, Any]  # By column: an int, a float, a str or None.
File = Union[str, bytes, os.PathLike[str]]
Files = Union[File, Iterable[File]]
Flag = Union[str, int, float, os.PathLike[str]]


class RepWarning(UserWarning):
    """A line that rep wrote to stderr, although it succeeded."""


class RepError(Exception):
    """All that rep wrote to stderr, with its exit `status` and any `rows` that it still gave."""

    def __init__(self, message: str, status: int = 1, rows: Iterable[Row] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.rows = list(rows)


def rows(files: Files, *flags: Flag) -> list[Row]:
    """The rows of `rep FILE... FLAG...`, for one file or several. Each flag is one word."""
    return _ask(files, flags)


def sql(files: Files, query: str, *flags: Flag) -> list[Row]:
    """The rows of `rep FILE... --sql QUERY FLAG...`."""
    return _ask(files, (f"--sql={query}", *flags))


def _inputs(files: Files) -> list[str]:
    listed = [files] if isinstance(files, (str, bytes, os.PathLike)) else files
    names = [os.fsdecode(file) for file in listed]
    if not names:
        raise ValueError("the list of files is empty; name at least one recording")
    # To rep, "-" is stdin.
    return [f"--input={'./-' if name == '-' else name}" for name in names]


def _word(flag: Flag) -> bytes:
    if isinstance(flag, (str, int, float)):
        # rep takes UTF-8, whatever the locale.
        return str(flag).encode(errors="surrogateescape")
    return os.fsencode(flag)


def _row(line: bytes) -> Row:
    try:
        row = json.loads(line)
    except ValueError:
        row = None
    if not isinstance(row, dict):
        raise ValueError(
            f"rep printed {line[:60]!r}, which is not a row; "
            "leave out flags that choose another output, such as --format, -x and --info"
        )
    return row


def _ask(files: Files, flags: Iterable[Flag]) -> list[Row]:
    command = [*map(os.fsencode, [str(REP), "--format=json", *_inputs(files)]), *map(_word, flags)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    said = [line.decode(errors="backslashreplace") for line in done.stderr.splitlines()]
    if done.returncode < 0:
        killed = f"rep was killed by signal {-done.returncode}"
        raise RepError("\n".join([*said, killed]), done.returncode)
    found = [_row(line) for line in done.stdout.splitlines()]
    if done.returncode:
        raise RepError("\n".join(said), done.returncode, found)
    for line in said:
        warnings.warn(line, RepWarning, stacklevel=3)
    return found
