from dataclasses import replace

import numpy as np
import pytest

from clustering.engine import pipeline, recipes
from clustering.engine.model import load_model, save_model
from clustering.engine.settings import Settings
from clustering.tracks.segments import Clip
from tests.routes import traffic


@pytest.mark.parametrize("by", ["route", "shape", "behaviour"])
def test_retuning_the_code_leaves_a_saved_model_as_it_was(by, tmp_path, monkeypatch):
    tracks, settings = traffic([8, 8, 8])[0], Settings(by=by, k=3)
    trained = pipeline.cluster(tracks, settings)
    save_model(tmp_path / "model.npz", trained.model, Clip())
    recipe = recipes.FUSED[by]
    retuned = {name: dict.fromkeys(getattr(recipe, name), 1) for name in ("weights", "kinematics_weights")}
    monkeypatch.setitem(recipes.FUSED, by, replace(recipe, **retuned))

    placed = pipeline.place(tracks, load_model(tmp_path / "model.npz")[0])
    np.testing.assert_allclose(placed.features, trained.features, atol=2e-3)
    assert not np.allclose(pipeline.cluster(tracks, settings).features, trained.features, atol=2e-3)
