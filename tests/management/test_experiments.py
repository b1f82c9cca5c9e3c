import csv
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import call_command

from clustering.engine import recipes
from clustering.experiments.rivals import dtw_distances
from tests.routes import as_csv, traffic


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "<b>.csv"
    path.write_bytes(as_csv(traffic([10, 10, 10])[0]))
    return path


@pytest.mark.slow
def test_every_comparison_is_scored_and_plotted(file, tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "PAPER", replace(recipes.PAPER, training_steps=30))
    call_command("experiments", file, label="route", output=tmp_path)
    with (tmp_path / "scores.csv").open() as scores:
        ari = {row["method"]: float(row["ari"]) for row in csv.DictReader(scores)}
    assert {"MFA-style", "Stitched codes", "Image autoencoder, rotated", "Reduced code, upright"} < ari.keys()
    assert ari["Fused, ours"] == ari["DTW"] == ari["Everything"] == 1
    assert ari["Ours by shape, rotated"] == 1 > ari["Temporal code, rotated"]
    report = (tmp_path / "report.html").read_text()
    assert report.count('class="plotly-graph-div"') == report.count("<table><tr><th>Method") == 4
    assert "&lt;b&gt;.csv" in report


def test_a_file_without_the_label_column_is_refused(file, tmp_path, capsys):
    with pytest.raises(SystemExit):
        call_command("experiments", file, output=tmp_path)
    assert "--label" in capsys.readouterr().err


def test_dtw_ignores_pace_and_gives_every_pair_in_scipys_order():
    steps = np.array([[0, 0, 1, 2], [0, 1, 2, 2], [0, 1, 2, 5]], float)
    sequences = np.dstack([3 * steps, 4 * steps])
    np.testing.assert_allclose(dtw_distances(sequences), [0, 15, 15])
