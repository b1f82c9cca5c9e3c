"""How near is near, for routes. Every distance follows from a track's own length, and from no other data."""

from dataclasses import dataclass

import numpy as np

from clustering.engine.settings import DEFAULT_MIN_TRACKS
from clustering.tracks.arrays import Array


@dataclass(frozen=True)
class RouteRules:
    """Shares are of a track's length. docs/method.md explains each rule."""

    # The user's: metres in place of the shares below, and the smallest route.
    tolerance: float | None = None
    min_tracks: int = DEFAULT_MIN_TRACKS
    either_direction: bool = False
    # The radius of a place for a track of 1 km, in metres, and the power of the length that it grows by.
    place_metres: float = 120
    place_power: float = 0.55
    # How far from a route's representative its tracks may lie, on average.
    corridor_share: float = 0.14
    # How far from the nearest of a route's tracks a fragment may lie.
    fragment_share: float = 0.04
    # The least share of a route that a fragment covers.
    least_cover: float = 0.15
    # The least mean cosine between the headings of a route's exemplars and its representative's.
    least_agreement: float = 0.55
    # An end that is passed below this share of the track's cruising speed is a real start or arrival.
    stopping_pace: float = 0.75
    # Costs, as shares, that choose between routes: for each end that is not the route's, for the
    # logarithm of the two lengths' ratio, and for the logarithm of a route's rarity.
    end_cost: float = 0.01
    length_cost: float = 0.005
    rarity_cost: float = 0.002
    # What the distance from the representative counts for, beside that from the nearest exemplar.
    offset_cost: float = 0.25

    def place_radius(self, lengths: Array) -> Array:
        radius: Array = self.place_metres * (lengths / 1000) ** self.place_power
        # The power law would give a very short track a radius as long as itself.
        return self._unless_given(np.minimum(radius, lengths / 8), 0.5)

    def corridor(self, lengths: Array) -> Array:
        return self._unless_given(self.corridor_share * lengths)

    def fragment_distance(self, lengths: Array) -> Array:
        return self._unless_given(self.fragment_share * lengths)

    def _unless_given(self, chosen: Array, share: float = 1) -> Array:
        return chosen if self.tolerance is None else np.full_like(chosen, share * self.tolerance)
