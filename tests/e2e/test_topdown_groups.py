"""Intel has one slots counter and one for each topdown-* event, so no group may ask twice."""
import itertools
import json
from pathlib import Path

import pytest
from harness import SHARED, metrics, needs_root, needs_shared, rows
from machines import INTEL, TABLES, groups, planned, rec_on_made_up_pmus, unpack, write_sysfs
from made_up import Recording

ALIASES = {
    "slots": "event=0,umask=4",
    "topdown-retiring": "event=0,umask=0x80",
    "topdown-bad-spec": "event=0,umask=0x81",
}
TABLE = [
    {"EventName": "TOPDOWN.SLOTS", "UMask": "0x4"},
    {"MetricName": "retiring", "MetricExpr": r"topdown\-retiring / TOPDOWN.SLOTS"},
    {"MetricName": "half", "MetricExpr": r"cpu@topdown\-retiring@ / (slots + TOPDOWN.SLOTS)"},
    {"MetricName": "user", "MetricExpr": r"topdown\-retiring / slots * slots:u"},
]


def write_machine():
    Path("table.json").write_text(json.dumps(TABLE))
    write_sysfs({"cpu": {"type": 4, "format": INTEL, "events": ALIASES}})
    return "--tables", "table.json"


def assert_kernel_takes_the_groups(*args, **how):
    found = {}
    for group, config in planned(*args, fields=("group", "config"), **how):
        if config == "0x400" or int(config, 16) in range(0x8000, 0x8800, 0x100):
            found.setdefault(group, []).append(config)
    assert found
    for configs in found.values():
        assert configs[0] == "0x400" and len(set(configs)) == len(configs), args


@pytest.mark.parametrize("flags", [[], ["--metric-no-group"], ["--metric-no-merge"]])
def test_no_spelling_or_order_puts_a_counter_in_a_group_twice(flags):
    tables = write_machine()
    events = "slots", "cpu/SLOTS/", "r400", "slots:H", "cpu/event=0,umask=0x80/", "topdown-retiring"
    for pair in itertools.product(events, repeat=2):
        assert_kernel_takes_the_groups(
            *tables, *flags, "-e", ",".join(pair), "-M", "retiring,half,user"
        )


def test_metrics_share_a_counter_and_typed_events_keep_their_own():
    tables = write_machine()
    assert groups(*tables, "-e", "cpu/slots/", "-M", "retiring,half", "--metric-no-group") == [
        ["cpu/slots/", "topdown-retiring"]
    ]
    assert groups("-e", "topdown-retiring,topdown-bad-spec,cpu/topdown-retiring/") == [
        ["slots", "topdown-retiring", "topdown-bad-spec"],
        ["slots", "cpu/topdown-retiring/"],
    ]


@needs_shared
@pytest.mark.parametrize(
    "model, cpuid, pmu",
    [
        ("sapphirerapids", "GenuineIntel-6-8F-8", "cpu"),
        ("alderlake", "GenuineIntel-6-97-2", "cpu_core"),
    ],
)
def test_topdown_beside_its_own_events(model, cpuid, pmu):
    sysfs = unpack(SHARED / f"data/encodings/made-up-sysfs-{model}.tar.gz")
    flags = "--tables", TABLES, "--cpuid", cpuid, "--topdown"
    for event in "slots", f"{pmu}/topdown-retiring/", "topdown-retiring":
        assert_kernel_takes_the_groups(*flags, "-e", event, sysfs=sysfs)


def test_rep_knows_a_shared_counter_by_each_of_its_names():
    made = Recording()
    made.count("mine", 400, metric_id="slots\ncpu/TOPDOWN.SLOTS/")
    formula = "m=slots + TOPDOWN.SLOTS + cpu@topdown.slots@ + mine"
    assert metrics(made.write(), "--metric", formula) == {"m": 1600}


@needs_root
def test_the_recording_keeps_every_name():
    typed = ["cpu/event=0,umask=4/", "cpu/event=0,umask=0x80/", "cpu/r8000/"]
    flags = "-e", ",".join(typed), "-M", "retiring,half", "--metric-no-group"
    rec_on_made_up_pmus(*write_machine(), *flags, "true")
    assert [row["name"] for row in rows()] == [*typed[:2], "slots", typed[2]]
    assert set(metrics("-M", "retiring,half")) == {"retiring", "half"}
