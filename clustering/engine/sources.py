"""Where the engine gets its tracks. It holds only a block of them at a time, however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.stages import Progress
from clustering.tracks.arrays import Array, Tracks

TRAINING_TRACKS = 2000
# Fixed, so that every sum is made in the same order whoever does the work.
BLOCK_TRACKS = 1000


class Work(Fitted):
    """What is done to each block of tracks. It can be stored, so any worker can do a block."""

    def do(self, tracks: Tracks, given: Arrays) -> Arrays:
        raise NotImplementedError


class Block(NamedTuple):
    rows: Array
    # Whatever else the work needs to know of these tracks.
    given: Arrays = {}


class Source(Protocol):
    def __len__(self) -> int: ...

    def by_identity(self) -> Array:
        """The rows, in the order of their tracks' fingerprints and then object ids."""

    def take(self, rows: Array) -> Tracks: ...

    def mapped(self, work: Work, blocks: Sequence[Block], progress: Progress) -> Iterator[Arrays]:
        """What the work gives for each block, in order."""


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

    def mapped(self, work: Work, blocks: Sequence[Block], progress: Progress) -> Iterator[Arrays]:
        for done, block in enumerate(blocks, 1):
            yield work.do(self.take(block.rows), block.given)
            progress(done / len(blocks))


def as_source(tracks: Tracks | Source) -> Source:
    return InMemory(tracks) if isinstance(tracks, Tracks) else tracks


def shuffled_order(tracks: Tracks | Source, seed: int) -> Array:
    """A random order that depends only on the tracks' content and the seed."""
    return np.random.default_rng(seed).permutation(as_source(tracks).by_identity())


def in_blocks(rows: Array) -> list[Block]:
    return [Block(rows[start : start + BLOCK_TRACKS]) for start in range(0, len(rows), BLOCK_TRACKS)]
