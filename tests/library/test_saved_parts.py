"""A model that was fitted on segments cuts new tracks as it cut its own."""

import json

import numpy as np
import pytest
import shapely
from django.core.management import call_command

from tests.routes import traffic
from trajsite import TrackClusterer


@pytest.mark.parametrize("is_circle", [True, False])
def test_a_saved_model_keeps_its_area(tmp_path, is_circle):
    tracks, file, saved = traffic([12])[0], tmp_path / "ships.csv", tmp_path / "model.npz"
    rows = (f"{i},{each['time']},{each['lat']},{each['lon']}" for i in range(12) for each in tracks[i])
    file.write_text("\n".join(["id,time,lat,lon", *rows]))
    lat, lon = (float(each[len(each) // 2]) for each in (tracks[0]["lat"], tracks[0]["lon"]))
    degrees = np.hypot(np.ptp(tracks[0]["lat"]), np.ptp(tracks[0]["lon"])) / 6
    area = tmp_path / "area.geojson"
    area.write_text(json.dumps(shapely.Point(lon, lat).buffer(degrees).__geo_interface__))
    fitted = TrackClusterer(within=f"{lat},{lon},{111 * degrees:.3f}km" if is_circle else area).fit(file)
    fitted.save(saved)
    area.unlink()

    counts = fitted.to_frame()["positions"].tolist()
    assert sum(counts) < 0.6 * len(tracks.samples)
    assert TrackClusterer.load(saved).to_frame(file)["positions"].tolist() == counts
    call_command("cluster", file, "--model", saved, "-o", out := tmp_path / "placed.csv")
    assert [int(row.split(",")[3]) for row in out.read_text().splitlines()[1:]] == counts
