import numpy as np
import pytest

from stream.selection import SLACK, highest, keep_best, seek


def test_seek_is_a_binary_search():
    rows = np.sort(np.random.default_rng(0).integers(20, size=12)).astype(np.int32)
    for first, last in zip(*np.triu_indices(len(rows) + 1), strict=True):
        found = [seek(rows, first, last, row) for row in range(21)]
        assert found == (first + np.searchsorted(rows[first:last], range(21))).tolist()


@pytest.mark.parametrize("distinct", [1, 3, 1000])
def test_both_selections_agree_with_a_stable_sort(distinct):
    rng = np.random.default_rng(distinct)
    for size, wanted in rng.integers((0, 1), (200, 30), (300, 2)).tolist():
        scores = (rng.integers(distinct, size=size + SLACK) * 40 / distinct - 20).astype(np.float32)
        best = np.argsort(-scores[:size], kind="stable")[:wanted]
        items, kept, count = np.zeros(wanted, np.int32), np.zeros(wanted, np.float32), 0
        for position in range(size):
            count = keep_best(items, kept, count, position, scores[position])
        assert items[:count].tolist() == best.tolist()
        for least in (-200.0, 0.0):
            out = np.zeros(size + 1, np.int32)
            assert out[: highest(scores, size, wanted, least, out)].tolist() == sorted(best[scores[best] > least])
