"""Where the engine gets its tracks. It holds only a block of them at a time, however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.parallel import map_ahead
from clustering.engine.routes.paths import Paths
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array, Tracks

if TYPE_CHECKING:
    from clustering.engine.encoding import Encoder

TRAINING_TRACKS = 2000
# Fixed, so that every sum is made in the same order whoever does the work.
BLOCK_TRACKS = 1000


class Source(Protocol):
    def __len__(self) -> int: ...

    def by_identity(self) -> Array:
        """The rows, in the order of their tracks' fingerprints and then object ids."""

    def take(self, rows: Array) -> Tracks: ...

    def encoded(self, blocks: Sequence[Array], encoder: "Encoder", progress: Progress) -> list[Arrays]:
        """What the encoder gives for each block of rows."""


@dataclass(frozen=True)
class InMemory:
    tracks: Tracks

    def __len__(self) -> int:
        return len(self.tracks)

    def by_identity(self) -> Array:
        identities = list(zip(self.tracks.fingerprints(), self.tracks.object_ids, strict=True))
        return np.array(sorted(range(len(self)), key=identities.__getitem__), int)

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
    return np.random.default_rng(seed).permutation(as_source(tracks).by_identity())


def in_blocks(rows: Array) -> list[Array]:
    return [rows[start : start + BLOCK_TRACKS] for start in range(0, len(rows), BLOCK_TRACKS)]


def paths_of(source: Source, rows: Array, progress: Progress) -> Iterator[Paths]:
    """A block at a time."""
    blocks = in_blocks(rows)
    for done, paths in enumerate(map_ahead(Paths.of_tracks, map(source.take, blocks)), 1):
        yield paths
        progress(done / len(blocks))
