"""How a track lies against its route: a drawing of it over the corridor, and its distances."""

from typing import Any

import numpy as np

from clustering.models import Cluster, Membership, Run
from clustering.services.traffic.figures import figures_of, lines_of
from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import project, unit_vectors
from clustering.tracks.regions import rings_of

WIDTH, HEIGHT, MARGIN = 300, 170, 10


def fit_context(
    run: Run, member: Membership, runner_up: Cluster | None, stretches: list[Array]
) -> dict[str, Any]:
    """Empty unless the run is by route. `stretches` are those of the track's events."""
    shown = {each.cluster_id: each for each in run.shown_clusters()}
    if run.series.by != "route" or member.cluster_id not in shown:
        return {}
    routes = [shown[key] for key in (member.cluster_id, runner_up.pk if runner_up else None) if key in shown]
    own, *rival = (each.corridor for each in figures_of(run, routes))
    if own is None:
        return {}
    [line] = lines_of([member.track_id]).values()
    distances = own.distances_of(line)
    rings = rings_of(own.polygon())
    centre = own.stations[len(own.centre) // 2]

    def flat(points: Array) -> Array:
        return project(unit_vectors(points[:, 1], points[:, 0]), centre).conj()

    corners = flat(np.concatenate([line, own.centre, *rings]))
    low, high = (
        complex(corners.real.min(), corners.imag.min()),
        complex(corners.real.max(), corners.imag.max()),
    )
    scale = min(
        (WIDTH - 2 * MARGIN) / max((high - low).real, 1), (HEIGHT - 2 * MARGIN) / max((high - low).imag, 1)
    )

    def path(*lines: Array) -> str:
        pixels = ((flat(each) - (low + high) / 2) * scale + complex(WIDTH, HEIGHT) / 2 for each in lines)
        return "".join(
            "M" + "L".join(f"{point.real:.1f},{point.imag:.1f}" for point in each) for each in pixels
        )

    return {
        "corridor": path(*rings),
        "centre": path(own.centre),
        "track": path(line),
        "start": path(line[[0, 0]]),
        "events": path(*stretches),
        "mean": float(distances.mean()),
        "most": float(distances.max()),
        "width": float(np.median(own.widths)),
        "rival": float(rival[0].distances_of(line).mean()) if rival and rival[0] else None,
    }
