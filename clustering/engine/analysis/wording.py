"""A result in the user's terms. The pages and the command say the same."""

from collections.abc import Mapping
from typing import Any

from clustering.engine.settings import By, Settings
from clustering.errors import InputError
from clustering.units import METRIC, Units

GROUPS = {"route": "routes", "shape": "common shapes", "behaviour": "distinct behaviours"}
ADVICE = {
    "route": "Too few of these tracks go the same way. Cluster by shape or behaviour instead, or allow a wider "
    "tolerance or smaller routes.",
    "shape": "These tracks fall into no groups of like figures. Cluster by route or behaviour instead, or give a "
    "number of clusters.",
    "behaviour": "These tracks fall into no groups that move alike. Cluster by route or shape instead, or give a "
    "number of clusters.",
}


def no_clusters(by: By) -> tuple[str, str]:
    """A heading, and what to try next."""
    return f"No {GROUPS[by]}", ADVICE[by]


def route_rules_in_words(rules: Mapping[str, Any], units: Units = METRIC) -> str:
    """From `Model.route_rules`."""
    if not rules:
        return ""
    least, most = (metres and units.distance(metres) for metres in rules["tolerance"] or (None, None))
    span = least if least == most else f"{least} to {most}"
    share = rules["tolerance_share"] and f"{rules['tolerance_share']:.0%} of a route's length"
    tolerance = f"{share} ({span})" if share and span else share or span
    return f"Tolerance: {tolerance}. Smallest route: {rules['min_tracks']:,} tracks."


NO_EVENTS = "An event is judged against a route, so there are events only by route, with the fused method."


def require_routes(settings: Settings) -> None:
    if not settings.finds_routes:
        raise InputError(NO_EVENTS)
