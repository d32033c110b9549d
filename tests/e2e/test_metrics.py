"""Metrics: their language, their plans, and their values at any grouping and window."""
import csv
import functools
import json
import math
import random
import re
from pathlib import Path

import made_up
import pytest
from harness import (
    IS_SANITIZED,
    SHARED,
    counts,
    metrics,
    needs_counters,
    needs_shared,
    rec,
    rep,
    rows,
)
from machines import INTEL, TABLES, dry_run, groups, unpack, write_sysfs
from made_up import Recording, S
from reference.expression import evaluate, names_in


def write_table(*entries, path="metrics.json"):
    Path(path).write_text(
        json.dumps(
            [
                dict(zip(("MetricName", "MetricExpr"), entry[:2])) | (entry[2] if entry[2:] else {})
                for entry in entries
            ]
        )
    )
    return path


def with_counts(**values):
    made = Recording()
    for name, value in values.items():
        made.count(name.replace("_", "-"), value)
    return made.write()


@pytest.mark.parametrize(
    "text, value",
    [
        ("2 + 3 * 4 - -1", 15),
        ("100 / 10 / 5", 2),
        ("7.9 % 2", 1),
        (".5e1 + 1e-1 * 10", 6),
        ("1 | 0 & 0", 1),
        ("1 ^ 1 | 1", 1),
        ("1 + 1 > 1 & 2 < 3", 1),
        ("2 >= 2", 1),
        ("1 if 0 else 2 if 0 else 3", 3),
        ("min(a, 2) + max(a, 2)", 8),
        ("d_ratio(a, 0)", 0),
        ("0 & 1 / 0", 0),
        ("1 / 0 | 1", 1),
        ("1 if NaN else 2", 1),
        ("111 if 5 / 0 > 1 else 222", None),
        ("111 if 0 & 5 / 0 > 1 else 222", 222),
        ("1 / 0 + 1", None),
        ("1 % 0", None),
        ("nowhere if has_event(nowhere) else a", 6),
        ("source_count(a)", 1),
        ("#SMT_on + #num_cpus", 2),
        ("strcmp_cpuid_str(GenuineIntel\\-6\\-55)", 1),
        ("page-faults/a-a", -2),
        ("page\\-faults - A", 18),
    ],
)
def test_the_language(text, value):
    assert metrics(with_counts(a=6, page_faults=24), "--metric", f"m={text}") == {"m": value}


@pytest.mark.parametrize(
    "text, words",
    [
        ("a +", "expected a name"),
        ("a $ 2", "expected an operator at '$ 2'"),
        ("m + 1", "defined by itself"),
        ("#nope", "--const nope=VALUE"),
        ("(" * 600 + "a" + ")" * 600, "limit of 500"),
        ("+".join("a" * 600), "limit of 500"),
        ("a / b / LLC-loads", "rec -e b,LLC-loads"),
    ],
)
def test_a_bad_metric_names_its_fault(text, words):
    assert words in rep(with_counts(a=6), "--metric", f"m={text}", status=1).stderr


def test_metrics_name_each_other_and_constants():
    assert metrics(
        with_counts(a=6), "--metric", "x=2*y", "--metric", "y=a/#k", "--const", "k=4"
    ) == {"x": 3, "y": 1.5}


def test_instructions_per_cycle():
    assert metrics(with_counts(instructions=1500, cycles=1000)) == {"insn_per_cycle": 1.5}


def test_a_window_divides_its_own_sums():
    made = Recording()
    for name, steps in ("instructions", [10, 200, 300, 10]), ("cycles", [100, 100, 300, 100]):
        made.series(made.event(name), {n * S: (sum(steps[:n]), n * S, n * S) for n in range(1, 5)})
    assert metrics(made.write(), "--time", "1,3") == {"insn_per_cycle": 1.25}


def test_constants_fit_the_row():
    made = Recording(made_up.topology(sockets=2))
    tsc, busy, reads = (
        made.event("tsc"),
        made.event("busy"),
        made.event("reads", flags=made_up.UNCORE),
    )
    for cpu, cycles in enumerate([1000, 1000, 0, 0]):
        made.series([tsc, busy], ([1000, cycles], S, S), cpu=cpu)
    made.series(reads, (10, S, S), cpu=0)
    use = made.write(), "--metric", "use=100 * busy / (tsc / #num_cpus_online) / #num_cpus_online"
    assert [row["value"] for row in rows(*use, "--per-socket", kind="metric")] == [100, 0]
    assert metrics(*use) == {"use": 50}
    assert metrics("-C", "1-2", "--metric", "n=busy * 0 + #num_cpus + #num_packages / 10") == {
        "n": 2.2
    }
    assert metrics("--per-cpu", "--metric", "n=reads / #num_cores") == {"n": 5}


def test_a_ratio_pairs_events_of_the_same_levels_cgroup_and_group():
    made = Recording()
    made.count("cycles:k", 10, levels="k")
    made.count("cycles:u", 100, levels="u")
    made.count("instructions:u", 300, levels="u")
    made.count("cycles", 1000, cgroup="web")
    made.count("instructions", 7000, cgroup="web")
    made.count("instructions", 5, cgroup="db")
    for flags in [], ["--metric", "ipc=instructions/cycles"]:
        assert {
            row["cgroup"]: row["value"] for row in rows(made.write(), *flags, kind="metric")
        } == {None: 3, "web": 7}

    made = Recording()
    made.series(made.event("cycles"), (1, 2, 1))
    made.series(
        [made.event("instructions", group=1), made.event("cycles", group=1)], ([80, 20], 2, 1)
    )
    assert (
        metrics(made.write()) == {"insn_per_cycle": 4} and "multiplexed apart" not in rep().stderr
    )


def test_a_ratio_says_when_its_inputs_were_multiplexed_apart():
    made = Recording()
    made.series(made.event("cycles"), (10, 2, 1))
    made.series(made.event("instructions"), (10, 2, 2))
    assert [(row["value"], row["state"]) for row in rows(made.write(), kind="metric")] == [
        (0.5, "scaled")
    ]
    assert "multiplexed apart" in rep().stderr


def test_scale_units_thresholds_groups_and_the_list():
    table = write_table(
        (
            "miss",
            "a / b",
            {"ScaleUnit": "100%", "MetricThreshold": "miss > 0.2", "MetricGroup": "Cache;Mem"},
        ),
        ("hit", "1 - miss", {"MetricThreshold": "hit < 0.5", "MetricGroup": "Cache"}),
        ("far", "a / remote", {"MetricGroup": "Mem"}),
    )
    with_counts(a=1, b=4)
    assert [
        (r["name"], r["value"], r["unit"])
        for r in rows("--tables", table, "-M", "CACHE", "--metric-only", kind=None)
    ] == [("miss", 25, "%"), ("hit", 0.75, "")]
    assert re.findall(
        r"(\w+) +\(past its threshold", rep("--tables", table, "-M", "cache").stdout
    ) == ["miss"]
    assert (
        rep("--tables", table, "-M", "cache", "--metric-only", "-x,").stdout
        == "%  miss,hit\n25.00,0.75\n"
    )
    assert (
        "needs remote, which the recording lacks; record with: rec -M far"
        in rep("--tables", table, "-M", "far", status=1).stderr
    )
    assert "part of Mem is left out" in rep("--tables", table, "-M", "Mem").stderr
    assert [row["metric"] for row in rows("--tables", table, "--list")] == ["miss", "hit"]


def test_topdown_is_a_tree_that_marks_the_bottleneck():
    made = Recording()
    made.count("slots", 100)
    for name, share, group in [
        ("retiring", 45, "TopdownL1"),
        ("front", 15, "TopdownL1"),
        ("back", 40, "TopdownL1"),
        ("core", 10, "back_group"),
        ("memory", 30, "back_group"),
        ("fetch", 15, "front_group"),
    ]:
        made.metric(name, f"{share} / slots", groups=group, scale_unit="100%")
    lines = [
        line.split("%    ")[1]
        for line in rep(made.write(), "--topdown", "--per-cpu").stdout.splitlines()
        if "%" in line
    ]
    assert [re.sub(" +<", " <", line) for line in lines] == [
        "retiring",
        "front",
        "  fetch",
        "back",
        "  core",
        "  memory <== bottleneck",
    ]
    assert metrics("--topdown", "--td-level", 1) == {"retiring": 45, "front": 15, "back": 40}


def test_rec_records_topdown_to_the_level_asked_for():
    write_sysfs({"cpu": {"type": 4, "format": INTEL}})
    levels = [("a", "r1", "TopdownL1"), ("b", "r2", "a_group"), ("c", "r3", "b_group")]
    table = write_table(*((name, expr, {"MetricGroup": group}) for name, expr, group in levels))
    for flags, count in ([], 1), (["--td-level", 2], 2), (["--td-level", 0], 3):
        events = dry_run("--tables", table, "--topdown", *flags)["events"]
        assert sorted(event["name"] for event in events) == ["r1", "r2", "r3"][:count]


def test_transaction_events_need_a_cpu_that_has_them():
    write_sysfs({"cpu": {"type": 4, "format": INTEL}})
    assert "transactional" in rec("--dry-run", "--sysfs", "sys", "-T", status=125).stderr
    events = {"cycles-t": "event=0x3c,in_tx=1", "tx-start": "event=0xc9,umask=1"}
    write_sysfs({"cpu": {"format": {"in_tx": "config:32"}, "events": events}})
    configs = {event["name"]: event["config"] for event in dry_run("-T")["events"]}
    assert (configs["cycles-t"], configs["tx-start"]) == ("0x10000003c", "0x1c9")


def test_rec_shares_and_groups_the_events_of_metrics():
    write_sysfs({"cpu": {"type": 4, "format": INTEL}})
    table = write_table(
        ("small", "r1 / r2"),
        ("large", "r1 / r2 / r3 / duration_time / cs"),
        ("loose", "r3 + r4 + r5", {"MetricConstraint": "NO_GROUP_EVENTS"}),
        ("smt", "r6 if #smt_on else r7", {"MetricThreshold": "smt > r8"}),
    )
    plan = functools.partial(groups, "--tables", table, "-M")
    assert plan("small,large,loose") == [["r1", "r2", "r3"], ["cs"], ["r4"], ["r5"]]
    assert plan("small,large", "--metric-no-merge") == [["r1", "r2", "r3"], ["cs"], ["r1", "r2"]]
    assert plan("small", "--metric-no-group") == [["r1"], ["r2"]]
    assert (plan("smt"), plan("smt", "--metric-no-threshold")) == ([["r7"], ["r8"]], [["r7"]])


@needs_counters
def test_the_file_carries_its_metrics(hits):
    table = write_table(("twice", "2 * once"), ("once", "hits + 0 * faults"))
    escaped = re.sub(r"([/=])", r"\\\1", hits)
    Path(table).write_text(Path(table).read_text().replace("hits", json.dumps(escaped)[1:-1]))
    rec("--tables", table, "-M", "twice", "known", "hit", 21)
    Path(table).unlink()
    assert metrics()["twice"] == 42 and metrics("-M", "once") == {"once": 21}


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "upper": lambda text: text.upper().replace("MODEL", "model").encode(),
    "lower": lambda text: text.lower().encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tables_are_read_as_people_save_them(spelling):
    write_sysfs({"cpu": {"type": 4, "format": INTEL}})
    Path("x86/model").mkdir(parents=True)
    entries = [
        {"EventName": "A.B", "EventCode": "0x2e", "UMask": "0x4f"},
        {"MetricName": "m", "MetricExpr": "min(A.B, 1) if #SMT_on < 1 else 2"},
    ]
    Path("x86/mapfile.csv").write_bytes(
        SPELLINGS[spelling]("GenuineIntel-6-55-[0-4],v1,model,core\n")
    )
    Path("x86/model/all.json").write_bytes(SPELLINGS[spelling](json.dumps(entries, indent=1)))
    assert [
        event["config"]
        for event in dry_run("--tables", ".", "--cpuid", "GenuineIntel-6-55-4", "-M", "m")["events"]
    ] == ["0x4f2e"]


@pytest.mark.parametrize(
    "data, words",
    [
        ("[]".encode("utf-16"), "save it as UTF-8"),
        (b'[\n{"a": 1,}]', "line 2"),
        (b" " * (33 << 20), "limit of 32 MiB"),
        (b"[" * 9999, "depth"),
        (b'[{"MetricName": "m", "MetricExpr": "1", "MetricExpr": "2"}]', "duplicate"),
        (json.dumps([{"MetricName": "m", "MetricExpr": n} for n in "12"]).encode(), "twice"),
    ],
    ids=["utf-16", "syntax", "size", "depth", "field twice", "metric twice"],
)
def test_a_table_that_cannot_be_read_says_why(data, words):
    Path("table.json").write_bytes(data)
    assert words in rep(with_counts(a=1), "--tables", "table.json", status=1).stderr


def test_a_threshold_that_cannot_be_parsed_is_pointed_out():
    table = write_table(("m", "2 * a", {"MetricThreshold": "m >"}))
    flags = with_counts(a=3), "--tables", table, "-M", "m"
    assert metrics(*flags) == {"m": 6}
    assert "MetricThreshold is ignored" in rep(*flags).stderr


MODELS = {
    "x86/skylakex": "GenuineIntel-6-55-4",
    "x86/sapphirerapids": "GenuineIntel-6-8F-8",
    "x86/alderlake": "GenuineIntel-6-97-2",
    "x86/amdzen3": "AuthenticAMD-25-1-1",
    "x86/amdzen4": "AuthenticAMD-25-11-1",
    "arm64/arm/neoverse-n1": "0x00000000410fd0c0",
    "arm64/arm/neoverse-n2-v2": "0x00000000410fd490",
    "common/common": "Unknown-1-1-1",
}
CONSTANTS = dict(
    num_cpus=4,
    num_cpus_online=4,
    num_cores=4,
    num_packages=2,
    num_dies=2,
    slots=5,
    has_pmem=1,
    system_tsc_freq=2e9,
    core_wide=1,
    target_cpu=0,
)


def definitions(model):
    """Maps (lower-case name, core type) to the first such metric."""

    def entries(folder):
        return [
            entry
            for path in sorted((TABLES / folder).glob("*.json"))
            for entry in json.loads(path.read_text())
            if isinstance(entry, dict)
        ]

    standard = {
        entry["MetricName"].lower(): entry for entry in entries("arm64") if "MetricName" in entry
    }
    found = {}
    for entry in entries(model):
        entry = standard.get(entry.get("ArchStdEvent", "").lower(), {}) | entry
        if "MetricExpr" in entry:
            found.setdefault(
                (
                    entry["MetricName"].lower(),
                    entry["Unit"] if entry.get("Unit", "").startswith("cpu_") else "",
                ),
                entry,
            )
    return found


@needs_shared
@pytest.mark.parametrize("smt_on", [0, 1])
@pytest.mark.parametrize("model", MODELS)
def test_every_vendor_metric_has_the_value_that_another_evaluator_gives(model, smt_on):
    known, rng = definitions(model), random.Random(smt_on)
    assert known
    for pmu in {pmu for _, pmu in known}:
        own = {name: entry for (name, unit), entry in known.items() if unit in (pmu, "")}
        names = {name.lower() for entry in own.values() for name in names_in(entry["MetricExpr"])}
        values = {
            name: rng.randrange(10**5, 10**7)
            for name in sorted(names - set(own) - {"duration_time"})
            if name[0] != "#"
        }
        machine = dict(cpuid=MODELS[model], smt_on=smt_on, has_pmem=1, tsc_hz=2 * S, slots=5)
        made = Recording(made_up.topology(sockets=2), machine, core_wide=1)
        for name, value in values.items():
            made.series(
                made.event(name, pmu=pmu or "cpu", flags=made_up.CORE_TYPE if pmu else 0),
                {2 * S: (value, S, S)},
            )

        @functools.cache
        def lookup(function, name):
            name = name.lower()
            if function:
                return (
                    int(name, 16) == int(MODELS[model], 16) if function == "strcmp_cpuid_str" else 1
                )
            if name in own:
                return evaluate(own[name]["MetricExpr"], lookup)
            return (
                (CONSTANTS | {"smt_on": smt_on})[name[1:]]
                if name[0] == "#"
                else (values | {"duration_time": 2})[name]
            )

        wanted = [name for name, unit in known if unit == pmu]
        ours = {
            name.lower(): value
            for name, value in metrics(
                made.write(), "--tables", TABLES, "-M", ",".join(wanted)
            ).items()
        }
        for name in wanted:
            scale = float(re.match(r"[\d.]+(e-?\d+)?", own[name].get("ScaleUnit", "1"))[0])
            expected = scale * lookup("", name)
            assert ours[name] == (
                None if math.isnan(expected) else pytest.approx(expected, rel=1e-12)
            ), name


@needs_shared
@pytest.mark.parametrize("model", MODELS)
def test_every_vendor_metric_plans_where_its_pmus_exist(model):
    archive = (
        SHARED
        / f"data/encodings/made-up-sysfs-{model.split('/')[-1].replace('zen3', 'zen4')}.tar.gz"
    )
    arm = {
        "armv8_pmuv3_0": {
            "type": 8,
            "cpus": "0-3",
            "format": {"event": "config:0-15"},
            "caps": {"slots": 5},
        }
    }
    flags = (
        "--tables",
        TABLES,
        "--cpuid",
        MODELS[model],
        "--sysfs",
        unpack(archive) if archive.exists() else write_sysfs(arm),
    )
    planned = {
        name.lower() for name in json.loads(rec("--dry-run", *flags, "-M", "all").stdout)["metrics"]
    }
    left = {name for name, _ in definitions(model)} - planned
    assert len(left) < len(definitions(model)) / 2
    # Each refusal loads all the tables, which is slow under a sanitizer.
    for name in sorted(left)[:: 10 if IS_SANITIZED else 1]:
        assert re.search(
            "has no PMU|needs the PMU|unknown event 'TSC'",
            rec("--dry-run", *flags, "-M", name, status=125).stderr,
        ), name


@needs_shared
def test_the_published_bandwidth_of_each_memory_controller():
    folder = SHARED / "golden/skylakex-imc"
    table = [
        [float(cell) for cell in line.split("|")[2:-1]]
        for line in (folder / "README.md").read_text().splitlines()
        if line.startswith("| CPU")
    ]

    def bandwidth(*flags):
        return [
            round(row["value"], 1)
            for row in rows(
                folder / "perf.data",
                "--tables",
                TABLES,
                "-M",
                "memory_bandwidth_total",
                *flags,
                kind="metric",
            )
        ]

    assert bandwidth("-A") == table[0][:6] + table[1][:6]
    assert (bandwidth("--per-socket"), bandwidth()) == ([table[0][6], table[1][6]], [62.1])


def real_run(name):
    return [
        row
        for row in csv.reader(
            (SHARED / "data/real-runs/icelake-2socket" / name).read_text().splitlines()
        )
        if len(row) > 5
    ]


@needs_shared
def test_perfs_derived_figures_on_a_real_ice_lake():
    theirs, made = real_run("perf-coreA-aligned.csv"), Recording()
    for value, _, name, run, *_ in theirs:
        # Two CPUs were counted, for half the task-clock each.
        made.series(made.event(name), {int(theirs[2][0]) // 2: (int(value), int(run), int(run))})
    ours = [line.split(",") for line in rep(made.write(), "-x,").stdout.splitlines()]
    assert [row[-2:] for row in ours] == [row[-2:] for row in theirs]


@needs_shared
def test_memory_traffic_by_socket_on_a_real_ice_lake():
    made, events = Recording(made_up.topology(sockets=2, cores=32)), {}
    for socket, _, mib, _, name, run, *_ in real_run("perf-uncore-triad.csv"):
        pmu, alias, _ = name.split("/")
        if name not in events:
            events[name] = made.event(
                alias, pmu=pmu, flags=made_up.UNCORE, scale=2**-14, unit="MiB"
            )
        made.series(
            events[name], (round(float(mib) * 2**14), int(run), int(run)), cpu=32 * int(socket[1])
        )
    totals = [0, 0]
    for row in rows(made.write(), "--per-socket"):
        totals[row["socket"]] += row["value"]
    assert [round(total, 1) for total in totals] == [189549.9, 365.9] and len(counts()) == 2
    pmus = (SHARED / "data/real-runs/icelake-2socket/sysfs-pmus.txt").read_text().split()
    write_sysfs(
        {
            name: {"type": 10 + n, "cpumask": "0", "format": INTEL}
            for n, name in enumerate(pmus)
            if name.startswith("uncore")
        }
    )
    assert [event["pmu"] for event in dry_run("-e", "uncore_imc/event=4/")["events"]] == [
        f"uncore_imc_{n}" for n in range(12)
    ]


@pytest.mark.parametrize(
    "entry, words",
    [
        ({"MetricName": "m", "MetricExpr": "1", "ScaleUnit": "0,5MB"}, "with a point"),
        ({"EventName": "m", "EventCode": ["0xB7", "0xBB"]}, "not a number"),
        ({"EventName": "m", "Code": "0x3c"}, "no EventCode"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(entry, words):
    Path("t.json").write_text(json.dumps([entry]))
    assert words in rec("--dry-run", "--tables", "t.json", "-M", "m", status=125).stderr


def test_spaces_around_names_in_a_table_do_not_matter():
    entry = {"MetricName": " m ", "MetricExpr": "cs * 2", "MetricGroup": "A ; B"}
    Path("t.json").write_text(json.dumps([entry]))
    for name in "m", "A", "B":
        assert '"cs"' in rec("--dry-run", "--tables", "t.json", "-M", name).stdout


def test_a_mapfile_with_another_separator_is_named_as_the_cause():
    Path("mapfile.csv").write_text("GenuineIntel-6-55;v1;skylakex;core\n")
    assert "commas" in rec("--dry-run", "--tables", ".", "-M", "m", status=125).stderr
