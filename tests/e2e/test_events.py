"""From what is typed to what would be opened, on machines that we lack; and probes, for real."""
import csv
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    SHARED,
    alone,
    counts,
    name_of,
    needs,
    needs_program,
    needs_root,
    needs_shared,
    rec,
    recording,
    rep,
    rows,
    run,
    sql,
    wait_for,
)
from machines import (
    INTEL,
    TABLES,
    dry_run,
    groups,
    planned,
    rec_on_made_up_pmus,
    unpack,
    write_sysfs,
)
from made_up import Recording, S

IMC = {
    "cpumask": "0,2",
    "format": INTEL,
    "events": {
        "reads": "event=4,umask=3",
        "reads.scale": "6.103515625e-5",
        "reads.unit": "MiB",
        "writes": "event=4,umask=12",
    },
}
TOPDOWN = {
    "slots": "event=0,umask=4",
    "topdown-retiring": "event=0,umask=0x80",
    "topdown-bad-spec": "event=0,umask=0x81",
}
SERVER = {
    "cpu": {
        "type": 4,
        "format": INTEL | {"event": "config:0-7,32-35"},
        "events": TOPDOWN | {"loads": "event=0xcd,umask=1,ldlat=3", "open": "event=1,umask=?"},
    },
    "uncore_imc_0": IMC | {"type": 20},
    "uncore_imc_1": IMC | {"type": 21},
    "uncore_imc_10": IMC | {"type": 22},
    "uncore_imc_free_running_0": IMC | {"type": 23},
    "power": {
        "type": 30,
        "cpumask": "0,2",
        "format": INTEL,
        "events": {"temp": "event=2", "temp.snapshot": 1, "temp.per-pkg": 1},
    },
}
HYBRID = {
    "cpu_atom": {"type": 8, "cpus": "2-3", "format": INTEL},
    "cpu_core": {"type": 4, "cpus": "0-1", "format": INTEL},
}


@pytest.mark.parametrize(
    "text, kind, config, config1, levels",
    [
        ("cpu-cycles:u", 0, 0, 0, "u"),
        ("Branch-Misses:k", 0, 5, 0, "k"),
        ("cs", 1, 3, 0, "uk"),
        ("L1-dcache-load-misses", 3, 0x10000, 0, "uk"),
        ("dTLB-stores", 3, 0x103, 0, "uk"),
        ("l2-miss-prefetch", 3, 0x10202, 0, "uk"),
        ("r1a8:upp", 4, 0x1A8, 0, "u"),
        ("cpu/r0x1a8/", 4, 0x1A8, 0, "uk"),
        ("cpu/event=0x123,umask=4,edge/k", 4, 0x100040423, 0, "k"),
        ("cpu/loads/", 4, 0x1CD, 3, "uk"),
        ("cpu/ldlat=48,LOADS,period=100/", 4, 0x1CD, 48, "uk"),
        ("loads/cmask=2/u", 4, 0x20001CD, 3, "u"),
        ("cpu/open,umask=7/", 4, 0x701, 0, "uk"),
        ("cpu/config=5,config1=6/", 4, 5, 6, "uk"),
        ("cpu/instructions/", 0, 1, 0, "uk"),
        ("mem:0x1000/8:w:u", 5, 0, 0x1000, "u"),
        ("mem:0x1000", 5, 0, 0x1000, "uk"),
    ],
)
def test_an_event_is_encoded(text, kind, config, config1, levels):
    write_sysfs(SERVER)
    assert planned("-e", text, fields=("name", "type", "config", "config1", "levels")) == [
        (text, kind, hex(config), hex(config1), levels)
    ]


@pytest.mark.parametrize(
    "text, words",
    [
        ("cpu/umask=256/", "does not fit"),
        ("cpu/open/", "needs a value"),
        ("iTLB-stores", "unknown event"),
        ("cpu/event=1", "closing '/'"),
        ("uncore_imx/reads/", "no PMU"),
        ("lods", "did you mean loads?"),
    ],
)
def test_a_wrong_event_is_refused(text, words):
    write_sysfs(SERVER)
    assert words in rec("--dry-run", "--sysfs", "sys", "-e", text, status=125).stderr


# What Linux's Intel driver shows in sysfs, and the other spellings that perf takes.
ARCHITECTURAL = {
    "cpu-cycles": (0x3C, "cycles"),
    "instructions": (0xC0, "INSTRUCTIONS"),
    "cache-references": (0x4F2E, "Cache-References"),
    "cache-misses": (0x412E, "event=cache-misses"),
    "branch-instructions": (0xC4, "Branches"),
    "branch-misses": (0xC5, "branch-misses"),
    "bus-cycles": (0x13C, "bus-cycles"),
    "stalled-cycles-frontend": (0x10E, "idle-cycles-frontend"),
    "stalled-cycles-backend": (0x1B1, "idle-cycles-backend"),
    "ref-cycles": (0x300, "ref-cycles"),
}
GENERIC_NUMBERS = {"cycles": 0, "Branches": 4, "idle-cycles-frontend": 7, "idle-cycles-backend": 8}
WITH_GENERIC = {
    "format": INTEL | {"any": "config:21"},
    "events": {
        name: f"event={code & 0xFF},umask={code >> 8}" for name, (code, _) in ARCHITECTURAL.items()
    },
}


@pytest.mark.parametrize("pmus", [{"cpu": {"type": 4}}, HYBRID], ids=["plain", "hybrid"])
def test_a_generic_name_on_a_named_pmu_is_its_alias(pmus):
    write_sysfs({name: own | WITH_GENERIC for name, own in pmus.items()})
    for pmu, own in pmus.items():
        expected = {
            f"{pmu}/{text}/": (own["type"], hex(code | bits))
            for name, (code, other) in ARCHITECTURAL.items()
            for word in (name, other)
            for text, bits in [(word, 0), (f"{word},any=1", 1 << 21), (f"edge,{word}", 1 << 18)]
        }
        if len(pmus) > 1:
            # There, as in perf, a lone name that sysfs lacks stays generic.
            for name, number in GENERIC_NUMBERS.items():
                expected[f"{pmu}/{name}/"] = (0, hex(own["type"] << 32 | number))
        found = planned("-e", ",".join(expected), fields=("type", "config"))
        assert found == list(expected.values())


@pytest.mark.parametrize("name", ["cycles", "L1-dcache-load-misses"])
@pytest.mark.parametrize("term", ["cmask=1", "edge", "ldlat=3", "config=5", "r3c"])
def test_terms_are_refused_on_a_generic_event_that_sysfs_does_not_encode(name, term):
    write_sysfs(HYBRID)
    refusal = rec("--dry-run", "--sysfs", "sys", "-e", f"cpu_atom/{name},{term}/", status=125)
    assert f"how cpu_atom encodes {name}, so '{term.split('=')[0]}'" in refusal.stderr


def test_without_an_alias_a_generic_event_takes_the_terms_that_apply():
    arm = {"type": 8, "cpus": "0-3", "format": {"event": "config:0-15", "long": "config1:0"}}
    write_sysfs({"armv8_pmuv3_0": arm})
    assert planned(
        "-e", "armv8_pmuv3_0/branches,long,name=b/", fields=("name", "type", "config", "config1")
    ) == [("b", 0, "0x4", "0x1")]


@needs_root
def test_rep_knows_a_generic_event_that_was_renamed_but_not_one_that_was_altered():
    write_sysfs({"cpu": {"type": 4} | WITH_GENERIC})
    rec_on_made_up_pmus("-e", "cpu/cycles,name=a/,cpu/instructions,edge,name=b/", "true")
    rep("--metric", "m=cycles")
    assert "lacks" in rep("--metric", "m=instructions", status=1).stderr


def test_names_wildcards_and_what_sysfs_says_of_an_alias():
    write_sysfs(SERVER)
    assert planned("-e", "cpu/event=1,name='a,b:c'/") == [("a,b:c", "cpu", "0x1")]
    assert planned("-e", "imc/reads/", fields=("pmu", "cpus", "unit", "scale")) == [
        (f"uncore_imc_{n}", [0, 2], "MiB", 2**-14) for n in (0, 1, 10)
    ]
    assert planned("-e", "uncore_imc_1/reads/", fields=["pmu"]) == [("uncore_imc_1",)]
    assert len(planned("-e", "uncore_imc*/reads/")) == len(planned("-e", "reads")) == 4
    assert planned("-e", "temp", fields=("per_pkg", "snapshot")) == [(True, True)]


def test_quotes_that_a_script_left_in_are_no_part_of_a_name():
    write_sysfs(SERVER)
    assert groups("-e", "'{faults,cs}'", "-e", '"cycles u, cpu / loads / k"') == [
        ["faults", "cs"],
        ["cycles:u"],
        ["cpu/ loads /k"],
    ]


def test_groups():
    write_sysfs(SERVER)
    assert groups("-e", " cs, g{cycles,faults}:u ,instructions") == [
        ["cs"],
        ["cycles", "faults"],
        ["instructions"],
    ]
    assert planned("-e", "{cycles:k,faults}:uW", fields=("levels", "weak")) == [
        ("uk", True),
        ("u", True),
    ]
    assert groups("-e", "{imc/reads/,imc/writes/}") == [["imc/reads/", "imc/writes/"]] * 3
    assert groups("-e", "topdown-retiring,cs,topdown-bad-spec") == [
        ["slots", "topdown-retiring", "topdown-bad-spec"],
        ["cs"],
    ]
    assert groups("-e", "{topdown-retiring,cycles,slots}") == [
        ["slots", "topdown-retiring", "cycles"]
    ]
    assert [len(planned(flag)) for flag in ("-d", "-dd", "-ddd")] == [12, 18, 20]


def test_a_hybrid_machine_gets_an_event_for_each_core_type():
    write_sysfs(HYBRID)
    fields = "pmu", "type", "config", "cpus"
    assert planned("-e", "instructions", fields=fields) == [
        ("cpu_core", 0, hex(4 << 32 | 1), [0, 1]),
        ("cpu_atom", 0, hex(8 << 32 | 1), [2, 3]),
    ]
    assert planned("-e", "r3c", "--cputype", "atom", fields=fields) == [
        ("cpu_atom", 8, "0x3c", [2, 3])
    ]
    assert groups("-e", "{cycles,cs,instructions}") == [
        ["cycles", "instructions"],
        ["cycles", "instructions"],
        ["cs"],
    ]


CPUIDS = {
    "skylakex": "GenuineIntel-6-55-4",
    "sapphirerapids": "GenuineIntel-6-8F-8",
    "alderlake": "GenuineIntel-6-97-2",
    "amdzen4": "AuthenticAMD-25-11-1",
}


def encodings(model, *flags, skip=lambda row: False):
    """Pairs of what perf computed and what we plan, as (type, config, config1)."""
    with open(SHARED / f"data/encodings/{model}.tsv") as file:
        expected = [row for row in csv.DictReader(file, delimiter="\t") if not skip(row)]
    sysfs = unpack(SHARED / f"data/encodings/made-up-sysfs-{model}.tar.gz")
    events = [word for row in expected for word in ("-e", f"{row['pmu']}/{row['name']}/")]
    ours = {
        name: rest
        for name, *rest in reversed(
            planned(
                *flags,
                "--cpuid",
                CPUIDS[model],
                *events,
                sysfs=sysfs,
                fields=("name", "type", "config", "config1"),
            )
        )
    }
    return {
        row["name"] + row["pmu"]: [int(row["type"]), row["config"], row["config1"]]
        for row in expected
    }, {row["name"] + row["pmu"]: ours[f"{row['pmu']}/{row['name']}/"] for row in expected}


@needs_shared
@pytest.mark.parametrize("model", CPUIDS)
def test_every_encoding_is_perfs(model):
    theirs, ours = encodings(model, "--tables", TABLES)
    assert ours == theirs and len(ours) > 300


@needs_shared
@pytest.mark.parametrize("model, folder", [("skylakex", "SKX"), ("sapphirerapids", "SPR")])
def test_intels_own_tables_give_the_same_encodings(model, folder):
    tables = SHARED / "data/intel-perfmon"
    events = [
        event
        for path in (tables / folder / "events").glob("*.json")
        for event in json.loads(path.read_text())["Events"]
    ]
    known = {event["EventName"] for event in events if event.get("CounterType") != "FREERUN"}
    theirs, ours = encodings(model, "--tables", tables, skip=lambda row: row["name"] not in known)
    assert ours == theirs and len(ours) > 20


@needs_shared
def test_intels_extended_umask_is_not_dropped():
    write_sysfs(
        {
            "uncore_cha_0": {
                "type": 9,
                "cpumask": "0",
                "format": {"event": "config:0-7", "umask": "config:8-15,32-63"},
            }
        }
    )
    for tables in TABLES, SHARED / "data/intel-perfmon":
        found = planned(
            "--tables",
            tables,
            "--cpuid",
            CPUIDS["sapphirerapids"],
            "-e",
            "UNC_CHA_TOR_INSERTS.IA_MISS_DRD",
            fields=["config"],
        )
        assert found == [("0xc817fe00000135",)]


@needs_shared
@pytest.mark.parametrize(
    "listing",
    ["skylakex-perf-6.1-details.txt", "skylakex-perf-6.12.json", "skylakex-perf-7.2.json"],
)
def test_an_installed_perf_serves_as_tables(listing, monkeypatch):
    text = gzip.decompress((SHARED / f"data/encodings/perf-list/{listing}.gz").read_bytes())
    Path("listing").write_bytes(text)
    refusal = '[ "$2" = -j ] && exit 129' if "details" in listing else ""
    Path("perf").write_text(f"#!/bin/sh\n{refusal}\ncat listing\n")
    Path("perf").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    listed = set(re.findall(r"[\w.]+", text.decode()))

    def skip(row):
        # For these, the text form sends us to ask the real perf; the next test covers that.
        is_wide = "details" in listing and "OFFCORE_RESPONSE" in row["name"]
        return is_wide or row["name"].lower() not in listed or row["perf_6.1"] != "same"

    theirs, ours = encodings("skylakex", skip=skip)
    assert ours == theirs and len(ours) > 700
    assert (
        "tma_retiring"
        in dry_run(
            "--cpuid",
            CPUIDS["skylakex"],
            "-M",
            "TopdownL1",
            sysfs="unpacked/made-up-sysfs-skylakex",
        )["metrics"]
    )


@needs_shared
@needs_program("perf")
@needs(os.uname().machine == "x86_64", "a perf that has Intel's tables")
def test_the_perf_that_is_installed_here_serves_too_even_for_terms_past_32_bits():
    wanted = "L1D.REPLACEMENT", "OFFCORE_RESPONSE.DEMAND_RFO.L3_MISS.REMOTE_HITM"
    theirs, ours = encodings("skylakex", skip=lambda row: row["name"] not in wanted)
    assert ours == theirs and len(ours) == 2


@needs_shared
def test_list_shows_events_and_metrics_that_match():
    sysfs = unpack(SHARED / "data/encodings/made-up-sysfs-skylakex.tar.gz")
    lines = rec(
        "--list", "*dram*", "--tables", TABLES, "--cpuid", CPUIDS["skylakex"], "--sysfs", sysfs
    ).stdout.splitlines()
    assert all("dram" in line.split()[0].lower() for line in lines)
    assert any("[core]" in line for line in lines) and any("[metric" in line for line in lines)


def sets_in_lstopo(text):
    """Maps Package, Core, L3Cache, Cluster and NUMANode to their sets of CPUs."""
    found, ancestors = {}, []
    for indent, kind in (
        (len(m[1]), m[2])
        for m in re.finditer(
            r"^( +)(?:Group\()?(PU L#\d+ \(P#\d+|\w+)\)? ",
            re.sub(r"(PU L#\d+ \(P#\d+)\)", r"\1 ", text.split("depth 0")[0]),
            re.M,
        )
    ):
        ancestors = [entry for entry in ancestors if entry[0] < indent]
        if kind.startswith("PU"):
            for _, _, cpus in ancestors:
                cpus.add(int(kind.rpartition("#")[2]))
        elif kind == "NUMANode":
            # A node hangs beside the CPUs that it serves.
            found.setdefault(kind, []).append(
                [cpus for _, name, cpus in ancestors if name != "MemCache"][-1]
            )
        else:
            ancestors.append((indent, kind, set()))
            found.setdefault(kind, []).append(ancestors[-1][2])
    return found


def expected_sets(archive):
    (path,) = archive.parent.glob(archive.name.replace(".tar.gz", ".expected-*"))
    text = path.read_text()
    if "lstopo" in path.name:
        names = {
            "socket": "Package",
            "core": "Core",
            "cache": "L3Cache",
            "node": "NUMANode",
            "cluster": "Cluster",
        }
        return {
            key: sets_in_lstopo(text)[name]
            for key, name in names.items()
            if name in sets_in_lstopo(text)
        }
    table = [line.split(",") for line in re.findall(r"^\d+,.*", text.split("# CPU,")[1], re.M)]
    return {
        key: [{int(r[0]) for r in table if r[n] == value} for value in {r[n] for r in table}]
        for key, n in dict(core=1, socket=2, node=3, cache=8).items()
    }


@needs_shared
@pytest.mark.parametrize("archive", sorted((SHARED / "data/sysfs").glob("*.tar.gz")), ids=name_of)
def test_real_topologies_group_as_hwloc_and_lscpu_say(archive):
    topology = {
        cpu.pop("cpu"): cpu
        for cpu in dry_run("-e", "cs", sysfs=unpack(archive) / "sys")["topology"]
    }
    for cpu in topology.values():
        cpu.update(zip(["l1", "l2", "l3", "l4"], cpu.pop("caches")))
    made = Recording([topology.get(n, dict(online=0)) for n in range(max(topology) + 1)])
    for number in topology:
        made.series(made.event(str(number)), (1, S, S), cpu=number)
    sets = expected_sets(archive)
    assert "core" in sets
    for key, expected in sets.items():
        places = {}
        for row in rows(made.write(), f"--per-{key}"):
            if row[key] is not None:
                places.setdefault(
                    tuple(
                        row.get(k) for k in ("socket", "die", "cluster", "cache", "core", "node")
                    ),
                    [],
                ).append(int(row["name"]))
        ours = sorted(map(sorted, places.values()))
        if key == "cluster":
            # hwloc leaves out a cluster that is no more than one core or cache.
            assert all(sorted(cpus) in ours for cpus in expected)
        else:
            assert ours == sorted(sorted(cpus) for cpus in expected if cpus), key


def probes_in_the_kernel():
    return run(
        "unshare", "-m", "sh", "-c", "mount -t tracefs none /mnt && cat /mnt/uprobe_events"
    ).stdout


WORKLOADS = BUILD / "tests/workloads"
needs_probes = needs(
    (WORKLOADS / "calls-pie").exists() and Path("/sys/bus/event_source/devices/uprobe").exists(),
    "uprobes and sys/sdt.h",
)


@alone
@needs_root
@needs_probes
@pytest.mark.parametrize("program", ["calls-pie", "calls-fixed"])
def test_probes_count_known_calls_and_leave_nothing(program):
    app = shutil.copy(WORKLOADS / program, "my app")
    events = [
        f"uprobe:./{app}:parse",
        f"uretprobe:./{app}:parse",
        f"uprobe:{WORKLOADS}/libcalls.so:in_library",
        f"usdt:./{app}:demo:tick",
    ]
    before = probes_in_the_kernel()
    rec("-e", ",".join(events), f"./{app}", 1000, env=os.environ | {"LD_LIBRARY_PATH": WORKLOADS})
    assert counts() == dict(zip(events, [1000, 1000, 2000, 3000]))
    assert [row["count"] for row in rows("--per-process", "-e", events[0])] == [500, 500]
    assert sql("select build_id from recordings") == [
        (re.search(r"Build ID: (\w+)", run("readelf", "-n", app).stdout)[1],)
    ]
    assert probes_in_the_kernel() == before
    with recording("-e", events[0], "known", "wait", 1) as recorder:
        assert probes_in_the_kernel() != before
        recorder.kill()
        wait_for(lambda: probes_in_the_kernel() == before)


@needs_probes
def test_a_probe_that_is_not_there_gets_suggestions():
    app = WORKLOADS / "calls-pie"
    assert "did you mean parse?" in rec("-e", f"uprobe:{app}:prase", "true", status=125).stderr
    assert (
        "did you mean demo:tick?" in rec("-e", f"usdt:{app}:demo:tock", "true", status=125).stderr
    )
    assert "not an ELF" in rec("-e", f"uprobe:{__file__}:f", "true", status=125).stderr


@needs_root
@needs_program("gcc")
def test_a_semaphore_that_the_kernel_cannot_reach_is_refused():
    Path("a.c").write_text(
        "#define _SDT_HAS_SEMAPHORES 1\n#include <sys/sdt.h>\nunsigned short p_n_semaphore;\n"
        "int main(void) { if (p_n_semaphore) DTRACE_PROBE(p, n); }\n"
    )
    run("gcc", "a.c")
    assert "semaphore" in rec("-e", "usdt:./a.out:p:n", "./a.out", status=125).stderr
