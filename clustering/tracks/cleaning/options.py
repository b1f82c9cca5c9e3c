"""The settings of cleaning and trip splitting."""

from pydantic import BaseModel, ConfigDict, Field

# Stops are measured in whole milliseconds and millimetres, which must not overflow.
MOST = 10**9


class CleaningOptions(BaseModel):
    """A setting left at None is picked for each object from its own positions."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    as_is: bool = Field(
        default=False, description="Make each id one track; set aside only bad fixes and duplicates."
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
