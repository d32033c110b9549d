"""Layers of vendor tables, and metric files as their vendors publish them."""
import csv
import json
import os
import random
import re
import shutil
from pathlib import Path

import made_up
import pytest
from harness import SHARED, metrics, needs, needs_program, needs_shared, rec, rep, rows
from machines import INTEL, TABLES, dry_run, planned, unpack, write_sysfs
from made_up import Recording, S
from reference.expression import evaluate, names_in

PERFMON = SHARED / "data/intel-perfmon"
SKX, SPR, ADL = "GenuineIntel-6-55-4", "GenuineIntel-6-8F-8", "GenuineIntel-6-97-2"
SKX_METRICS = PERFMON / "SKX/metrics/perf/skylakex_metrics_perf.json"
SPR_METRICS = PERFMON / "SPR/metrics/perf/sapphirerapids_metrics_perf.json"


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def event(name, code, **fields):
    return {"EventName": name, "EventCode": hex(code)} | fields


def metric(name, expr, **fields):
    return {"MetricName": name, "MetricExpr": expr} | fields


def layers(*paths):
    return [word for path in paths for word in ("--tables", path)]


def configs(*args, **how):
    return sorted(int(config, 16) for config, in planned(*args, fields=["config"], **how))


def refusal(*args, **how):
    return rec("--dry-run", "--sysfs", "sys", *args, status=125, **how).stderr


def recorded(machine=None, cpus=None, **counts):
    made = Recording(cpus, machine)
    for name, count in counts.items():
        made.count(name, count)
    return made.write()


@pytest.fixture
def machine(in_empty_folder, monkeypatch):
    """One core PMU, and a perf that lists what is in ./listing and leaves ./asked behind."""
    write_sysfs({"cpu": {"type": 4, "format": INTEL}})
    write("listing", [])
    Path(write("bin/perf", "#!/bin/sh\ntouch asked; cat listing\n")).chmod(0o755)
    monkeypatch.setenv("PATH", f"bin:{os.environ['PATH']}")


def write_hybrid():
    shutil.rmtree("sys")
    return write_sysfs(
        {
            "cpu_core": {"type": 4, "cpus": "0-1", "format": INTEL},
            "cpu_atom": {"type": 8, "cpus": "2-3", "format": INTEL},
            "cpu_lowpower": {"type": 9, "cpus": "4", "format": INTEL},
        },
        cpus=5,
    )


def test_a_later_table_adds_events_and_wins_for_a_name_in_any_case(machine):
    write("folder/all.json", [event("A.X", 1), event("B.X", 2)])
    write("own.json", [event("b.x", 4), event("c.x", 8)])
    assert configs(*layers("folder", "own.json"), "-e", "a.x,B.x,c.x") == [1, 4, 8]
    assert configs(*layers("own.json", "folder"), "-e", "a.x,B.x,c.x") == [1, 2, 8]
    assert configs(*layers("folder", "own.json", "folder"), "-e", "b.x") == [2]


def test_an_event_that_moves_to_another_pmu_is_not_counted_on_both(machine):
    write_sysfs({"uncore_cha_0": {"type": 9, "cpumask": "0", "format": INTEL}})
    write("old.json", [event("a.x", 1, Unit="CHA")])
    write("new.json", [event("a.x", 2)])
    assert planned(*layers("old.json", "new.json"), "-e", "a.x") == [("a.x", "cpu", "0x2")]


def test_an_event_for_other_hardware_hides_nothing(machine):
    write("old.json", [event("a.x", 1)])
    write("new.json", [event("a.x", 2, Compat="other")])
    assert configs(*layers("old.json", "new.json"), "-e", "a.x") == [1]


def test_a_later_metric_wins_also_inside_earlier_ones(machine):
    write("old.json", [metric("Inner", "r1"), metric("outer", "10 * Inner")])
    write("new.json", [metric("inner", "r2"), metric("more", "outer + 1")])
    both = layers("old.json", "new.json")
    assert configs(*both, "-M", "more") == [2]
    assert metrics(recorded(r1=3, r2=5), *both, "-M", "inner,more") == {"inner": 5, "more": 51}
    assert metrics(*layers("new.json", "old.json"), "-M", "inner,more") == {"Inner": 3, "more": 31}


def test_the_same_path_twice_is_the_same_as_once(machine):
    write("t.json", [event("a.x", 1), metric("m", "a.x")])
    twice = dry_run(*layers("t.json", "t.json", "./t.json"), "-M", "all")
    assert twice["metrics"] == ["m"] and [e["config"] for e in twice["events"]] == ["0x1"]


@pytest.mark.parametrize(
    "old_units, new_unit, core, atom",
    [
        (["cpu_core", "cpu_atom"], "cpu_core", 9, 2),
        (["cpu_core", "cpu_atom"], "", 9, 9),
        ([""], "cpu_atom", 1, 9),
    ],
)
def test_each_core_type_has_its_own_winner(machine, old_units, new_unit, core, atom):
    write_hybrid()

    def entries(code, unit, name="m"):
        return [event("a.x", code, Unit=unit), metric(name, f"b * {code}", Unit=unit)]

    write("old.json", [e for n, unit in enumerate(old_units, 1) for e in entries(n, unit)])
    write("new.json", entries(9, new_unit, name="M"))
    both = layers("old.json", "new.json")
    found = dict(planned(*both, "-e", "a.x", fields=["pmu", "config"]))
    assert (found["cpu_core"], found["cpu_atom"]) == (hex(core), hex(atom))
    made = Recording()
    made.count("b", 1, pmu="cpu_core", flags=made_up.CORE_TYPE)
    made.count("b", 100, cpu=1, pmu="cpu_atom", flags=made_up.CORE_TYPE)
    values = [row["value"] for row in rows(made.write(), *both, "-M", "m", kind="metric")]
    assert sorted(values) == [core, 100 * atom]


def test_a_metric_that_names_one_of_a_core_type_is_told_to_choose_a_type(machine):
    write_hybrid()
    write("old.json", [metric("m", "r1", Unit="cpu_core"), metric("m", "r2", Unit="cpu_atom")])
    write("new.json", [metric("any", "1 - m"), metric("small", "1 - m", Unit="cpu_atom")])
    both = layers("old.json", "new.json")
    assert planned(*both, "-M", "small") == [("r2", "cpu_atom", "0x2")]
    assert '"Unit": "cpu_core"' in refusal(*both, "-M", "any")


@pytest.mark.parametrize("bad, words", [("gone.json", "No such file"), ("cut.json", "line 1")])
def test_a_bad_layer_is_named_wherever_it_lies(machine, bad, words):
    write("good.json", [metric("m", "r1")])
    write("cut.json", "[{")
    for paths in ("good.json", bad), (bad, "good.json"):
        by_rep = rep(recorded(r1=1), *layers(*paths), "-M", "m", status=1).stderr
        for said in refusal(*layers(*paths), "-M", "m"), by_rep:
            assert bad in said and words in said and "good.json" not in said


def test_events_come_from_a_layer_else_the_variable_else_perf(machine, monkeypatch):
    write("m.json", [metric("m", "a.x")])
    write("listing", [{"EventName": "a.x", "Encoding": "cpu/event=1/"}])
    write("default/all.json", [event("a.x", 2)])
    write("given/all.json", [event("a.x", 3)])
    assert configs("--tables", "m.json", "-M", "m") == [1]
    os.unlink("asked")
    monkeypatch.setenv("RECREP_TABLES", "default")
    assert configs("--tables", "m.json", "-M", "m") == [2]
    assert configs(*layers("m.json", "given"), "-M", "m") == [3]
    assert not os.path.exists("asked")
    monkeypatch.setenv("RECREP_TABLES", "m.json")
    assert configs("-M", "m") == [1]


def test_rep_lays_a_file_over_the_variable(monkeypatch):
    write("default/all.json", [metric("inner", "2 * a"), metric("m", "0")])
    monkeypatch.setenv("RECREP_TABLES", "default")
    write("m.json", [metric("m", "inner + 1")])
    assert metrics(recorded(a=3), "--tables", "m.json", "-M", "m") == {"m": 7}


def test_a_bad_variable_matters_only_for_a_name_that_is_missing(machine, monkeypatch):
    monkeypatch.setenv("RECREP_TABLES", "gone")
    write("m.json", [metric("plain", "r1"), metric("vendors", "a.x")])
    assert configs("--tables", "m.json", "-M", "plain") == [1]
    assert "RECREP_TABLES: " in refusal("--tables", "m.json", "-M", "vendors")


def test_perfs_metrics_serve_only_for_what_a_file_lacks(machine):
    theirs = [metric("Instructions", "r7"), metric("top", "r8", MetricGroup="G;TopdownL1")]
    write("listing", theirs + [metric("own", "r9")])
    write("m.json", [metric("own", "instructions", MetricGroup="G"), metric("more", "top + r2")])
    assert configs("--tables", "m.json", "-M", "G") == [1] and not os.path.exists("asked")
    assert configs("--tables", "m.json", "-M", "top,own") == [1, 8]
    assert configs("--tables", "m.json", "-M", "more") == [2, 8]
    assert configs("--tables", "m.json", "--topdown") == [8]
    assert dry_run("--tables", "m.json", "-M", "all")["metrics"] == ["own", "more"]


@pytest.mark.parametrize(
    "entry, flags, words",
    [
        (metric("m", "a.x"), ["-M", "m"], "not in t.json, and the installed perf does not list it"),
        (event("a.x", 1), ["-M", "m"], "there are only events in t.json"),
        (metric("m", "r1"), ["--topdown"], "no top-down metrics for CPU X in t.json"),
    ],
)
def test_what_given_tables_lack_is_named(machine, entry, flags, words):
    said = refusal("--tables", write("t.json", [entry]), "--cpuid", "X", *flags)
    assert words in said and "give --tables" not in said


def test_a_retirement_latency_is_not_counted_in_its_stead(machine):
    write("t.json", [event("a.x", 1), metric("m", "a.x * cpu@a.x@R")])
    assert "retirement latency" in refusal("--tables", "t.json", "-M", "m")


def test_a_file_finds_the_shared_entries_of_an_earlier_layer_or_of_its_own_tree(machine):
    write("x86/mapfile.csv", "GenuineIntel-6-55,v1,model,core\n")
    write("x86/shared.json", [metric("m", "r5")])
    write("x86/model/events.json", [event("a.x", 1)])
    for path in "alone.json", "x86/other/metrics.json":
        write(path, [{"ArchStdEvent": "m"}])
    assert configs(*layers("x86", "alone.json"), "--cpuid", SKX, "-M", "m") == [5]
    assert configs("--tables", "x86/other/metrics.json", "-M", "m") == [5]
    assert "in an earlier --tables" in refusal("--tables", "alone.json", "-M", "m")


@pytest.mark.parametrize(
    "content, words",
    [
        ({"events": {"A": {"code": "0x1"}}, "metrics": {"m": {"formula": "A"}}}, "events, metrics"),
        ({"Metrics": [{"MetricName": "m", "Formula": "a / b"}]}, "its keys are Metrics"),
        ([{"name": "m", "expression": "[a] / [b]"}], "its keys are name, expression"),
        ([1, 2], "no events or metrics"),
        ("SHORT Branches\n\nEVENTSET\nPMC0 BR_INST_RETIRED_ALL_BRANCHES\n", "it is not JSON"),
        ("<!DOCTYPE html>\n", "it is not JSON"),
    ],
)
def test_a_file_of_another_tool_is_told_what_is_read(machine, content, words):
    write("good.json", [metric("m", "r1")])
    flags = *layers("good.json", write("other.json", content)), "-M", "m"
    for said in refusal(*flags), rep(recorded(r1=1), *flags, status=1).stderr:
        assert "other.json" in said and words in said and "Intel's own" not in said
        assert "MetricName and MetricExpr" in said


def intel_metric(name, formula, events, constants=None, **fields):
    def aliases(names):
        return [{"Name": name, "Alias": alias} for alias, name in names.items()]

    own = {"Events": aliases(events), "Constants": aliases(constants or {}), "Formula": formula}
    return {"MetricName": name, "LegacyName": f"metric_{name}(%)", "Level": 1} | own | fields


def intel_share(name, formula, events, constants=None, **fields):
    return intel_metric(
        name, formula, events, constants, Category="TMA", UnitOfMeasure="percent", **fields
    )


def write_intel(*entries, path="intel.json"):
    return write(path, {"Header": {}, "Metrics": entries})


def write_perfmon(role=""):
    """A repository in Intel's layout, whose top-down metrics are only in Intel's own format."""
    write(
        "perfmon/mapfile.csv",
        "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n"
        "GenuineIntel-6-55,V1,/M/events/m_core.json,core,,,\n"
        f"GenuineIntel-6-55,V1,/M/metrics/m_metrics.json,metrics,,,{role}\n",
    )
    codes = {"CLKS": 1, "CLKS_ANY": 2, "EMPTY": 3, "DONE": 4, "LATE": 5}
    write("perfmon/M/events/m_core.json", {"Events": [event(*pair) for pair in codes.items()]})
    write("perfmon/M/metrics/perf/m_metrics_perf.json", [metric("cpi", "cpu@CLKS@ / DONE")])

    def share(name, counted, **fields):
        formula = "100 * a / ( 4 * ( b / 2 if smt_on else c ) )"
        events = {"a": counted, "b": "CLKS_ANY", "c": "CLKS"}
        return intel_share(name, formula, events, {"smt_on": "HYPERTHREADING_ON"}, **fields)

    inputs = {"a": "metric_Fetch_Latency(%)", "b": "metric_Frontend_Bound(%)"}
    threshold = {
        "ThresholdMetrics": [{"Alias": alias, "Value": name} for alias, name in inputs.items()],
        "Formula": "a > 10 && b > 15",
    }
    write_intel(
        intel_metric("cpi", "0", {}),
        intel_metric("Bottleneck_All", "100 * a", {"a": "CLKS"}, Category="TMA"),
        share("Frontend_Bound", "EMPTY"),
        share(
            "Fetch_Latency", "LATE", Level=2, ParentCategory="Frontend_Bound", Threshold=threshold
        ),
        share("Retiring ", " DONE", Level="1"),
        share("Info_Share", "DONE"),
        intel_metric("slip", "a", {"a": ""}),
        path="perfmon/M/metrics/m_metrics.json",
    )
    return "--tables", "perfmon"


def test_topdown_is_planned_from_intels_repository(machine):
    flags = *write_perfmon(), "--cpuid", SKX
    assert dry_run(*flags, "--topdown")["metrics"] == ["tma_frontend_bound", "tma_retiring"]
    assert set(configs(*flags, "--topdown")) == {1, 3, 4}
    assert set(configs(*flags, "--topdown", "--td-level", 2)) == {1, 3, 4, 5}
    assert dry_run(*flags, "-M", "Frontend_Bound")["metrics"] == ["tma_frontend_bound"]
    assert configs(*flags, "-M", "cpi") == [1, 4]


@pytest.mark.parametrize("smt_on, slots", [(0, 400), (1, 200)])
def test_topdown_is_evaluated_from_intels_repository(smt_on, slots):
    recorded({"smt_on": smt_on}, CLKS=100, CLKS_ANY=100, EMPTY=50, DONE=100, LATE=25)
    flags = *write_perfmon(), "--topdown"
    assert metrics(*flags) == {
        "tma_frontend_bound": 100 * 50 / slots,
        "tma_fetch_latency": 100 * 25 / slots,
        "tma_retiring": 100 * 100 / slots,
    }
    (marked,) = [line for line in rep(*flags).stdout.splitlines() if "bottleneck" in line]
    assert "tma_fetch_latency" in marked
    assert ("threshold" in rep(*write_perfmon(), "-M", "Fetch_Latency").stdout) == smt_on
    write("own.json", [metric("rest", "1 - tma_retiring")])
    assert metrics(*layers("perfmon", "own.json"), "-M", "rest") == {"rest": 1 - 100 / slots}


def test_intels_bottleneck_costs_are_not_shares_of_the_tree(machine):
    names = {"tma_retiring": "r1", "tma_bottleneck_big_code": "100 * r2"}
    write("t.json", [metric(*pair, MetricGroup="TopdownL1") for pair in names.items()])
    assert dry_run("--tables", "t.json", "--topdown")["metrics"] == ["tma_retiring"]


def test_intels_metrics_for_one_core_type_stay_on_it(machine):
    write_hybrid()
    flags = *write_perfmon(role="Core"), "--cpuid", SKX, "--topdown", "-M", "cpi"
    assert set(planned(*flags, fields=["pmu"])) == {("cpu_core",)}


def test_a_partial_copy_of_intels_repository_names_the_file_that_it_lacks(machine):
    flags = *write_perfmon(), "--cpuid", SKX
    os.unlink("perfmon/M/metrics/m_metrics.json")
    said = refusal(*flags, "--topdown")
    assert "perfmon/M/metrics/m_metrics.json" in said and "give --tables" not in said
    os.unlink("perfmon/M/events/m_core.json")
    assert "perfmon/M/events/m_core.json" in refusal(*flags, "-M", "cpi")


@pytest.mark.parametrize(
    "name, encoding",
    [
        ("A.X:c3:e1", ("0x3040201", "0x0", "uk")),
        ("A.X:i1:u0x80", ("0x808001", "0x0", "uk")),
        ("A.X:SUP", ("0x201", "0x0", "k")),
        ("A.X:c1:USER", ("0x1000201", "0x0", "u")),
        ("A.X:perf_metrics", ("0x201", "0x0", "uk")),
        ("A.X:ocr_msr_val=0x103b800002", ("0x201", "0x103b800002", "uk")),
        ("PERF_METRICS.FETCH_LATENCY", ("0x8600", "0x0", "uk")),
        ("UNC_CHA_X:c2", ("0x2000035", "0x0", "uk")),
        ("UNC_CHA_X:filter1=0x40433", ("0x35", "0x4043300000000", "uk")),
    ],
)
def test_intels_suffixes_set_their_bits(machine, name, encoding):
    core = {
        "format": {"inv": "config:23", "offcore_rsp": "config1:0-63"},
        "events": {"topdown-fetch-lat": "event=0,umask=0x86"},
    }
    cha = {"type": 9, "cpumask": "0", "format": {"event": "config:0-7", "thresh": "config:24-31"}}
    write_sysfs({"cpu": core, "uncore_cha_0": cha})
    write("events.json", [event("A.X", 1, UMask="2"), event("UNC_CHA_X", 0x35, Unit="CHA")])
    flags = *layers("events.json", write_intel(intel_metric("m", "a", {"a": name}))), "-M", "m"
    assert planned("-a", *flags, fields=["config", "config1", "levels"]) == [encoding]


@pytest.mark.parametrize(
    "formula, events, words",
    [
        ("a", {"a": "A.X:retire_latency"}, "no term 'retire_latency'"),
        ("a[0]", {"a": "A.X"}, "expected an operator"),
        ("a", {"a": ""}, "needs a Name and an Alias"),
        ("a", {"a": "A" * 999}, "limit of 200"),
        ("+".join("a" * 99999), {"a": "A" * 200}, "limit of 65536"),
    ],
    ids=["suffix", "index", "no name", "long name", "long formula"],
)
def test_an_intel_formula_that_cannot_be_had_says_why(machine, formula, events, words):
    write("events.json", [event("A.X", 1)])
    path = write_intel(intel_metric("m", formula, events))
    assert words in refusal(*layers("events.json", path), "-M", "m")


def test_intels_constants_have_their_values():
    made = Recording(made_up.topology(sockets=2, cores=3), {"tsc_hz": 5 * S, "smt_on": 1})
    for unit in range(4):
        ticks = made.event("UNC_CHA_T", pmu=f"uncore_cha_{unit}", flags=made_up.UNCORE, family=0)
        for cpu in 0, 3:
            made.series(ticks, {2 * S: (70, 2 * S, 2 * S)}, cpu=cpu)
    values = {
        "SOCKET_COUNT": 2,
        "CORES_PER_SOCKET": 3,
        "CHAS_PER_SOCKET": 4,
        "THREADS_PER_CORE": 2,
        "system.sockets[0].cpus.count * system.socket_count": 6,
        "DURATIONTIMEINMILLISECONDS": 2000,
        "SYSTEM_TSC_FREQ": 5 * S,
        "20": 20,
        "TXN": 11,
    }
    path = write_intel(
        *(
            intel_metric(f"c{n}", "0 * a + b", {"a": "UNC_CHA_T"}, {"b": name})
            for n, name in enumerate(values)
        ),
        intel_metric("rate", "a / DURATIONTIMEINSECONDS if a > = 1e1 else 0", {"a": "UNC_CHA_T"}),
        intel_metric("one", "a", {"a": "UNC_CHA_T:one_unit"}),
        intel_metric("Ticks", "a", {}, {"a": "SYSTEM_TSC_FREQ"}, Category="TMA"),
    )
    found = metrics(made.write(), "--tables", path, "-M", "all", "--const", "TXN=11")
    assert [found[f"c{n}"] for n in range(len(values))] == list(values.values())
    assert (found["rate"], found["one"], found["tma_ticks"]) == (8 * 70 / 2, 70, 10 * S)


@needs_shared
def test_a_lone_file_for_one_core_type_goes_where_intels_mapfile_puts_it(machine):
    write_hybrid()
    pmus = {"Core": "cpu_core", "Atom": "cpu_atom", "LowPower_Atom": "cpu_lowpower"}
    with open(PERFMON / "mapfile.csv") as mapfile:
        roles = {row["Filename"]: row["Core Role Name"] for row in csv.DictReader(mapfile)}
    roles = {Path(name).name: role for name, role in roles.items() if role}
    assert len(roles) > 10
    for name, role in roles.items():
        write(name, {"Events": [event("a.x", 1)]})
        found = planned("--tables", name, "--cpuid", ADL, "-e", "a.x", fields=["pmu"])
        assert found == [(pmus[role],)], name


def server(model):
    """The shared sysfs tree, with the other PMUs that Intel's metrics use."""
    sysfs = unpack(SHARED / f"data/encodings/made-up-sysfs-{model}.tar.gz")
    terms = {
        "event": "config:0-7",
        "umask": "config:8-15,32-63",
        "ch_mask": "config:36-47",
        "fc_mask": "config:48-50",
        "occ_sel": "config:14-15",
    }
    pmus = {
        f"uncore_{unit}": {"type": 200 + n, "cpumask": "0", "format": terms}
        for n, unit in enumerate(["cha_0", "cha_1", "iio_0", "m2m_0", "pcu", "upi_0"])
    }
    msr = {"type": 199, "format": {"event": "config:0-63"}, "events": {"tsc": "event=0"}}
    return write_sysfs(pmus | {"msr": msr}, sysfs, cpus=2)


each_server = pytest.mark.parametrize(
    "model, cpuid, path",
    [("skylakex", SKX, SKX_METRICS), ("sapphirerapids", SPR, SPR_METRICS)],
    ids=["skx", "spr"],
)


@needs_shared
@needs_program("perf")
@needs(os.uname().machine == "x86_64", "a perf that has Intel's tables")
def test_intels_metric_file_takes_its_events_from_the_installed_perf():
    sysfs = unpack(SHARED / "data/encodings/made-up-sysfs-skylakex.tar.gz")
    flags = "--tables", SKX_METRICS, "--cpuid", SKX, "-M", "cpi"
    assert configs(*flags, sysfs=sysfs) == [0x3C, 0xC0]


@needs_shared
@each_server
def test_every_metric_of_intels_file_is_planned(model, cpuid, path):
    names = {entry["MetricName"] for entry in json.loads(path.read_text())}
    flags = "--cpuid", cpuid, "-M", ",".join(names)
    sysfs = server(model)
    for paths in [TABLES, path], [path, TABLES], [PERFMON]:
        assert set(dry_run(*layers(*paths), *flags, sysfs=sysfs)["metrics"]) == names


@needs_shared
@each_server
def test_every_metric_of_intels_file_has_the_value_that_another_evaluator_gives(model, cpuid, path):
    entries, rng = json.loads(path.read_text()), random.Random(1)
    values = {"duration_time": 2, "#num_cores": 4, "#num_packages": 2, "#SYSTEM_TSC_FREQ": 2 * S}
    made = Recording(made_up.topology(sockets=2), {"cpuid": cpuid, "tsc_hz": 2 * S})
    for name in sorted({n for entry in entries for n in names_in(entry["MetricExpr"])} - {*values}):
        values[name] = rng.randrange(10**5, 10**7)
        made.series(made.event(name), {2 * S: (values[name], S, S)})
    expected = {
        entry["MetricName"]: float(re.match(r"\d+", entry.get("ScaleUnit", "1"))[0])
        * evaluate(entry["MetricExpr"], lambda function, name: 1 if function else values[name])
        for entry in entries
    }
    for paths in [path], [TABLES, path], [PERFMON]:
        found = metrics(made.write(), *layers(*paths), "-M", ",".join(expected))
        assert found == pytest.approx(expected, rel=1e-12)


@needs_shared
@each_server
def test_the_shared_part_of_intels_repository_says_where_topdown_is(model, cpuid, path):
    flags = "--dry-run", "--sysfs", server(model), "--cpuid", cpuid, "--topdown"
    said = rec(*flags, "--tables", PERFMON, status=125).stderr
    assert f"/metrics/{model}_metrics.json" in said and "give --tables" not in said
    assert "tma_retiring" in json.loads(rec(*flags, *layers(TABLES, PERFMON)).stdout)["metrics"]


@needs_shared
def test_aperfs_file_is_told_what_is_read(machine):
    said = refusal("--tables", SHARED / "data/real-runs/aperf-graviton2/pmu_config.json", "-M", "m")
    assert "its keys are name, nrs, drs, scale" in said and "MetricName and MetricExpr" in said
