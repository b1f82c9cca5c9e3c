"""The rules that make events of the differences between tracks and the others of their route."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from clustering.engine.events.comparing import (
    CLIMB,
    FASTEST,
    GAP,
    OFF,
    PASSING,
    SLOWEST,
    SPEED,
    SPREAD,
    compare,
)
from clustering.engine.events.kinds import Event, Kind
from clustering.engine.events.steps import Steps
from clustering.tracks.arrays import Array
from clustering.tracks.spans import spans_of

# The corridor reaches this many spreads beyond the others, plus these metres and these shares of the route's length
# and of the step's, since sparse fixes cut corners.
SPREADS, NOISE_M, LENGTH_SHARE, STEP_SHARE = 1.0, 30, 0.012, 0.1
# A detour goes this many times as far as the others stray, if it leaves at this slope.
DETOUR, STEEP = 2.0, 0.2
# It is odder the more it adds to the way: by 1 for adding the route's length over this.
EXTRA = 20
# A track is judged only if it is in the corridor for this share of its way, and an event takes at most this share.
ON_ROUTE_SHARE, LONGEST_SHARE = 0.25, 0.8
# What more than this share of the others do there too is usual.
USUAL_SHARE = 0.25
# So is what that share of the tracks do anywhere, if they are more than this many.
FEWEST_USUAL = 2
# A halt is under this share of the others' speed, lasts so many seconds, and this many times their stay there.
HALTED, SHORTEST_S, LONGER = 0.2, 180, 2.5
# Much slower or faster is by this factor from the others' median, and this one from their extremes.
MUCH, BEYOND = 2.0, 1.4
# A climb gains so many metres at so many m/s.
CLIMB_M, CLIMB_RATE = 200, 1.5
# A silence lasts so many seconds, and this many times the others' there and the track's own usual step.
SILENT_S, QUIETER = 300, 6
# A place where so many other trips start or end is a berth.
BERTH_TRIPS = 4
# Manoeuvres there reach no further than this.
BERTHING_M = 600
# A loop ends within this share of its length from where it began. One that turns fewer degrees has turned back.
CLOSED, FULL_TURN, HALF_TURN = 0.22, 300, 180
# Beyond this, a longer loop is no odder.
LONGEST_LOOP_S = 1800
# These lose half a point where this share of the tracks do the same. A hold or a go-around matters wherever it is.
HABITUAL, HABIT_SHARE = (Kind.DETOUR, Kind.HALT, Kind.SLOW, Kind.FAST, Kind.SILENCE), 0.01


class _Stretch(NamedTuple):
    kind: Kind
    first: int
    last: int
    peak: int
    score: float
    amount: float


class Judge:
    """For some tracks of one route. `selves` gives each one's index among the `others`, or -1."""

    def __init__(self, steps: Steps, others: Steps, selves: Array, trip_ends: KDTree) -> None:
        self.steps, self.others, self.selves, self.trip_ends = steps, others, selves, trip_ends
        self.table = np.nan_to_num(np.column_stack([others.speed, others.climb, others.silence]))
        self.usual = usual = self._compare(steps.points, steps.offsets, selves)
        self.length = float(np.median(others.lengths))
        self.berth_radius = 10 * NOISE_M + LENGTH_SHARE * self.length / 2
        sparse = STEP_SHARE * np.maximum(steps.metres, np.roll(steps.metres, -1))
        self.allowed = SPREADS * usual[SPREAD] + NOISE_M + LENGTH_SHARE * self.length + sparse
        self.is_in = usual[OFF] < self.allowed
        self.is_judged = (
            np.bincount(steps.owners, steps.metres * self.is_in) >= ON_ROUTE_SHARE * steps.lengths
        )
        # The steps that have both ends among the others, in the middle of their way.
        among = self.is_in & (usual[PASSING] > 0.5)
        self.is_among = among & np.roll(among, 1) & ~steps.first & others.is_timed.all()

    def _compare(self, points: Array, offsets: Array, selves: Array) -> Array:
        found: Array = compare(points, offsets, selves, self.others.points, self.table, self.others.offsets).T
        return found

    def _is_berth(self, place: Array) -> bool:
        return bool(
            self.trip_ends.query_ball_point(place, self.berth_radius, return_length=True) > BERTH_TRIPS
        )

    def events(self, *, discounted: bool = True) -> Iterator[Event]:
        """Unless they are `discounted`, they include what many of these tracks do."""
        loops = [*self._loops()]
        stretches = [
            *self._climbs(loops),
            *self._halts(),
            *loops,
            *self._detours(),
            *self._speeds(),
            *self._silences(),
        ]
        kept: defaultdict[int, list[_Stretch]] = defaultdict(list)
        for each in stretches:
            track, way = (
                self.steps.owners[each.first],
                self.steps.travelled[each.last] - self.steps.travelled[each.first],
            )
            if not self.is_judged[track] or way > LONGEST_SHARE * self.steps.lengths[track]:
                continue
            # Where two overlap, the earlier in that list explains the other, and is at least as odd.
            for i, other in enumerate(own := kept[track]):
                if min(each.last, other.last) - max(each.first, other.first) > (each.last - each.first) / 4:
                    own[i] = other._replace(score=max(each.score, other.score))
                    break
            else:
                own.append(each)
        stretches = [each for own in kept.values() for each in own]
        yield from map(self._event, self._discounted(stretches) if discounted else stretches)
        yield from self._rests()

    def _discounted(self, stretches: list[_Stretch]) -> Iterator[_Stretch]:
        """What other tracks do at the same place, such as waiting for a berth, is less odd or no event at all."""
        peaks, kinds = [each.peak for each in stretches], np.array([each.kind.value for each in stretches])
        places, owners = self.steps.points[peaks], self.steps.owners[peaks]
        usual = {
            kind: self._usual_score([each for each in stretches if each.kind == kind]) for kind in HABITUAL
        }
        for each, place, owner in zip(stretches, places, owners, strict=True):
            if each.kind in HABITUAL:
                reach = max(self.berth_radius, each.amount if each.kind == Kind.DETOUR else 0)
                is_alike = (
                    (kinds == each.kind)
                    & (np.linalg.norm(places - place, axis=1) < reach)
                    & (owners != owner)
                )
                alike = len(set(owners[is_alike])) / max(HABIT_SHARE * len(self.steps.tracks), 1)
                each = each._replace(score=each.score - max(np.log2(1 + alike) / 2, usual[each.kind]))
            if each.score >= 1:
                yield each

    def _usual_score(self, stretches: list[_Stretch]) -> float:
        """If many tracks do this somewhere, as foraging birds halt, one stands out only by outdoing most of them."""
        if not stretches or stretches[0].kind == Kind.DETOUR:
            # A detour is measured against the others' straying already.
            return 0
        oddest = {
            self.steps.owners[each.peak]: each.score
            for each in sorted(stretches, key=lambda each: each.score)
        }
        is_usual = len(oddest) > max(USUAL_SHARE * len(self.steps.tracks), FEWEST_USUAL)
        return float(np.quantile([*oddest.values()], 0.75)) if is_usual else 0

    def _event(self, stretch: _Stretch) -> Event:
        steps, samples = self.steps, self.steps.tracks.samples
        own, peak = samples[steps.rows[stretch.first : stretch.last + 1]], samples[steps.rows[stretch.peak]]
        times = steps.time[stretch.first], steps.time[stretch.last]
        place, line = (
            (peak["lat"], peak["lon"]),
            np.column_stack([np.unwrap(own["lon"], period=360), own["lat"]]),
        )
        return Event(
            int(steps.owners[stretch.first]),
            stretch.kind,
            *times,
            stretch.score,
            stretch.amount,
            *place,
            line,
        )

    def _runs(self, mask: Array, seconds: float = 0) -> Iterator[tuple[int, int]]:
        """The points before and at the end of each run of steps in a mask that lasts so long."""
        starts, ends = spans_of(mask & ~self.steps.first)
        is_long = ~(self.steps.time[ends - 1] - self.steps.time[starts - 1] < seconds)
        return zip((starts[is_long] - 1).tolist(), (ends[is_long] - 1).tolist(), strict=True)

    def _loops(self) -> Iterator[_Stretch]:
        steps, others = self.steps, self.others
        if not len((own := steps.loops(CLOSED)).rows):
            return
        # The others' bends count even if they are wider, so that one a little tighter than usual is no event.
        theirs = others.loops(2 * CLOSED)
        for (first, last), middle, way, turn in zip(*own, strict=True):
            is_alike = np.linalg.norm(theirs.middles - middle, axis=1) < np.maximum(way, theirs.ways) / 2
            is_alike &= (theirs.ways > way / 3) & (theirs.turns > turn - HALF_TURN * 2 / 3)
            alike = {*others.owners[theirs.rows[is_alike, 0]]} - {self.selves[steps.owners[first]]}
            reach = np.linalg.norm(steps.points[first : last + 1] - steps.points[first], axis=1)
            if len(alike) > USUAL_SHARE / 2 * len(others.tracks) or (
                reach.max() < BERTHING_M and self._is_berth(middle)
            ):
                continue
            seconds = np.clip(np.nan_to_num(steps.time[last] - steps.time[first]), 0, LONGEST_LOOP_S)
            size = np.log2(1 + max(30 * way / self.length, seconds / 100)) * np.clip(
                turn / HALF_TURN - 0.6, 0.4, 1.1
            )
            kind = Kind.LOOP if turn >= FULL_TURN else Kind.TURN_BACK
            yield _Stretch(kind, first, last, first + int(reach.argmax()), 1 + size, way)

    def _detours(self) -> Iterator[_Stretch]:
        off, steps, others = self.usual[OFF], self.steps, self.others
        theirs = self._compare(others.points, others.offsets, np.arange(len(others.tracks)))
        strays = np.quantile(
            np.maximum.reduceat(theirs[OFF] * (theirs[PASSING] > 0.25), others.offsets[:-1]), 0.7
        )
        # Going on beyond the others' ends is a longer trip, and no detour.
        ratio = (self.usual[PASSING] > 0.25) * off / (strays + NOISE_M + LENGTH_SHARE * self.length / 3)
        is_out = ratio > DETOUR / 3
        for first, last in self._runs(is_out | np.roll(is_out, 1)):
            peak = first + int(ratio[first : last + 1].argmax())
            # A sharp excursion is odder than a slightly different way, and than one that never rejoins.
            way = steps.travelled[last] - steps.travelled[first]
            chord = np.linalg.norm(steps.points[last] - steps.points[first])
            weight = np.clip(off[peak] / (chord + 1) / STEEP, 0.5, 1.5) / (
                2 if is_out[first] or is_out[last] else 1
            )
            if ratio[peak] * weight > DETOUR:
                yield _Stretch(
                    Kind.DETOUR,
                    first,
                    last,
                    peak,
                    1
                    + np.log2(ratio[peak] * weight / DETOUR)
                    + np.log2(1 + EXTRA * max(way - chord, 0) / self.length),
                    off[peak],
                )

    def _halts(self) -> Iterator[_Stretch]:
        steps, usual = self.steps, self.usual[SPEED]
        for first, last in self._runs(self.is_among & (steps.speed < HALTED * usual), SHORTEST_S):
            seconds, speed = (
                steps.time[last] - steps.time[first],
                float(np.median(usual[first + 1 : last + 1])),
            )
            middle = (first + last) // 2
            theirs = self.others.seconds_near(steps.points[middle], NOISE_M + self.allowed[middle] / 2)
            stay = np.quantile(
                np.delete(theirs, np.arange(len(theirs)) == self.selves[steps.owners[first]]), 1 - USUAL_SHARE
            )
            ratio = seconds / max(LONGER * np.fmax(stay, self.usual[GAP, middle] / 2), SHORTEST_S)
            if ratio >= 1 and not self._is_berth(steps.points[middle]):
                yield _Stretch(Kind.HALT, first, last, middle, 1.5 + np.log2(ratio), speed)

    def _speeds(self) -> Iterator[_Stretch]:
        steps, usual = self.steps, self.usual
        slow = steps.speed < np.minimum(usual[SPEED] / MUCH, usual[SLOWEST] / BEYOND)
        fast = steps.speed > np.maximum(usual[SPEED] * MUCH, usual[FASTEST] * BEYOND)
        for kind, mask in ((Kind.SLOW, slow), (Kind.FAST, fast)):
            for first, last in self._runs(mask & self.is_among, SHORTEST_S):
                own, share = (
                    slice(first + 1, last + 1),
                    (steps.travelled[last] - steps.travelled[first]) / self.length,
                )
                ratio = np.median(steps.speed[own] / np.maximum(usual[SPEED, own], 0.01))
                if (
                    last - first >= 3
                    and share >= 0.05
                    and not self._is_berth(steps.points[(first + last) // 2])
                ):
                    yield _Stretch(
                        kind, first, last, (first + last) // 2, min(abs(np.log2(max(ratio, 0.01))), 3), ratio
                    )

    def _climbs(self, loops: list[_Stretch]) -> Iterator[_Stretch]:
        steps = self.steps
        for first, last in self._runs(steps.climb > CLIMB_RATE):
            gain = float(steps.altitude[last] - steps.altitude[first])
            # It is judged where it began, or just before, since the others may end there.
            start = slice(max(first - 2, steps.offsets[steps.owners[first]]), first + 1)
            if (
                gain < CLIMB_M
                or last - first < 2
                or not (self.is_in[start] & (self.usual[CLIMB, start] < -CLIMB_RATE / 2)).any()
            ):
                continue
            score = 1 + np.log2(gain / CLIMB_M) / 2
            # A climb that leads into a loop is a go-around.
            if around := next((each for each in loops if each.first <= first < each.last), None):
                yield _Stretch(Kind.CLIMB, around.first, around.last, first, around.score + score, gain)
            else:
                yield _Stretch(Kind.CLIMB, first, last, first, score, gain)

    def _silences(self) -> Iterator[_Stretch]:
        steps, theirs = self.steps, np.fmax(self.usual[GAP], np.roll(self.usual[GAP], 1))
        for last in np.flatnonzero(
            self.is_among & (steps.silence > np.maximum(SILENT_S, QUIETER * theirs))
        ).tolist():
            own = np.median(steps.silence[slice(*steps.offsets[steps.owners[last] + np.arange(2)])])
            # The others may well be silent between the two places.
            along = np.linspace(steps.points[last - 1], steps.points[last], 5)
            between = self._compare(along, np.array([0, len(along)]), self.selves[steps.owners[last], None])
            if (ratio := steps.silence[last] / max(SILENT_S, QUIETER * np.nanmax([own, *between[GAP]]))) > 1:
                yield _Stretch(
                    Kind.SILENCE, last - 1, last, last - 1, 1 + np.log2(ratio) / 2, steps.metres[last]
                )

    def _rests(self) -> Iterator[Event]:
        """Stops in the lane that were long enough to end the trip."""
        steps, usual, lasts = self.steps, self.usual, self.steps.offsets[1:] - 1
        if steps.tracks.rests is None:
            return
        is_in_lane = (usual[OFF, lasts] < 3 * NOISE_M + usual[SPREAD, lasts] / 2) & (
            usual[PASSING, lasts] > 0.75
        )
        for track in np.flatnonzero(is_in_lane & self.is_judged & (steps.tracks.rests > SHORTEST_S)).tolist():
            last, seconds = int(lasts[track]), float(steps.tracks.rests[track])
            if usual[SLOWEST, last] > HALTED * usual[SPEED, last] and not self._is_berth(steps.points[last]):
                event = self._event(
                    _Stretch(
                        Kind.HALT, last - 1, last, last, 1 + np.log2(seconds / SHORTEST_S), usual[SPEED, last]
                    )
                )
                yield event._replace(start=event.end, end=event.end + seconds)
