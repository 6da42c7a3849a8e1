"""Shortlists whose right answers are known, padded to one length, which is the form that learning wants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.arrays import Array, starts_of
from stream.link import features as f
from stream.link.linker import Case, Linker, slices_of
from stream.link.shortlist import Shortlists
from stream.posts.batch import PostBatch


class Examples(NamedTuple):
    features: Array  # float32[posts, SHORTLIST, place features]
    listed: Array  # bool[posts, SHORTLIST]
    right: Array  # bool[posts, SHORTLIST]: any one will do
    situation: Array
    post_features: Array
    shortlist: Array  # int32[posts, SHORTLIST]: catalogue rows, padded with -1

    def where(self, keep: Array) -> "Examples":
        return Examples(*(column[keep] for column in self))

    def answerable(self) -> "Examples":
        """Those with a right place on their shortlist."""
        return self.where(self.right.sum(axis=1) > 0)

    def lists(self) -> Shortlists:
        """As the linker holds them. The candidates are in the order of `listed`'s true entries."""
        starts, features = starts_of(self.listed.sum(axis=1)), self.features[self.listed].T.copy()
        return Shortlists(np.arange(len(self.listed)), starts, self.shortlist[self.listed], features)


def examples_of(
    linker: Linker, posts: PostBatch, right_rows: Sequence[Sequence[int]], widest: bool = False
) -> Examples:
    parts = [_padded(linker.examine(posts, rows, widest), right_rows[rows]) for rows in slices_of(posts)]
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _padded(case: Case, right_rows: Sequence[Sequence[int]]) -> Examples:
    lists, sizes = case.lists, np.diff(case.lists.starts)
    slots = np.repeat(lists.posts, sizes), np.arange(len(lists.rows)) - np.repeat(lists.starts[:-1], sizes)
    shortlist = np.full((len(sizes), f.SHORTLIST), -1, np.int32)
    features = np.zeros((*shortlist.shape, len(f.PLACE_FEATURES)), np.float32)
    shortlist[slots], features[slots] = lists.rows, lists.features[:, : len(lists.rows)].T
    right = [[row in rows for row in listed] for listed, rows in zip(shortlist.tolist(), right_rows, strict=True)]
    right_slots = np.array(right, bool).reshape(shortlist.shape)
    return Examples(features, shortlist >= 0, right_slots, case.reading.situation, case.reading.features, shortlist)
