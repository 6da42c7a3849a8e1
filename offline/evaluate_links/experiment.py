"""The data of one comparison."""

from dataclasses import dataclass

import numpy as np

from offline.evaluate_links.splits import TRAINING_SHARE, first_part, without
from offline.sbm.corpus import Tips
from stream.errors import GeochirpError
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch
from stream.posts.labels import Label

MAX_LABELLED = 40_000  # every candidate of every one is held in memory; more would barely narrow the intervals


@dataclass(frozen=True)
class Experiment:
    catalogue: Catalogue
    tips: Tips | None
    training: PostBatch
    labelled: PostBatch
    place_ids: list[frozenset[str]]  # for each labelled post
    split: str
    seed: int


def set_up(
    catalogue: Catalogue,
    tips: Tips | None,
    posts: PostBatch,
    validation: PostBatch | None,
    labels: dict[str, Label] | None,
    split: str,
    seed: int,
) -> Experiment:
    """With no validation posts, part of `posts` is held out. With no labels, each held-out post's `poi_id` is one."""
    posts = _in_order(posts)
    held_out = (
        posts.where(~first_part(posts, split, TRAINING_SHARE, seed)) if validation is None else _in_order(validation)
    )
    training = without(posts, held_out)
    if len(training) == 0:
        raise GeochirpError("every post in --posts is also in --validation; leave --validation out to split the file")

    if labels is None:
        named = zip(held_out.ids, (extra.get("poi_id") for extra in held_out.extras), strict=True)
        labels = {post: Label(frozenset([place] if place else []), bool(place)) for post, place in named}
    rows = np.flatnonzero([post in labels for post in held_out.ids])
    labelled = held_out.take(np.sort(np.random.default_rng(seed).permutation(rows)[:MAX_LABELLED]))
    place_ids = [labels[post].poi_ids for post in labelled.ids]
    if not any(place in catalogue.row_of for places in place_ids for place in places):
        raise GeochirpError(
            "no held-out post is labelled with a place in the catalogue: give them a poi_id column, "
            "or --labels with their ids"
        )
    return Experiment(catalogue, tips, training, labelled, place_ids, split, seed)


def _in_order(posts: PostBatch) -> PostBatch:
    """So that the order of the files' rows changes nothing."""
    return posts.take(np.lexsort((np.array(posts.ids), posts.time_ms)))
