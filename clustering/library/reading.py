"""Files and data frames to tracks, and tracks back to data frames."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from clustering.errors import InputError
from clustering.formats.loading import Reading, build_readings, read_file
from clustering.formats.options import QuestionError, ReadOptions, parse_options, refuse_unknown
from clustering.formats.schema.detected import DetectedSchema
from clustering.formats.writers.layers import Layer
from clustering.library.frames import is_frame, write_frame
from clustering.tracks.arrays import Array, Tracks
from clustering.tracks.cleaning.report import ImportReport
from clustering.tracks.lines import simplified_lines
from clustering.units import counted


@dataclass(frozen=True, repr=False, eq=False)
class TrackSet(Tracks):
    """Cleaned tracks, with the `report` of what was set aside and how the columns were `understood`."""

    report: ImportReport = field(default_factory=ImportReport)
    understood: list[DetectedSchema] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<TrackSet: {counted(len(self), 'track')}, {counted(len(self.samples), 'position')}>"

    def to_frame(self, geometry: bool = False) -> Any:
        """One row a track, with its spare columns. With `geometry`, a GeoDataFrame of simplified lines."""
        import pandas as pd

        starts, ends = self.time_spans()
        columns = {
            "object_id": self.object_ids,
            "start": _times(starts),
            "end": _times(ends),
            "positions": np.diff(self.offsets),
        }
        spare = make_room(pd.DataFrame(self.attributes), [*columns, *["geometry"] * geometry])
        frame = pd.DataFrame(columns).join(spare).rename_axis("track")
        if not geometry:
            return frame
        import geopandas

        from clustering.formats.writers.map_files import within_one_world

        return geopandas.GeoDataFrame(frame, geometry=within_one_world(simplified_lines(self)), crs=4326)

    def positions(self) -> Any:
        """One row a position that was kept, in SI units. `track` is the row in `to_frame`."""
        import pandas as pd

        track = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        frame = pd.DataFrame(self.samples).assign(time=_times(self.samples["time"]))
        frame.insert(0, "track", track)
        frame.insert(1, "object_id", np.array(self.object_ids, object)[track])
        return frame


def read_tracks(*sources: Any, **options: Any) -> TrackSet:
    """Reads, cleans and splits into trips. Each source is a path, or a pandas, GeoPandas or polars frame.

    `options` are the command's reading and cleaning options, such as `timezone`, `id_column` and `as_is`.
    """
    refuse_unknown(options)
    read, cleaning = parse_options(options)
    if len(sources) == 1 and isinstance(sources[0], list | tuple):
        sources = tuple(sources[0])
    if not sources:
        raise InputError("Give at least one file or frame.")
    try:
        readings = [
            _read(source, f"frame {number}" if len(sources) > 1 else "frame", read)
            for number, source in enumerate(sources, 1)
        ]
        understood, built, report = build_readings(readings, cleaning)
    except QuestionError as error:
        raise InputError(error.naming(error.option)) from None
    if not len(built.tracks):
        raise InputError(f"There are no tracks. {report.summary()} With as_is=True, each id is one track.")
    return TrackSet(**vars(built.tracks), report=report, understood=understood)


def layer_frame(layer: Layer, geometry: bool) -> Any:
    import pandas as pd

    if not geometry:
        return pd.DataFrame(layer.rows, columns=list(layer.columns))
    import geopandas

    from clustering.formats.writers.map_files import within_one_world

    columns, rows, shapes = layer.mapped()
    return geopandas.GeoDataFrame(
        pd.DataFrame(rows, columns=list(columns)), geometry=within_one_world(shapes), crs=4326
    )


def make_room(frame: Any, names: Iterable[str]) -> Any:
    """Renames the user's own columns that have one of `names`."""
    for name in names:
        free = f"{name}_given"
        while free in frame.columns:
            free += "_given"
        frame = frame.rename(columns={name: free})
    return frame


def _read(source: Any, frame_name: str, options: ReadOptions) -> Reading:
    if isinstance(source, str | PathLike):
        return read_file(Path(source).expanduser(), str(source), options)
    if not is_frame(source):
        raise TypeError(f"Tracks are read from a path or a data frame, not from {type(source).__name__}.")
    with TemporaryDirectory(prefix="trajsite-") as folder:
        write_frame(source, path := Path(folder, "frame"))
        return read_file(path, frame_name, options)


def _times(seconds: Array) -> Any:
    import pandas as pd

    return pd.to_datetime(np.round(seconds * 1e6), unit="us", utc=True)
