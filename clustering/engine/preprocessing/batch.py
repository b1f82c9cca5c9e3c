"""Tracks in the forms that the stages read."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.fitted import Fitted
from clustering.engine.linear_algebra import phase, principal_axes, spread, typical_rows, unit_length
from clustering.engine.parallel import map_chunks
from clustering.engine.preprocessing.alignment import Variants
from clustering.engine.preprocessing.kinematics import common_interval, measure_kinematics
from clustering.engine.preprocessing.resampling import POINTS, Resampled, resample
from clustering.engine.recipes import Recipe
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.geodesy import EARTH_RADIUS_M, project

PATH_STEPS = np.linspace(0, POINTS - 1, 34).round().astype(int)


@dataclass(frozen=True)
class Batch:
    """In training the rows are shuffled, so the first m of them are a random sample."""

    settings: Settings
    recipe: Recipe
    # By name, each with a row a track. `Frame` gives the first ones, and each stage adds its own.
    arrays: Arrays = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.arrays["figure"])

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def take(self, rows: slice) -> Self:
        return replace(self, arrays={name: array[rows] for name, array in self.arrays.items()})


class Frame(Fitted):
    """The dataset's own coordinates, and the references that its tracks are aligned to."""

    centre: Array  # (3,)
    axes: Array  # (3, 3), scaled so that places have a spread of 1
    altitude_range: Array  # the lowest, and the span above it
    interval: float | None  # behaviour: the seconds between the steps at which kinematics are measured
    references: Array | None  # route and shape: see `alignment`

    @classmethod
    def fit_transform(cls, tracks: Tracks, settings: Settings) -> tuple[Self, Arrays]:
        sample = _resampled(tracks, settings)
        # Places stay three-dimensional, because no flat map holds for data on several continents.
        points = typical_rows(sample.path.reshape(len(sample), -1)).reshape(-1, 3)
        centre = points.mean(axis=0)
        size = max(spread(points - centre), 1 / EARTH_RADIUS_M)
        altitudes = sample.path_altitude[~np.isnan(sample.path_altitude)]
        low, high = np.quantile(altitudes, [0.01, 0.99]) if altitudes.size else (0, 0)
        frame = cls(
            centre=centre,
            axes=principal_axes(points - centre, 3).astype(np.float64) / size,
            # A range of a few metres is noise, and is not stretched.
            altitude_range=np.array([low, max(high - low, 500)]),
            interval=common_interval(tracks) if settings.by == "behaviour" else None,
            references=None,
        )
        arrays = frame._measured(tracks, sample)
        if settings.by != "behaviour":
            references = Variants(settings).references(_compared(arrays, settings))
            frame = frame.model_copy(update={"references": references})
        return frame, frame._aligned(arrays, settings)

    def transform(self, tracks: Tracks, settings: Settings) -> Arrays:
        """A batch's first arrays.

        place (n, POINTS, 3)    the path in the dataset's frame, in units of the dataset's spread
        figure (n, POINTS)      the path in its own frame, complex, north up, centred and of size 1
        altitude (n, POINTS)    along the path, from 0 to 1 over the dataset; 0 where there is none
        velocity (n, POINTS-1)  complex m/s at equal times; with no times, as if the track took an hour
        path (n, 34, 3)         the path in metres from the Earth's centre, in no frame and never aligned
        timed_place, timed_altitude, duration and, for behaviour, kinematics
        """
        return self._aligned(self._measured(tracks, _resampled(tracks, settings)), settings)

    def _measured(self, tracks: Tracks, resampled: Resampled) -> Arrays:
        return {
            "place": (resampled.path - self.centre) @ self.axes,
            "figure": sized(_flattened(resampled.path)),
            "altitude": self._scaled_altitude(resampled.path_altitude),
            "velocity": _velocity(resampled),
            "timed_place": ((resampled.motion - self.centre) @ self.axes).astype(np.float32),
            "timed_altitude": self._scaled_altitude(resampled.motion_altitude),
            "duration": _duration(resampled),
            "path": _path(resampled),
        } | ({} if self.interval is None else {"kinematics": measure_kinematics(tracks, self.interval)})

    def _aligned(self, arrays: Arrays, settings: Settings) -> Arrays:
        if self.references is None:
            return arrays
        variants = Variants(settings)
        chosen = variants.choose(_compared(arrays, settings), self.references)
        names = ("place", "figure", "altitude") if chosen.any() else ()
        return arrays | {name: variants.applied(arrays[name], chosen) for name in names}

    def _scaled_altitude(self, altitude: Array) -> Array:
        low, span = self.altitude_range
        scaled: Array = np.nan_to_num(np.clip((altitude - low) / span, 0, 1)).astype(np.float32)
        return scaled


def _duration(resampled: Resampled) -> Array:
    seconds: Array = np.nan_to_num(resampled.duration, nan=3600)
    return seconds


def _velocity(resampled: Resampled) -> Array:
    velocity: Array = np.diff(_flattened(resampled.motion)) * ((POINTS - 1) / _duration(resampled)[:, None])
    return velocity


def _path(resampled: Resampled) -> Array:
    return resampled.path[:, PATH_STEPS] * EARTH_RADIUS_M


def paths_and_velocities(tracks: Tracks) -> tuple[Array, Array]:
    """As a batch by route has them, in any frame."""
    resampled = resample(tracks, single_laps=False)
    return _path(resampled), _velocity(resampled)


def _compared(arrays: Arrays, settings: Settings) -> Array:
    return arrays["figure" if settings.by == "shape" else "place"]


def posed(figures: Array) -> Array:
    """Figures turned to a standard pose: drifting to the right as time goes on.

    Unlike start-to-end drift, this is defined for a closed loop. The small share of the bulge (the middle
    against the ends) settles a track that goes out and comes back the same way.
    """
    time = np.linspace(-1, 1, figures.shape[1])
    turned: Array = (
        figures * phase(figures @ (time + 0.2j * (time**2 - np.mean(time**2)) * (1 + 1j))).conj()[:, None]
    )
    return turned


def _resampled(tracks: Tracks, settings: Settings) -> Resampled:
    resampled = resample(tracks, settings.compares_figures)
    if settings.by == "behaviour" and len(untimed := np.flatnonzero(np.isnan(resampled.duration))):
        some = f"Some of these tracks, such as that of {min(tracks.object_ids[i] for i in untimed)}, lack"
        which = "These tracks have no" if len(untimed) == len(tracks) else some
        raise InputError(f"{which} times, and behaviour is about speed. Cluster by route or shape instead.")
    return resampled


def _flattened(paths: Array) -> Array:
    """Each path in metres on a map centred on itself."""

    def chunk(rows: slice) -> Array:
        return project(paths[rows], unit_length(paths[rows].mean(axis=1, keepdims=True)))

    return np.concatenate(map_chunks(chunk, len(paths), 1000))


def sized(figures: Array) -> Array:
    centred = figures - figures.mean(axis=1, keepdims=True)
    size = np.sqrt((np.abs(centred) ** 2).mean(axis=1, keepdims=True))
    # Below a millimetre a figure is rounding error.
    return np.where(size > 1e-3, centred / np.maximum(size, 1e-3), 0)
