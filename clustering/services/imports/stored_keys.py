"""Gives a file's objects the keys under which their dataset already has them."""

from dataclasses import replace

from django.db.models import QuerySet

from clustering.models import RawPositions
from clustering.tracks.cleaning.periods import ALWAYS, NEVER, chains, periods_of_objects
from clustering.tracks.positions import LOCAL, Positions
from clustering.tracks.shared_fixes import join_objects
from clustering.tracks.spellings import bare_number, plain_id, respelled

# Every key that could have a plainer spelling: one that is not ASCII, or that has marks between digits.
_RESPELLABLE = r"[^ -~]|^[0-9]+[,.' ][0-9,.' ]+$"


def in_stored_spellings(positions: Positions, stored: QuerySet[RawPositions]) -> Positions:
    """A stored id may be spelled as its file had it. Corrections refer to that spelling, so it stays."""
    keys = {label.key for label in positions.labels if label.key == label.object_id}
    if not keys:
        return positions
    odd = stored.filter(object_key__regex=_RESPELLABLE).values_list("object_key", flat=True).distinct()
    spellings = {
        plain: key for key in sorted(set(odd) - keys) if (plain := bare_number(plain_id(key))) in keys
    }
    for key in stored.filter(object_key__in=spellings).values_list("object_key", flat=True).distinct():
        del spellings[key]
    return replace(positions, labels=respelled(positions.labels, spellings))


def joined_to_stored(positions: Positions, stored: QuerySet[RawPositions]) -> Positions:
    """An object with no real id takes the key of a stored one that it shares fixes with."""
    if not any(label.is_local for label in positions.labels):
        return positions
    # Parts of the same period are the only ones that can share fixes.
    periods = chains(
        [period for period in periods_of_objects(positions).values() if period not in (ALWAYS, NEVER)]
    )[1]
    near = stored.filter(object_key__startswith=LOCAL).values_list("pk", "since", "until")
    keys = [
        pk
        for pk, since, until in near
        if periods[:, 0].searchsorted(until, "right") > periods[:, 1].searchsorted(since)
    ]
    settled = RawPositions.objects.filter(pk__in=keys).order_by("pk").values_list("positions", flat=True)
    return join_objects([positions], [*map(Positions.decode, settled)])[0] if keys else positions
