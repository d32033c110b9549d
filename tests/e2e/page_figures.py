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


def check_cell(cell, row, is_one_bin):
    """Returns what was compared: "equal", "within" its margin, or "nothing"."""
    where = cell, row
    if cell.state == "exact":
        assert row["state"] in ("exact", "idle"), where
    if is_one_bin and row["value"] is not None:
        assert cell.state == row["state"].replace("idle", "exact"), where
    if row["value"] is None or cell.state is None:
        return "nothing"
    difference = abs(cell.value - row["value"]) - cell.rounding
    is_estimated = row["state"] == "scaled" or cell.state == "scaled" or row["run"] != row["ena"]
    if is_one_bin or cell.state == "exact" or (row["kind"] == "event" and not is_estimated):
        assert difference <= 0, where
        return "equal"
    if row["margin"] and cell.state == "scaled":
        assert difference <= row["margin"], where
        return "within"
    return "nothing"


def check_ranking(page, tab, *files, is_one_bin=False):
    """Returns what check_cell() said of each figure. The whole run counts as one bin."""
    page.press(tab, ".tabs")
    command, window = shlex.split(page.text("#command")), page.window()
    flag = FLAGS.get(tab, f"--per-{tab}")
    assert command[0] == "rep" and flag in command
    shown = page.whole_ranking()
    expected = rows(*files, flag, *window, "--margins", kind=None, status=None)
    expected = [row for row in expected if row.get("trial") in (None, 1)]
    verdicts = []
    for row in expected:
        label = label_of(tab, row)
        if label and row["value"]:
            assert label in shown, (tab, window, row, list(shown))
        if label in shown and column_of(tab, row) in shown[label]:
            verdicts.append(
                check_cell(shown[label][column_of(tab, row)], row, is_one_bin or not window)
            )
    # Nor has the page any count that rep lacks.
    labels = {label_of(tab, row) for row in expected}
    events = {column_of(tab, row) for row in expected if row["kind"] == "event"}
    for label, cells in shown.items():
        if label != "all" and label not in labels and None not in labels:
            assert not any(cells[name].value for name in events & set(cells)), (tab, window, label)
    return verdicts
