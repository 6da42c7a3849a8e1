"""Building lists of places by key."""

import numpy as np

from stream.arrays import Array
from stream.hashing import build_table
from stream.link.postings import Postings


def summed_postings(keys: Array, rows: Array, *columns: Array) -> Postings:
    """One entry for each distinct key and row, holding the sum of each column. Keys come out ascending."""
    order = np.lexsort((rows, keys))
    keys, rows = keys[order].astype(np.uint64), rows[order].astype(np.int32)
    new_key = np.r_[True, keys[1:] != keys[:-1]][: len(keys)]
    new_entry = new_key | np.r_[True, rows[1:] != rows[:-1]][: len(keys)]
    entry = np.cumsum(new_entry) - 1
    values = np.zeros((int(new_entry.sum()), len(columns)), np.float32)
    for at, column in enumerate(columns):
        values[:, at] = np.bincount(entry, column[order], len(values))
    starts = np.r_[entry[new_key], len(values)]
    return Postings.of(build_table(keys[new_key]), keys[new_key], starts, rows[new_entry], values)


def key_set(keys: Array) -> Postings:
    return summed_postings(keys, np.zeros(len(keys), np.int32))


def list_of_each_entry(postings: Postings) -> Array:
    return np.repeat(np.arange(len(postings.keys)), np.diff(postings.starts))
