"""Turns each run's own copies of the corrections into one log of statements. No membership changes."""

from collections import defaultdict
from typing import Any

import numpy as np
from django.db import migrations
from django.db.models import Q

from clustering.engine.statements.extents import encode_entries, entries_of
from clustering.storage.extents import stored_extents

COMPANIONS = 40


class Runs:
    """The finished runs of one series since one fresh start, oldest first."""

    def __init__(self, apps: Any, series: Any, first_number: int) -> None:
        self.series, self.first_number = series, first_number
        published = series.runs.filter(first_number=first_number, published_at__isnull=False)
        self.runs = list(published.order_by("created_at"))
        self.numbers = dict(series.clusters.values_list("pk", "number"))
        members = apps.get_model("clustering", "Membership").objects.filter(run__in=self.runs)
        tracks = apps.get_model("clustering", "Track").objects.filter(pk__in=members.values("track"))
        keys, self.extents = stored_extents(tracks)
        self.rows = {key: row for row, key in enumerate(keys.tolist())}
        # Each cluster's tracks, in the newest run in which the machine found it.
        self.founders: dict[int, dict[int, int]] = {}

    def encoded(self, numbers: dict[int, int], subjects: Any = ()) -> bytes:
        tracks = [track for track in numbers if track in self.rows]
        extents = self.extents[[self.rows[track] for track in tracks]]
        is_subject = np.array([track in subjects for track in tracks], bool)
        return encode_entries(
            entries_of(extents, np.array([numbers[track] for track in tracks], int), is_subject)
        )

    def machine_state(self, run: Any) -> dict[int, tuple[int, bool]]:
        members = run.memberships.annotate(odd=Q(outlier_score__gt=1)).order_by("sample_key")
        rows = members.values_list("track", "machine_cluster", "odd")
        return {track: (self.numbers[cluster], odd) for track, cluster, odd in rows}

    def sight(self) -> None:
        """The newest run's clusters come first, so that it goes on showing them."""

        def add(rank: int, numbers: dict[int, int]) -> None:
            if numbers:
                self.series.sightings.create(
                    first_number=self.first_number, rank=rank, entries=self.encoded(numbers)
                )

        first_seen = {}
        for rank, run in reversed(list(enumerate(self.runs, 1))):
            found = defaultdict(dict)  # type: ignore[var-annotated]
            for track, (number, odd) in self.machine_state(run).items():
                first_seen[track] = rank, 0 if odd else number
                if not odd and number not in self.founders:
                    found[number][track] = number
            add(rank, {track: number for tracks in found.values() for track, number in tracks.items()})
            self.founders |= found
        for rank in sorted({rank for rank, _ in first_seen.values()}):
            add(rank, {track: number for track, (first, number) in first_seen.items() if first == rank})

    def restate(self) -> None:
        """A copy has its original's time. The original says what was meant, and the last copy whether it stands."""
        originals: dict[tuple[Any, ...], Any] = {}
        for rank, run in enumerate(self.runs, 1):
            corrections = list(run.corrections.order_by("revision"))
            state = self.machine_state(run) if corrections else {}
            for each in corrections:
                changes = list(each.changes.values_list("track", "cluster_after", "outlier_after"))
                after = {track: (self.numbers[cluster], odd) for track, cluster, odd in changes}
                if (original := originals.setdefault((each.created_at, each.summary), each)) is each:
                    each.entries = self.entries(each, state, after)
                    each.first_number, each.horizon, each.carried = self.first_number, rank, False
                original.undone_at, original.undone_by_id = each.undone_at, each.undone_by_id
                original.save()
                if each.undone_at is None:
                    state |= after
            run.log_revision = max((each.revision for each in corrections), default=0)
            run.save(update_fields=["log_revision"])

    def entries(
        self, correction: Any, before: dict[int, tuple[int, bool]], after: dict[int, tuple[int, bool]]
    ) -> bytes:
        def others_of(number: int | None) -> list[int]:
            return [
                track for track, state in before.items() if state == (number, False) and track not in after
            ]

        target = self.numbers.get(correction.cluster_id, 0)
        if correction.kind == "outlier":
            return self.encoded(dict.fromkeys(after, 0), after)
        if correction.kind == "merge":
            sources = {
                track: before[track][0] for track, (_, odd) in after.items() if track in before and not odd
            }
            return self.encoded(sources | dict.fromkeys(others_of(target), target))
        stated = {track: number for track, (number, _) in after.items()}
        if correction.kind == "split":
            return self.encoded(stated | dict.fromkeys(others_of(target), target))
        company = {
            track: number for number in set(stated.values()) for track in others_of(number)[:COMPANIONS]
        }
        return self.encoded(stated | company, after)


def make_logs(apps: Any, _: Any) -> None:
    # A deleted run waits for its purge in a series with no clusters.
    for series in apps.get_model("clustering", "Series").objects.exclude(clusters=None):
        begun = series.runs.filter(published_at__isnull=False).values_list("first_number", flat=True)
        for first_number in sorted(set(begun)):
            runs = Runs(apps, series, first_number)
            runs.sight()
            runs.restate()
            # Those of a later fresh start are put right in its turn.
            described = series.corrections.filter(kind="describe", cluster__number__gte=first_number)
            for each in described.select_related("cluster"):
                each.first_number = first_number
                each.entries = runs.encoded(runs.founders.get(each.cluster.number, {}))
                each.save()
    apps.get_model("clustering", "CorrectedTrack").objects.all().delete()
    apps.get_model("clustering", "Correction").objects.filter(carried=True).delete()


class Migration(migrations.Migration):
    dependencies = [("clustering", "0004_statements")]

    operations = [migrations.RunPython(make_logs)]
