"""Named regions for `rec --regions`, and the rows of `rep` as records. See docs/python.md."""
from ._questions import RepError, RepWarning, Row, rows, sql
from ._region import region

__all__ = ["RepError", "RepWarning", "Row", "region", "rows", "sql"]
