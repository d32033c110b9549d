"""What gets installed, and the examples in the manual, run as written."""
import os
import re
import shutil
from pathlib import Path

import flag_tables
import pytest
from harness import (
    BUILD,
    ROOT,
    blocks_in,
    counts,
    needs,
    needs_counters,
    needs_plain_build,
    needs_program,
    one_worker_at_a_time,
    rec,
    run,
)

pytestmark = [needs_counters, needs_plain_build]


@pytest.fixture
def prefix(monkeypatch):
    with one_worker_at_a_time(__file__):
        # `meson test` builds only programs, which leaves the man pages.
        run("ninja", "-C", BUILD)
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", Path("stage").resolve())
    (folder,) = (path.parents[1].resolve() for path in Path("stage").rglob("bin/rec"))
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    return folder


@needs_program("make")
def test_the_readme_and_the_tutorial_run_as_written(prefix):
    Path("main.c").write_text("int main(void) { return 0; }\n")
    Path("Makefile").write_text(".PHONY: all\nall:\n\tcc -O2 main.c\n\tsleep 0.2\n")
    readme = [block for block in blocks_in("README.md", "sh") if "./setup" not in block]
    assert readme[0].startswith("recstat ")
    for example in readme:
        result = run("sh", "-ec", example)
        assert result.stdout or (example.startswith("rec") and result.stderr)
    # test_tutorial.py has the rest.
    tutorial = (ROOT / "docs/tutorial.md").read_text().partition("## The whole machine")[0]
    steps = re.findall(r"^\$ (.*)", tutorial, re.M)
    for step in steps:
        assert run("sh", "-ec", step).stdout or not step.startswith("rep")
    assert len(steps) > 8


@needs((BUILD / "rec-static").exists(), "a build with -Dstatic_rec=true")
def test_the_static_recorder_needs_no_other_file(hits):
    assert "INTERP" not in run("readelf", "--program-headers", BUILD / "rec-static").stdout
    run(BUILD / "rec-static", "-e", hits, "known", "hit", 1234)
    assert counts() == {"hits": 1234}


@needs_program("g++")
def test_the_library_serves_c_and_cxx_through_pkg_config(prefix):
    (pc,) = prefix.rglob("recrep.pc")
    env = os.environ | {"PKG_CONFIG_PATH": pc.parent, "LD_LIBRARY_PATH": pc.parents[1]}
    flags = run(
        "pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", "recrep", env=env
    ).stdout.split()
    Path("a.c").write_text(blocks_in("docs/regions.md", "c")[0])
    Path("a.cpp").write_text('#include <recrep.h>\nint main() { recrep::region name("parse"); }\n')
    for compiler, source in ("gcc", "a.c"), ("g++", "a.cpp"):
        run(compiler, "-Wall", "-Werror", "-pedantic", source, *flags)
        rec("--regions", "-e", "task-clock", "./a.out", env=env)
        assert counts("--per-region", by="region")["parse"] > 0


def completions(line):
    """As bash calls it: the word being completed starts after any of ' =:'."""
    program, word = line.split()[0], re.split("[ =:]", line)[-1]
    script = f'. {ROOT}/contrib/completion.bash; _recrep "$@"; echo ${{COMPREPLY[@]}}'
    env = os.environ | {"COMP_LINE": line, "COMP_POINT": str(len(line))}
    return set(run("bash", "-c", script, "-", program, word, env=env).stdout.split())


@pytest.mark.parametrize(
    "line, expected",
    [
        ("rec -e cs,task-c", {"cs,task-clock"}),
        ("rec --split=cpu,t", {"cpu,thread"}),
        ("rep --format j", {"json"}),
        ("recstat -e cs,task-c", {"cs,task-clock"}),
        ("recstat -x , -r 3 plain_r", {"plain_reads"}),
        ("rec -a -I 10 plain_r", {"plain_reads"}),
        ("rec --repeat 3 plain_r", {"plain_reads"}),
        ("rec cat plain_r", set()),
        ("rec -p plain_r", set()),
    ],
)
def test_completion_knows_what_belongs_where(line, expected):
    assert completions(line) == expected


@pytest.mark.parametrize("program", ["rec", "rep", "recstat"])
def test_each_program_has_a_version_completion_and_a_man_page(prefix, program):
    assert re.fullmatch(rf"{program} \(recrep\) \d+\.\d+\.\d+\n", run(program, "--version").stdout)
    names = {flag.name for flag in flag_tables.of(program)}
    assert completions(f"{program} --") == names - {"-S"}
    assert (prefix / f"share/bash-completion/completions/{program}").exists()
    assert not shutil.which("scdoc") or (prefix / f"share/man/man1/{program}.1").exists()


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
    return anchor in (re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings)


def test_every_link_in_the_manual_leads_somewhere():
    links = [
        (page, link)
        for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
        for link in re.findall(r"\]\((?!https:)([^)]+)", page.read_text())
    ]
    assert links and [link for link in links if not leads_somewhere(*link)] == []


def test_a_recording_of_every_format_version_is_kept():
    latest = int(re.search(r"FORMAT_VERSION = (\d+)", (ROOT / "format/block.h").read_text())[1])
    kept = list((ROOT / "tests/data").glob("*.dat"))
    versions = {int.from_bytes(path.read_bytes()[8:10], "little") for path in kept}
    assert versions == set(range(1, latest + 1))
    for path in kept:
        assert run("rep", path, "--check").stdout.endswith("ok\n")
