"""Where the engine gets its tracks. It holds only a block of them at a time, however many there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array, Tracks

if TYPE_CHECKING:
    from clustering.engine.encoding import Encoder

TRAINING_TRACKS = 2000
# Fixed, so that every sum is made in the same order whoever does the work.
BLOCK_TRACKS = 1000


class Source(Protocol):
    def __len__(self) -> int: ...

    def identities(self) -> Sequence[tuple[str, str]]:
        """Each track's fingerprint and object id."""

    def take(self, rows: Array) -> Tracks: ...

    def encoded(self, blocks: Sequence[Array], encoder: "Encoder", progress: Progress) -> list[Arrays]:
        """What the encoder gives for each block of rows."""


@dataclass(frozen=True)
class InMemory:
    tracks: Tracks

    def __len__(self) -> int:
        return len(self.tracks)

    def identities(self) -> Sequence[tuple[str, str]]:
        return list(zip(self.tracks.fingerprints(), self.tracks.object_ids, strict=True))

    def take(self, rows: Array) -> Tracks:
        return self.tracks.take(rows)

    def encoded(self, blocks: Sequence[Array], encoder: "Encoder", progress: Progress) -> list[Arrays]:
        found = []
        for rows in blocks:
            found.append(encoder.encode(self.take(rows)))
            progress(len(found) / len(blocks))
        return found


def as_source(tracks: Tracks | Source) -> Source:
    return InMemory(tracks) if isinstance(tracks, Tracks) else tracks


def shuffled_order(tracks: Tracks | Source, seed: int) -> Array:
    """A random order that depends only on the tracks' content and the seed."""
    identities = as_source(tracks).identities()
    return np.random.default_rng(seed).permutation(sorted(range(len(tracks)), key=identities.__getitem__))


def in_blocks(rows: Array) -> list[Array]:
    return [rows[start : start + BLOCK_TRACKS] for start in range(0, len(rows), BLOCK_TRACKS)]
