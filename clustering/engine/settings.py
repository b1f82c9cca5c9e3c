"""What a user may choose about a run. The page, the API and the command all validate through this."""

import os
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from clustering.errors import InputError, validation_sentence
from clustering.units import parse_distance

By = Literal["route", "shape", "behaviour"]
Method = Literal["fused", "paper"]
Detector = Literal["surf", "sift"]

MAX_K = 5000
DEFAULT_MIN_TRACKS = 5
Metres = Annotated[
    float,
    Field(ge=0.01, le=2e7),
    BeforeValidator(
        lambda given: parse_distance(given) if isinstance(given, str) else given,
        json_schema_input_type=float | str,
    ),
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    by: By = Field(default="route", description="what makes tracks alike")
    k: int | None = Field(
        default=None, ge=1, le=MAX_K, description="the number of clusters; chosen if left out"
    )
    tolerance: Metres | None = Field(
        default=None,
        description="route: how far apart one route's tracks may lie, such as 500m or 2NM; chosen if left out",
    )
    min_tracks: int | None = Field(
        default=None,
        ge=2,
        le=10**6,
        description=f"route: the fewest tracks of a route; {DEFAULT_MIN_TRACKS} if left out",
    )
    method: Method = Field(default="fused", description="ours, or the published method as written")
    either_direction: bool = Field(default=False, description="route and shape: a track is like its reverse")
    mirror: bool = Field(default=False, description="shape: a figure is like its mirror image")
    detector: Detector = Field(
        default_factory=lambda: os.environ.get("TRAJSITE_DETECTOR", "").lower() or "surf",
        validate_default=True,
        description="the keypoint detector; SURF unless TRAJSITE_DETECTOR says sift",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="the same tracks and seed give the same clusters"
    )

    @property
    def compares_figures(self) -> bool:
        """Whether loops are freed of their starting point and their laps, which the published method never does."""
        return self.by == "shape" and self.method == "fused"

    @property
    def finds_routes(self) -> bool:
        return self.by == "route" and self.method == "fused"

    @model_validator(mode="after")
    def switches_must_apply(self) -> Self:
        if self.mirror and self.by != "shape":
            raise ValueError("mirror images can only be alike when clustering by shape")
        if self.either_direction and self.by == "behaviour":
            raise ValueError("direction can only be ignored when clustering by route or shape")
        if (self.tolerance or self.min_tracks) and not self.finds_routes:
            raise ValueError("a tolerance and a smallest route apply only to the fused method, by route")
        if self.method == "paper" and (self.mirror or self.either_direction):
            raise ValueError("the published method cannot ignore direction or mirroring")
        return self

    @classmethod
    def parse(cls, values: Mapping[str, object], spell: Callable[[str], str] = str) -> Self:
        """Settings from a form or a command line, where None or nothing means the default."""
        given = {name: values[name] for name in cls.model_fields if values.get(name) not in (None, "")}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(validation_sentence(error.errors()[0], spell)) from None
