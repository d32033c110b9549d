"""Runs the cmocka programs and the fuzz targets' seeds, so that one command covers everything."""
import pytest
from harness import BUILD, ROOT, run, threaded


def unit(source):
    return pytest.param(source.stem, marks=[threaded] if "pthread_" in source.read_text() else [])


@pytest.mark.parametrize("name", map(unit, sorted(ROOT.glob("tests/unit/*_test.c"))))
def test_unit(name):
    assert "[  PASSED  ]" in run(BUILD / "tests" / name, timeout=900).stderr


@pytest.mark.parametrize("target", "elf events expr format perf_data sysfs tables".split())
def test_fuzz_seeds_and_past_finds(target, tmp_path):
    run(ROOT / "tests/fuzz/seeds.py", BUILD, tmp_path)
    inputs = [*(tmp_path / target).iterdir(), *(ROOT / "tests/fuzz/finds" / target).glob("*")]
    assert inputs and run(BUILD / f"tests/fuzz/fuzz-{target}", *inputs).stderr == ""
