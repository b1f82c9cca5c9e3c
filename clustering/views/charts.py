"""The coordinates of the panel's small SVG charts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clustering.engine.traffic.corridors import column_quantiles
from clustering.tracks.arrays import Array

EVIDENCE_WIDTH, EVIDENCE_HEIGHT = 300, 80
# The plotting area of the band and bar charts.
WIDTH, HEIGHT = 280, 64


def loss_curve(losses: Sequence[float]) -> str:
    """Polyline points in a box of 100 × 20, with the highest loss at the top and zero at the bottom."""
    top = max(losses, default=0) or 1
    return " ".join(
        f"{100 * i / max(len(losses) - 1, 1):.1f},{19 - 18 * loss / top:.1f}" for i, loss in enumerate(losses)
    )


def evidence_chart(evidence: Sequence[Sequence[float]], k: int) -> dict[str, Any] | None:
    """Bars for the scores of the numbers of clusters around the best and the shown one."""
    if not evidence:
        return None
    best = int(max(evidence, key=lambda row: row[1])[0])
    rows = [(int(count), score) for count, score in evidence if count <= max(12, 2 * best, k + 5)]
    step = EVIDENCE_WIDTH / max(len(rows), 8)
    label_every = next(every for every in (1, 2, 5, 10, 25, 50) if every >= math.ceil(len(rows) / 12))
    bars = [
        {
            "k": count,
            "score": score,
            "x": round(i * step, 1),
            "middle": round((i + 0.4) * step, 1),
            "y": round(EVIDENCE_HEIGHT * (1 - score), 1),
            "height": round(EVIDENCE_HEIGHT * score, 1),
            "labelled": count % label_every == 0,
        }
        for i, (count, score) in enumerate(rows)
    ]
    return {"bars": bars, "width": round(step * 0.8, 1), "best": best}


def band_chart(profiles: Array) -> dict[str, Any] | None:
    """The median of the profiles (n, steps), inside bands that hold 50% and 80% of them. Any value may be NaN."""
    if np.isnan(profiles).all():
        return None
    levels = column_quantiles(profiles, [0.1, 0.25, 0.5, 0.75, 0.9])
    low, high = min(0, math.floor(levels.min())), max(levels.max(), 0.1)
    # The axis ends at a round number.
    step = 10 ** math.floor(math.log10(high)) / 2
    high = math.ceil(high / step) * step
    across = np.linspace(0, WIDTH, levels.shape[1])
    lines = [
        [
            f"{x:.1f},{HEIGHT * (high - value) / (high - low):.1f}"
            for x, value in zip(across, level, strict=True)
        ]
        for level in levels
    ]
    return {
        "bands": [" ".join(lines[i] + lines[-1 - i][::-1]) for i in (0, 1)],
        "median": " ".join(lines[2]),
        "low": f"{low:,}",
        "high": f"{high:,g}",
        "first": levels[2, 0],
        "last": levels[2, -1],
    }


def bar_chart(names: Sequence[str], counts: Array) -> dict[str, Any]:
    step, high = WIDTH / len(names), int(counts.max())
    width = min(0.8 * step, 40)
    bars = [
        {
            "name": name,
            "count": int(count),
            "x": round((i + 0.5) * step - width / 2, 1),
            "y": round(HEIGHT * (1 - count / high), 1),
            "height": round(HEIGHT * count / high, 1),
        }
        for i, (name, count) in enumerate(zip(names, counts.tolist(), strict=True))
    ]
    return {"bars": bars, "width": round(width, 1), "high": high, "peak": names[int(counts.argmax())]}
