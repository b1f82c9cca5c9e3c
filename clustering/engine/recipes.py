"""What differs between the methods, and between the meanings of "alike". docs/method.md gives the reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from clustering.engine.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """A model stores its recipe, so the values here bear only on new training."""

    # What is drawn: the path stretched to fill the image, north up, in its standard pose, or speed over time.
    drawing: Literal["stretched", "north_up", "posed", "speed"]
    # What the GRU reads: every attribute zero-padded, or the channels that suit one `by`.
    sequence: Literal["padded", "route", "shape", "behaviour"]
    # The feature sets that are fused, and the weight of each.
    weights: Mapping[str, float]
    # The weight of each measure within the feature set "kinematics".
    kinematics_weights: Mapping[str, float] = field(default_factory=dict)
    # The strongest keypoints matched softly in place, or all above a threshold matched anywhere.
    soft_matching: bool = True
    # The most keypoints of an image, and the finest of SURF's octaves to seek them in. Both set most of its time.
    keypoints: int = 24
    first_octave: int = 0
    # Whether the convolutional autoencoders have a linear path, and keep distances.
    keep_distances: bool = True
    # Whether features are whitened and smoothed over neighbours before K-means.
    refine: bool = True
    # Numbers in the shape and temporal codes, in each feature set as it is fused, and in the fused code.
    code_size: int = 32
    set_size: int = 64
    fused_size: int = 64
    training_steps: int = 40
    # How readily a chosen k grows; see `select_k.choose_k`.
    k_eagerness: float = 2
    # How one-offs are screened out before K-means: by the routes that are found, or by how far a track's
    # signature may be from its neighbours' (see `likeness`).
    finds_routes: bool = False
    likeness_limit: float | None = None


# Each measure is in its natural unit, so that one which hardly varies in a dataset is not blown up.
KINEMATICS_WEIGHTS = {
    "speed": 1,
    "cruising": 1,
    "restlessness": 5,
    "turning": 0.25,
    "stops": 0.55,
    "surges": 0.6,
    "surge_rate": 0.5,
    "duration": 0.85,
    "climb": 0.7,
    "profile": 0.35,
    "trend": 1,
    "straightness": 1,
}

PAPER = Recipe(
    drawing="stretched",
    sequence="padded",
    # The paper gives no scaling. At equal weight, the code that suits the question less drowns the other.
    weights={"surf": 0.3, "gru": 1},
    soft_matching=False,
    keypoints=32,
    keep_distances=False,
    refine=False,
    set_size=32,
    fused_size=16,
    training_steps=300,
)
FUSED = {
    "route": Recipe(
        drawing="north_up",
        sequence="route",
        weights={"flow": 1, "ends": 0.3, "near_ends": 0.4, "heading": 0.45, "gru": 0.3, "surf": 0.2},
        keypoints=12,
        first_octave=1,
        training_steps=20,
        k_eagerness=1.2,
        finds_routes=True,
    ),
    "shape": Recipe(
        drawing="posed",
        sequence="shape",
        weights={"outline": 0.7, "fat_outline": 0.8, "outline_ranks": 0.7, "bends": 0.9, "curvature": 0.7}
        | {"footprint": 1.1, "gru": 0.3, "surf": 0.7},
        likeness_limit=0.5,
    ),
    "behaviour": Recipe(
        drawing="speed",
        sequence="behaviour",
        weights={"kinematics": 1, "gru": 0.2, "surf": 0.1},
        kinematics_weights=KINEMATICS_WEIGHTS,
        likeness_limit=1.2,
    ),
}


def recipe_for(settings: Settings) -> Recipe:
    if settings.method == "fused":
        return FUSED[settings.by]
    return replace(PAPER, weights={"surf": 1, "gru": 0.3}) if settings.by == "shape" else PAPER


FEATURE_SET_TITLES = {
    "flow": "Places passed, and which way",
    "ends": "Start and end",
    "near_ends": "Start and end, close up",
    "heading": "Headings",
    "outline": "Outline",
    "fat_outline": "Outline, widened",
    "footprint": "Footprint",
    "curvature": "Curvature",
    "outline_ranks": "Nearest outlines",
    "bends": "Bends",
    "kinematics": "Speed, stops and turning",
    "gru": "Sequence (GRU)",
    "surf": "Image keypoints",
}
