"""Made-up towns and posts for the linker's tests. Positions are metres east and north of one origin."""

import numpy as np

from offline.train import train
from stream.link.links import LinkOptions
from stream.link.model import Model
from stream.places.catalogue import Catalogue, Place
from stream.posts.batch import PostBatch

LINK = "https://t.co/x1"
_LAT, _LON, _DEGREE_M = 10.0, 20.0, 111_195.0


def position(east, north):
    return _LAT + north / _DEGREE_M, _LON + east / (_DEGREE_M * np.cos(np.radians(_LAT)))


def place(place_id, name, east=0, north=0, **details):
    return Place(place_id, name, *position(east, north), **details)


def bystanders(count=300, across_m=3000):
    """Places whose names no test mentions."""
    rng = np.random.default_rng(count)
    spots = rng.uniform(-across_m / 2, across_m / 2, (count, 2))
    names = ["".join(rng.choice(list("bdfgkqvxz"), 7)) for _ in spots]
    return [place(f"other-{row}", names[row], *spot) for row, spot in enumerate(spots)]


def posts_of(rows, **columns):
    """From rows of text, east and north."""
    texts, east, north = zip(*rows, strict=True)
    return PostBatch.of(texts, *position(np.array(east), np.array(north)), **columns)


def model_of(places, posts=None):
    return Model(train(Catalogue.of(places), posts or PostBatch.concat([])).arrays)


def link_one(model, text, east=0, north=0, **options):
    return model.link(posts_of([(text, east, north)]), LinkOptions(**options))


def linked_id(model, text, east=0, north=0, **options):
    row = link_one(model, text, east, north, **options).place[0]
    return model.catalogue.ids[row] if row >= 0 else None


def place_ids_of(city, rows):
    """The right ids for each of these posts of a simulated city."""
    ids = city.catalogue.ids
    return [frozenset(ids[row] for row in city.venues.rows_of(venue)) for venue in city.true_venue[rows].tolist()]
