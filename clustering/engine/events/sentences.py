"""An event in the user's units and time zone."""

from datetime import datetime, tzinfo

from clustering.engine.events.kinds import Kind
from clustering.units import Units, duration_in_words


def event_sentence(
    kind: Kind, amount: float, start: datetime | None, end: datetime | None, units: Units, zone: tzinfo
) -> str:
    lasting = f" for {duration_in_words((end - start).total_seconds())}" if start and end else ""
    match kind:
        case Kind.DETOUR:
            what = f"{units.distance(amount)} off the route{lasting}"
        case Kind.LOOP:
            what = f"Looped or held{lasting}, over {units.distance(amount)}"
        case Kind.TURN_BACK:
            what = f"Turned back{lasting}, over {units.distance(amount)}"
        case Kind.CLIMB:
            what = f"Climbed {units.height.words(amount)} where others descend{lasting and ','}{lasting}"
        case Kind.HALT:
            what = f"Halted{lasting} where others go on at {units.speed.words(amount)}"
        case Kind.SLOW:
            what = f"At {amount:.0%} of the others' speed{lasting}"
        case Kind.FAST:
            what = f"At {amount:.1f} times the others' speed{lasting}"
        case Kind.SILENCE:
            what = f"Silent{lasting}, over {units.distance(amount)}"
    return f"{what}, from {start.astimezone(zone):%H:%M %Z}" if start else what
