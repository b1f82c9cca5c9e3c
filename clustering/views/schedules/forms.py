from datetime import time
from typing import Any

from django import forms
from pydantic import ValidationError

from clustering.engine.settings import MAX_K, Settings
from clustering.errors import validation_sentence
from clustering.models.filters import TrackFilter
from clustering.models.schedules import ScheduleConfig
from clustering.models.timetables import WEEKDAYS, Timetable
from clustering.units import distance_to_edit
from clustering.views.base import PageForm

AUTOMATIC = {"placeholder": "Automatic"}


class ScheduleForm(PageForm):
    """A field that is left out gets the default of `ScheduleConfig`, which also checks the whole."""

    every = forms.ChoiceField(
        choices=[("hour", "Hourly"), ("day", "Daily"), ("week", "Weekly"), ("cron", "Cron")],
        widget=forms.RadioSelect,
    )
    weekday = forms.ChoiceField(label="Day", choices=[(day, day.capitalize()) for day in WEEKDAYS])
    minute = forms.IntegerField(label="Minutes past the hour", min_value=0, max_value=59)
    at = forms.TimeField(label="Time", widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    cron = forms.CharField(
        label="Cron expression", max_length=200, widget=forms.TextInput({"placeholder": "30 6 * * mon-fri"})
    )
    time_zone = forms.CharField(label="Time zone", widget=forms.TextInput({"list": "time-zones"}))
    work = forms.ChoiceField(choices=[("recluster", "Recluster"), ("place", "Only place new tracks")])
    by = forms.ChoiceField(
        label="Alike by", choices=[(by, by.capitalize()) for by in ("route", "shape", "behaviour")]
    )
    last_days = forms.FloatField(
        label="Moving window, in days", min_value=0, widget=forms.NumberInput({"placeholder": "All data"})
    )
    k = forms.IntegerField(
        label="Number of clusters", min_value=1, max_value=MAX_K, widget=forms.NumberInput(AUTOMATIC)
    )
    tolerance = forms.CharField(widget=forms.TextInput({"placeholder": "Automatic, or such as 500m"}))
    min_tracks = forms.IntegerField(
        label="Fewest tracks of a route", min_value=2, widget=forms.NumberInput(AUTOMATIC)
    )
    filter = forms.CharField(widget=forms.Select)
    method = forms.ChoiceField(choices=[("fused", "Fused (recommended)"), ("paper", "As published")])
    seed = forms.IntegerField(min_value=0)
    keep = forms.IntegerField(label="Runs to keep", min_value=1, max_value=1000)
    either_direction = forms.BooleanField(label="Both directions are alike")
    mirror = forms.BooleanField(label="Mirror images are alike")
    detector = forms.CharField(widget=forms.HiddenInput)
    mail = forms.BooleanField(label="Email the project's members about changes and failures")

    @classmethod
    def showing(cls, config: ScheduleConfig, filters: list[TrackFilter]) -> "ScheduleForm":
        window = config.filter.last_days
        own = {"minute": config.when.at.minute, "last_days": window and f"{window:.15g}"}
        own["filter"] = config.filter.without_window().model_dump_json()
        own["tolerance"] = distance_to_edit(config.settings.tolerance)
        form = cls(initial=dict(config) | dict(config.when) | dict(config.settings) | own, auto_id=False)
        choices = {each.model_dump_json(): str(each) for each in filters if each.stored()}
        form.fields["filter"].widget.choices = [("", "None"), *choices.items()]
        for name in ("minute", "at", "cron", "time_zone"):
            form.fields[name].required = True
        return form

    def clean(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        if "minute" in given:
            given["at"] = time(0, given["minute"])
        parts = {"when": Timetable.model_fields, "settings": Settings.model_fields}
        values = {
            part: {name: given[name] for name in names if name in given} for part, names in parts.items()
        }
        try:
            track_filter = TrackFilter.model_validate_json(given.get("filter", "{}"))
            given["filter"] = track_filter.with_window(given.get("last_days"))
            self.config = ScheduleConfig.model_validate(
                {name: given[name] for name in ScheduleConfig.model_fields if name in given} | values
            )
        except ValidationError as error:
            raise forms.ValidationError(validation_sentence(error.errors()[0], self.label_of)) from None
        return given
