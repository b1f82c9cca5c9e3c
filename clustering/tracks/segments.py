"""Segments: the stretches of tracks that lie inside a region and a band of heights."""

import hashlib
import json
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely

from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import lat_lon, unit_vectors
from clustering.tracks.regions import Circle, Polygons
from clustering.tracks.spans import changes, covered, latest, soonest, spans_of

# An aircraft that holds the very height of a limit strays this far beyond it, and has not left the band.
LEVEL_M = 50
BLOCK_TRACKS = 1000


class Segments(NamedTuple):
    tracks: Tracks
    # For each, the index of the track that it was cut from, and whether it is all of that.
    sources: Array
    is_whole: Array


@dataclass(frozen=True)
class Clip:
    """What to keep of each track. Heights are in metres."""

    region: Circle | Polygons | None = None
    above: float | None = None
    below: float | None = None

    def __bool__(self) -> bool:
        return self.region is not None or bool(self.levels)

    @property
    def levels(self) -> list[float]:
        return [level for level in (self.above, self.below) if level is not None]

    @property
    def _band(self) -> tuple[float, float]:
        return -np.inf if self.above is None else self.above, np.inf if self.below is None else self.below

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.region} {self.above} {self.below}".encode()).hexdigest()[:32]

    def stored(self) -> str:
        circle = astuple(self.region) if isinstance(self.region, Circle) else None
        area = str(self.region) if isinstance(self.region, Polygons) else None
        return json.dumps([circle, area, self.above, self.below])

    @classmethod
    def from_stored(cls, stored: str) -> Self:
        circle, area, above, below = json.loads(stored)
        return cls(Circle(*circle) if circle else area and Polygons(shapely.from_wkb(area)), above, below)

    def is_on_edge(self, samples: Array) -> Array:
        """Whether each sample is where a track was cut."""
        is_on: Array = (np.abs(samples["altitude"][:, None] - self.levels) < 1).any(axis=1)
        return is_on | self.region.is_on_edge(samples["lat"], samples["lon"]) if self.region else is_on

    def cut(self, tracks: Tracks) -> Segments:
        """Each segment starts and ends on the boundary itself, or where its track does."""
        parts, sources, wholes, rests = [], [], [], []
        for start in range(0, len(tracks), BLOCK_TRACKS):
            offsets = tracks.offsets[start : start + BLOCK_TRACKS + 1]
            samples, offsets = tracks.samples[offsets[0] : offsets[-1]], offsets - offsets[0]
            points, places, stretches = self._stretches(samples, offsets)
            for first, last in stretches.tolist():
                own = int(offsets.searchsorted(places[first], "right")) - 1
                is_end = places[last] == offsets[own + 1] - 1
                wholes.append(is_whole := is_end and places[first] == offsets[own])
                parts.append(tracks[start + own] if is_whole else points[first : last + 1])
                sources.append(start + own)
                rests.append(tracks.rests[start + own] if is_end and tracks.rests is not None else 0)
        names, attributes = [tracks.object_ids[i] for i in sources], [tracks.attributes[i] for i in sources]
        found = Tracks.from_parts(parts, names, attributes, np.array(rests, float))
        return Segments(found, np.array(sources, int), np.array(wholes, bool))

    def _stretches(self, samples: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """The samples with the crossings among them, their fractional indices, and each inner stretch's ends."""
        owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        heights = self._heights(samples["altitude"], owners) if self.levels else None
        crossings = [self.region.crossings(samples["lat"], samples["lon"])] if self.region else []
        for level in self.levels:
            assert heights is not None
            steps = np.flatnonzero((heights[:-1] - level) * (heights[1:] - level) < 0)
            crossings.append(steps + (level - heights[steps]) / (heights[steps + 1] - heights[steps]))
        rows = np.arange(len(samples))
        places = np.union1d(rows, np.concatenate(crossings))
        middles = (places[:-1] + places[1:]) / 2
        before = middles.astype(int)
        is_in = owners[before] == owners[before + 1]
        if self.region:
            is_in &= self.region.contains(*_positions(samples, middles))
        points = _interpolated(samples, places)
        if heights is not None:
            points["altitude"][places % 1 > 0] = np.interp(places[places % 1 > 0], rows, heights)
            is_in &= (between := np.interp(middles, rows, heights)) == between.clip(*self._band)
        return points, places, np.column_stack(spans_of(is_in))

    def _heights(self, altitudes: Array, owners: Array) -> Array:
        """Gaps are filled within each track, and slight excursions from the band are levelled."""
        rows, is_known = np.arange(len(owners)), ~np.isnan(altitudes)
        before, after = latest(is_known).clip(0), soonest(is_known).clip(max=len(rows) - 1)
        earlier, later = (np.where(owners[at] == owners, altitudes[at], np.nan) for at in (before, after))
        heights = earlier + (later - earlier) * (rows - before) / np.maximum(after - before, 1)
        heights = np.where(np.isnan(heights), np.fmax(earlier, later), heights)
        levelled = heights.clip(*self._band)
        beyond, is_first = np.abs(heights - levelled), changes(owners)
        starts, ends = spans_of(beyond > 0)
        # An excursion has both its ends in the band, on one track.
        is_grave = np.r_[0, np.cumsum((beyond > LEVEL_M) | is_first | np.roll(is_first, -1))]
        is_slight = is_grave[ends] == is_grave[starts]
        return np.where(covered(starts[is_slight], ends[is_slight], len(rows)), levelled, heights)


def _positions(samples: Array, places: Array) -> tuple[Array, Array]:
    vectors, before = unit_vectors(samples["lat"], samples["lon"]), places.astype(int)
    after = np.minimum(before + 1, len(samples) - 1)
    return lat_lon(vectors[before] + (places - before)[:, None] * (vectors[after] - vectors[before]))


def _interpolated(samples: Array, places: Array) -> Array:
    """The samples at fractional indices. A new one has the heading of the one before."""
    points = samples.take(places.astype(int))
    new = np.flatnonzero(places % 1)
    shares, pairs = places[new] % 1, samples.take(places[new].astype(int)[:, None] + np.arange(2))
    for name in ("time", "altitude", "speed"):
        points[name][new] += shares * np.diff(pairs[name])[:, 0]
    points["lat"][new], points["lon"][new] = _positions(pairs.ravel(), 2 * np.arange(len(new)) + shares)
    return points
