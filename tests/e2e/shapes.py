"""The layout of perf stat's lines, whatever numbers they hold."""
import re

NUMBER = r"\d+(?:\.(\d+))?"


def shape_of(line):
    """Its words, with each number as its count of decimals, and where each of the first ends."""
    line = re.sub(r"[KMG]/sec", "/sec", line).replace("(null)", "")
    if "+-" in line and "elapsed" in line or re.match(r" +[\d.]+ \([+-]|.*# (Table|Final)", line):
        # How many decimals these have depends on the noise.
        return re.sub(r"[+-]?[\d.]+|#+$", "N", line).split()
    # perf leaves out a spread of 0, and with a CPU's row any spread.
    line = re.sub(r"  \( \+- *[\d.]+% \)", "", line)
    line = re.sub(r"^# started on \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}$", "# started", line)
    words = [re.sub(NUMBER, lambda n: f"N{len(n[1] or '')}", word) for word in line.split()]
    is_table = "," not in line
    return words, [word.end() for word in re.finditer(r"\S+", line.split("#")[0]) if is_table]


def assert_same_shapes(theirs, ours):
    theirs, ours = theirs.splitlines(), ours.splitlines()
    assert [shape_of(line) for line in ours] == [shape_of(line) for line in theirs]
