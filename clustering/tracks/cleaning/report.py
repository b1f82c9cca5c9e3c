"""The import report: every row read is either kept or set aside for one reason."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from clustering.tracks.arrays import Array
from clustering.tracks.cleaning.options import TRIP_RULES, TripRule
from clustering.tracks.positions import Positions
from clustering.tracks.reasons import Reason
from clustering.units import counted

EXAMPLES, FEW_ROWS = 5, 20


class Example(BaseModel):
    file: str
    line: int
    object_id: str
    unreadable: str = ""

    @classmethod
    def of(cls, positions: Positions, row: int) -> Self:
        label = positions.labels[positions.label_of[row]]
        return cls(
            file=label.file, line=positions.lines[row], object_id=label.object_id, unreadable=label.unreadable
        )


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
    # Why each file of an archive that gave no positions was left out.
    passed_over: list[str] = []

    @classmethod
    def of(cls, positions: Positions, reasons: Array, chosen: Array) -> Self:
        """Counts the rows in the mask `chosen`, but no tracks or objects."""
        counts = np.bincount(reasons[chosen], minlength=1)
        set_aside = []
        for number in np.argsort(-counts, kind="stable").tolist():
            if counts[number] and (reason := Reason(number)) != Reason.KEPT:
                examples = [
                    Example.of(positions, row)
                    for row in np.flatnonzero(chosen & (reasons == number))[:EXAMPLES]
                ]
                set_aside.append(
                    SetAside(reason=reason.code, text=reason.text, rows=counts[number], examples=examples)
                )
        return cls(rows_read=counts.sum(), rows_kept=counts[Reason.KEPT], set_aside=set_aside)

    def recounted(self, positions: Positions, before: Array, after: Array) -> Self:
        """With other reasons for some of its rows."""
        changed = before != after
        lost = np.bincount(before[changed], minlength=len(Reason))
        files = (positions.labels[label].file for label in positions.label_of[changed].tolist())
        outdated = set(zip(files, positions.lines[changed].tolist(), strict=True))
        set_aside = [
            entry.model_copy(
                update={
                    "rows": rows,
                    "examples": [one for one in entry.examples if (one.file, one.line) not in outdated],
                }
            )
            for entry in self.set_aside
            if (rows := entry.rows - int(lost[Reason[entry.reason.upper()]])) > 0
        ]
        counts = {
            "rows_read": self.rows_read - int(lost.sum()),
            "rows_kept": self.rows_kept - int(lost[Reason.KEPT]),
        }
        return self.total(
            [self.model_copy(update=counts | {"set_aside": set_aside}), self.of(positions, after, changed)]
        )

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
            passed_over=[reason for report in reports for reason in report.passed_over],
        )

    @property
    def rows_set_aside(self) -> int:
        return self.rows_read - self.rows_kept

    @property
    def repeats_the_dataset(self) -> bool:
        return not self.rows_kept and any(one.reason == Reason.DUPLICATE.code for one in self.set_aside)

    @property
    def loses_most_movement(self) -> bool:
        """Whether fewer rows were kept than were lost on the move. Those of objects heard once do not count."""
        doubted = {reason.code for reason in (Reason.SAME_TIME, Reason.JUMP, Reason.SHORT_TRIP)}
        return sum(entry.rows for entry in self.set_aside if entry.reason in doubted) > max(
            self.rows_kept, FEW_ROWS
        )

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
        if self.passed_over:
            sentences.append(f"Passed over {counted(len(self.passed_over), 'file')}.")
        return " ".join([*sentences, *self.notes])
