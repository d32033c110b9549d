"""The builds of docs/installing.md. .ci/systems tries them on each release of Debian."""
import json
from pathlib import Path

from harness import (
    BUILD,
    ROOT,
    collector,
    needs,
    needs_plain_build,
    needs_program,
    needs_switch,
    rec,
    run,
    workers,
)
from switching import HITS, assert_hits, each_target, known

pytestmark = needs_plain_build
STATIC = BUILD / "rec-static"


@needs(STATIC.exists(), "a build with -Dstatic_rec=true")
@needs_switch
@each_target
def test_the_static_recorder_runs_the_switch_collector(target):
    run(STATIC, target, "--collector=switch", *HITS, *known("name a hit 100 threads 3"))
    assert collector()[0] == "switch"
    assert_hits(workers(3) | {"a": 100}, "--per-comm")


@needs_program("meson")
def test_rec_alone_asks_for_none_of_the_libraries_of_rep():
    def introspect(what):
        return json.loads(Path(f"alone/meson-info/intro-{what}.json").read_text())

    run("meson", "setup", "alone", ROOT, "-Drec_only=true")
    needed = {each["name"] for each in introspect("dependencies")}
    assert needed - {"libbpf", "threads"} == {"jansson", "libelf", "libzstd", "zlib"}
    installed = [Path(path) for path in introspect("installed").values()]
    assert [path.name for path in installed if path.parent.name == "bin"] == ["rec"]
    assert not {"rep.1", "recstat.1"} & {path.name for path in installed}


def test_the_package_has_the_version_of_the_programs():
    version = rec("--version").stdout.split()[-1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"recrep ({version}) ")
