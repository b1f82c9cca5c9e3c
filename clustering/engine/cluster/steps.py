"""The numbers of clusters that Fewer and More go to."""

from collections.abc import Sequence

from clustering.engine.settings import MAX_K


def steps_around(k: int, evidence: Sequence[Sequence[float]], most: int) -> tuple[int | None, int | None]:
    """The next step down and up, each by about a quarter, or None at an end.

    The steps are counted from the k that fits best, so that going down and up again comes back to it.
    """
    most = min(most, MAX_K)
    steps = [int(max(evidence, key=lambda row: (row[1], row[0]))[0]) if evidence else 1]
    while steps[0] > 1:
        steps.insert(0, steps[0] - max(1, steps[0] // 5))
    while steps[-1] < most:
        steps.append(min(most, steps[-1] + max(1, steps[-1] // 4)))
    return max((step for step in steps if step < k), default=None), min(
        (step for step in steps if k < step <= most), default=None
    )
