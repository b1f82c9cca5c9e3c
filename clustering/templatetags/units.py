"""Figures in a dataset's units: `{{ metres|distance:units }}`. A missing one is a dash."""

from django import template
from django.utils.timezone import get_current_timezone

from clustering.models import Event
from clustering.units import Units, duration_in_words

register = template.Library()


@register.filter
def distance(metres: float | None, units: Units) -> str:
    return "–" if metres is None else units.distance(metres)


@register.filter
def duration(seconds: float | None) -> str:
    return "–" if seconds is None else duration_in_words(seconds)


@register.filter
def rate(per_day: float | None) -> str:
    if per_day is None:
        return "–"
    return f"{per_day:,.0f}" if abs(per_day) >= 9.95 else f"{float(f'{per_day:.2g}'):.10g}"


@register.filter
def sentence(event: Event, units: Units) -> str:
    return event.sentence(units, get_current_timezone())
