"""Gives a file's ids the spellings under which their dataset already has them."""

from dataclasses import replace
from uuid import UUID

from clustering.storage.bulk_rows import binary_query
from clustering.tracks.positions import Positions
from clustering.tracks.spellings import bare_number, plain_id, respelled

# Subqueries of one row each keep the planner to a look-up for each id, however long its history.
_SPELLINGS = """
    SELECT wanted, odd.object_key FROM unnest(%(keys)s::text[]) AS wanted, LATERAL (
        SELECT object_key FROM clustering_rawpositions
        WHERE dataset_id = %(dataset)s AND plain_key = wanted AND plain_key > '' ORDER BY id LIMIT 1
    ) AS odd
    WHERE (
        SELECT until FROM clustering_rawpositions
        WHERE dataset_id = %(dataset)s AND object_key = wanted ORDER BY until LIMIT 1
    ) IS NULL
"""


def plain_key(key: str) -> str:
    """As `RawPositions` has it."""
    plain = bare_number(plain_id(key))
    return "" if plain == key else plain


def in_stored_spellings(positions: Positions, dataset_id: UUID) -> Positions:
    """A stored id may be spelled as its file had it. Corrections refer to that spelling, so it stays."""
    keys = {label.key for label in positions.labels if label.key == label.object_id}
    found = binary_query(_SPELLINGS, {"dataset": dataset_id, "keys": list(keys)}) if keys else []
    spellings = {plain: stored for plain, stored in found if stored not in keys}
    return replace(positions, labels=respelled(positions.labels, spellings))
