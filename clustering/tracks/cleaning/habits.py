"""What cleaning has learned about some positions. It is stored with their upload, so later files leave it alone."""

from pydantic import BaseModel, ConfigDict

from clustering.tracks.cleaning.options import TripRule

# Metres from the Earth's centre.
Point = tuple[float, float, float]


class Range(BaseModel):
    """Where an object is at home, or for migration only how large its ranges are."""

    centre: Point
    radius: float


class Habits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rule: TripRule = "stops"
    # For stops: where objects habitually lay over and turn back.
    terminals: list[Point] = []
    # For colony and migration, by object key.
    ranges: dict[str, Range] = {}
