"""What a run shows, as a pure function of its rows and its series' log."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clustering.engine.statements.extents import entries_of
from clustering.engine.statements.identity import Identities
from clustering.engine.statements.log import (
    NEVER,
    NO_CLUSTER,
    FirstSightings,
    Log,
    Rows,
    Sighting,
    Standing,
    locate,
)
from clustering.engine.statements.replay import Replay
from clustering.tracks.arrays import Array, picked
from clustering.tracks.spans import groups_of

# Anchors are added until each group in the log has this many tracks to be recognised by.
ANCHORS_PER_GROUP = 10


class Showing(NamedTuple):
    # The number of each label.
    numbers: dict[int, int]
    # For each row: the machine's cluster, and how it stands after the statements.
    machine: Array
    standing: Standing
    # For each statement, why it does not hold in full, or "".
    problems: list[str]
    # The sighting that the log has to gain, and what is first once it has.
    unseen: Sighting
    first: FirstSightings


def show(rows: Rows, log: Log, next_number: int, so_far: Mapping[int, int]) -> Showing:
    """An unclaimed label keeps the number that it has `so_far` in this run, or gets one from `next_number`."""
    own, described = slice(rows.own), [each for each in log.statements if each.kind == "describe"]
    located = locate([*log.sightings, *described], rows.extents, log.kin)
    sighted, stated = located[: len(log.sightings)], located[len(log.sightings) :]
    first_seen, first_clusters = (np.full(len(rows.labels), each, np.int32) for each in (NEVER, NO_CLUSTER))
    for sighting, found in zip(log.sightings, sighted, strict=True):
        is_first = sighting.rank < first_seen[found.rows]
        first_seen[found.rows[is_first]] = sighting.rank
        first_clusters[found.rows[is_first]] = found.clusters[is_first]

    # Outliers have no say in which cluster a label is, unless they are all that it has.
    is_member = ~rows.outliers
    is_member[own] |= ~np.isin(rows.labels[own], rows.labels[own][is_member[own]])
    identities = Identities(rows, is_member, first_seen)
    identities.settle(log.sightings, sighted, described, stated)
    taken = set(identities.numbers.values())
    numbers = {label: number for label, number in so_far.items() if number not in taken} | identities.numbers
    founded = [label for label in np.unique(rows.labels[own]).tolist() if label not in numbers]
    numbers |= {label: next_number + i for i, label in enumerate(founded)}
    by_label = np.full(max([rows.labels.max(initial=0), *numbers]) + 1, NO_CLUSTER, np.int32)
    by_label[[*numbers]] = [*numbers.values()]
    machine = by_label[rows.labels]

    first = FirstSightings(first_seen, first_clusters)
    replay = Replay(rows, first, Standing.uncorrected(machine, rows.outliers))
    problems = replay.apply(log)

    is_new = (first_seen == NEVER) | (is_member & (machine >= next_number))
    is_pick = is_member & np.isin(machine, identities.picks)
    new, picks = np.flatnonzero(is_new[own]), np.flatnonzero(is_pick[own])
    told = np.r_[new, picks]
    unseen = Sighting(
        1 + max((each.rank for each in log.sightings), default=0),
        entries_of(picked(rows.extents, told), (machine * is_member)[told], np.arange(len(told)) >= len(new)),
    )
    never = np.flatnonzero(first_seen[own] == NEVER)
    first_seen[never], first_clusters[never] = unseen.rank, (machine * is_member)[never]
    return Showing(numbers, machine, replay.standing, problems, unseen, first)


def choose_anchors(own: Array, others: Array, log: Log) -> Array:
    """The indices of the extents `others` that a run with the extents `own` needs as anchors."""
    extents, chosen = np.concatenate([own, others]), [np.empty(0, int)]
    located = locate([*log.sightings, *log.statements], extents, log.kin)
    is_sighted: set[int] = set()
    for index, found in enumerate(located):
        for group in groups_of(found.clusters):
            cluster, rows = int(found.clusters[group[0]]), found.rows[group]
            if cluster == NO_CLUSTER or (index < len(log.sightings) and cluster in is_sighted):
                continue
            if len(rows) >= ANCHORS_PER_GROUP:
                is_sighted.add(cluster)
            outside = rows[rows >= len(own)]
            wanted = max(ANCHORS_PER_GROUP - (len(rows) - len(outside)), 0)
            chosen.append(outside[np.argsort(extents["key"][outside])[:wanted]] - len(own))
    return np.unique(np.concatenate(chosen))
