"""The pure function behind what a run shows, on partitions that no engine would be so unkind as to give."""

import numpy as np
import pytest

from clustering.engine.statements.extents import entries_of, extents_of, find_entries
from clustering.engine.statements.log import NEVER, Log, Rows, Statement
from clustering.engine.statements.showing import show


def extents(starts, ends, objects=None, metres=None):
    starts, ends = np.array(starts, float), np.array(ends, float)
    metres = ends - starts + starts / 7 if metres is None else np.array(metres, float)
    return extents_of(
        objects or ["ship"] * len(starts),
        starts,
        ends,
        np.full(len(starts), 9),
        metres,
        np.zeros((len(starts), 2)),
    )


class Series:
    def __init__(self, count):
        self.extents = extents(1000 * np.arange(count), 1000 * np.arange(count) + 500)
        self.log, self.next_number = Log([], [], frozenset()), 1

    def show(self, labels, outliers=None):
        count = len(labels)
        outliers = np.zeros(count, bool) if outliers is None else outliers
        rows = Rows(self.extents[:count], np.array(labels), outliers, np.arange(count)[:, None] / 9, count)
        showing = show(rows, self.log, self.next_number, {})
        self.next_number = max(self.next_number, max(showing.numbers.values()) + 1)
        if len(showing.unseen.entries):
            self.log.sightings.append(showing.unseen)
        return showing.standing.clusters.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_a_partition_that_comes_again_has_the_same_clusters(seed):
    random, series, partitions = np.random.default_rng(seed), Series(120), []
    for _ in range(8):
        count = int(random.choice([80, 100, 120]))
        labels = np.sort(random.integers(0, count, random.integers(1, 12))).searchsorted(np.arange(count))
        labels = np.where(random.random(count) < 0.1, random.permutation(labels), labels)
        partitions.append((labels, random.random(count) < 0.1))
    first = np.array(series.show(*partitions[0]))
    for number in np.unique(first)[::2].tolist():
        named = series.extents[: len(first)][(first == number) & ~partitions[0][1]]
        series.log.statements.append(Statement("describe", number, entries_of(named, number), NEVER))
    before = [series.show(*each) for each in partitions]
    assert before[0] == first.tolist()
    for i in random.permutation(8):
        labels, outliers = partitions[i]
        assert series.show(random.permutation(12)[labels], outliers) == before[i]


def test_a_cluster_that_falls_into_like_parts_keeps_to_the_one_that_it_first_picked():
    series = Series(41)
    series.show([0] * 41)
    before = series.show([0] * 21 + [1] * 20)
    after = series.show([0] * 19 + [1] * 22)
    assert (before[0], before[-1]) == (after[0], after[-1]) == (1, 2)


def test_a_merge_holds_when_former_outliers_join_and_an_empty_one_does_nothing():
    series, labels = Series(60), np.repeat([0, 1], [20, 40])
    series.show(labels, outliers := np.arange(60) >= 48)
    merged = entries_of(series.extents, labels + 1)[~outliers]
    series.log.statements.extend([Statement("merge", 2, merged[:0], 1), Statement("merge", 1, merged, 1)])
    assert set(series.show(labels)) == {1}


def test_a_cluster_keeps_its_part_however_that_grows():
    series = Series(70)
    series.show([0] * 40)
    assert series.show([0] * 15 + [1] * 13 + [2] * 12 + [0] * 30)[0] == 1


@pytest.mark.parametrize(
    ("now", "found"),
    [
        (extents([100], [400]), [0]),
        (extents([0, 100, 150, 200], [100, 150, 200, 300]), [1, 2]),
        (extents([0], [5000]), []),
        (extents([100], [200], ["other"]), []),
        (extents([100, 3700], [200, 3800], metres=[5, 100 + 100 / 7]), [1]),
        (extents([86_500], [86_600], metres=[100 + 100 / 7]), []),
    ],
    ids=["lengthened", "cut up", "lost in a long track", "another object", "in another zone", "repeated"],
)
def test_a_marked_trip_is_found_as_what_it_has_become(now, found):
    assert find_entries(entries_of(extents([100], [200]), 0, True), now)[1].tolist() == found
