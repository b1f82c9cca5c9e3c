"""Reads a model of version 1, which had arrays under dotted names and took its recipe from the code."""

from typing import Any

import numpy as np

from clustering.engine.archive import Arrays
from clustering.engine.settings import Settings

# The recipes as that version had them. They must never change.
_FUSED: dict[str, Any] = {
    "soft_matching": True,
    "keypoints": 24,
    "first_octave": 0,
    "keep_distances": True,
    "refine": True,
    "code_size": 32,
    "set_size": 64,
}
_FUSED |= {
    "fused_size": 64,
    "training_steps": 40,
    "k_eagerness": 2,
    "finds_routes": False,
    "likeness_limit": None,
}
_RECIPES: dict[str, dict[str, Any]] = {
    "route": _FUSED
    | {"drawing": "north_up", "sequence": "route", "k_eagerness": 1.2}
    | {"weights": {"flow": 1, "ends": 0.3, "near_ends": 0.4, "heading": 0.45, "gru": 0.3, "surf": 0.2}},
    "shape": _FUSED
    | {"drawing": "posed", "sequence": "shape"}
    | {
        "weights": {"outline": 0.7, "fat_outline": 0.8, "outline_ranks": 0.7, "bends": 0.9, "curvature": 0.7}
        | {"footprint": 1.1, "gru": 0.3, "surf": 0.7}
    },
    "behaviour": _FUSED
    | {"drawing": "speed", "sequence": "behaviour", "weights": {"kinematics": 1, "gru": 0.2, "surf": 0.1}}
    | {
        "kinematics_weights": {"speed": 1, "cruising": 1, "restlessness": 5, "turning": 0.25, "stops": 0.55}
        | {"surges": 0.6, "surge_rate": 0.5, "duration": 0.85, "climb": 0.7, "profile": 0.35, "trend": 1}
        | {"straightness": 1}
    },
    "paper": _FUSED
    | {"drawing": "stretched", "sequence": "padded", "weights": {"surf": 1, "gru": 1}, "soft_matching": False}
    | {"keep_distances": False, "refine": False, "set_size": 32, "fused_size": 16, "training_steps": 300}
    | {"keypoints": 32},
}
_RENAMED = {
    "fusion.manner.": "fusion.kinematics.",
    "kmeans.company": "kmeans.neighbours",
    "kmeans.limit": "kmeans.outlier_distance",
    "kmeans.transform": "kmeans.whitening",
    "kmeans.settled": "kmeans.smoothed",
}


def upgraded(stored: Arrays, settings: Settings) -> dict[str, Any]:
    """The fields of a `Model`."""
    left = {name: array if array.ndim else array.item() for name, array in stored.items()}
    for old, new in _RENAMED.items():
        left = {name.replace(old, new): value for name, value in left.items()}

    def take(prefix: str, *only: str) -> dict[str, Any]:
        names = [name.removeprefix(f"{prefix}.") for name in left if name.startswith(f"{prefix}.")]
        return {name: left.pop(f"{prefix}.{name}") for name in names if not only or name in only}

    recipe = _RECIPES["paper" if settings.method == "paper" else settings.by]
    # What is left of a stage, once its other parts are taken, is its network's weights.
    encoder = {
        "settings": settings,
        "recipe": recipe,
        "frame": {"interval": None, "references": None} | take("frame"),
        "render": {},
        "match": take("match"),
        "shape": take("shape", "centre") | {"weights": take("shape")},
        "temporal": {
            "scaling": take("temporal", "mean")
            or take("temporal", "low", "range", "longest") | {"steps": 32},
            "weights": take("temporal"),
        },
        "fusion": {
            "extractor": take("fusion.views") or None,
            "projections": {name: take(f"fusion.{name}") for name in recipe["weights"]},
            "weights": take("fusion"),
        },
    }
    k_means = take("kmeans")
    partition = {"outliers_by": "isolation", "first_parts": np.zeros(1, int), "k_means": {0: k_means}}
    partition |= {"labels": np.arange(len(k_means["centres"])), "evidence": k_means["evidence"]}
    return {"encoder": encoder, "screen": None, "partition": partition}
