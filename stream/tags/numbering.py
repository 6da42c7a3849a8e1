"""Community ids that last from one run to the next."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from stream.arrays import Array


def stable_ids(communities: Array, uses: Array, cell_names: list[str], previous: Mapping[str, int]) -> Array:
    """An id for each community number: that of the earlier community with which it shares most cells.

    Each earlier id goes to one heir. The others get ids above all earlier ones, the busiest first.
    """
    ids = np.full(communities.max() + 1, -1, np.int64)
    cells = zip(communities.tolist(), cell_names, strict=True)
    overlaps = Counter((community, previous[name]) for community, name in cells if name in previous)
    inherited = set()
    for (community, earlier), _ in overlaps.most_common():
        if ids[community] < 0 and earlier not in inherited:
            ids[community] = earlier
            inherited.add(earlier)
    busiest_first = np.argsort(-np.bincount(communities, uses), kind="stable")
    new = busiest_first[ids[busiest_first] < 0]
    ids[new] = max(previous.values(), default=-1) + 1 + np.arange(len(new))
    return ids
