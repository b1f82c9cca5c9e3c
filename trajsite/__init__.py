"""Trajsite from Python, with no site: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clustering.engine.traffic.periods import Period
    from clustering.errors import InputError
    from clustering.library.clusterer import TrackClusterer
    from clustering.library.reading import TrackSet, read_tracks

__all__ = ["InputError", "Period", "TrackClusterer", "TrackSet", "read_tracks"]

# Loaded on first use, because the command and the web server import this package too.
_MODULES = {
    "InputError": "clustering.errors",
    "Period": "clustering.engine.traffic.periods",
    "TrackClusterer": "clustering.library.clusterer",
    "TrackSet": "clustering.library.reading",
    "read_tracks": "clustering.library.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
