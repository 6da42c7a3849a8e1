"""Posts with true labels: a yardstick for a new model against the current one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Array, Arrays
from stream.hashing import hash_strings
from stream.link.model import Model
from stream.posts.batch import PostBatch

_LEAST_DROP = 0.02  # in F1
_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Validation:
    posts: PostBatch
    place_ids: Sequence[frozenset[str]]  # for each post: any one is right, and none if no link is


@dataclass(frozen=True)
class Score:
    f1: float
    correct: Array  # bool for each post: linked rightly, or rightly left alone

    def is_clearly_worse_than(self, other: "Score") -> bool:
        """Lower by a margin that matters, and by more than chance on these posts (McNemar's test)."""
        lost, gained = int((other.correct & ~self.correct).sum()), int((self.correct & ~other.correct).sum())
        return self.f1 < other.f1 - _LEAST_DROP and lost - gained > _STANDARD_ERRORS * (lost + gained) ** 0.5


def remember(model: Model, posts: PostBatch) -> Arrays:
    """The model's links for posts that are about to join its history, after which it could not be tested on them."""
    keys, first = np.unique(_fingerprints(posts), return_index=True)
    return {"validation.keys": keys, "validation.links": model.link(posts).place[first]}


def score(arrays: Arrays, validation: Validation) -> Score:
    """For posts that the model has learnt from as validation, the links are those that it made beforehand."""
    model, posts = Model(arrays), validation.posts
    place = np.full(len(posts), -1, np.int32)
    known, keys = arrays.get("validation.keys", np.empty(0, np.uint64)), _fingerprints(posts)
    seen = np.isin(keys, known)
    if seen.any():
        place[seen] = arrays["validation.links"][np.searchsorted(known, keys[seen])]
    fresh = ~seen & model.area.contains(posts.lat, posts.lon)
    place[fresh] = model.link(posts.where(fresh)).place

    links = zip(model.catalogue.ids.take(place.clip(0)), validation.place_ids, strict=True)
    hits = (place >= 0) & np.array([link in right for link, right in links], bool)
    wanted = np.array(list(map(bool, validation.place_ids)), bool)
    return Score(float(2 * hits.sum() / max((place >= 0).sum() + wanted.sum(), 1)), hits | (~wanted & (place < 0)))


def _fingerprints(posts: PostBatch) -> Array:
    return hash_strings([f"{post_id} {text}" for post_id, text in zip(posts.ids, posts.texts, strict=True)])
