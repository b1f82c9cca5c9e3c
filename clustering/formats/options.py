"""Options for reading a file, and the error that asks the user for one that cannot be detected."""

import io
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from clustering.errors import InputError, validation_sentence
from clustering.time_zones import zone_named
from clustering.tracks.cleaning.options import CleaningOptions

Role = Literal["id", "trip", "time", "date", "lat", "lon", "position", "altitude", "speed", "heading"]
DayOrder = Literal["day-first", "month-first", "year-first"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "excel-days"]
AltitudeUnit = Literal["m", "ft", "km", "FL"]
SpeedUnit = Literal["m/s", "km/h", "kt", "mph", "ft/s", "cm/s", "0.1kt"]
CoordinateUnit = Literal["degrees", "E7", "E6", "semicircles", "ddmm.mm", "radians"]
Axes = Literal["as-named", "swapped"]

ROLES: tuple[Role, ...] = get_args(Role)
# The value of a column option that leaves its role unfilled.
NO_COLUMN = "none"
IN_SI = {
    **{"m": 1, "ft": 0.3048, "km": 1000, "FL": 30.48},
    **{"m/s": 1, "km/h": 1 / 3.6, "kt": 1852 / 3600, "mph": 0.44704, "ft/s": 0.3048, "cm/s": 0.01},
    "0.1kt": 1852 / 36_000,
}


class ReadOptions(BaseModel):
    """A setting left at None is taken from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    timezone: str | None = Field(
        default=None, description="The zone of times that name none, such as Europe/Paris, denver or UTC-6."
    )
    day_order: DayOrder | None = Field(default=None, description="How to read a date such as 07/09/2021.")
    time_unit: TimeUnit | None = Field(default=None, description="The unit of times written as numbers.")
    time_format: str | None = Field(
        default=None, max_length=100, description="How times are written, in strftime's codes."
    )
    id_column: str | None = Field(default=None, description="The column that names the object.")
    trip_column: str | None = Field(default=None, description="The column whose change starts a new trip.")
    time_column: str | None = Field(default=None, description="The column with the time.")
    date_column: str | None = Field(
        default=None, description="The column with the date, if apart from the time."
    )
    lat_column: str | None = Field(default=None, description="The column with the latitude, or y.")
    lon_column: str | None = Field(default=None, description="The column with the longitude, or x.")
    position_column: str | None = Field(
        default=None, description="A column with both coordinates, or a whole line."
    )
    altitude_column: str | None = Field(default=None, description="The column with the altitude.")
    speed_column: str | None = Field(default=None, description="The column with the speed.")
    heading_column: str | None = Field(default=None, description="The column with the course or heading.")
    altitude_unit: AltitudeUnit | None = Field(default=None, description="The unit of the altitude column.")
    speed_unit: SpeedUnit | None = Field(default=None, description="The unit of the speed column.")
    axes: Axes | None = Field(
        default=None, description="Whether latitude and longitude are in each other's place."
    )
    coordinate_unit: CoordinateUnit | None = Field(
        default=None, description="The unit of latitudes and longitudes."
    )
    crs: str | None = Field(default=None, description="The coordinate system, such as EPSG:32619.")
    encoding: str | None = Field(default=None, description="The encoding of a text file, such as cp1252.")

    def column(self, role: Role) -> str | None:
        chosen: str | None = getattr(self, f"{role}_column")
        return chosen

    def answers(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    @field_validator("time_format", *(f"{role}_column" for role in ROLES))
    @classmethod
    def _storable(cls, name: str | None) -> str | None:
        if name and "\0" in name:
            raise ValueError("It cannot contain a NUL character.")
        return name

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if (zone := name and zone_named(name)) or name is None:
            return zone
        raise ValueError(f"{name!r} is not a time zone. Use a name such as Europe/Paris or Denver, or UTC-6.")

    @field_validator("crs")
    @classmethod
    def _epsg_code(cls, crs: str | None) -> str | None:
        # A PROJ string could name grid files and URLs; a code cannot.
        if crs is None:
            return None
        code = crs.upper().removeprefix("EPSG:")
        if not code.isdecimal():
            raise ValueError(f"{crs!r} is not an EPSG code such as EPSG:32619.")
        return f"EPSG:{code}"

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding such as utf-8 or cp1252.") from None
        return name


ALL_OPTIONS = (*ReadOptions.model_fields, *CleaningOptions.model_fields)
# Earlier answers, by the `layout_key` of the tables that were read with them.
Recall = Mapping[str, Mapping[str, Any]]


def layout_key(format_name: str, columns: Sequence[str], adjustable: bool) -> str:
    """The same for tables with the same column names, and for files of a format that fixes its columns."""
    # A separator at the end of each line adds a column with no name.
    named = [column for column in columns if not is_unnamed(column)]
    return json.dumps(sorted(named or columns)) if adjustable else format_name


def is_unnamed(column: str) -> bool:
    return bool(re.fullmatch(r"column \d+", column))


def choices_of(field: FieldInfo) -> tuple[str, ...]:
    """Empty unless the option is one of a fixed few words."""
    kinds = (field.annotation, *get_args(field.annotation))
    return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def refuse_unknown(values: Mapping[str, Any], known: Collection[str] = ALL_OPTIONS) -> None:
    """A misspelt time zone option would otherwise shift every time in silence."""
    if unknown := sorted(values.keys() - known):
        raise InputError(f"{unknown[0]} is not an option here. The options are: {', '.join(known)}.")


def parse_options(
    values: Mapping[str, Any], spell: Callable[[str], str] = str
) -> tuple[ReadOptions, CleaningOptions]:
    """Parses the options in `values`; "" means the default. `spell` gives an option's name for error messages."""
    read, cleaning = (
        {
            name: field.default if values[name] == "" else values[name]
            for name, field in model.model_fields.items()
            if values.get(name) is not None
        }
        for model in (ReadOptions, CleaningOptions)
    )
    try:
        return ReadOptions(**read), CleaningOptions(**cleaning)
    except ValidationError as error:
        raise InputError(validation_sentence(error.errors()[0], spell)) from None


class QuestionError(InputError):
    """Something that only the user can settle, by giving the `option` one of `choices`.

    `question` is the sentence for a page. The error's text adds the command-line option.
    """

    def __init__(self, question: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(question, option, list(choices))
        self.question, self.option, self.choices = question, option, list(choices)
        # Where the choices are columns, a few values of each.
        self.samples: dict[str, list[str]] = {}

    def __str__(self) -> str:
        return self.naming(flag(self.option))

    def naming(self, option: str) -> str:
        shown = (
            f"{each} ({found[0]})" if (found := self.samples.get(each)) else each
            for each in self.choices[:30]
        )
        listed = ", ".join(shown) + (", …" if len(self.choices) > 30 else "")
        return f"{self.question} Set {option}" + (f" to one of: {listed}." if listed else ".")
