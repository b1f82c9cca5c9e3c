"""A model and its settings in one file, for placing tracks later."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from clustering.engine.archive import Arrays, read_arrays, write_arrays
from clustering.engine.settings import Settings
from clustering.tracks.errors import InputError


def save_model(path: Path, model: Arrays, settings: Settings) -> None:
    with path.open("wb") as file:
        write_arrays(file, model | {"settings": np.array(settings.model_dump_json())})


def load_model(path: Path) -> tuple[Arrays, Settings]:
    try:
        with path.open("rb") as file:
            model = read_arrays(file)
        return model, Settings.model_validate_json(str(model.pop("settings")))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a Trajsite model.") from None
