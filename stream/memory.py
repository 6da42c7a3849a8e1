"""Memory settings for handling batch after batch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_YOUNG_OBJECTS = 50_000  # more than a batch makes, so that its objects are freed before the collector looks at them
_LARGEST_REUSED_BYTES = 31 * 2**20  # just under the most that glibc allows


def tune_for_batches() -> None:
    gc.set_threshold(_YOUNG_OBJECTS)
    # Once it has freed a block this large, glibc keeps up to twice as much for reuse. Otherwise it hands each batch's
    # arrays back to the system, and the next batch pays for every page again.
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making millions of containers that hold no cycle, which the collector would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
