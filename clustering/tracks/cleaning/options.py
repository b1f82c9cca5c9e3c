"""The settings of cleaning and trip splitting."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

# Stops are measured in whole milliseconds and millimetres, which must not overflow.
MOST = 10**9

TripRule = Literal["stops", "colony", "migration", "day"]
TRIP_RULES: dict[TripRule, str] = {
    "stops": "from stop to stop",
    "colony": "away from home and back",
    "migration": "from one range to another",
    "day": "from midnight to midnight",
}


class CleaningOptions(BaseModel):
    """A setting left at None is picked for each object from its own positions."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    as_is: bool = Field(
        default=False, description="Make each id one track; set aside only bad fixes and duplicates."
    )
    trips: Literal["auto", TripRule] = Field(
        default="auto", description="What a trip is; auto picks from how the objects move."
    )
    keep_jumps: bool = Field(default=False, description="Keep positions that jump away from the track.")
    keep_stops: bool = Field(default=False, description="Do not end a trip where the object stops.")
    max_speed: float | None = Field(default=None, gt=0, description="A faster step, in m/s, is a jump.")
    gap_minutes: float | None = Field(default=None, gt=0, description="A longer silence ends a trip.")
    stop_minutes: float | None = Field(
        default=None, gt=0, le=MOST, description="A stop this long ends a trip."
    )
    stop_radius: float | None = Field(
        default=None, gt=0, le=MOST, description="Staying within so many metres is a stop."
    )
    min_distance: float | None = Field(
        default=None, ge=0, description="A trip gets at least so many metres from its start."
    )
    min_positions: int = Field(default=2, ge=1, description="A trip has at least so many positions.")

    @property
    def cuts_at_turns(self) -> bool:
        return not self.keep_stops and self.stop_minutes is None
