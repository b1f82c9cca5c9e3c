"""Objects that their file gives no real id. Each is known by its positions."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from clustering.tracks.arrays import Array
from clustering.tracks.geodesy import step_lengths
from clustering.tracks.positions import LOCAL, Positions

# One stretch continues another if it starts within so many seconds, and within what these m/s would cover.
FOLLOWS_WITHIN_S, FASTEST = 600, 350


def with_local_keys(positions: Positions, *, named: bool) -> Positions:
    """Keys each object by a hash of its positions, so that a re-upload matches and another file's objects do not."""
    labels = positions.labels
    positions = replace(
        positions, labels=[label._replace(key=f"{label.file}\0{label.key}") for label in labels]
    )
    valid = {key: rows[positions.faults[rows] == 0] for key, rows in positions.rows_of_objects().items()}
    valid = {key: rows for key, rows in valid.items() if len(rows)}
    continued = _continued(positions, valid)
    objects, digests, in_file = defaultdict(list), {}, defaultdict(set)
    for key, rows in valid.items():
        objects[continued.get(key, key)].append(rows)
    for key, stretches in objects.items():
        samples = positions.samples[np.concatenate(stretches)]
        values = np.array([samples[field] for field in ("time", "lat", "lon")])
        if not np.isnan(values[0]).any():
            values = np.ascontiguousarray(values[:, np.lexsort(values[::-1])])
        digests[key] = LOCAL + hashlib.sha256(np.nan_to_num(values)).hexdigest()[:32]
        in_file[key.partition("\0")[0]].add(digests[key])
    joined = set(continued.values())
    keyed = []
    for label in positions.labels:
        key = continued.get(label.key, label.key)
        name = dict(label.attributes).get("name", "") if key in joined else ""
        name = name or (key.partition("\0")[2] if named or len(in_file[label.file]) > 1 else label.file)
        keyed.append(label._replace(key=digests.get(key, ""), object_id=name))
    return replace(positions, labels=keyed)


def _continued(positions: Positions, rows_of: dict[str, Array]) -> dict[str, str]:
    """For each stretch that follows straight on from one of the same name, as a flight's do, the key of the first."""
    samples, namesakes = positions.samples, defaultdict(list)
    for key, rows in rows_of.items():
        label = positions.labels[positions.label_of[rows[0]]]
        if name := dict(label.attributes).get("name"):
            namesakes[label.file, name].append(key)
    first_of: dict[str, str] = {}
    for keys in namesakes.values():
        for earlier, later in pairwise(sorted(keys, key=lambda key: samples["time"][rows_of[key][0]])):
            step = samples[[rows_of[earlier][-1], rows_of[later][0]]]
            seconds = step["time"][1] - step["time"][0]
            if 0 <= seconds <= FOLLOWS_WITHIN_S and step_lengths(step["lat"], step["lon"])[
                0
            ] <= FASTEST * max(seconds, 1):
                first_of[later] = first_of.get(earlier, earlier)
    return first_of
