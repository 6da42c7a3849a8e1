"""An input cut in two by time, and the cells on which estimates are scored."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from offline.evaluate_tags.measures import Scores, score_cell
from stream.arrays import Array
from stream.errors import GeochirpError
from stream.tags.counts import Counts, UseLog
from stream.tags.mixture import Estimator, Mixture
from stream.tags.window import WindowCounts

FOLDS = 5
MAX_SCORED_CELLS = 1000


@dataclass(frozen=True, slots=True)
class Split:
    window: WindowCounts
    log: UseLog
    first_rows: Array  # a mask over the log
    first: Counts
    second: Counts
    scored: Array  # cells

    @classmethod
    def of(cls, window: WindowCounts, min_uses: int = 20, min_tags: int = 1) -> "Split":
        log, _ = UseLog.of(window)
        first_rows, second_rows = log.split(log.all_rows, 0.5)
        if not second_rows.any():
            raise GeochirpError("there is nothing to test on: the input needs hashtags from at least two times")
        second = log.count(second_rows)
        scored = np.flatnonzero((second.cell_uses >= min_uses) & (np.diff(second.starts) >= min_tags))
        if not len(scored):
            raise GeochirpError(
                f"no cell has {min_uses} uses of {min_tags} or more tags in the second half of the input; "
                "lower --resolution, --min-uses or --min-tags"
            )
        scored = scored[:: -(-len(scored) // MAX_SCORED_CELLS)]
        return cls(window, log, first_rows, log.count(first_rows), second, scored)

    def score(self, estimator: Estimator | Mixture, cells: Array | None = None) -> list[Scores]:
        """Each cell's estimate against its second half."""
        scores = []
        for cell in self.scored if cells is None else cells:
            pairs = slice(*self.second.starts[cell : cell + 2])
            scores.append(score_cell(estimator.distribution(cell), self.second.tags[pairs], self.second.uses[pairs]))
        return scores

    def hidden_folds(self) -> Iterator[tuple[Array, Array]]:
        """Each fifth of the scored cells, with the first half's rows less theirs."""
        for fold in range(min(FOLDS, len(self.scored))):
            cells = self.scored[fold::FOLDS]
            rows = self.first_rows & ~np.isin(self.log.cells, cells)
            if rows.any():
                yield cells, rows
