"""The import report: every row read is either kept or set aside for one reason."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from clustering.tracks.cleaning.options import TRIP_RULES, TripRule
from clustering.tracks.reasons import Reason

EXAMPLES = 5


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Example(BaseModel):
    file: str
    line: int
    object_id: str
    unreadable: str = ""


class SetAside(BaseModel):
    reason: str
    text: str
    rows: int
    examples: list[Example]


class ImportReport(BaseModel):
    """`model_dump(mode="json")` and `model_validate` give and take its JSON form."""

    rows_read: int = 0
    rows_kept: int = 0
    # Those that these rows are part of.
    objects: int = 0
    tracks: int = 0
    # What a trip was taken to be; None if each id is one track.
    trips: TripRule | None = None
    # The commonest reason first.
    set_aside: list[SetAside] = []
    # What the user should know about how the files were read.
    notes: list[str] = []

    @classmethod
    def total(cls, reports: Sequence[Self]) -> Self:
        """The sum of reports on different objects, for an import that is built a batch at a time."""
        entries = [entry for report in reports for entry in report.set_aside]
        rows: Counter[tuple[str, str]] = Counter()
        for entry in entries:
            rows[entry.reason, entry.text] += entry.rows
        set_aside = []
        for (reason, text), count in rows.most_common():
            examples = [example for entry in entries if entry.reason == reason for example in entry.examples]
            examples.sort(key=lambda example: (example.file, example.line))
            set_aside.append(SetAside(reason=reason, text=text, rows=count, examples=examples[:EXAMPLES]))
        return cls(
            rows_read=sum(report.rows_read for report in reports),
            rows_kept=sum(report.rows_kept for report in reports),
            objects=sum(report.objects for report in reports),
            tracks=sum(report.tracks for report in reports),
            trips=next((report.trips for report in reports if report.trips), None),
            set_aside=set_aside,
            notes=list(dict.fromkeys(note for report in reports for note in report.notes)),
        )

    @property
    def rows_set_aside(self) -> int:
        return self.rows_read - self.rows_kept

    @property
    def repeats_the_dataset(self) -> bool:
        return not self.rows_kept and any(one.reason == Reason.DUPLICATE.code for one in self.set_aside)

    @property
    def trip_sentence(self) -> str:
        return f"Trips run {TRIP_RULES[self.trips]}." if self.trips else ""

    def summary(self) -> str:
        kept = f"{self.rows_kept:,} in {counted(self.tracks, 'track')} of {counted(self.objects, 'object')}"
        sentences = [f"Read {counted(self.rows_read, 'row')} and kept {kept if self.tracks else 'none'}."]
        if self.trips and self.tracks:
            sentences.append(self.trip_sentence)
        if self.set_aside:
            reasons = "; ".join(f"{entry.text} ({entry.rows:,})" for entry in self.set_aside)
            sentences.append(f"Set aside {self.rows_set_aside:,}: {reasons}.")
        if any(one.reason == Reason.SAME_TIME.code and one.rows > self.rows_kept for one in self.set_aside):
            sentences.append("Check that the id column tells objects apart, and that times are fine enough.")
        return " ".join([*sentences, *self.notes])
