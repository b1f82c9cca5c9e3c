"""A trained model, and its stored form."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from shapely.errors import GEOSException

from clustering.engine.archive import STRUCTURE, Arrays, read_arrays, write_arrays
from clustering.engine.cluster.likeness import LikenessScreen
from clustering.engine.cluster.partition import Partition
from clustering.engine.encoding import Encoder
from clustering.engine.fitted import Fitted
from clustering.engine.matches import MATCH
from clustering.engine.model_version_1 import upgraded
from clustering.engine.routes.paths import Paths
from clustering.engine.routes.route_map import RouteMap
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.tracks.arrays import Array
from clustering.tracks.segments import Clip


class Model(Fitted):
    """All that placing new tracks needs."""

    encoder: Encoder
    screen: RouteMap | LikenessScreen | None
    partition: Partition

    def route_rules(self) -> dict[str, Any]:
        """Empty if routes were not sought."""
        if isinstance(self.screen, RouteMap) and self.partition.outliers_by == "routes":
            return self.screen.described_rules()
        return {}

    def match(self, encoded: Arrays) -> Array:
        if isinstance(self.screen, RouteMap):
            return self.screen.match(Paths.of(encoded["path"], encoded["paces"]))
        return (
            self.screen.match(encoded["signature"])
            if self.screen
            else np.zeros(len(encoded["features"]), MATCH)
        )


def stored_model(arrays: Arrays, settings: Settings | None = None) -> Model:
    """A model of any version. A run's file of version 1 lacks its `settings`."""
    if STRUCTURE in arrays:
        return Model.from_arrays(arrays)
    return Model.model_validate(
        upgraded(arrays, settings or Settings.model_validate_json(str(arrays["settings"])))
    )


def save_model(path: Path, model: Model, clip: Clip) -> None:
    """With what its tracks were cut to, since new ones have to be cut alike."""
    with path.open("wb") as file:
        write_arrays(file, model.to_arrays() | {"clip": np.array(clip.stored())})


def load_model(path: Path) -> tuple[Model, Clip]:
    try:
        with path.open("rb") as file:
            arrays = read_arrays(file)
        return stored_model(arrays), Clip.from_stored(str(arrays["clip"])) if "clip" in arrays else Clip()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, GEOSException):
        raise InputError(f"{path} is not a Trajsite model.") from None
