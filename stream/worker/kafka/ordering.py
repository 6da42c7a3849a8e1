"""Posts as Kafka records, and in time order however many there are."""

import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import orjson

from stream.arrays import Array
from stream.posts.batch import NO_TIME, PostBatch
from stream.posts.flat import flat_records

_BATCH = 5000


class Records(NamedTuple):
    keys: list[bytes]
    values: list[bytes]
    time_ms: Array


def encode(batch: PostBatch) -> Records:
    keys = [post_id.encode() for post_id in batch.ids]
    return Records(keys, list(map(orjson.dumps, flat_records(batch))), batch.time_ms)


def in_time_order(batches: Iterable[Records]) -> Iterator[Records]:
    """Yields nothing until all is read. Records wait in a temporary file, so memory holds only an index of them.

    Equal times are ordered by key, whatever the order of the input; records with no time come first, as they came.
    """
    with tempfile.TemporaryFile() as spool:
        columns: list[list[Array]] = []
        for keys, values, time_ms in batches:
            spool.write(b"".join(key + value for key, value in zip(keys, values, strict=True)))
            ties = np.fromiter(map(zlib.crc32, keys), np.uint32) * (time_ms != NO_TIME)
            columns.append([time_ms, ties, *(np.fromiter(map(len, column), np.int32) for column in (keys, values))])
        if not columns:
            return
        spool.flush()
        time_ms, ties, key_sizes, value_sizes = map(np.concatenate, zip(*columns, strict=True))
        columns.clear()
        sizes = key_sizes + value_sizes
        starts = np.cumsum(sizes) - sizes
        order = np.lexsort((ties, time_ms))
        for first in range(0, len(order), _BATCH):
            rows = order[first : first + _BATCH]
            spans = zip(sizes[rows].tolist(), starts[rows].tolist(), strict=True)
            joined = [os.pread(spool.fileno(), size, start) for size, start in spans]
            cuts = list(zip(joined, key_sizes[rows].tolist(), strict=True))
            yield Records([both[:cut] for both, cut in cuts], [both[cut:] for both, cut in cuts], time_ms[rows])
