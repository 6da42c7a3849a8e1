"""A whole simulated city, and its files."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import orjson

from offline.simulator.ground import lay_out, to_degrees
from offline.simulator.outings import Manner, plan_outings
from offline.simulator.settings import CitySettings
from offline.simulator.venues import Venues, build_venues, catalogue_of
from offline.simulator.writer import Writer, source_of
from stream.arrays import Array
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch
from stream.posts.flat import flat_records

_FIRST_ID = 900_000_000_000_000_000  # past 2^53, as real ids are
_ROWS_A_WRITE = 20_000


@dataclass(frozen=True)
class City:
    catalogue: Catalogue
    tips: tuple[Array, list[str]]  # catalogue rows, and texts
    posts: PostBatch  # in time order
    venues: Venues
    true_venue: Array
    tagged: Array

    @property
    def related(self) -> Array:
        """Whether each post is about a venue, listed in the catalogue or not."""
        return self.true_venue >= 0

    @property
    def true_place(self) -> Array:
        """The catalogue row that each post is about, or -1. `labels.csv` also accepts a duplicate of that row."""
        return np.where(self.true_venue < self.venues.listed, self.true_venue, -1).astype(np.int32)

    def write(self, directory: Path) -> None:
        """Write pois.csv, tips.csv, posts.jsonl and labels.csv."""
        directory.mkdir(parents=True, exist_ok=True)
        places, ids = self.catalogue, self.catalogue.ids.tolist()
        _write_csv(
            directory / "pois.csv",
            id=ids,
            name=places.names.tolist(),
            lat=places.lat.tolist(),
            lon=places.lon.tolist(),
            category=places.categories.tolist(),
            twitter=places.handles.tolist(),
            popularity=places.popularity.astype(int).tolist(),
        )
        _write_csv(directory / "tips.csv", poi_id=places.ids.take(self.tips[0]), text=self.tips[1])
        _write_csv(
            directory / "labels.csv",
            id=self.posts.ids,
            related=self.related.astype(int).tolist(),
            poi_ids=(" ".join(ids[row] for row in self.venues.rows_of(venue)) for venue in self.true_venue.tolist()),
            tagged=self.tagged.astype(int).tolist(),
        )
        write_posts(directory / "posts.jsonl", self.posts)


def write_posts(path: Path, posts: PostBatch) -> None:
    with path.open("wb") as file:
        for start in range(0, len(posts), _ROWS_A_WRITE):
            records = flat_records(posts.take(np.arange(start, min(start + _ROWS_A_WRITE, len(posts)))))
            file.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def simulate(settings: CitySettings) -> City:
    """The same settings give the same city. Its places and tips do not depend on the users, posts or days."""
    rng, random = np.random.default_rng(settings.seed), Random(settings.seed)
    ground = lay_out(settings, rng, random)
    venues = build_venues(settings, ground, rng, random)
    catalogue = catalogue_of(settings, venues, rng)
    writer = Writer(ground, venues, random)
    tips = _write_tips(venues, writer, rng)

    outings = plan_outings(settings, ground, venues, rng)
    manners, users = list(map(Manner, outings.manner.tolist())), outings.user.tolist()
    details: Iterable[Sequence[int]] = (
        column.tolist() for column in (outings.venue, outings.nearby_venue, outings.neighbourhood, outings.time_ms)
    )
    posts = PostBatch.of(
        list(map(writer.post, manners, *details)),
        *to_degrees(settings, outings.position),
        ids=[str(_FIRST_ID + row) for row in range(settings.posts)],
        user_ids=[f"u{user}" for user in users],
        time_ms=outings.time_ms,
        sources=list(map(source_of, manners, users)),
    )
    return City(catalogue, tips, posts, venues, outings.venue, np.isin(outings.manner, [Manner.CHECK_IN, Manner.SHARE]))


def _write_tips(venues: Venues, writer: Writer, rng: np.random.Generator) -> tuple[Array, list[str]]:
    """Popular venues have many tips and most have none."""
    appeal = venues.appeal[: venues.listed]
    rows = np.repeat(np.arange(venues.listed, dtype=np.int32), rng.poisson(appeal / appeal.mean()))
    return rows, list(map(writer.tip, rows.tolist()))


def _write_csv(path: Path, **columns: Iterable[object]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
