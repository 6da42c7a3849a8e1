"""Assemble the default linker's tables from a catalogue and whatever history there is."""

from dataclasses import dataclass

import numpy as np

from offline.link.categories import Categories, categorise
from offline.link.clients import fit_clients, pin_visits
from offline.link.history import Visits, fit_hours, fit_users, fit_words, no_words
from offline.link.names import Spelling
from offline.link.postings import summed_postings
from offline.link.tiling import Tiling, tile_catalogue
from offline.sbm.corpus import Tips
from offline.weak_labels import Labelled
from stream.arrays import Array
from stream.geo.distance import haversine_m
from stream.hashing import hash_strings
from stream.link.guests import NAMED_REACH_M
from stream.link.reading import client_rows, posting_style
from stream.link.tables import Clients, Places, Tables, Words, frozen
from stream.places.catalogue import Catalogue
from stream.posts.tokens import Tokens, tokenize
from stream.sbm.frozen import FrozenSbm

_LISTED_VISITS = 2.0  # the catalogue's popularity may be in any unit, so its mean counts as this many visits
_UNSEEN_VISITS = 0.5
_MOST_SIZE_M = 1500.0


@dataclass(frozen=True)
class Ground:
    """All that depends only on the catalogue and the tips. Rows are those of the tiled catalogue."""

    tiling: Tiling
    tips: Tips
    tip_tokens: Tokens
    category_tokens: Tokens
    spelling: Spelling
    categories: Categories

    @classmethod
    def of(cls, catalogue: Catalogue, tips: Tips | None) -> "Ground":
        tiling = tile_catalogue(catalogue)
        rows, texts = tips or (np.empty(0, np.int32), [])
        order = np.lexsort((tiling.new_row[rows], hash_strings(texts)))  # so that the file's order does not matter
        rows, texts = rows[order], [texts[tip] for tip in order.tolist()]
        spelling = Spelling.of(tiling.catalogue)
        categories = categorise(tiling.catalogue, spelling.last_word)
        tokens = tokenize(texts), tokenize(tiling.catalogue.categories.tolist())
        return cls(tiling, (tiling.new_row[rows], texts), *tokens, spelling, categories)

    @property
    def catalogue(self) -> Catalogue:
        return self.tiling.catalogue

    def distance_m(self, labelled: Labelled) -> Array:
        """From each post to its place; meaningless where it has none."""
        posts, place = labelled.posts, labelled.place
        return haversine_m(posts.lat, posts.lon, self.catalogue.lat[place], self.catalogue.lon[place])


def build_tables(
    ground: Ground,
    towns: Array,
    history: Labelled,
    sbm: FrozenSbm | None,
    clients: Clients | None = None,
    words: Words | None = None,
) -> Tables:
    """`clients` and the topics of `words` may be lent by other tables, since they say nothing of any one place."""
    distance_m, visits, count = ground.distance_m(history), Visits.of(history), len(ground.catalogue)
    clients = (clients or fit_clients(history, distance_m))._replace(pins=pin_visits(history))
    areas = np.r_[towns, ground.spelling.head_hash[ground.categories.is_area]]
    names = ground.spelling.tokens, np.arange(count)
    texts = [(ground.tip_tokens, ground.tips[0]), names, names, (ground.category_tokens, np.arange(count))]
    words, topics = fit_words(sbm, history, texts, ground.categories.number, words) if sbm else no_words(count)
    users, crowd = fit_users(visits, topics)
    places = _places(ground, visits, _sizes(ground, history, clients, distance_m), areas, topics, crowd)
    if sbm:
        places = places._replace(word_miss=sbm.words.miss_lift)
    return frozen(Tables(ground.tiling.tiles, ground.spelling.names(areas, sbm), places, words, users, clients))


def _places(ground: Ground, visits: Visits, size_m: Array, areas: Array, topics: Array, crowd: Array) -> Places:
    count, categories = len(size_m), ground.categories
    listed = ground.catalogue.popularity.astype(float).clip(0)
    if not listed.any():
        listed = np.bincount(ground.tips[0], minlength=count).astype(float)
    listed *= _LISTED_VISITS / (listed.mean() or 1)
    popularity = _UNSEEN_VISITS + listed + np.bincount(visits.place, minlength=count)
    relative = popularity / popularity.mean()
    visitors = np.bincount(summed_postings(visits.user, visits.place).rows, minlength=count)
    recent = np.bincount(visits.place, visits.freshness, count)
    uncategorised = np.diff(ground.catalogue.categories.starts) == 0
    is_area = categories.is_area | (uncategorised & np.isin(ground.spelling.head_hash, areas))

    # A famous place draws posts from farther off than its size alone would explain.
    landmarks = ground.tiling.landmarks(np.minimum(3 * size_m + 40 * np.sqrt(relative), NAMED_REACH_M) * ~is_area)
    hours_row, hours, category_hours = fit_hours(visits, categories.number)
    return Places(
        spots=ground.tiling.tiles.xyz.astype(np.float32),
        prior=np.log(relative).astype(np.float32),
        size_m=size_m,
        traits=np.column_stack([*np.log1p([listed, visitors, recent]), is_area, crowd]).astype(np.float32),
        word_miss=np.zeros(count, np.float32),
        name_hash=ground.spelling.name_hash,
        category=categories.number,
        topics=topics,
        hours_row=hours_row,
        hours=hours,
        category_hours=category_hours,
        landmark_starts=landmarks[0],
        landmarks=landmarks[1],
    )


def _sizes(ground: Ground, history: Labelled, clients: Clients, distance_m: Array) -> Array:
    """The outline's radius, the usual one for the category, or how far posts stray beyond their client's error."""
    related, count = history.place >= 0, len(ground.catalogue)
    client = client_rows(clients, hash_strings(history.posts.sources), posting_style(history.marked))
    stray_m = (np.minimum(distance_m, _MOST_SIZE_M) - 4 * clients.spread_m[client] - 30).clip(0)[related]
    visits = np.bincount(history.place[related], minlength=count)
    seen_m = 2 * np.bincount(history.place[related], stray_m, count) / (visits + 3)
    radius_m = np.where(ground.catalogue.radius_m > 0, ground.catalogue.radius_m, ground.categories.usual_radius_m)
    return np.maximum(radius_m, np.minimum(seen_m, _MOST_SIZE_M)).astype(np.float32)
