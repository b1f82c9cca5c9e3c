"""The tables of a result that is held in memory, for the command and for Python."""

from collections.abc import Iterator
from datetime import UTC
from functools import cached_property
from itertools import islice

import numpy as np
import shapely

from clustering.engine.analysis.colouring import colour_apart
from clustering.engine.analysis.wording import require_routes
from clustering.engine.assignment import Assignment
from clustering.engine.events.sentences import event_sentence
from clustering.engine.naming.names import NAMING_TRACKS, name_clusters
from clustering.engine.naming.spelling import Name
from clustering.engine.parallel import map_chunks
from clustering.engine.results import Grouping
from clustering.engine.settings import Settings
from clustering.engine.sources import shuffled_order
from clustering.engine.traffic.cluster_figures import CORRIDOR_TRACKS, Figures
from clustering.engine.traffic.corridors import Corridor, centreline_of, outline_of
from clustering.engine.traffic.coverage import covered_days
from clustering.formats.writers.layers import Layer, event_layer, summary_layer, track_layer
from clustering.formats.writers.result_rows import EventRow, ResultRow, SummaryRow, duration_and_speed
from clustering.palette import PALETTE, free_colours
from clustering.tracks.arrays import Array, Tracks, as_datetime
from clustering.tracks.lines import lengths, simplified_lines
from clustering.tracks.segments import Clip
from clustering.tracks.spans import groups_of
from clustering.units import METRIC


class Tables:
    def __init__(
        self, tracks: Tracks, result: Assignment, settings: Settings, has_routes: bool, clip: Clip
    ) -> None:
        self.tracks, self.result, self.clip = tracks, result, clip
        self.settings, self.has_routes = settings, has_routes
        self.representatives = result.representatives.tolist() if isinstance(result, Grouping) else []
        self.starts, self.ends = tracks.time_spans()
        blocks = map_chunks(lambda rows: lengths(tracks.take(range(rows.start, rows.stop))), len(tracks), 500)
        self.lengths = np.concatenate(blocks)

    @cached_property
    def _typical(self) -> Array:
        """The tracks that are no outliers, in a random order."""
        result = self.result
        order = (
            result.order if isinstance(result, Grouping) else shuffled_order(self.tracks, self.settings.seed)
        )
        typical: Array = order[~result.outliers[order]]
        return typical

    @cached_property
    def _members(self) -> dict[int, Array]:
        """By label, with the representative first. Placed tracks have none, so the firmest stands in."""
        found = {}
        for group in groups_of(self.result.labels[self._typical]):
            label = int(self.result.labels[(rows := self._typical[group])[0]])
            first = (
                self.representatives[label]
                if self.representatives
                else rows[self.result.firmness[rows].argmax()]
            )
            found[label] = np.r_[first, rows[rows != first]]
        return found

    @cached_property
    def _names(self) -> dict[int, Name]:
        """A model does not hold names, and a few placed tracks would give other ones each time."""
        if not self.representatives:
            return {}
        samples = (self.tracks.take(rows[:NAMING_TRACKS]) for rows in self._members.values())
        found = name_clusters(samples, self.settings, self.clip, METRIC, [], ())
        return {label: each.name for label, each in zip(self._members, found, strict=True)}

    @cached_property
    def colours(self) -> list[str]:
        """By label. Placed tracks take the colours in turn, since a model holds no lines to compare."""
        colours = list(islice(free_colours([]), int(self.result.labels.max()) + 1))
        if len(self.representatives) <= len(PALETTE):
            return colours
        kept = [each if each in PALETTE else None for each in colours]
        return colour_apart(self.tracks.take(self.representatives[: len(kept)]).lines(), kept)

    def name_of(self, label: int) -> str:
        name = self._names.get(label)
        return name.spelled(self.settings.either_direction) if name else f"Cluster {label + 1}"

    def track_layer(self, only_representatives: bool = False) -> Layer:
        kept = sorted(self.representatives) if only_representatives else list(range(len(self.tracks)))
        return track_layer(list(self._track_rows(kept)), lambda: simplified_lines(self.tracks)[kept])

    def _track_rows(self, kept: list[int]) -> Iterator[ResultRow]:
        result, counts, central = self.result, np.diff(self.tracks.offsets), set(self.representatives)
        outliers = result.outliers
        for i, label in zip(kept, result.labels[kept].tolist(), strict=True):
            start, end, metres = (
                as_datetime(self.starts[i]),
                as_datetime(self.ends[i]),
                float(self.lengths[i]),
            )
            seconds, speed = duration_and_speed(start, end, metres)
            yield ResultRow(
                object_id=self.tracks.object_ids[i],
                start=start,
                end=end,
                positions=int(counts[i]),
                cluster=label + 1,
                cluster_name=self.name_of(label),
                firmness=float(result.firmness[i]),
                outlier_score=float(result.outlier_scores[i]),
                outlier=bool(outliers[i]),
                representative=i in central,
                machine_cluster=label + 1,
                colour=self.colours[label],
                reviewed=False,
                approved=False,
                notes="",
                length_m=metres,
                duration_s=seconds,
                speed_mps=speed,
            )

    def summary_layer(self) -> Layer:
        rows, outlines = self._summary
        return summary_layer(rows, lambda: [outline_of(*each) for each in outlines])

    @cached_property
    def _summary(self) -> tuple[list[SummaryRow], list[tuple[Array, Corridor | None]]]:
        """With each cluster's representative line and corridor."""
        days, is_route, rows = covered_days(self.starts), self.settings.by == "route", []
        outlines: list[tuple[Array, Corridor | None]] = []
        for label, members in self._members.items():
            sample = self.tracks.take(members[: CORRIDOR_TRACKS if is_route else 1])
            lines = sample.lines()
            corridor = Corridor.of(lines, self.settings.either_direction) if is_route else None
            objects = [self.tracks.object_ids[i] for i in members]
            figures = Figures.of(
                objects, self.lengths[members], self.ends[members] - self.starts[members], corridor
            )
            name = self._names.get(label, Name("", ""))
            rows.append(
                SummaryRow(
                    cluster=label + 1,
                    cluster_name=self.name_of(label),
                    tracks=len(members),
                    per_day=len(members) / days if days else None,
                    origin=name.origin,
                    destination=name.destination,
                    colour=self.colours[label],
                    **figures.columns(),
                )
            )
            outlines.append((lines[0], corridor))
        return rows, outlines

    def report_html(self, title: str) -> str:
        from clustering.reports.report import Report, report_html

        rows, outlines = self._summary
        events = (
            [EventRow._make(row) for row in self.event_layer.rows] if self.settings.finds_routes else None
        )
        return report_html(
            Report(
                title=title,
                subtitle=f"Clustered by {self.settings.by}",
                by=self.settings.by,
                units=METRIC,
                zone=UTC,
                first=as_datetime(np.fmin.reduce(self.starts)),
                last=as_datetime(np.fmax.reduce(self.ends)),
                outliers=int(self.result.outliers.sum()),
                clusters=rows,
                lines=[centreline_of(*each) for each in outlines],
                events=events,
            )
        )

    @cached_property
    def event_layer(self) -> Layer:
        from clustering.engine.events.finding import ends_of, find_events

        require_routes(self.settings)
        tracks, routes = self.tracks, self.result.matches["route"]
        judged = np.arange(len(tracks) * self.has_routes)
        events, rows = find_events(tracks, routes, self._typical, judged, ends_of(tracks)), []
        for each in events:
            start, end, cluster = (
                as_datetime(each.start),
                as_datetime(each.end),
                int(self.result.labels[each.track]) + 1,
            )
            sentence = event_sentence(each.kind, each.amount, start, end, METRIC, UTC)
            figures = map(float, (each.score, each.lat, each.lon))
            rows.append(
                EventRow._make(
                    (
                        tracks.object_ids[each.track],
                        start,
                        end,
                        each.kind.value,
                        *figures,
                        cluster,
                        sentence,
                        "",
                    )
                )
            )
        return event_layer(
            rows, lambda: np.array([shapely.LineString(each.stretch) for each in events], object)
        )
