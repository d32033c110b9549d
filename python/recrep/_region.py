"""recrep_begin() and recrep_end() of librecrep."""
import ctypes

from ._paths import LIBRARY

# PyDLL keeps the interpreter's lock. Waiting to get it back would count in the region.
_library = ctypes.PyDLL(str(LIBRARY))
_begin, _end = _library.recrep_begin, _library.recrep_end
_begin.argtypes, _end.argtypes = [ctypes.c_char_p], []
_begin.restype = _end.restype = None


class region:
    """A named region of the calling thread, for `with`. It counts only under `rec --regions`."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a region's name must be a str, not {type(name).__name__}")
        if "\0" in name:
            raise ValueError(f"a region's name cannot hold a NUL: {name!r}")
        self._name = name.encode(errors="surrogateescape")

    def __enter__(self) -> None:
        _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end()
