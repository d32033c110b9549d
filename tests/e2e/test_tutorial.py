"""The tutorial's questions about a whole machine, asked of one where the causes are planted.

A command is run as it is written, but for what the reader takes from the answer before it.
"""
import contextlib
import os
import re
import shlex
import signal
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from harness import (
    CPUS,
    ROOT,
    alone,
    background,
    cgroup_root,
    needs_btf,
    needs_cgroups,
    needs_plain_build,
    needs_program,
    needs_root,
    needs_switch,
    run,
    wait_for,
)

pytestmark = [alone, needs_root, needs_switch, needs_btf, needs_cgroups, needs_plain_build]
pytestmark += map(needs_program, ["redis-server", "redis-cli", "xz", "make", "cc"])


def ask(command, **values):
    """The lines of the answer. `values` replace those of flags, as time="3,4" does of --time."""
    for flag, value in values.items():
        command, count = re.subn(rf"(?<= )(--?{flag}) \S+", rf"\1 {value}", command)
        assert count == 1, command
    return [line for line in run(*shlex.split(command)).stdout.splitlines() if " msec " in line]


def milliseconds(line):
    return float(re.search(r"([\d,.]+) msec", line)[1].replace(",", ""))


def seconds_between(*times_of_day):
    first, second = (datetime.strptime(text, "%H:%M:%S.%f") for text in times_of_day)
    return min((first - second) % timedelta(1), (second - first) % timedelta(1)).total_seconds()


@pytest.fixture
def cgroup():
    folder = cgroup_root() / f"job-{os.getpid()}.scope"
    yield folder
    if folder.exists():
        wait_for(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


def plant(cpu, cgroup):
    script = ROOT / "tests/workloads/incidents.sh"
    with background(script, cpu, cgroup, start_new_session=True) as incidents:
        try:
            assert incidents.wait(120) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(incidents.pid, signal.SIGKILL)
            print(incidents.stderr.read())


def test_one_recording_names_all_four_causes(cgroup):
    text = (ROOT / "docs/tutorial.md").read_text().partition("## The whole machine")[2]
    when, who, fork, cgroups, consumers, sources = re.findall(r"^\$ (rep .*)", text, re.M)
    plant(CPUS[-1], cgroup)
    log = Path("redis.log").read_text()
    server, child = re.search(r"(\d+):M .* saving started by pid (\d+)", log).groups()

    end, cpu = max(ask(when), key=milliseconds).split()[:2]
    end = round(float(end))
    assert end in (3, 4, 5) and cpu == f"CPU{CPUS[-1]}"
    assert ask(who, time=f"{end - 1},{end}", C=cpu[3:])[0].startswith("xz-")

    parent, saver = re.search(
        rf"( *)redis-server-{server} .*\n( *redis-server-{child} .*)", "\n".join(ask(fork))
    ).groups()
    assert saver.startswith(f"{parent}  redis-server-{child} redis-rdb-bgsave")
    logged = re.search(r"(\d\d:\d\d:\S+) . Background saving started", log)[1]
    assert seconds_between(re.search(r"\d\d:\d\d:\S+", saver)[0], logged) < 0.5

    assert any(f" {cgroup.name} " in line for line in ask(cgroups))
    assert ask(consumers, G=cgroup.name)[0].startswith("gzip-")

    # The machine may be busy with other builds.
    ours = re.findall(r"src/(main|lexer|parser|util)\.c", "".join(ask(sources, top=0)))
    assert len(ours) == 4 and ours[0] == "parser"
