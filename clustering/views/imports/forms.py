"""The reading and cleaning settings as a form, in the page's words."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from clustering.errors import InputError
from clustering.formats.options import NO_COLUMN, ROLES, ReadOptions, choices_of, parse_options
from clustering.formats.schema.detected import DetectedSchema
from clustering.tracks.cleaning.options import TRIP_RULES, CleaningOptions
from clustering.views.base import PageForm

ROLE_LABELS = {
    "id": "Object id",
    "trip": "Trip",
    "time": "Time",
    "date": "Date",
    "lat": "Latitude",
    "lon": "Longitude",
    "position": "Position",
    "altitude": "Altitude",
    "speed": "Speed",
    "heading": "Heading",
}
LABELS = {f"{role}_column": f"{ROLE_LABELS[role]} column" for role in ROLES} | {
    "altitude_unit": "Altitude unit",
    "speed_unit": "Speed unit",
    "timezone": "Time zone",
    "day_order": "Order of dates",
    "time_unit": "Unit of numeric times",
    "time_format": "Time format",
    "coordinate_unit": "Unit of coordinates",
    "axes": "Latitude and longitude",
    "crs": "Coordinate system",
    "encoding": "Text encoding",
    "trips": "A trip runs",
    "as_is": "Each id is one track: do not split it into trips",
    "keep_stops": "Do not end a trip at a stop",
    "keep_jumps": "Keep positions that jump away",
    "gap_minutes": "Longest gap, min",
    "stop_minutes": "Shortest stop, min",
    "stop_radius": "Radius of a stop, m",
    "max_speed": "Top speed, m/s",
    "min_distance": "Shortest trip, m",
    "min_positions": "Fewest positions",
}
TRIP_CHOICES: list[tuple[str, str]] = [(rule, words.capitalize()) for rule, words in TRIP_RULES.items()]
EXAMPLES = {
    "timezone": "Such as Denver or UTC-6",
    "time_format": "Such as %d.%m.%Y %H:%M",
    "crs": "Such as EPSG:32619",
    "encoding": "Such as cp1252",
}
_WORDS = {
    "day-first": "Day first",
    "month-first": "Month first",
    "year-first": "Year first",
    "s": "Seconds",
    "ms": "Milliseconds",
    "us": "Microseconds",
    "ns": "Nanoseconds",
    "excel-days": "Spreadsheet days",
    "as-named": "As named",
    "swapped": "Swapped",
    "E7": "Degrees × 10,000,000",
    "E6": "Degrees × 1,000,000",
    "ddmm.mm": "Degrees and minutes, as in 4812.5",
    **dict(TRIP_CHOICES),
}


def worded(name: str, value: str) -> str:
    if name.endswith("_column"):
        return "No column" if value == NO_COLUMN else value
    return _WORDS.get(value, value)


class ImportForm(PageForm):
    """The stored settings, changed by those that a page sent. Once valid, it has `read` and `cleaning`."""

    def __init__(self, stored: Mapping[str, Any], sent: Mapping[str, Any]) -> None:
        stored = {
            name: f"{value:.15g}" if isinstance(value, float) else value for name, value in stored.items()
        }
        super().__init__(stored | dict(sent), initial=stored, auto_id="field-%s")
        self.fields = {name: _field(name) for name in LABELS}

    def clean(self) -> dict[str, Any]:
        try:
            read, self.cleaning = parse_options(self.cleaned_data, self.label_of)
            # An empty field leaves its option open to earlier answers, unless someone has just emptied it.
            self.read = ReadOptions(
                **{name: value for name, value in read if value or name in self.changed_data}
            )
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data

    def changed_options(self) -> tuple[ReadOptions, CleaningOptions]:
        """A page sends every field, but only those that differ from the stored settings are set in these."""
        values = self.require_valid().cleaned_data
        return parse_options(
            {name: "" if values[name] is None else values[name] for name in self.changed_data}
        )

    def reading_fields(self, detected: Sequence[DetectedSchema]) -> list[forms.BoundField]:
        """The reading fields that apply to these tables. An empty field shows what was detected."""
        tables = [one for one in detected if one.adjustable]
        columns = [column for one in tables for column in one.available_columns]
        names = [name for name in LABELS if name in ReadOptions.model_fields]
        shown = []
        for name in names if tables or not detected else ["timezone"]:
            value, widget = self[name].value(), self.fields[name].widget
            if (role := name.removesuffix("_column")) == name:
                found = {worded(name, seen) for one in tables if (seen := getattr(one, name, None))}
                choices = list(choices_of(ReadOptions.model_fields[name]))
            elif columns or value:
                found = {dict[str, str](one.columns.items()).get(role, "none") for one in tables}
                choices = list(dict.fromkeys(filter(None, [*columns, value, NO_COLUMN])))
            else:
                continue
            automatic = f"Auto: {found.pop()}" if len(found) == 1 and not value else "Automatic"
            if choices:
                widget.choices = [("", automatic), *((choice, worded(name, choice)) for choice in choices)]
            else:
                widget.attrs["placeholder"] = (
                    EXAMPLES.get(name, automatic) if automatic == "Automatic" else automatic
                )
            shown.append(self[name])
        return shown

    def cleaning_fields(self, thresholds: Mapping[str, float]) -> list[forms.BoundField]:
        for name, threshold in thresholds.items():
            self.fields[name].widget.attrs["placeholder"] = f"Auto: {threshold:,.0f}"
        return [self[name] for name in LABELS if name in CleaningOptions.model_fields]


def _field(name: str) -> forms.Field:
    common: dict[str, Any] = {"label": LABELS[name], "required": False}
    if name in ReadOptions.model_fields:
        is_choice = name.endswith("_column") or choices_of(ReadOptions.model_fields[name])
        text = forms.TextInput({"list": "time-zones"} if name == "timezone" else {})
        text.attrs["placeholder"] = EXAMPLES.get(name, "")
        return forms.CharField(strip=False, widget=forms.Select if is_choice else text, **common)
    if name == "trips":
        return forms.CharField(widget=forms.Select(choices=[("", "Automatic"), *TRIP_CHOICES]), **common)
    if (default := CleaningOptions.model_fields[name].default) is False:
        return forms.BooleanField(**common)
    return forms.FloatField(
        widget=forms.NumberInput({"min": 0, "placeholder": default or "Automatic"}), **common
    )
