import json
import shutil

import geopandas
import pytest
import shapely

from clustering.errors import InputError
from clustering.formats.areas import read_area

AREA = shapely.box(4, 52, 4.2, 52.1) - shapely.box(4.05, 52.02, 4.1, 52.04)


@pytest.mark.parametrize(
    ("name", "crs"),
    [("a.geojson", 4326), ("a.geojson", 3857), ("a.kml", 4326), ("a.gpkg", 28992), ("a.shp", 32631)],
)
def test_an_area_is_the_same_in_any_format_and_system(tmp_path, name, crs):
    (folder := tmp_path / "layers").mkdir()
    geopandas.GeoSeries([AREA], crs=4326).to_crs(crs).to_file(
        path := folder / name, driver="KML" if name == "a.kml" else None
    )
    if name.endswith("shp"):
        path = tmp_path / shutil.make_archive(str(tmp_path / "a"), "zip", folder)
    assert (read_area(path, name) ^ AREA).area < 1e-7


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (shapely.to_geojson(AREA.exterior), "has no polygon"),
        ("id,lat,lon", "has no polygon"),
        (shapely.to_geojson(AREA)[:-9], "damaged"),
        (json.dumps({"features": [3]}), "damaged"),
        (shapely.to_geojson(shapely.box(5e5, 5e6, 6e5, 6e6)), "not in degrees"),
    ],
)
def test_a_file_that_holds_no_area_says_why(tmp_path, content, said):
    (path := tmp_path / "area").write_text(content)
    with pytest.raises(InputError, match=said):
        read_area(path, "area")
