from clustering.engine.model import Model, stored_model
from clustering.models import Run
from clustering.storage.files import load_arrays


def model_of(run: Run) -> Model:
    return stored_model(load_arrays(run.model_file), run.engine_settings)
