"""The engine as a scikit-learn estimator."""

from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from clustering.engine import pipeline
from clustering.engine.analysis.scores import score_clustering
from clustering.engine.assignment import Assignment
from clustering.engine.model import load_model, save_model
from clustering.engine.results import Clustering
from clustering.engine.settings import By, Detector, Method, Settings
from clustering.engine.traffic.crossings import Gate
from clustering.engine.traffic.periods import Difference, Period, compare_periods
from clustering.errors import InputError
from clustering.formats.scoping import Scoping
from clustering.library.reading import TrackSet, layer_frame, make_room, read_tracks
from clustering.tables import Tables
from clustering.time_zones import as_tzinfo, zone_named
from clustering.tracks.arrays import Array
from clustering.tracks.segments import Clip


class TrackClusterer(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters tracks by route, shape or behaviour.

    The parameters are the settings of `trajsite cluster`, and `read_options` is passed to `read_tracks`.
    Each method's `data` is a `TrackSet`, or whatever `read_tracks` takes. A sample is a track, not a row.

    Attributes after `fit`, for n tracks in k clusters:
        tracks_           the `TrackSet`, or its segments, in the order of the arrays below
        labels_           (n,) from 0, the largest cluster first; an outlier keeps its nearest
        outliers_         (n,) whether `outlier_scores_` is above 1
        firmness_         (n,) from 0, as near to another cluster, to 1
        features_         (n, d) the fused code
        n_clusters_       k; 0 if every track is an outlier
        route_rules_      by route: the tolerance and the smallest route that applied
        representatives_  (k,) the index of each cluster's most central track
        k_evidence_       rows of (k, score), where the best scores 1
    """

    def __init__(
        self,
        by: By = "route",
        k: int | None = None,
        *,
        tolerance: str | float | None = None,
        min_tracks: int | None = None,
        method: Method = "fused",
        either_direction: bool = False,
        mirror: bool = False,
        detector: Detector | None = None,
        seed: int = 0,
        within: str | tuple[float, float, str] | PathLike[str] | None = None,
        above: str | float | None = None,
        below: str | float | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        read_options: dict[str, Any] | None = None,
    ) -> None:
        self.by = by
        self.k = k
        self.tolerance = tolerance
        self.min_tracks = min_tracks
        self.method = method
        self.either_direction = either_direction
        self.mirror = mirror
        self.detector = detector
        self.seed = seed
        self.within = within
        self.above = above
        self.below = below
        self.since = since
        self.until = until
        self.read_options = read_options

    def fit(self, data: Any, y: object = None) -> Self:
        settings = Settings.parse(self.get_params())
        tracks = self._tracks(data)
        return self._keep(tracks, settings, pipeline.cluster(tracks, settings))

    def fit_transform(self, data: Any, y: object = None) -> Array:
        return self.fit(data).features_

    def predict(self, data: Any) -> Array:
        """(m,) the nearest cluster of each new track, with no training."""
        return self._place(self._new_tracks(data)).labels

    def transform(self, data: Any) -> Array:
        """(m, d) the fused code of each new track."""
        return self._place(self._new_tracks(data)).features

    def regroup(self, k: int | None) -> Self:
        """Another fitted clusterer, with `k` clusters of the same features. It trains nothing."""
        found = self._found()
        settings = Settings.parse(self.settings_.model_dump() | {"k": k})
        other: Self = clone(self).set_params(k=k)
        return other._keep(
            self.tracks_,
            settings,
            pipeline.regroup(found.features, found.matches, found.order, found.model, settings.k),
        )

    def to_frame(self, data: Any = None, geometry: bool = False) -> Any:
        """One row for each fitted track, or for each of `data` once placed. `cluster` counts from 1."""
        result = self._found() if data is None else self._place(data := self._new_tracks(data))
        tracks: TrackSet = self.tracks_ if data is None else data
        central = result.representatives if isinstance(result, Clustering) else np.empty(0)
        columns = {
            "cluster": result.labels + 1,
            "firmness": result.firmness,
            "outlier_score": result.outlier_scores,
            "outlier": result.outliers,
            "representative": np.isin(np.arange(len(tracks)), central),
        }
        return make_room(tracks.to_frame(geometry), columns).assign(**columns)

    def summary(self, geometry: bool = False) -> Any:
        """One row a cluster, as `--summary` writes it. With `geometry`, one each for its centreline and corridor."""
        return layer_frame(self._tables().summary_layer(), geometry)

    def events(self, geometry: bool = False) -> Any:
        """One row an event, the oddest first, as `--events` writes them."""
        return layer_frame(self._tables().event_layer, geometry).drop(columns="verdict")

    def report(self, path: str | PathLike[str], title: str = "Clustered tracks") -> None:
        """Writes the HTML report that `trajsite cluster -o report.html` does."""
        Path(path).expanduser().write_text(self._tables().report_html(title), "utf-8")

    def crossings(self, line: tuple[float, float, float, float]) -> Any:
        """By cluster, with 0 for the outliers, the crossings of a line (lon, lat, lon, lat) in each direction."""
        import pandas as pd

        numbers, gate, tracks = self._numbers(), Gate.parse(line), self.tracks_
        points = np.column_stack([tracks.samples["lon"], tracks.samples["lat"]])
        counts = gate.crossings(
            points, np.repeat(np.arange(len(tracks)), np.diff(tracks.offsets)), len(tracks)
        )
        crossed = pd.DataFrame(counts, pd.Index(numbers, name="cluster"), gate.directions)[counts.any(axis=1)]
        return crossed.groupby("cluster").sum()

    def compare(self, first: Period, second: Period, time_zone: str = "UTC") -> Any:
        """One row a cluster: trips a day in each period, and whether the difference is beyond chance."""
        import pandas as pd

        if not (zone := zone_named(time_zone)):
            raise InputError(f"There is no time zone {time_zone}.")
        numbers, starts = self._numbers(), self.tracks_.time_spans()[0]
        rows = compare_periods(starts, numbers, first, second, as_tzinfo(zone)).differences
        return pd.DataFrame(rows, columns=Difference._fields).assign(
            difference=[row.difference for row in rows]
        )

    def _numbers(self) -> Array:
        return np.where(self._found().outliers, 0, self.labels_ + 1)

    def scores(self) -> dict[str, Any]:
        """The silhouette, and purity, KL, ARI and NMI against each spare column that holds classes."""
        return score_clustering(self._found(), lambda rows: [self.tracks_.attributes[i] for i in rows])

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the file that `load` and `trajsite cluster --model` read. It has no pickle in it."""
        check_is_fitted(self)
        save_model(Path(path).expanduser(), self.model_, self._clip)

    @classmethod
    def load(cls, path: str | PathLike[str], read_options: dict[str, Any] | None = None) -> Self:
        """A clusterer that can place new tracks. The tracks that it was fitted on are not in the file."""
        model, clip = load_model(Path(path).expanduser())
        settings = model.encoder.settings
        loaded = cls(**settings.model_dump(), read_options=read_options)
        loaded.model_, loaded.settings_, loaded._clip = model, settings, clip
        return loaded

    def _new_tracks(self, data: Any) -> TrackSet:
        """They are cut as the fitted ones were, unless the parameters say otherwise."""
        check_is_fitted(self)
        return self._tracks(data, self._clip)

    def _tracks(self, data: Any, clip: Clip | None = None) -> TrackSet:
        scoping = Scoping(self.get_params(), otherwise=clip)
        whole = data if isinstance(data, TrackSet) else read_tracks(data, **(self.read_options or {}))
        return replace(whole, **vars(part)) if (part := scoping.apply(whole)) is not whole else whole

    def _tables(self) -> Tables:
        found = self._found()
        return Tables(self.tracks_, found, self.settings_, bool(found.route_rules), self._clip)

    def _place(self, tracks: TrackSet) -> Assignment:
        return pipeline.place(tracks, self.model_)

    def _found(self) -> Clustering:
        check_is_fitted(self)
        check_is_fitted(self, "labels_", msg="A loaded %(name)s can only place new tracks.")
        return self._clustering

    def _keep(self, tracks: TrackSet, settings: Settings, result: Clustering) -> Self:
        self._clustering, self._clip = result, Scoping(self.get_params()).clip
        self.tracks_, self.settings_, self.model_ = tracks, settings, result.model
        self.labels_, self.firmness_, self.features_ = result.labels, result.firmness, result.features
        self.outliers_, self.outlier_scores_ = result.outliers, result.outlier_scores
        self.n_clusters_, self.k_evidence_ = result.k, result.k_evidence
        self.representatives_, self.route_rules_ = result.representatives, result.route_rules
        return self
