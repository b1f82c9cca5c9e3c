"""Which stored object each of a file's objects with no real id is, and which stored ones that merges or parts.

A piece is such an object as one upload gave it. An object is the pieces that shared fixes link, so the order of
the uploads does not matter, and a removal takes its links with it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from clustering.models import Dataset, RawPositions
from clustering.services.imports.surroundings import Part, local_parts_during, parts_during
from clustering.tracks.cleaning.periods import ALWAYS, NEVER, periods_of_objects
from clustering.tracks.positions import LOCAL, Label, Positions
from clustering.tracks.shared_fixes import earliest_keys


@dataclass
class Regrouping:
    # The file's, under the keys of their objects.
    positions: Positions
    # The other uploads' rows of the objects that merge or part: as they are stored, and under their new keys.
    before: list[Part] = field(default_factory=list)
    after: list[Part] = field(default_factory=list)
    # The old and new keys of each merging or parting.
    families: list[list[str]] = field(default_factory=list)


def regrouped(
    dataset_id: UUID, upload_id: UUID | None, positions: Positions, ranks: Mapping[UUID, int]
) -> Regrouping:
    """`positions` take the place of what the upload has stored. `ranks` order the uploads."""
    own = RawPositions.objects.filter(upload=upload_id, object_key__startswith=LOCAL)
    leaving = {key: (since, until) for key, since, until in own.values_list("object_key", "since", "until")}
    # Only pieces of the same period can share fixes.
    parts = parts_during(dataset_id, leaving)
    if local := {label.key for label in positions.labels if label.is_local}:
        periods = (period for key, period in periods_of_objects(positions).items() if key in local)
        parts += local_parts_during(dataset_id, [each for each in periods if each not in (ALWAYS, NEVER)])
    whole: set[str] = set()
    while True:
        others = {part.pk: part for part in parts if part.upload_id != upload_id and _pieces(part.positions)}
        if not (parts := sorted(others.values(), key=lambda part: ranks[part.upload_id])):
            return Regrouping(positions)
        keys = _object_keys(positions, parts, leaving)
        moves = {(part.key, keys[piece]) for part in parts for piece in _pieces(part.positions)}
        moves = {(old, new) for old, new in moves if old != new}
        if (unsettled := {key for move in moves for key in move}) <= whole:
            break
        # An object's history is read only where it seems to merge or part, since that may link it after all.
        parts += parts_during(dataset_id, dict.fromkeys(unsettled - whole, ALWAYS))
        whole |= unsettled
    families = DisjointSet(sorted(unsettled))
    for move in moves:
        families.merge(*move)
    before = [part for part in parts if part.key in unsettled]
    return Regrouping(
        _rekeyed(positions, keys), before, _rekeyed_parts(before, keys), [*map(sorted, families.subsets())]
    )


def record_families(dataset: Dataset, families: Sequence[Sequence[str]]) -> None:
    """So that what people said of one of these objects holds for the others. The caller saves the dataset."""
    for family in families:
        heads = {dataset.kin.get(key, key) for key in family}
        dataset.kin |= dict.fromkeys(
            [*family, *(key for key, head in dataset.kin.items() if head in heads)], min(heads)
        )


def _object_keys(positions: Positions, parts: Sequence[Part], leaving: Collection[str]) -> dict[str, str]:
    """By piece. `parts` come oldest first, and the objects `leaving` lose a piece."""
    sources = [*(part.positions for part in parts), positions]
    earliest = earliest_keys([_rekeyed(source, {}) for source in sources])
    objects = DisjointSet(earliest)
    for link in earliest.items():
        objects.merge(*link)
    pieces_of: defaultdict[str, list[str]] = defaultdict(list)
    for part in parts:
        pieces_of[part.key] += _pieces(part.positions)
    for key in pieces_of.keys() - leaving:
        for piece in pieces_of[key]:
            objects.merge(pieces_of[key][0], piece)
    # Corrections refer to keys, so a stored one stays with the piece that gave it, or else with its oldest.
    claims = [(key if key in pieces else pieces[0], key) for key, pieces in pieces_of.items()]
    claims += [(piece, piece) for source in sources for piece in _pieces(source)]
    keys: dict[str, str] = {}
    for piece, key in claims:
        keys.setdefault(objects[piece], key)
    return {piece: keys[objects[piece]] for piece in earliest}


def _pieces(positions: Positions) -> list[str]:
    return [label.own_key or label.key for label in positions.labels if label.is_local]


def _rekeyed(positions: Positions, keys: Mapping[str, str]) -> Positions:
    """With each piece under its key in `keys`, or else under its own."""

    def rekeyed(label: Label) -> Label:
        own = label.own_key or label.key
        return label._replace(key=keys.get(own, own), own_key=own) if label.is_local else label

    return replace(positions, labels=[*map(rekeyed, positions.labels)])


def _rekeyed_parts(parts: Sequence[Part], keys: Mapping[str, str]) -> list[Part]:
    """One for each upload and object, as before."""
    rekeyed = []
    for upload_id in dict.fromkeys(part.upload_id for part in parts):
        own = [part for part in parts if part.upload_id == upload_id]
        positions = _rekeyed(Positions.join(part.positions for part in own), keys)
        reasons = np.concatenate([part.reasons for part in own if part.reasons is not None])
        periods = periods_of_objects(positions)
        rekeyed += [
            Part(upload_id, key, positions.take(rows), None, reasons[rows], periods[key])
            for key, rows in positions.rows_of_objects().items()
        ]
    return rekeyed
