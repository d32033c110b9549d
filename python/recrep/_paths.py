"""The library and the program that were installed with this module. The build fills them in."""
from pathlib import Path

# Relative, so that an installation can be moved. PATH may have librep's `rep` before ours.
_HERE = Path(__file__).resolve().parent
LIBRARY = _HERE / "@libdir@" / "librecrep.so.1"
REP = _HERE / "@bindir@" / "rep"
