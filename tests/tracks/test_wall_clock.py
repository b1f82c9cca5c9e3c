from datetime import UTC, datetime

import numpy as np
import pytest

from clustering.time_zones import as_tzinfo
from clustering.tracks.wall_clock import on_the_wall


@pytest.mark.parametrize("name", ["UTC-06:30", "Europe/Paris", "Australia/Lord_Howe", "America/St_Johns"])
def test_every_time_is_what_the_zone_s_clocks_showed(name):
    zone, seconds = as_tzinfo(name), np.r_[-1e9, np.arange(1.7e9, 1.74e9, 1700)]
    shown = [datetime.fromtimestamp(each, zone).replace(tzinfo=UTC).timestamp() for each in seconds.tolist()]
    assert on_the_wall(seconds, zone).tolist() == shown
