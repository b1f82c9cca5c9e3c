"""Lines as the map draws them: one trace a group, in Plotly's typed arrays with NaN between tracks."""

import base64
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import shapely
from django.http import JsonResponse

from clustering.palette import UNCLUSTERED_COLOUR
from clustering.tracks.arrays import Array

# With more clusters than this, the first view holds the busiest, which carry this share of the traffic.
ALL_FRAMED, FRAMED_SHARE = 24, 0.85
UNCLUSTERED = {"key": "all", "name": "Not clustered yet", "colour": UNCLUSTERED_COLOUR, "role": "routes"}


def routes_response(
    traces: dict[Hashable, dict[str, str]],
    lines: Sequence[tuple[Hashable, bytes]],
    shown: int,
    total: int | None,
    labels: Sequence[Sequence[object]] = (),
    **more: Any,
) -> JsonResponse:
    """`labels` has each line's track key and object id, for hovering and clicking. An unknown total is None."""
    if not lines:
        return JsonResponse({"traces": [], "bounds": None, "shown": 0, "total": 0} | more)
    points, owners = shapely.get_coordinates(shapely.from_wkb([line for _, line in lines]), return_index=True)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    middles = np.add.reduceat(points[:, 0], starts) / np.bincount(owners)
    # Shift each line by a multiple of 360°, into the copy of the world that holds most of the data.
    centre = np.angle(np.exp(1j * np.radians(middles)).sum(), deg=True)
    points[:, 0] -= 360 * np.round((middles - centre) / 360)[owners]
    grouped: dict[Hashable, list[Array]] = defaultdict(list)
    gap = np.full((1, 2), np.nan)
    for (key, _), line in zip(lines, np.split(points, starts[1:]), strict=True):
        grouped[key] += [line, gap]
    named = defaultdict(list)
    for (key, _), label in zip(lines, labels, strict=False):
        named[key].append(label)
    joined = {key: np.concatenate(grouped[key]) for key in traces if key in grouped}
    drawn: list[dict[str, Any]] = [
        traces[key]
        | {
            "lon": typed_array(line[:, 0]),
            "lat": typed_array(line[:, 1]),
            "count": len(grouped[key]) // 2,
            "tracks": named[key],
        }
        for key, line in joined.items()
    ]
    least = _least_framed(drawn)
    main = [
        line
        for key, line in joined.items()
        if traces[key]["role"] != "outliers" and float(traces[key].get("weight", 1)) >= least
    ]
    framed = np.concatenate(main or [points])
    bounds = [*np.nanmin(framed, axis=0), *np.nanmax(framed, axis=0)]
    return JsonResponse({"traces": drawn, "bounds": bounds, "shown": shown, "total": total} | more)


def _least_framed(drawn: list[dict[str, Any]]) -> float:
    """The weight that a cluster needs to set the first view. A rare, long route should not shrink the rest to a dot."""
    weights = np.sort([each.get("weight", 1) for each in drawn if each["role"] == "routes"])[::-1]
    if len(weights) <= ALL_FRAMED:
        return 0
    return float(weights[np.searchsorted(weights.cumsum(), FRAMED_SHARE * weights.sum())])


def typed_array(values: Array) -> dict[str, str]:
    return {"dtype": "f4", "bdata": base64.b64encode(values.astype("<f4").tobytes()).decode()}
