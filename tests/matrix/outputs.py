"""Rows from what perf and rec wrote."""
import json
from pathlib import Path

from emulator import BUILD, output_of

from .figures import Row, Run


def perf_rows(text: str) -> Run:
    rows: Run = []
    for fields in (line.split(",") for line in text.splitlines() if line and line[0] != "#"):
        if fields[0].isdigit():
            value, state = int(fields[0]), "exact" if float(fields[4]) == 100 else "scaled"
        else:
            value, state = None, fields[0].strip("<>").replace(" ", "-")
        rows.append(Row("total", "", len(rows), value, state))
    return rows


def rec_rows(path: Path) -> Run:
    """The totals, and the rows by CPU and thread. What is attributed to neither has the key ''."""
    rows: Run = []
    events: dict[str, int] = {}
    for by in "total", "cpu", "comm":
        flags = [] if by == "total" else [f"--per-{by}"]
        lines = output_of(BUILD / "rep", path, "--format=json", *flags).splitlines()
        for row in (row for row in map(json.loads, lines) if row["kind"] == "event"):
            key = "" if row.get(by) in (None, -1, "other") else str(row[by])
            event = events.setdefault(row["name"], len(events))
            rows.append(Row(by, key, event, row["count"], row["state"]))
    return rows
