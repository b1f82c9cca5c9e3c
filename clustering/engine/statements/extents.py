"""Extents: how the log points at tracks, so that it finds them after they are cleaned, joined or removed."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from clustering.tracks.arrays import DAY_S, Array

# `object`, `line` and `head` are hashes: of the object's key, and of that with the track's size or its first place.
# Times are Unix seconds, or NaN. `key` tells any two tracks apart.
EXTENT = np.dtype(
    [("key", "<u8"), ("object", "<u8"), ("line", "<u8"), ("head", "<u8"), ("start", "<f8"), ("end", "<f8")]
)
# What a log entry has for each track: the number of its cluster or 0, and whether it was itself moved or marked.
ENTRY = np.dtype([("extent", EXTENT), ("cluster", "<i4"), ("is_subject", "?")])
VERSION = b"\x01"
# A track that has grown is still the same one while the old stretch is this share of it.
LEAST_SHARE = 0.2
# Times are clipped to this many seconds from 1970, so that one number can sort by object and then by time.
ERA_S = 2**32
SIEVE_BITS = 22

# For each object that has ever merged with others or parted from them, a key that they all have.
Kin = Mapping[str, str]
NO_KIN: Kin = MappingProxyType({})


def extents_of(
    objects: Sequence[str], starts: Array, ends: Array, counts: Array, metres: Array, heads: Array
) -> Array:
    """`heads` (n, 2) are the first longitudes and latitudes, which only tracks without times need."""
    extents = np.zeros(len(objects), EXTENT)
    extents["object"] = _object_hashes(objects)
    extents["start"], extents["end"] = starts, ends
    extents["line"] = _hashed(extents["object"], counts, 1000 * metres)
    extents["head"] = _hashed(extents["object"], *1e6 * heads.T)
    extents["key"] = _hashed(extents["line"] ^ extents["head"], 1000 * starts)
    return extents


def entries_of(extents: Array, clusters: Array | int, is_subject: Array | bool = False) -> Array:
    entries = np.zeros(len(extents), ENTRY)
    entries["extent"], entries["cluster"], entries["is_subject"] = extents, clusters, is_subject
    return entries


def encode_entries(entries: Array) -> bytes:
    return VERSION + entries.tobytes()


def decode_entries(encoded: bytes) -> Array:
    if encoded[:1] != VERSION:
        raise ValueError("These corrections were stored by a later version of Trajsite.")
    return np.frombuffer(encoded, ENTRY, offset=1)


def find_entries(entries: Array, tracks: Array, kin: Kin = NO_KIN) -> tuple[Array, Array]:
    """Pairs of an entry's index and the index of one of the extents `tracks` that it means, by entry."""
    wanted = entries["extent"]
    found = _only_equal(wanted["key"], tracks["key"])
    if (found >= 0).all():
        return np.arange(len(found)), found

    # Reading a file in another time zone moves a track, perhaps onto another's times, but keeps its line.
    left = np.flatnonzero(found < 0)
    same = _only_equal(wanted["line"][left], tracks["line"])
    left, same = left[same >= 0], same[same >= 0]
    # A simulation may repeat a trip exactly each day, and a mark on one of them is not on the next.
    is_repeat = entries["is_subject"][left] & ((tracks["start"][same] - wanted["start"][left]) % DAY_S == 0)
    found[left[~is_repeat]] = same[~is_repeat]

    is_timed = ~np.isnan(wanted["start"])
    left, untimed = np.flatnonzero((found < 0) & ~is_timed), np.flatnonzero(np.isnan(tracks["start"]))
    found[left] = np.r_[untimed, -1][_only_equal(wanted["head"][left], tracks["head"][untimed])]

    left, single = np.flatnonzero((found < 0) & is_timed), np.flatnonzero(found >= 0)
    these, those = _overlapping(*(_by_family(each, kin) for each in (wanted[left], tracks)))
    these, those = np.r_[single, left[these]], np.r_[found[single], those]
    order = np.argsort(these, kind="stable")
    return these[order], those[order]


def _object_hashes(objects: Collection[str]) -> Array:
    hashes = {key: hashlib.blake2b(key.encode(), digest_size=8).digest() for key in set(objects)}
    return np.frombuffer(b"".join(map(hashes.__getitem__, objects)), "<u8")


def _by_family(extents: Array, kin: Kin) -> Array:
    if not kin:
        return extents
    related, index = extents.copy(), _only_equal(extents["object"], _object_hashes(kin.keys()))
    related["object"][index >= 0] = _object_hashes(kin.values())[index[index >= 0]]
    return related


def _hashed(seed: Array, *columns: Array) -> Array:
    for column in columns:
        whole = np.nan_to_num(column).round().astype(np.int64).view(np.uint64)
        # SplitMix64's finaliser.
        seed = (seed ^ whole) * np.uint64(0xBF58476D1CE4E5B9)
        seed = (seed ^ seed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        seed ^= seed >> np.uint64(31)
    return seed


def _perhaps_among(hashes: Array, wanted: Array) -> Array:
    """The indices of all the hashes that are wanted, and a few more. This spares sorting a million to find one."""
    mask = np.uint64(2 ** min(len(hashes).bit_length(), SIEVE_BITS) - 1)
    sieve = np.zeros(mask + 1, bool)
    sieve[(wanted & mask).view(np.int64)] = True
    return np.flatnonzero(sieve[(hashes & mask).view(np.int64)])


def _only_equal(wanted: Array, values: Array) -> Array:
    """The index of the one value that equals each wanted one, or -1 if there are none or several."""
    if not len(wanted) or not len(near := _perhaps_among(values, wanted)):
        return np.full(len(wanted), -1)
    # A stable sort is quick on keys, which come in a few ordered stretches.
    values, wanted = values[near], np.ascontiguousarray(wanted)
    order, asked = np.argsort(values, kind="stable"), np.argsort(wanted, kind="stable")
    values, wanted, found = values[order], wanted[asked], np.empty(len(wanted), int)
    places = np.minimum(values.searchsorted(wanted), len(values) - 1)
    is_only = (values[places] == wanted) & np.r_[values[1:] != values[:-1], True][places]
    found[asked] = np.where(is_only, near[order[places]], -1)
    return found


def _overlapping(wanted: Array, tracks: Array) -> tuple[Array, Array]:
    timed, objects = _perhaps_among(tracks["object"], wanted["object"]), np.unique(wanted["object"])
    timed = timed[~np.isnan(tracks["start"][timed]) & np.isin(tracks["object"][timed], objects)]

    def clock(extents: Array, edge: str) -> Array:
        ticks: Array = 2 * ERA_S * objects.searchsorted(extents["object"]) + extents[edge].clip(
            1 - ERA_S, ERA_S
        )
        return ticks

    timed = timed[np.argsort(clock(tracks[timed], "start"))]
    low = np.maximum.accumulate(clock(tracks[timed], "end")).searchsorted(clock(wanted, "start"))
    counts = np.maximum(clock(tracks[timed], "start").searchsorted(clock(wanted, "end"), "right") - low, 0)
    these = np.repeat(np.arange(len(wanted)), counts)
    those = timed[np.arange(len(these)) + np.repeat(low - counts.cumsum() + counts, counts)]
    then, now = wanted[these], tracks[those]
    shared = np.minimum(then["end"], now["end"]) - np.maximum(then["start"], now["start"])
    old, new = then["end"] - then["start"], now["end"] - now["start"]
    is_same = (2 * shared >= np.minimum(old, new)) & (shared >= LEAST_SHARE * new)
    return these[is_same], those[is_same]
