"""Why a row is set aside."""

from enum import IntEnum


class Reason(IntEnum):
    """The numbers are stored with raw positions, so they never change."""

    KEPT = 0
    MALFORMED = 1
    NOT_A_POSITION = 2
    NO_POSITION = 3
    UNREADABLE_POSITION = 4
    IMPOSSIBLE_POSITION = 5
    ZERO_POSITION = 6
    NO_ID = 7
    UNREADABLE_TIME = 8
    CLOCK_CHANGE = 9
    FLAGGED = 10
    NO_TIME = 11
    DUPLICATE = 12
    SAME_TIME = 13
    JUMP = 14
    STOPPED = 15
    NEVER_MOVED = 16
    LONE = 17
    SHORT_TRIP = 18
    STALE = 19

    @property
    def code(self) -> str:
        return self.name.lower()

    @property
    def text(self) -> str:
        return _TEXTS[self]


_TEXTS = {
    Reason.KEPT: "kept",
    Reason.MALFORMED: "damaged, or more cells than the header",
    Reason.NOT_A_POSITION: "not a position on a track",
    Reason.NO_POSITION: "no position",
    Reason.UNREADABLE_POSITION: "unreadable position",
    Reason.IMPOSSIBLE_POSITION: "latitude or longitude out of range",
    Reason.ZERO_POSITION: "position 0, 0",
    Reason.NO_ID: "no id",
    Reason.UNREADABLE_TIME: "unreadable time",
    Reason.CLOCK_CHANGE: "local time skipped or repeated by a clock change",
    Reason.FLAGGED: "marked as bad in the file",
    Reason.NO_TIME: "no time, among rows that are not in time order",
    Reason.DUPLICATE: "duplicate",
    Reason.SAME_TIME: "second position at the same time",
    Reason.JUMP: "jump away from the track",
    Reason.STOPPED: "stopped between trips",
    Reason.NEVER_MOVED: "object never moved",
    Reason.LONE: "only position of its trip",
    Reason.SHORT_TRIP: "trip too short",
    Reason.STALE: "old position repeated while the object moved on",
}
