"""Applies the command's and Python's `within`, `above`, `below`, `since` and `until` to tracks in memory."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from clustering.errors import InputError, validation_sentence
from clustering.tracks.arrays import Tracks
from clustering.tracks.scope import Scope
from clustering.tracks.segments import Clip


class Scoping:
    def __init__(
        self, values: Mapping[str, object], spell: Callable[[str], str] = str, otherwise: Clip | None = None
    ) -> None:
        """A model's own clip applies `otherwise`, which is where the values cut nothing."""
        given = {name: value for name in Scope.model_fields if (value := values.get(name)) is not None}
        if isinstance(within := given.get("within"), tuple | os.PathLike):
            given["within"] = ",".join(map(str, within)) if isinstance(within, tuple) else os.fspath(within)
        try:
            self.scope = Scope.model_validate(given)
        except ValidationError as error:
            raise InputError(validation_sentence(error.errors()[0], spell)) from None
        area = None
        if name := self.scope.area_name:
            # Imported here, because GDAL takes a while to load.
            from clustering.formats.areas import read_area

            area = read_area(Path(name).expanduser(), name)
        self.clip = self.scope.clip(area) or otherwise or Clip()

    def apply(self, tracks: Tracks) -> Tracks:
        if self.clip:
            if self.clip.levels and np.isnan(tracks.samples["altitude"]).all():
                raise InputError("These tracks have no altitudes, so they cannot be cut at a height.")
            if not len(tracks := self.clip.cut(tracks).tracks):
                raise InputError("No track passes through this area and these heights.")
        since, until = self.scope.since, self.scope.until
        if not (since or until):
            return tracks
        starts, ends = tracks.time_spans()
        is_in = (ends >= (since.timestamp() if since else -np.inf)) & (
            starts <= (until.timestamp() if until else np.inf)
        )
        if not is_in.any():
            raise InputError("No track lies in this period.")
        return tracks.take(is_in)
