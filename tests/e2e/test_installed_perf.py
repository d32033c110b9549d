"""Tables from an installed perf that is old, prints messages in its listing, or fails."""
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import SHARED, needs_shared, rec
from machines import INTEL, dry_run, planned, unpack, write_sysfs

MESSAGE = "Error: failed to open tracing events directory\n"
ENTRIES = [
    {"EventName": "a.b", "BriefDescription": 'Error: a "b" {c}', "Encoding": "cpu/event=0x51/"},
    {"EventName": "c.d", "Encoding": "cpu/event=0x48,umask=0x2/"},
    {"MetricGroup": "G", "MetricName": "m", "MetricExpr": "a.b / c.d"},
    {"MetricGroup": "G", "MetricName": "n", "MetricExpr": "c.d"},
]
JSON = json.dumps(ENTRIES, indent="\t") + "\n"
TEXT = """
cache:
  a.b
       [Error: one]
        cpu/event=0x51/
  c.d
       [A description of
        two lines]
        cpu/event=0x48,umask=0x2/

Metric Groups:

G:
  m
       [First]
       [a.b / c.d]
  n
       [Second]
       [c.d]
"""
each_form = pytest.mark.parametrize("listing", [JSON, TEXT], ids=["json", "text"])


@pytest.fixture(autouse=True)
def machine(in_empty_folder, monkeypatch):
    write_sysfs(
        {
            "cpu": {"type": 4, "format": INTEL},
            "uncore_cha_0": {"type": 9, "cpumask": "0", "format": INTEL},
        }
    )
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")


def install_perf(script="cat listing"):
    Path("perf").write_text(f"#!/bin/sh\n{script}\n")
    Path("perf").chmod(0o755)


def refusal(*args, **how):
    return rec("--dry-run", "--sysfs", "sys", *args, status=125, **how).stderr


def assert_is_read_whole(listing):
    Path("listing").write_text(listing)
    plan = dry_run("-M", "G")
    configs = {event["name"]: event["config"] for event in plan["events"]}
    assert (configs, plan["metrics"]) == ({"a.b": "0x51", "c.d": "0x248"}, ["m", "n"]), listing


@each_form
def test_perfs_message_may_come_at_any_byte(listing):
    install_perf()
    for at in range(len(listing) + 1):
        assert_is_read_whole(listing[:at] + MESSAGE + listing[at:])


@each_form
@pytest.mark.parametrize(
    "line", [MESSAGE, '[libbpf] no "BTF" {here}\n', "  try this instead\n", "Warning:\nlow\n"]
)
def test_any_line_may_come_between_all_others(listing, line):
    install_perf()
    assert_is_read_whole(line + listing.replace("\n", "\n" + line))


def test_an_entry_that_cannot_be_mended_is_left_out_and_not_guessed():
    install_perf()
    Path("listing").write_text(JSON.replace("0x51", "0x5" + "2 things went wrong\n" + "1"))
    assert planned("-e", "c.d") == [("c.d", "cpu", "0x248")]
    assert "broke into 1 of the entries" in refusal("-e", "a.b")


@needs_shared
def test_a_real_listing_with_the_message_where_perf_puts_it():
    install_perf()
    sysfs = unpack(SHARED / "data/encodings/made-up-sysfs-skylakex.tar.gz")
    packed = SHARED / "data/encodings/perf-list/skylakex-perf-6.12.json.gz"
    text, lists = gzip.decompress(packed.read_bytes()).decode(), []
    for listing in text, text.replace("},\n", "}" + MESSAGE + ",\n"):
        Path("listing").write_text(listing)
        lists.append(rec("--list", "--sysfs", sysfs).stdout)
    assert lists[0] == lists[1] and "tma_retiring" in lists[0]


def test_perf_5_4_has_neither_flag_and_does_not_name_every_term():
    Path("listing").write_text(
        "cache:\n  l1d.replacement\n       [Lines]\n"
        "        cpu/umask=0x1,(null)=0x1e8483,event=0x51/ \n"
        "  llc_misses.mmio_read\n       [Reads]\n"
        "        uncore_cha_0/umask=0x21,(null)=0x40040e33,event=0x35/ \n"
    )
    Path("attr").write_text(
        "perf_event_attr:\n  config      0x2135\n  { bp_addr, config1 }      0x40040e33\n"
    )
    install_perf(
        'case "$*" in "list --details") cat listing;; stat*) cat attr >&2;; *) exit 129;; esac'
    )
    assert planned("-e", "l1d.replacement,llc_misses.mmio_read", fields=("config", "config1")) == [
        ("0x151", "0x0"),
        ("0x2135", "0x40040e33"),
    ]
    assert "perf has no metrics for this CPU" in refusal("-M", "m")
    install_perf('[ "$1" = list ] && exec cat listing; echo no such event >&2; exit 1')
    assert "said:\nno such event" in refusal("-e", "llc_misses.mmio_read")


@pytest.mark.parametrize("flags", [["-M", "m"], ["--topdown"], ["-e", "a.b"], ["-e", "cpu/a.b/"]])
@pytest.mark.parametrize(
    "script, words",
    [
        ("echo 'WARNING: perf not found' >&2; exit 2", "2, and said:\nWARNING: perf not found\n"),
        (r"printf 'a\033[2J\0\377\rb'; exit 1", r"a\x1b[2J\x00\xff\x0db"),
        ("yes | head -c 1000000 >&2; exit 1", "y\ny..."),
        ("kill -KILL $$", "killed by signal 9"),
    ],
    ids=["wrapper", "controls", "flood", "signal"],
)
def test_a_perf_that_fails_is_quoted(flags, script, words):
    install_perf(script)
    said = refusal(*flags)
    assert words in said and "install perf" not in said and len(said) < 2000


def test_a_perf_that_fails_does_not_stop_what_needs_no_tables():
    install_perf("exit 2")
    assert len(planned()) == 8


def test_only_a_missing_perf_is_to_be_installed():
    os.symlink(shutil.which("rec"), "rec")
    assert "install perf" in refusal("-M", "m", env={"PATH": "."})
    Path("perf").touch()
    assert "cannot run perf: Permission denied" in refusal("-M", "m", env={"PATH": "."})
