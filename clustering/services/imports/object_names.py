"""Keeps object names unique: objects with no id are named after their files, and uploads may share a name."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import F

from clustering.models import RawPositions, Track, Upload
from clustering.models.tracks import NAME_NUMBER, NAME_STEM
from clustering.storage.bulk_rows import binary_query
from clustering.tracks.cleaning.building import names_apart
from clustering.tracks.positions import Positions

# Each query makes one look-up in an index for each text that it is given, however many tracks there are.
_EACH = "SELECT wanted, found.* FROM unnest(%(wanted)s::text[]) AS wanted, LATERAL ({} LIMIT 1) AS found"
_CURRENT = "FROM clustering_track WHERE dataset_id = %(dataset)s AND retired_at IS NULL"
_STEM, _NUMBER, _WANTED_STEM, _WANTED_NUMBER = (
    half % {"expressions": name} for name in ("object_id", "wanted") for half in (NAME_STEM, NAME_NUMBER)
)
_NAMED = f"{_CURRENT} AND object_id <> object_key"
_ANY_NAMED = f"SELECT 1 {_NAMED} ORDER BY {_STEM} LIMIT 1"
_NAMES = _EACH.format(f"SELECT object_id {_CURRENT} AND object_key = wanted ORDER BY ended_at DESC")
_HOLDERS = _EACH.format(
    f"SELECT object_key {_NAMED} AND {_STEM} = {_WANTED_STEM}"
    f" AND {_NUMBER} = {_WANTED_NUMBER} AND object_id = wanted AND object_key <> ALL(%(keys)s::text[])"
)
_LAST_NUMBERS = _EACH.format(f"SELECT {_NUMBER} {_NAMED} AND {_STEM} = md5(wanted) ORDER BY {_NUMBER} DESC")


def names_of(dataset_id: UUID, keys: Collection[str]) -> dict[str, str]:
    """Of those objects that have a current track."""
    return _look_up(_NAMES, dataset_id, keys)


def name_apart(dataset_id: UUID, keys: Collection[str]) -> None:
    """Numbers those of some newly named objects whose name is in use. A real id takes its name from the holder."""
    current = Track.objects.filter(dataset=dataset_id).current()
    if not binary_query(_ANY_NAMED, {"dataset": dataset_id}):
        return
    found = names_of(dataset_id, keys)
    names = {key: found[key] for key in keys if key in found}
    while names:
        wanted = set(names.values())
        holders = {key: name for name, key in _look_up(_HOLDERS, dataset_id, wanted, keys=[*names]).items()}
        renamed = names_apart(
            names_of(dataset_id, wanted) | holders | names, _look_up(_LAST_NUMBERS, dataset_id, wanted)
        )
        for key, name in renamed.items():
            current.filter(object_key=key).update(object_id=name)
        # A numbered name may be a real id too.
        names = renamed


def rename_objects_of(upload: Upload) -> list[str]:
    """Objects with no id that were named after its file, and that outlast it, take the name of their next one.

    Gives their keys.
    """
    named = upload.dataset.tracks.filter(object_id__startswith=upload.file_name).exclude(
        object_id=F("object_key")
    )
    keys = named.filter(object_key__in=upload.raw_positions.values("object_key")).values("object_key")
    others = RawPositions.objects.filter(dataset=upload.dataset, object_key__in=keys).exclude(upload=upload)
    renamed = []
    for key, stored in (
        others.order_by("object_key", "pk").distinct("object_key").values_list("object_key", "positions")
    ):
        name = Positions.decode(stored).labels[0].object_id
        if not name.startswith(upload.file_name):
            named.filter(object_key=key).update(object_id=name)
            renamed.append(key)
    return renamed


def _look_up(statement: str, dataset_id: UUID, wanted: Collection[str], **more: Any) -> dict[str, Any]:
    return dict(binary_query(statement, {"dataset": dataset_id, "wanted": list(wanted), **more}))
