"""Keep apart the posts that train a method, those that tune it and those that score it."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.errors import GeochirpError
from stream.hashing import hash_strings
from stream.posts.batch import NO_TIME, PostBatch

TRAINING_SHARE = 0.6  # when one file has to serve for everything


class Fold(NamedTuple):
    tuning: Array  # bool[posts]
    scored: Array


def authors(posts: PostBatch) -> Array:
    """A number for each user. A post with no user is its own."""
    users = hash_strings(posts.user_ids)
    return np.unique(np.where(users == 0, hash_strings(posts.ids), users), return_inverse=True)[1]


def first_part(posts: PostBatch, by: str, share: float, seed: int) -> Array:
    """The posts of this share of the users, or this share of the posts, oldest first."""
    if by == "user":
        author = authors(posts)
        order = np.random.default_rng(seed).permutation(author.max() + 1)[author]
        part = order < int(share * (order.max() + 1))
    elif (posts.time_ms == NO_TIME).any():
        raise GeochirpError(f"post {posts.ids[posts.time_ms.argmin()]} has no time, so split by user")
    else:
        part = posts.time_ms < np.sort(posts.time_ms)[int(share * len(posts))]
    if not part.any():
        raise GeochirpError(f"the labelled posts have too few {by}s to be split by {by}")
    return part


def folds_of(posts: PostBatch, by: str, seed: int) -> list[Fold]:
    """Each half of the users tunes for the other, so every post is scored. In time, only the past tunes."""
    first = first_part(posts, by, 0.5, seed)
    return [Fold(first, ~first), Fold(~first, first)] if by == "user" else [Fold(first, ~first)]


def without(posts: PostBatch, held_out: PostBatch) -> PostBatch:
    """Ids alone could clash, as two files may both number their rows from 1."""
    held = set(zip(held_out.ids, held_out.texts, strict=True))
    return posts.where(np.array([post not in held for post in zip(posts.ids, posts.texts, strict=True)], bool))
