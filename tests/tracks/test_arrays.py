import numpy as np
import pytest

from clustering.tracks.arrays import rows_of

KEYS = np.array([30, 10, 20])


def test_rows_are_found_by_key():
    assert rows_of([20, 30], KEYS).tolist() == [2, 0]
    assert rows_of([], KEYS[:0]).tolist() == []


@pytest.mark.parametrize("missing", [5, 15, 35])
def test_a_missing_key_raises(missing):
    with pytest.raises(KeyError, match=str(missing)):
        rows_of([10, missing], KEYS)
