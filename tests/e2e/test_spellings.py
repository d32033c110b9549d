"""Whatever spelling perf 6.1 takes, rec encodes alike, but for the kinds in the manual."""
import json
import os
import re
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ROOT, SHARED, needs, needs_root, needs_shared, rec, run
from machines import INTEL, TABLES, unpack, write_sysfs
from reference.recording import blocks_of, records_of
from spellings import SOFTWARE, Generator, Pmu, Vocabulary

PERF_VERSION = run("perf", "--version", status=None).stdout if shutil.which("perf") else ""
needs_perf = needs(re.search(r"version 6\.1\b", PERF_VERSION), "perf 6.1")
# For any user but root, perf changes the levels of an event that it may not open.
pytestmark = [needs_root, needs_perf, needs(os.uname().machine == "x86_64", "perf for x86")]


def perf_stat(text, **how):
    return run("perf", "stat", "-vv", "-x", "\1", "-e", text, "true", status=None, **how).stderr


def attrs_in(output):
    """The attrs that perf printed, some more than once. It leaves out the fields that are 0."""
    return [
        {
            name: int(value, 0)
            for name, value in re.findall(r"(\w+)(?: })? +(0x\w+|\d+)$", block, re.M)
        }
        for block in re.findall(r"perf_event_attr:\n(.*?)\n-----", output, re.S)
    ]


@dataclass
class Machine:
    """An encoding is a set of (type, config, config1, config2, levels, leads); empty if refused."""

    sysfs: Path
    cpuid: str
    tables: Path

    def perfs(self, text):
        sysfs = Path(self.sysfs).resolve()
        env = dict(SYSFS_PATH=sysfs, TRACEFS_PATH=sysfs / "kernel/tracing", PERF_CPUID=self.cpuid)
        found = set()
        for attr in attrs_in(perf_stat(text, env=os.environ | env)):
            words = [attr.get(name, 0) for name in ("type", "config", "config1", "config2")]
            levels = "u" * ("exclude_user" not in attr) + "k" * ("exclude_kernel" not in attr)
            found.add((*words, levels or "h", "disabled" in attr))
        return found

    def plan(self, text):
        flags = "--sysfs", self.sysfs, "--cpuid", self.cpuid, "--tables", self.tables
        result = rec("--dry-run", *flags, "-e", text, status=None)
        assert result.returncode in (0, 125), (text, result.stderr)
        return result

    def ours(self, text):
        found = set()
        for index, event in enumerate(json.loads(self.plan(text).stdout or "{}").get("events", [])):
            words = [int(event[name], 16) for name in ("config", "config1", "config2")]
            found.add((event["type"], *words, event["levels"], event["group"] == index))
        return found


def write_tracepoints(sysfs, names):
    for number, name in enumerate(names, 90001):
        folder = Path(sysfs, "kernel/tracing/events", *name.split(":"))
        folder.mkdir(parents=True)
        (folder / "id").write_text(f"{number}\n")
        (folder / "format").write_text(
            f"name: {folder.name}\nID: {number}\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
            '\n\nprint fmt: ""\n'
        )


def uncore(number, **events):
    fields = INTEL | {"cpu": "config:40-43"}
    return {"type": number, "cpumask": "0", "format": fields, "events": events}


CORE = {
    "format": INTEL | {"event": "config:0-7,32-35"},
    "events": {
        "cpu-cycles": "event=0x3c",
        "instructions": "event=0xc0",
        "cache-misses": "event=0x2e,umask=0x41",
        "mem-loads": "event=0xcd,umask=1,ldlat=3",
        "open": "event=1,umask=?",
    },
}
TOPDOWN = {"slots": "event=0,umask=4", "topdown-retiring": "event=0,umask=0x80"}
OWN_PMUS = {
    "server": {
        "cpu": CORE | {"type": 4},
        "uncore_imc_1": uncore(100, read="event=4", clockticks="event=0xff"),
        "uncore_imc_10": uncore(101, read="event=4", clockticks="event=0xff"),
        "uncore_imc_free_running_0": uncore(102, read="event=5"),
        "uncore_arb": uncore(103),
        "uncore_arb_1": uncore(104),
    },
    "hybrid": {
        "cpu_core": CORE | {"type": 4, "cpus": "0", "events": CORE["events"] | TOPDOWN},
        "cpu_atom": CORE | {"type": 100, "cpus": "1"},
    },
}
CPUIDS = {
    "skylakex": "GenuineIntel-6-55-4",
    "sapphirerapids": "GenuineIntel-6-8F-8",
    "alderlake": "GenuineIntel-6-97-2",
    "amdzen4": "AuthenticAMD-25-11-1",
}


def machine_named(name):
    if name in CPUIDS:
        sysfs = unpack(SHARED / f"data/encodings/made-up-sysfs-{name}.tar.gz")
        return Machine(sysfs, CPUIDS[name], TABLES)
    sysfs = write_sysfs(OWN_PMUS[name], name, cpus=2)
    write_tracepoints(sysfs, ["sched:sched_switch", "sched:sched_waking", "xhci-hcd:xhci_urb"])
    Path("empty.json").write_text('[{"EventName": "none", "EventCode": "1"}]')
    return Machine(sysfs, "none", "empty.json")


FIELDS = {"event": 8, "umask": 8, "edge": 1, "cmask": 8}
OWN_FIELDS = FIELDS | {"event": 12, "ldlat": 16}
ALIASES = ["cpu-cycles", "instructions", "cache-misses"]
IMC = Pmu(
    ["imc", "uncore_imc", "imc_0", "uncore_imc_1"],
    {"event": 8, "umask": 8, "edge": 1, "thresh": 8},
    ["cas_count_read", "clockticks", "unc_m_cas_count.rd"],
)
INTEL_CORE = Pmu(
    ["cpu"],
    FIELDS | {"inv": 1, "offcore_rsp": 64},
    ALIASES + ["l1d.replacement", "br_misp_retired.all_branches"],
    ["edge", "cmask", "inv"],
)
INTEL_NAMES = ["inst_retired.any", "l1d.replacement", "cas_count_write", "unc_m_cas_count.wr"]
VOCABULARIES = {
    "server": Vocabulary(
        [
            Pmu(["cpu"], OWN_FIELDS, ALIASES + ["mem-loads"], ["edge", "cmask"]),
            Pmu(["imc", "uncore_imc", "imc_", "imc_10"], FIELDS, ["read", "clockticks"]),
        ],
        ["mem-loads", "clockticks"],
        ["sched:sched_switch", "sched:*", "sch?d:*_wak*", "xhci-hcd:xhci_urb", "sched:absent"],
    ),
    "hybrid": Vocabulary(
        [Pmu(["cpu_core", "cpu_atom"], OWN_FIELDS, ALIASES)], ["mem-loads"], is_hybrid=True
    ),
    "skylakex": Vocabulary([INTEL_CORE, IMC], INTEL_NAMES),
    "sapphirerapids": Vocabulary([INTEL_CORE], INTEL_NAMES[:2]),
    "alderlake": Vocabulary(
        [Pmu(["cpu_core", "cpu_atom"], FIELDS, ALIASES + ["br_misp_retired.all_branches"])],
        ["inst_retired.any", "br_inst_retired.all_branches"],
        is_hybrid=True,
    ),
    "amdzen4": Vocabulary(
        [Pmu(["cpu"], FIELDS | {"event": 12}, ["cpu-cycles", "ex_ret_brn"])], ["ex_ret_instr"]
    ),
}


@pytest.mark.parametrize(
    "name, count",
    [("server", 150), ("hybrid", 50)]
    + [pytest.param(name, 25, marks=needs_shared) for name in CPUIDS],
)
def test_generated_spellings_are_encoded_as_by_perf(name, count, rounds):
    machine, generator = machine_named(name), Generator(name, VOCABULARIES[name])
    differences, taken, tried = [], 0, 0
    for _ in rounds(count, soak=20 * count):
        tokens = generator.events()
        plain, filled = "".join(tokens), generator.with_filler(tokens)
        meaning = machine.perfs(plain)
        # perf refuses filler in a few places. There it must not change what we count.
        for text, expected in (plain, meaning), (filled, machine.perfs(filled) or meaning):
            found = machine.ours(text)
            if found != expected:
                differences.append((text, expected, found))
        taken += bool(meaning)
        tried += 1
    assert differences == []
    assert taken > tried * 0.6


TAKEN = {
    "server": [
        *["'{faults,cs}'", '"{faults,cs}:u"', "'{faults,cs}':k", "\\{faults,cs\\}", '"faults,cs"'],
        *["faults u", "faults;u", "{faults} : u", "cpu/event=1/ u", "!faults", ".faults", "/cs"],
        *["page-faultsu", "page-faults.", "cpu-cycleskpp", "mem-loadsu", "L1-dcacheu", "faults@"],
        *[
            "'cpu'/'event'='1'/",
            "'sched':'sched_switch'",
            "LLC - .loads",
            "cpu/cache-misses!/",
            "{cs,cycles:u}:k",
        ],
        *["1:3u", "1:3.", "1:3/config=2/", "r1a8/config=3/", "cycles/config=1/", "cs/r2/"],
        *["mem:0x1000u", "mem:0x1000/8u", "mem:0x1000:rwu", "mem:0x1000/16", "mem:0x1000:rx"],
        *["mem:0x1000:", "mem:0x1000:w:", "mem:0x1000:r", "mem:0x1000/8:w,mem:0x2000/8:w"],
        *["cpu//", "cpu/ /", "cpu/config/", "cpu/event=+1/", "cpu/event=1./", "cpu/event=1,@a=b/"],
        *["cpu/config=1,r2/", "cpu/r1,config=2/", "cpu/event=1,event=1/", "cpu/open,umask=3/"],
        *["cpu/ldlat=3,config1=0x10000/", "cpu/cache-misses,r1000000/", "cpu/EVENT=mem-loads/"],
        *["cpu/config=0x1000000,cache-misses/", "cpu/event=1,name='a/", 'cpu/"event=1,edge"/'],
        *["uncore_arb/event=1/", "arb/event=1/", "arb_1/cpu=3/", "imc_free_running/read/"],
        *["uncore_imc_1/read/", "i-tlbe", "{/cs}", "}cs"],
        *["LLC-load-loads", "LLC-miss-misses", "software/config=3/", "duration_time:u"],
    ],
    "hybrid": [
        *["cpu_core/cycles/", "cpu_atom/branches/k", "cpu_atom/LLC-loads/", "cpu_atom/r3c:u/"],
        *["cpu_core/cycles:u/", "cpu_atom/instructions:k/", "cpu_core/slots/"],
    ],
}
REFUSED = [
    *["", " ", "''", "cs,", ",cs", "cs,,faults", "cs,;,faults", "cs faults", "cs;faults", "cs="],
    *["cs-", "-cs", "cs.", "[cs]", "cs::u", "cs:u:k", "cs:u k", "cs:U", "cs:z", "cs/", "cs/u"],
    *["{}", "{cs,}", "{{cs}}", "{cs}{faults}", "cs}", "{cs}:u:k", "{cs}:z", "csu", "branch-misse"],
    *["R1a8", "r", "r1a8u", "r1ffffffffffffffff", "1", "1:", "1:99999999999999999999", "cpu"],
    *["mem:", "mem:x", "mem:-1", "mem:0x10w", "mem:0x10::u", "mem:0x10000000000000000"],
    *["cpu/event=/", "cpu/event==1/", "cpu/event=3c/", "cpu/event=-1/", "cpu/event=1.0/"],
    *["cpu/event=0x/", "cpu/event=1 2/", "cpu/EVENT=1/", "cpu/edge=2/", "cpu/edge!=1/", "cpu/=1/"],
    *["cpu/name/", "cpu/name=''/", "cpu/open/", "cpu/mem-loads=0/", "cpu/umask=mem-loads/"],
    *["cpu/mem-loads,instructions/", "cpu/event=1/u/", "cpu/config=18446744073709551616/"],
    *["cycles/event=1/", "cs/@a/", "im/read/", "SCHED:sched_switch", "sched:absent*"],
    *["L1-icache-stores", "LLC-", "LLC-load-miss-miss", "branches-loads"],
]


@pytest.mark.parametrize("name", TAKEN)
def test_odd_spellings_that_perf_takes(name):
    machine = machine_named(name)
    for text in TAKEN[name]:
        assert machine.ours(text) == machine.perfs(text) != set(), text


def test_what_perf_refuses_for_a_reason():
    machine = machine_named("server")
    for text in REFUSED:
        assert machine.ours(text) == machine.perfs(text) == set(), text


@dataclass
class Refusal:
    words: str


# For each kind in the manual: a machine, a spelling, and what we make of it: a refusal, another
# spelling that perf gets right, or, where perf has none, the encoding.
DIFFERENCES = {
    "Bits set twice": [
        ("server", "cpu/mem-loads,ldlat=4/", "cpu/event=0xcd,umask=1,ldlat=4/"),
        ("server", "cpu/umask=0,cache-misses/", "cpu/event=0x2e/"),
        ("server", "cpu/mem-loads,config1=4/", "cpu/event=0xcd,umask=1,ldlat=4/"),
        ("server", "cpu/event=1,event=2/", "cpu/event=2/"),
        ("server", "cpu/event=2,config=0x101/", "cpu/config=0x102/"),
    ],
    "Negations and fractions": [
        ("server", "cpu/event=1,!edge/", Refusal("'!' does not negate")),
        ("server", "cpu/event=1,umask=~1/", Refusal("'~' does not negate")),
        ("server", "cs:^u", Refusal("'^' does not negate")),
        ("server", "cpu/event=.5/", Refusal("takes a number")),
    ],
    "Hexadecimal without 0x": [
        ("server", "mem:4096e", Refusal("write 0x")),
        ("server", "4:12e", Refusal("write 0x")),
    ],
    "A type past 32 bits": [("server", "4294967297:3", Refusal("32 and 64 bits"))],
    "Two operations or results": [
        ("server", "LLC-load-store", Refusal("one operation")),
        ("server", "LLC-misses-refs", Refusal("one operation")),
    ],
    "An open group": [("server", "{cs,faults", Refusal("closing '}'"))],
    "A numbered PMU": [("server", "imc_1/read/", "uncore_imc_1/read/")],
    "Text in a name": [("server", 'cpu/event=1,name="a,edge"/', "cpu/event=1/")],
    "Numbers on a hybrid machine": [
        ("hybrid", "3:2", "LLC-loads"),
        ("hybrid", "100:0x3c", "cpu_atom/r3c/"),
        ("hybrid", "0:0x400000001", "cpu_core/instructions:ukh/"),
    ],
    "Cache events on a hybrid machine": [
        ("hybrid", "LLC-loads:u", {(3, pmu << 32 | 2, 0, 0, "u", True) for pmu in (4, 100)})
    ],
    "Other events in a core type": [
        ("hybrid", "cpu_atom/cs/", Refusal("unknown event 'cs' on cpu_atom")),
        ("hybrid", "cpu_atom/slots/", Refusal("unknown event 'slots' on cpu_atom")),
        ("hybrid", "cpu_atom/cycles=5/", Refusal("no term 'cycles'")),
        ("hybrid", "cpu_atom/cycles:u/k", Refusal("modifiers are given twice")),
        ("hybrid", "cpu_atom/mem-loads:u/", "cpu_atom/mem-loads/u"),
    ],
    "Groups that cannot run": [
        ("hybrid", "{cs,cycles}", "cs,cycles"),
        (
            "hybrid",
            "topdown-retiring",
            {(4, 0x400, 0, 0, "uk", True), (4, 0x8000, 0, 0, "uk", False)},
        ),
    ],
    "More spellings": [
        ("server", "'faults,cs'", "faults,cs"),
        ("server", "'sched:sched_switch'", "sched:sched_switch"),
        ("server", "FAULTS,l1-dcache-LOADS,CPU/event=0X3c/", "faults,l1d-loads,cpu/event=0x3c/"),
        ("server", "cs:uu,faults:RX,{cycles}k", "cs:u,faults,cycles:k"),
        ("server", "cpu/,event=1,,freq=9,/:u", "cpu/event=1/u"),
        ("server", "r0x1a8,read", "r1a8,imc/read/,imc_free_running/read/"),
        ("server", "cpu/cycles/,cpu/instructions:u/", "cpu/cpu-cycles/,cpu/instructions/u"),
        ("server", "*:sched_[!w]witch/name=x/", "sched:sched_switch"),
        ("server", "mem:0x1000/8:w/name=x/u", "mem:0x1000/8:w:u"),
        ("server", "imc_1?/read/", "uncore_imc_10/read/"),
        ("hybrid", "cpu/event=1/", "cpu_core/event=1/,cpu_atom/event=1/"),
    ],
}


@pytest.mark.parametrize("kind", DIFFERENCES)
def test_a_deliberate_difference(kind):
    machines = {name: machine_named(name) for name in OWN_PMUS}
    for name, text, meaning in DIFFERENCES[kind]:
        machine = machines[name]
        theirs = machine.perfs(text)
        assert bool(theirs) == (kind != "More spellings"), text
        if isinstance(meaning, Refusal):
            assert meaning.words in machine.plan(text).stderr, text
        else:
            expected = meaning if isinstance(meaning, set) else machine.perfs(meaning)
            assert machine.ours(text) == expected != theirs, text


def test_the_manual_lists_exactly_those_differences():
    section = (ROOT / "docs/events.md").read_text().split("## Where rec differs from perf")[1]
    kinds = re.findall(r"^\| (.*?) \|", section.split("\n## ")[0], re.M)
    assert kinds[1:] == list(DIFFERENCES)


def recorded_events(text):
    rec("-e", text, "true")
    payloads = [payload for _, _, _, payload in blocks_of(Path("run.dat").read_bytes())]
    return list(records_of(payloads[0], "event"))


@pytest.mark.parametrize(
    "terms",
    ["name=a.b-c:d", "name='a,b=c'", 'name="a"', "name=\\'a:b\\'", " name = a ", "name=a,name=b"],
)
def test_an_event_is_named_as_by_perf(terms):
    text = f"'{{faults,cs/{terms}/u}}'"
    theirs = re.findall("^\\d+\1\1(.*?)\1", perf_stat(text), re.M)
    assert [event["name"].decode() for event in recorded_events(text)] == theirs


@pytest.mark.parametrize("name", ['a"b"', '"a"b', "'a'b", 'a"b'])
def test_quotes_inside_a_name_are_kept_as_by_the_first_release(name):
    assert recorded_events(f"faults/name={name}/")[0]["name"].decode() == name


@pytest.mark.parametrize("term", ["period=!0", "freq=~1", "time=é", "percore=!0"])
def test_a_term_that_sets_no_bits_takes_any_value_as_in_the_first_release(term):
    (plain,), (odd,) = recorded_events("faults"), recorded_events(f"faults/{term}/")
    assert odd["attr"] == plain["attr"]


# Their places among the flags of struct perf_event_attr.
FLAGS = dict(pinned=2, exclusive=3, exclude_user=4, exclude_kernel=5, exclude_hv=6, exclude_idle=7)
GUEST_FLAGS = dict(exclude_host=19, exclude_guest=20)


def test_modifiers_set_the_flags_that_perf_sets():
    """These are not in a dry run, so we read them from a recording."""
    generator = Generator("flags", None)
    for _ in range(40):
        own, groups = ("".join(generator.sample("ukhIGHDe", generator.randint(1, 3))) for _ in "12")
        event = generator.choice(SOFTWARE[:-3])
        text = generator.choice(
            [f"{event}:{own}", f"{{{event}}}:{groups}", f"{{{event}:{own}}}:{groups}"]
        )
        # Unless asked, we leave guests alone where the PMU knows none.
        wanted = FLAGS | GUEST_FLAGS if re.search("[GH]", text) else FLAGS
        (flags,) = struct.unpack_from("<Q", recorded_events(text)[0]["attr"], 40)
        ours = {name for name, bit in wanted.items() if flags >> bit & 1}
        assert ours == wanted.keys() & attrs_in(perf_stat(text))[0].keys(), text


@pytest.mark.parametrize("access", ["", ":r", ":w", ":wr", ":x", ":wu"])
def test_a_breakpoint_watches_what_perfs_does(access):
    text = f"mem:0x1000{access}"
    theirs = attrs_in(perf_stat(text))[0]["bp_type"]
    assert struct.unpack_from("<I", recorded_events(text)[0]["attr"], 52) == (theirs,)
