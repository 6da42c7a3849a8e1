"""The result of one run, held as arrays, and the records that it is published as."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stream.arrays import Array
from stream.tags.settings import RANKS, TagSettings

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Ranking:
    """The best tags of each row. All arrays are [rows, top]."""

    tags: Array  # places in the run's list of names, padded with -1
    fields: dict[str, Array]  # what a record says of each tag

    def listed(self, names: list[str], rows: slice, top: int) -> list[list[Record]]:
        tags = self.tags[rows, :top]
        held = tags >= 0
        items: list[Record] = [{"tag": names[tag]} for tag in tags[held].tolist()]
        for key, values in self.fields.items():
            for item, value in zip(items, values[rows, :top][held].tolist(), strict=True):
                item[key] = value
        ends = np.cumsum(held.sum(axis=1)).tolist()
        return [items[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True, slots=True)
class Totals:
    """Where each cell or community is, and what was seen in it."""

    community: Array
    lat: Array
    lon: Array
    posts: Array
    users: Array
    uses: Array

    def listed(self, rows: slice) -> list[tuple[Any, ...]]:
        columns = self.lat, self.lon, self.community, self.posts, self.users, self.uses
        return list(zip(*(column[rows].tolist() for column in columns), strict=True))


@dataclass(frozen=True, slots=True)
class Estimates(Totals):
    """A row for each cell that has posts or borders one that has, with all three rankings."""

    settings: TagSettings
    run: str
    window: dict[str, str] | None
    cells: Array  # uint64, sorted
    cell_names: list[str]
    tag_names: list[str]
    rankings: dict[str, Ranking]
    communities: Totals
    community_tags: Ranking

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def community_by_cell(self) -> dict[str, int]:
        """What the next run needs to keep the communities' ids."""
        return dict(zip(self.cell_names, self.community.tolist(), strict=True))

    def records(self, rank: str | None = None, top: int | None = None, rows: slice = slice(None)) -> list[Record]:
        """The cells' records. `rank` and `top` default to the settings', and `top` cannot exceed theirs."""
        lists = self.rankings[rank or self.settings.rank].listed(self.tag_names, rows, top or self.settings.top)
        return [
            {
                "cell": cell, "lat": lat, "lon": lon, "community": community, "run": self.run,
                "posts": posts, "users": users, "uses": uses, "window": self.window, "tags": tags,
            }
            for cell, (lat, lon, community, posts, users, uses), tags
            in zip(self.cell_names[rows], self.listed(rows), lists, strict=True)
        ]  # fmt: skip

    def published_records(self, rows: slice = slice(None)) -> list[Record]:
        """`records()`, each with the rankings that `tags` does not hold under their own names."""
        records = self.records(rows=rows)
        for rank in RANKS:
            if rank != self.settings.rank:
                lists = self.rankings[rank].listed(self.tag_names, rows, self.settings.top)
                for record, tags in zip(records, lists, strict=True):
                    record[rank] = tags
        return records

    def community_records(self) -> list[Record]:
        """A record for each community, with its distinctive tags, in order of id."""
        everything = slice(None)
        sizes = dict(zip(*(column.tolist() for column in np.unique(self.community, return_counts=True)), strict=True))
        lists = self.community_tags.listed(self.tag_names, everything, self.settings.top)
        records: list[Record] = [
            {
                "community": community, "lat": lat, "lon": lon, "run": self.run, "cells": sizes[community],
                "posts": posts, "users": users, "uses": uses, "window": self.window, "tags": tags,
            }
            for (lat, lon, community, posts, users, uses), tags
            in zip(self.communities.listed(everything), lists, strict=True)
        ]  # fmt: skip
        return sorted(records, key=lambda record: record["community"])
