"""The switch collector where something is missing or in its way, and what it leaves behind."""
import ctypes
import json
import os
import re
import struct
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CPUS,
    INHERIT,
    IS_ROOT,
    NOBODY,
    PARANOID,
    SWITCH,
    SWITCH_LACKS,
    alone,
    collector,
    needs,
    needs_btf,
    needs_counters,
    needs_namespaces,
    needs_program,
    needs_switch,
    reach,
    rec,
    recording,
    rep,
    rows,
    run,
    sql,
    wait_for,
    workers,
)
from switching import HITS, KNOWN, assert_hits, each_target, known, shell, waiting

pytestmark = alone
WORK = shell(f"{KNOWN} name a hit 100 threads 40", f"{KNOWN} name b hit 2000 processes 40")
TRUTH = {name: 2 * n for name, n in workers(40).items()} | {"a": 100, "b": 2000}
ORDINARY = NOBODY if IS_ROOT else None
HIDE_BTF = "unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"
OWN_PIDS = "unshare", "-pf", "--mount-proc"


@needs_program("clang")
@needs_program("pkg-config")
def test_a_build_has_the_collector_wherever_it_can():
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    is_wanted = next(each["value"] for each in options if each["name"] == "switch") != "disabled"
    if run("pkg-config", "--atleast-version=0.3", "libbpf", status=None).returncode:
        pytest.skip("needs libbpf")
    said = rec(SWITCH, "true", status=None).stderr
    assert ("-Dswitch=enabled" not in said) == is_wanted, said


@needs_switch
@needs_namespaces
@needs_btf
@each_target
@pytest.mark.parametrize("btf", [[], HIDE_BTF], ids=["btf", "no btf"])
def test_in_a_pid_namespace_ids_are_its_own(target, btf):
    script = f"echo 99 > /proc/sys/kernel/ns_last_pid; {KNOWN} name a hit 7 threads 2"
    run(*OWN_PIDS, *btf, "rec", target, *HITS, *shell(script))
    truth = {(100, 100, "a"): 7, (100, 101, "w0"): 1, (100, 102, "w1"): 2}
    assert_hits(truth, "--per-thread", by=("pid", "tid", "comm"))


@needs_switch
@needs_namespaces
def test_a_task_outside_the_namespace_has_a_name_and_no_ids():
    with waiting("name outsider wait 1 hit 70 wait 2") as outsider:
        nudge = shell("echo; read x <&2")
        pipes = dict(stdin=None, stdout=outsider.stdin, stderr=outsider.stdout)
        run(*OWN_PIDS, "rec", "-qa", *HITS, *nudge, capture_output=False, **pipes)
    assert_hits({(None, None, "outsider"): 70}, "--per-thread", by=("pid", "tid", "comm"))


@needs_switch
@needs_namespaces
@each_target
def test_tasks_in_an_inner_pid_namespace_have_our_ids(target):
    rec(target, *HITS, *OWN_PIDS, *WORK)
    assert_hits(TRUTH, "--per-thread")
    assert all(row["tid"] not in (None, 1, 2) for row in rows("--per-thread") if row["count"])


@needs_switch
@needs_namespaces
@needs_btf
@pytest.mark.parametrize("seconds", [-5, 100])
def test_in_a_time_namespace_lives_and_waits_keep_their_times(seconds):
    events = *HITS, "-e", "blocked-clock,wait-clock"
    command = known("sleep 10 block 60 threads 3")
    run("unshare", "-Tf", "--monotonic", seconds, "rec", "-I", 10, *events, *command)
    assert_hits(workers(3), "--per-thread")
    lives = "select count(*) from threads, recordings where 1e7 < birth_ns and exit_ns < end_ns"
    assert sql(lives) == [(4,)]
    ticks = rows("--ticks", "-e", "blocked-clock,wait-clock")
    ((end,),) = sql("select end_ns from recordings")
    assert 55e6 < sum(row["count"] for row in ticks) < 5 * end
    assert all(row["count"] < row["end_ns"] - row["start_ns"] + 25e6 for row in ticks[::2])


@needs_switch
@needs_namespaces
@needs_btf
@each_target
def test_without_btf_counts_are_right_and_waits_are_reported_missing(target):
    run(*HIDE_BTF, "rec", target, *HITS, "-e", "wait-clock,blocked-clock,preemptions", *WORK)
    assert collector()[0] == "switch"
    assert_hits(TRUTH, "--per-thread")
    assert [row["state"] for row in rows()][1:] == ["not-supported"] * 3
    assert rep("--info").stdout.count("it needs the kernel's BTF") == 3


def program_exists(number):
    calls = {"x86_64": 321, "aarch64": 280}
    get_fd_by_id, attr = 13, struct.pack("III", number, 0, 0)
    fd = ctypes.CDLL(None).syscall(calls[os.uname().machine], get_fd_by_id, attr, len(attr))
    return fd >= 0 and not os.close(fd)


@needs_switch
def test_nothing_stays_loaded_after_a_kill_though_the_command_lives_on():
    with recording("-a", *known("wait 1")) as recorder:
        reach(recorder)
        infos = "".join(path.read_text() for path in Path(f"/proc/{recorder.pid}/fdinfo").iterdir())
        programs = set(map(int, re.findall(r"^prog_id:\s*(\d+)", infos, re.M)))
        assert len(programs) > 5 and all(map(program_exists, programs))
        recorder.kill()
        wait_for(lambda: not any(map(program_exists, programs)))


@needs_switch
@pytest.mark.parametrize("how", [SWITCH, "--split=cpu"])
def test_only_files_with_slices_are_too_new_for_the_first_release(how):
    """Its rep refuses a file with any incompatible flag."""
    rec("-a", how, "-I", 5, "--flush", 5, "--rotate-age", 0.02, "sleep", 0.1)
    flags = [struct.unpack_from("<I", path.read_bytes(), 16)[0] for path in Path().iterdir()]
    assert len(flags) > 1 and {bool(each) for each in flags} == {how == SWITCH}


@needs_counters
def test_an_ordinary_user_falls_back_and_can_see_why():
    with waiting("wait 1", user=ORDINARY) as target:
        said = rec("-q", "-e", "faults", "-p", target.pid, "true", user=ORDINARY).stderr
    name, reason = collector()
    assert said == "" and name == "inherit" and reason.startswith("switch cannot run")
    rec("-e", "faults,wait-clock", "true", user=ORDINARY)
    assert [row["state"] for row in rows()] == ["exact", "not-supported"]


@needs_counters
@needs("build" not in SWITCH_LACKS, SWITCH_LACKS)
def test_an_ordinary_user_who_asks_for_it_is_refused_before_anything_runs():
    assert "CAP_BPF" in rec(SWITCH, "touch", "ran", user=ORDINARY, status=125).stderr
    assert not os.listdir()


def with_only(capabilities):
    flags = f"--reuid={NOBODY}", f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"
    return "setpriv", *flags, "rec"


@needs_switch
@needs_program("setpriv")
@needs(PARANOID <= 2, "kernel.perf_event_paranoid <= 2")
def test_two_capabilities_are_enough_and_one_keeps_cpus():
    run(*with_only("+perfmon,+bpf"), "-a", "-e", "faults", "true")
    assert collector()[0] == "switch" and rows("--per-thread")
    run(*with_only("+perfmon"), "-a", "-e", "faults", "true")
    name, reason = collector()
    assert name == "cpu" and "CAP_BPF" in reason and rows("--per-cpu")
    for flags in ["--per-thread"], ["--split=cpu,thread"], [SWITCH]:
        assert "CAP_BPF" in run(*with_only("+perfmon"), "-a", *flags, "true", status=125).stderr


@needs_switch
def test_too_many_events_for_a_switch_keep_cpus_only_unless_it_is_asked_for():
    events = *HITS, "-e", ",".join(["faults"] * 130)
    assert "--collector=switch" in rec("-C", CPUS[0], *events, "true").stderr
    assert collector()[0] == "cpu"
    rec(SWITCH, "-C", CPUS[0], *events, *known("pin", CPUS[0], "threads 5"))
    assert_hits(workers(5), "--per-thread")


@needs_switch
@pytest.mark.parametrize("split", ["thread", "cpu,thread"])
def test_threads_of_the_whole_machine_can_be_asked_for(split):
    rec("-a", f"--split={split}", *HITS, *known("threads 3"))
    assert_hits(workers(3), "--per-thread")


@needs_switch
@pytest.mark.parametrize("event", ["sched:sched_switch", "task:task_rename", "cgroup-switches"])
def test_events_that_fire_where_slices_are_cut_stay_on_their_tasks(event):
    with waiting("wait 1") as target:
        rec("-p", target.pid, "-e", f"{event},wait-clock", "true")
    assert collector()[0] == "inherit"


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--collector=bpf"], "takes auto, switch, inherit or ptrace"),
        ([SWITCH, "--split=cpu"], "must include thread"),
        ([SWITCH, "--own-cgroup"], "--own-cgroup"),
        ([SWITCH, "--regions"], "--regions"),
        ([INHERIT, "-a"], "--split=cpu"),
    ],
    ids=str,
)
def test_flags_that_conflict_with_the_collector_are_refused(flags, words):
    assert words in rec(*flags, "touch", "ran", status=125).stderr
    assert not os.listdir()
