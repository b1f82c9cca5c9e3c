"""Random histories of a series, through the real actions and jobs."""

import random

import numpy as np
import pytest
from django.db import transaction

from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks, merge_clusters, move_tracks, start_split
from clustering.actions.runs import place_new_tracks, start_run
from clustering.actions.undo import history, set_undone
from clustering.actions.uploads import clean_again, remove_upload
from clustering.engine.settings import Settings
from clustering.models import Correction, Run, StoredSnapshot
from clustering.models.filters import TrackFilter
from clustering.services.corrections.applying import bring_up_to_date
from clustering.services.snapshots import snapshot_of
from clustering.tracks.arrays import Tracks
from clustering.tracks.cleaning.options import CleaningOptions
from tests.reviewing import DAY, regrouped, shown
from tests.routes import NOON, traffic
from tests.working import add_tracks, work


class Team:
    """Six ships each sail every route, a day apart, so that an object has several trips."""

    def __init__(self, cast, seed):
        self.cast, self.user, self.random = cast, cast.owner, random.Random(seed)
        self.marks, self.seen, self.repeats, self.days = [], {}, 0, 0
        self.window = TrackFilter(last_days=6) if seed % 2 else TrackFilter()
        self.sail([0, 1, 2, 3])
        self.cluster()

    def sail(self, routes):
        parts = []
        for route in routes:
            self.days += 1
            tracks, _ = traffic([0] * route + [6], seed=self.days, start=NOON + self.days * DAY)
            parts += [tracks[i] for i in range(6)]
        return add_tracks(
            self.cast, Tracks.from_parts(parts, [f"ship-{n % 6}" for n in range(len(parts))])
        ).upload

    def cluster(self):
        self.look(work(start_run(self.user, self.cast.dataset, Settings(), self.window)).run)

    def look(self, run):
        """The two promises, checked on every result."""
        self.run, members = run, run.memberships.select_related("track")
        groups = {}
        for each in members:
            groups.setdefault(each.machine_cluster_id, set()).add(
                (each.track.fingerprint, each.outlier_score > 1)
            )
        log = Correction.of(run).filter(undone_at=None).values_list("pk", flat=True)
        key = (frozenset(map(frozenset, groups.values())), tuple(log))
        self.repeats += key in self.seen
        assert self.seen.setdefault(key, shown(run)) == shown(run)
        self.check_shortcuts(run)
        standing = [tracks for correction, tracks in self.marks if correction.pk in log]
        for each in members.filter(outlier=True, reviewed=True):
            assert any(each.track.fingerprint in tracks for tracks in standing)

    def check_shortcuts(self, run):
        """The snapshot is what the memberships say, and going on from it gave what the whole log gives."""

        def state():
            members, fresh = snapshot_of(run), Run.objects.get(pk=run.pk)
            sizes = list(
                fresh.found.order_by("cluster").values_list("cluster", "size", "outliers", "tightness")
            )
            columns = (members.track_ids, members.labels, members.machine, *members.standing)
            return np.array(columns).tolist(), sizes, fresh.unapplied

        before = state()
        with transaction.atomic():
            StoredSnapshot.objects.filter(run=run).delete()
            assert state() == before
            bring_up_to_date(run.pk)
            assert state() == before
            transaction.set_rollback(True)

    def edit(self):
        run, user, before = self.run, self.user, shown(self.run)
        clusters = [each.cluster for each in run.shown_clusters() if each.members > 1]
        one, other = self.random.choices(clusters, k=2)
        keys = self.random.sample(sorted(run.memberships.values_list("pk", flat=True)), 2)
        some = run.memberships.filter(pk__in=keys)
        touched = set(some.values_list("track__object_id", "track__started_at"))
        match self.random.choice(
            ["name", "merge", "split", "move", "new", "mark", "confirm", "undo", "undo"]
        ):
            case "name":
                describe_cluster(user, one, {"name": f"Name {len(self.seen)}"})
            case "merge" if one != other:
                merge_clusters(user, run, [one.pk], other.pk, None)
                expected = {
                    track: other.number if now[0] == one.number else now[0] for track, now in before.items()
                }
                assert {track: now[0] for track, now in shown(run).items()} == expected
            case "split":
                work(start_split(user, run, one.pk, 2, None))
                assert {before[track][0] for track, now in shown(run).items() if now != before[track]} == {
                    one.number
                }
            case "move" | "new" as kind:
                into = move_tracks(user, run, some, one.pk if kind == "move" else None, None).cluster
                assert {shown(run)[track] for track in touched} == {(into.number, into.name, False, True)}
            case "mark" | "confirm" as kind:
                made = judge_tracks(user, run, some, kind == "mark", None)
                self.marks += [(made, set(some.values_list("track__fingerprint", flat=True)))] * (
                    kind == "mark"
                )
                assert shown(run) == before | {
                    track: (*before[track][:2], kind == "mark", True) for track in touched
                }
            case "undo" if edits := list(history(run).exclude(kind="describe")):
                correction = self.random.choice(edits)
                set_undone(user, correction, correction.undone_at is None)
        run.refresh_from_db()
        self.look(run)

    def detour(self):
        """Each ends with the tracks that it began with."""
        match self.random.choice(["k", "k", "upload", "place", "clean"]):
            case "k":
                for k in self.random.sample(range(1, 8), 2):
                    self.look(regrouped(self.cast, self.run, k))
                    if self.random.random() < 0.3:
                        self.edit()
                return self.look(regrouped(self.cast, self.run, None))
            case "upload" | "place" as kind:
                upload = self.sail(self.random.sample(range(6), 3))
                self.look(
                    work(place_new_tracks(self.user, self.run)).run
                ) if kind == "place" else self.cluster()
                work(remove_upload(self.user, upload))
                self.days -= 3
            case "clean":
                work(clean_again(self.user, self.cast.dataset, CleaningOptions(as_is=True)))
                self.cluster()
                work(clean_again(self.user, self.cast.dataset, CleaningOptions(as_is=False)))
        return self.cluster()


@pytest.mark.parametrize("seed", range(2))
def test_the_same_tracks_partition_and_log_always_show_the_same(cast, seed):
    team = Team(cast, seed)
    for _ in range(6):
        for _ in range(3):
            team.edit()
        team.detour()
    assert team.repeats >= 3
