"""--perfetto's slices: phases, processes and threads."""
import json

import incidents
import pytest
from harness import alone, counts, each_task_collector, needs_counters, rec, rep
from made_up import S


def trace(*args):
    return json.loads(rep(*args, "--perfetto", "-").stdout)["traceEvents"]


def slices(events, category):
    return [event for event in events if event["ph"] == "X" and event["cat"] == category]


def spans(events, category):
    """By name: the ids, and the start and end in seconds of a recording that starts at 100 s."""
    return {
        e["name"]: (e["pid"], e["tid"], e["ts"] / 1e6 - 100, (e["ts"] + e["dur"]) / 1e6 - 100)
        for e in slices(events, category)
    }


def test_each_is_a_named_slice_on_the_clock_of_the_counters():
    events = trace(incidents.backup().write())
    assert spans(events, "phase") == {"serve": (1, 1, 4, 12), "nightly": (1, 1, 12, 20)}
    processes = {"server": (101, 101, 0, 20), "tar": (103, 103, 12.25, 14.75)}
    assert spans(events, "process") == processes
    assert spans(events, "thread") == processes | {"worker": (101, 102, 0, 20)}
    assert slices(events, "process")[1]["args"] == {
        "pid": 103,
        "arguments": "tar czf /backup/home.tgz /home",
        "task-clock msec": 2100,
        "page-faults": 15000,
        "wait-clock msec": 0,
    }
    names = {(e["name"], e["pid"], e["args"]["name"]) for e in events if e["ph"] == "M"}
    assert {("process_name", 103, "tar"), ("thread_name", 101, "worker")} < names


def test_slices_keep_to_the_filter_and_the_window():
    events = trace(incidents.backup().write(), "-G", "cron", "--time", "13,16")
    assert spans(events, "thread") == {"tar": (103, 103, 13, 14.75)}
    assert spans(events, "phase") == {"nightly": (1, 1, 13, 16)}


def test_the_real_pid_1_is_not_taken_for_the_process_of_the_counters():
    made = incidents.backup()
    made.thread(20 * S, 7, comm="systemd", pid=1, tid=1, birth=0)
    made.work(20 * S, 7, ([1, 1, 1], S, S))
    events = trace(made.write())
    assert [e["args"]["name"] for e in events if e["name"] == "process_name" and e["pid"] == 1] == [
        "recrep"
    ]
    assert [e["args"]["pid"] for e in slices(events, "process") if e["name"] == "systemd"] == [1]


@alone
@needs_counters
@each_task_collector
def test_the_threads_of_real_trials_lie_within_their_processes(how):
    rec(how, "-r", 2, "-e", "page-faults", "sh", "-c", "known threads 3; known sleep 20; :")
    events = trace()
    processes, threads = slices(events, "process"), slices(events, "thread")
    assert (len(processes), len(threads)) == (2 * 3, 2 * 6)
    for thread in threads:
        (outer,) = [process for process in processes if process["pid"] == thread["pid"]]
        assert (
            outer["ts"] <= thread["ts"]
            and thread["ts"] + thread["dur"] <= outer["ts"] + outer["dur"] + 0.01
        )
    assert sum(process["dur"] > 20e3 for process in processes if process["name"] == "known") >= 2
    expected = counts("--per-trial", "--per-process", by="pid")
    for process in processes:
        if "page-faults" in process["args"]:
            assert int(str(process["args"]["page-faults"]).split()[0]) == expected[process["pid"]]


@needs_counters
@pytest.mark.parametrize("split", ["none", "cpu"])
def test_a_recording_without_threads_has_counters_and_phases(split):
    rec(f"--split={split}", "-e", "page-faults", "sh", "-c", "rec --mark late; known sleep 5")
    events = trace()
    assert {event["ph"] for event in events} == {"M", "C", "i", "X"}
    assert [event["name"] for event in events if event["ph"] == "X"] == ["late"]
