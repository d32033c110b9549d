"""recstat and the installed perf stat, given the same flags, print lines of the same shapes."""
import itertools
import json
import os
import re
from pathlib import Path

import pytest
from harness import (
    CPUS,
    background,
    needs,
    needs_counters,
    needs_plain_build,
    needs_program,
    needs_root,
    reach,
    recstat,
    resume,
    run,
)
from shapes import assert_same_shapes

IS_PERF_6_1 = "perf version 6.1." in run("sh", "-c", "perf --version", status=None).stdout
pytestmark = [needs_counters, needs(IS_PERF_6_1, "perf 6.1, whose layout recstat has")]


@pytest.fixture
def hits(hits):
    """perf 6.1 cannot give a breakpoint a name."""
    return hits.partition("/")[0] + ":w:u"


def both(*flags, output=None, env=None, user=None):
    """What perf printed, and what we did."""
    printed, env = [], env or os.environ | {"LC_ALL": "C"}
    for program in ["perf", "stat"], ["recstat"]:
        result = run(*program, *flags, env=env, status=None, user=user)
        printed.append(Path(output).read_text() if output else result.stderr)
    return printed


def hits_in(text):
    """Their sum over all rows, in any of the three forms."""
    found = re.findall(r'(\d+)(?: +|,,|\.0+", "unit" : "", "event" : ")mem:', text)
    return sum(map(int, found))


# With -I, perf prints no interval for a command that ends before perf has begun to wait.
OUTLAST_PERFS_START = ["sleep", 100]
FORMS = [[], ["-x,"], ["-j"]]
TIMES = [[], ["-r", 3], ["-r", 1], ["-I", 60000], ["-I", 60000, "--summary"]]
SPLITS = ["-A", "--per-core", "--per-die", "--per-socket", "--per-node"]
TARGETS = [
    [],
    ["-i"],
    *(
        pytest.param(target, marks=needs_root)
        for target in [["-a"], ["-C", CPUS[0], "-A"], *(["-a", split] for split in SPLITS)]
    ),
]


def name(flags):
    return " ".join(map(str, flags)) or "plain"


@pytest.mark.alone
@pytest.mark.parametrize("target", TARGETS, ids=name)
def test_every_form_time_and_target(hits, target):
    for form, time in itertools.product(FORMS, TIMES):
        events = ["-e", f"task-clock,{hits}", "-e", "faults,faults,cycles"]
        work = ["taskset", "-c", CPUS[0], "known", "hit", 1234]
        work += OUTLAST_PERFS_START if "-I" in time else []
        theirs, ours = both(*form, *time, *target, *events, *work)
        assert_same_shapes(theirs, ours)
        assert hits_in(ours) == hits_in(theirs) == 1234 * (2 if "--summary" in time else 1)


@pytest.mark.parametrize(
    "flags",
    [
        "true",
        "-d -d -d true",
        "-n true",
        "-n -r 2 -S true",
        "-n -x, true",
        "-r 3 --table -e faults true",
        "-e faults --no-scale --scale -B --no-big-num --no-merge --hybrid-merge true",
        "-e {faults,minor-faults},faults:u --all-user true",
        "-e duration_time,faults true",
        "-x, -I 60000 --summary --no-csv-summary -e faults known sleep 100",
        "-e faults --pre true --post true true",
        "-D 1 -e task-clock known spin 50",
        "--time 150 -e task-clock sleep 5",
        "-I 100 --interval-count 2 -e task-clock known spin 5000",
        "--quiet true",
        "-i --inherit -e faults true",
        "-o - --event=faults --field-separator=, true",
    ],
)
def test_other_flags(flags):
    assert_same_shapes(*both(*flags.split()))


@pytest.mark.parametrize("form", FORMS, ids=name)
def test_without_privilege_names_say_that_only_user_mode_is_counted(form, user):
    assert_same_shapes(*both(*form, "-e", "task-clock,faults,cycles", "true", user=user))


@pytest.mark.parametrize("form", FORMS, ids=name)
@pytest.mark.parametrize("split", [[], ["--per-thread"], ["--per-thread", "-I", 60000]], ids=name)
@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_attaching(form, split, flag):
    with background("known", "wait", 1, "spin", 60000) as workload:
        reach(workload)
        resume(workload)
        flags = [*form, *split, flag, workload.pid, "-e", "task-clock,cycles"]
        theirs, ours = both(*flags, "sleep", 0.1)
    assert_same_shapes(theirs, re.sub(r" +\(partial\)", "", ours))


@needs_root
@pytest.mark.parametrize("flags", ["-A -e duration_time,cs true", "-r 2 --timeout 100 -e cs"])
def test_flags_of_all_cpus(flags):
    assert_same_shapes(*both("-a", "-x,", *flags.split()))


def test_intervals_of_repeated_runs_have_perfs_fields():
    theirs, ours = both("-x,", "-r", 2, "-I", 60000, "-e", "faults", "known", *OUTLAST_PERFS_START)
    assert ours.splitlines()[0].count(",") == theirs.splitlines()[0].count(",")


@needs_root
def test_a_process_overrides_all_cpus():
    with background("known", "spin", 60000) as workload:
        theirs, ours = both("-a", "-p", workload.pid, "-e", "task-clock", "sleep", 0.1)
    assert_same_shapes(theirs.partition("\n")[2], ours.partition("\n")[2])
    assert f"process id '{workload.pid}'" in ours and "override" in ours.splitlines()[0]


@needs_root
@pytest.mark.alone
@pytest.mark.parametrize("form", FORMS, ids=name)
def test_cgroups(form):
    printed = both(*form, "-a", "-e", "cpu-clock,cs", "-G", "/", "sleep", 0.01)
    assert "<not counted>" not in printed[1]
    if "<not counted>" in printed[0]:
        pytest.skip("the kernel's clock for the cgroup stood still, so perf dropped a count")
    # Now and then the kernel gives a cgroup's events some time in which they did not run.
    assert_same_shapes(*(re.sub(r"  \([\d.]+%\)", "", text) for text in printed))


@pytest.mark.parametrize("form", FORMS, ids=name)
def test_a_file_has_its_heading_and_can_be_appended_to(form):
    assert_same_shapes(*both(*form, "-o", "out", "-e", "faults", "true", output="out"))
    before = Path("out").read_text()
    assert recstat(*form, "-o", "out", "--append", "-e", "faults", "true").stderr == ""
    assert_same_shapes(2 * before, Path("out").read_text())


@pytest.mark.parametrize("form", FORMS, ids=name)
def test_a_signal_is_reported_first(form):
    theirs, ours = both(*form, "-e", "faults", "sh", "-c", "sleep 0.05; kill -SEGV $$")
    assert_same_shapes(theirs, ours)
    assert ours.startswith("sh: Segmentation fault\n")


@needs_plain_build  # glibc's newlocale() leaks its copy of LOCPATH.
@needs_program("localedef")
@needs(Path("/usr/share/i18n/locales").is_dir(), "the sources of locales")
@pytest.mark.parametrize(
    "locale, number",
    [("en_US", "123,456"), ("de_DE", "123.456"), ("en_IN", "1,23,456"), ("C", "123456")],
)
def test_numbers_are_the_locales(hits, locale, number):
    if locale != "C":
        run("localedef", "-i", locale, "-f", "UTF-8", f"./{locale}")
    env = os.environ | {"LOCPATH": os.getcwd(), "LC_ALL": locale}
    flags = ["-e", f"{hits},task-clock", "known", "hit", 123456]
    theirs, ours = both(*flags, env=env)
    assert f" {number}      mem:" in theirs and f" {number}      mem:" in ours
    points = [re.findall(r"\d([.,])\d+ (?:msec|seconds|CPUs)", text) for text in (theirs, ours)]
    assert points[0] == points[1] and len(points[0]) == 5
    assert " 123456      mem:" in recstat("--no-big-num", *flags, env=env).stderr
    # Here perf's decimal commas would break its own fields.
    assert re.match(r"123456,,mem:.*\n\d+\.\d\d,msec", recstat("-x,", *flags, env=env).stderr)
    json.loads(recstat("-j", *flags, env=env).stderr.splitlines()[1])


SCRIPT = r"""
set -e
mkfifo ctl ack
exec 7<>ctl 8<>ack
PERF -e "$HITS" known hit 11 2>&1 >/dev/null | awk '$2 ~ /^mem:/ { print $1 }'
PERF -x';' -o out -r 2 -e "$HITS" -- known hit 22; grep -v '^#' out | grep . | cut -d';' -f1,3,4
PERF --log-fd 3 -j -e "$HITS" known hit 33 3>&1 | grep -o '"counter-value" : "[0-9.]*"'
PERF -r 3 sleep 0.1 2>&1 | sed -n 's/^ *0\.[1-9][0-9]* +- .* seconds time elapsed.*/spread/p'
PERF -e task-clock sh -c 'sleep 0.05; exit 7' 2>/dev/null || echo "status $?"
PERF -x, -o out -D -1 --control fd:7,8 -e "$HITS" -e faults sh -c 'known hit 100
  echo enable $HITS >&7; head -c5 <&8 >/dev/null; known hit 44
  echo disable $HITS >&7; head -c5 <&8 >/dev/null; known hit 100' 2>/dev/null
grep mem: out | cut -d, -f1
PERF record -o counts.data -e "$HITS" known hit 55 2>&1 | awk '$2 ~ /^mem:/ { print $1 }'
PERF report -i counts.data 2>&1 | awk '$2 ~ /^mem:/ { print $1 }'
perf stat report -i counts.data 2>&1 | awk '$2 ~ /^mem:/ { print $1 }'
"""


@pytest.mark.parametrize("program", ["perf stat", "recstat"])
def test_a_script_for_perf_stat_runs_with_the_one_word_replaced(hits, program):
    script = SCRIPT.replace("PERF", program)
    assert run("sh", "-c", script, env=os.environ | {"HITS": hits}).stdout.splitlines() == [
        "11",
        f"22;{hits};0.00%",
        '"counter-value" : "33.000000"',
        "spread",
        "status 7",
        "44",
        *["55"] * 3,
    ]


def test_each_of_perfs_flags_is_taken_or_refused_by_name():
    usage = run("perf", "stat", "-h", status=None).stderr
    flags = re.findall(r"^    (?:(-\w), |    )(--[\w-]+)( <)?", usage, re.M)
    refused = set()
    for letter, flag, value in flags:
        for spelling in filter(None, (letter, flag)):
            result = recstat(spelling, *["1"] * bool(value), "--version", status=None)
            if result.returncode:
                assert f"{flag} is left out of recstat: " in result.stderr
                refused.add(flag)
    assert len(flags) > 50
    assert refused <= {
        *("--group", "--iostat", "--smi-cost", "--percore-show-thread", "--pfm-events"),
        *("--bpf-prog", "--bpf-counters", "--bpf-attr-map"),
    }
