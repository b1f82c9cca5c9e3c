"""Every kind of job. A new one needs a line here, and the function that it names."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from clustering.engine.stages import STAGE_TITLES


@dataclass(frozen=True)
class JobSpec:
    title: str
    # The dotted path of the function that does the work, given a `JobContext`. Only workers may import it.
    handler: str
    # Each stage's name and title.
    stages: Mapping[str, str]
    # It takes seconds at most, so it uses the quick queue and waits for no earlier job.
    is_quick: bool = False
    changes_tracks: bool = False
    makes_run: bool = False
    # The project's members get a notice of what it changed, or of its failure.
    notifies: bool = False
    # It counts against the account's storage quota.
    needs_room: bool = True


_CHANGE_TRACKS = "clustering.services.imports.importing.change_tracks"
_RUNS = "clustering.services.runs.computing"
_REBUILDING, _SAVING = {"clean": "Cleaning", "store": "Storing tracks"}, {"store": "Saving"}
_EVENTS = {"events": "Finding events"}


class JobKind(StrEnum):
    spec: JobSpec

    IMPORT = (
        "import",
        JobSpec("Import", _CHANGE_TRACKS, {"read": "Reading"} | _REBUILDING, changes_tracks=True),
    )
    REBUILD = "rebuild", JobSpec("Rebuilding tracks", _CHANGE_TRACKS, _REBUILDING, changes_tracks=True)
    CLUSTER = (
        "cluster",
        JobSpec(
            "Clustering",
            f"{_RUNS}.cluster_dataset",
            {"load": "Loading tracks"} | STAGE_TITLES | _EVENTS | _SAVING,
            makes_run=True,
            notifies=True,
        ),
    )
    REGROUP = (
        "regroup",
        JobSpec(
            "Regrouping",
            f"{_RUNS}.regroup_run",
            {"kmeans": STAGE_TITLES["kmeans"]} | _SAVING,
            is_quick=True,
            makes_run=True,
        ),
    )
    PLACE = (
        "place",
        JobSpec(
            "Placing new tracks",
            f"{_RUNS}.place_tracks",
            {"place": "Placing"} | _EVENTS | _SAVING,
            notifies=True,
        ),
    )
    SPLIT = (
        "split",
        JobSpec(
            "Splitting a cluster",
            "clustering.tasks.split_in_parts",
            {"split": "Splitting"} | _SAVING,
            is_quick=True,
            needs_room=False,
        ),
    )

    def __new__(cls, value: str, spec: JobSpec) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.spec = value, spec
        return kind


TRACK_KINDS = [kind for kind in JobKind if kind.spec.changes_tracks]
RUN_KINDS = [kind for kind in JobKind if kind.spec.makes_run]


def kind_choices() -> list[tuple[str, str]]:
    """A function, so that a new kind needs no migration."""
    return [(kind, kind.spec.title) for kind in JobKind]
