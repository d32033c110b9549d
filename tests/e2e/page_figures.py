"""Holds the figures that the page shows to those that rep prints for the same window."""
import shlex

from harness import rows

LABELS = {
    "program": "{comm}",
    "process": "{comm}-{pid}",
    "thread": "{comm}-{tid}",
    "cgroup": "{cgroup}",
    "region": "{region}",
    "host": "{host}",
    "socket": "S{socket}",
    "CPU": "CPU{cpu}",
}
FLAGS = dict(program="--per-comm", CPU="--per-cpu")


def label_of(tab, row):
    """None for a row that has no value for the key, and so no name to look it up by."""
    if tab in ("process", "thread") and row.get("remainder"):
        return "other"
    if tab == "program" and row["comm"] == "other" and not row.get("remainder"):
        return "'other'"
    label = LABELS[tab].format(**row)
    return None if "None" in label else label


def column_of(tab, row):
    return (
        row["name"]
        if tab == "cgroup" or not row.get("cgroup")
        else f"{row['name']} {row['cgroup']}"
    )


def check_cell(cell, row, is_whole):
    """Returns what was compared: "equal", "within" its margin, or "nothing"."""
    where = f"{cell} for {row}"
    if cell.state == "exact":
        assert row["state"] in ("exact", "idle"), where
    if is_whole and row["value"] is not None:
        assert cell.state == row["state"].replace("idle", "exact"), where
    if row["value"] is None or cell.state is None:
        return "nothing"
    # What no thread or region has claimed yet cannot fall below 0, so it does not add up.
    if cell.state == "lagged" and row.get("remainder") and not is_whole:
        return "nothing"
    difference = abs(cell.value - row["value"]) - cell.rounding
    is_estimated = row["state"] == "scaled" or cell.state == "scaled" or row["run"] != row["ena"]
    if is_whole or cell.state == "exact" or (row["kind"] == "event" and not is_estimated):
        assert difference <= 0, where
        return "equal"
    if row["margin"] and cell.state == "scaled":
        assert difference <= row["margin"], where
        return "within"
    return "nothing"


def check_ranking(page, tab, *files):
    """Returns what check_cell() said of each figure."""
    page.press(tab, ".tabs")
    command, window = shlex.split(page.text("#command")), page.window()
    flag = FLAGS.get(tab, f"--per-{tab}")
    assert command[0] == "rep" and flag in command
    shown = page.whole_ranking()
    if "renamed into or out of the filter" in page.text("#ranking"):
        assert {next(iter(row.values())).state for row in shown.values()} <= {"partial", None}
        return ["nothing"]
    expected = rows(*files, flag, *window, "--margins", kind=None, status=None)
    expected = [row for row in expected if row.get("trial") in (None, 1)]
    verdicts = []
    for row in expected:
        label = label_of(tab, row)
        if label and row["count"]:
            assert label in shown, (tab, window, row, list(shown))
        if label in shown and column_of(tab, row) in shown[label]:
            verdicts.append(check_cell(shown[label][column_of(tab, row)], row, not window))
    # Nor has the page any count that rep lacks.
    labels = {label_of(tab, row) for row in expected}
    events = {column_of(tab, row) for row in expected if row["kind"] == "event"}
    for label, cells in shown.items():
        if label != "sum" and label not in labels and None not in labels:
            assert not any(cells[name].value for name in events & set(cells)), (tab, window, label)
    return verdicts
