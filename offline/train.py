"""Training: weak labels, the sBM, the linker's tables, its ranker and its decision."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from offline.link.calibration import calibrate
from offline.link.clients import fit_clients
from offline.link.defaults import default_weights
from offline.link.examples import Examples, examples_of
from offline.link.names import towns_named
from offline.link.network import fit_network
from offline.link.tables import Ground, build_tables
from offline.link.validation import Validation, remember
from offline.sbm.corpus import Tips
from offline.sbm.fit import fit_sbm
from offline.sbm.settings import SbmSettings
from offline.weak_labels import Labelled, label_posts
from stream.arrays import Array, Arrays, with_prefix
from stream.geo.area import Area
from stream.hashing import hash_strings
from stream.link.annotator import linkable
from stream.link.linker import Linker
from stream.link.markers import read_markers
from stream.link.model import Model
from stream.link.tables import Weights
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch
from stream.sbm.frozen import FrozenSbm

Progress = Callable[[str, float], None]  # the stage, and the share of the whole that is done

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 40_000
_LEAST_HELD_OUT = 100  # with fewer, the default ranking is kept
_MOST_VALIDATION = 50_000


@dataclass(frozen=True)
class TrainSettings:
    seed: int = 0
    sbm: SbmSettings = field(default_factory=SbmSettings)


class Trained(NamedTuple):
    arrays: Arrays
    details: dict[str, Any]
    examples: Examples | None  # what the network learnt from, if there were enough posts


def train(
    catalogue: Catalogue,
    posts: PostBatch,
    tips: Tips | None = None,
    validation: Validation | None = None,
    settings: TrainSettings | None = None,
    progress: Progress | None = None,
) -> Trained:
    """The same input and seed give the same model, in whatever order its rows come. There may be no posts."""
    settings, report = settings or TrainSettings(), progress or (lambda stage, done: None)
    sbm_settings = replace(settings.sbm, seed=settings.seed)
    report("Indexing places", 0)
    ground = Ground.of(catalogue, tips)
    catalogue = ground.catalogue
    area = Area.around(catalogue.lat, catalogue.lon, catalogue.radius_m)

    report("Labelling posts", 0.1)
    posts = _in_time_order(posts.where(linkable(area, posts)[0]))
    marked = read_markers(posts.texts, posts.place_names)
    towns = towns_named(marked)
    labelled = label_posts(_cold_linker(ground, towns), catalogue, posts, marked)

    # One BLAS thread, since sums split among threads come out differently on different machines.
    with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
        ranking = beside.submit(_learn_ranking, ground, towns, labelled, sbm_settings)
        sbm = fit_sbm(
            catalogue,
            labelled.corpus(),
            ground.tips,
            sbm_settings,
            lambda done, total: report("Fitting the sBM", 0.2 + 0.5 * done / total),
        )
        report("Learning to rank", 0.7)
        tables = build_tables(ground, towns, labelled, sbm)
        weights, examples = ranking.result()
        linker = Linker(tables, weights, sbm)
        fixed = _arrays_of(catalogue=catalogue, area=area, sbm=sbm)
        if validation is not None:
            report("Calibrating", 0.85)
            checked, right = _usable(validation, area, catalogue)
            linker = replace(linker, weights=calibrate(linker, examples_of(linker, checked, right)))
            fixed |= remember(Model(fixed | _arrays_of(linker=linker)), checked)
            history = _with_validation(labelled, checked, right)
            tables = build_tables(ground, towns, history, sbm, linker.tables.clients, linker.tables.words)
            linker = replace(linker, tables=tables)
    report("Done", 1)

    details = {
        "places": len(catalogue),
        "tips": len(ground.tips[1]),
        "posts": len(posts),
        "labelled_posts": int((labelled.place >= 0).sum()),
        "validation_posts": len(validation.posts) if validation else 0,
        "dummy_places": len(sbm.sites.posts) - sbm.place_count,
        "sweeps": sbm.sweeps,
        "converged": sbm.converged,
        "seed": settings.seed,
    }
    return Trained(fixed | _arrays_of(linker=linker), details, examples)


def _in_time_order(posts: PostBatch) -> PostBatch:
    return posts.take(_time_order(posts))


def _time_order(posts: PostBatch) -> Array:
    """Files with no id column can repeat an id, so ties are broken by content."""
    content = posts.lat, posts.lon, hash_strings(posts.user_ids), hash_strings(posts.texts)
    return np.lexsort((*content, hash_strings(posts.ids), posts.time_ms))


def _cold_linker(ground: Ground, towns: Array) -> Linker:
    nothing = Labelled(PostBatch.concat([]), read_markers([], []), np.empty(0, np.int32), np.empty(0, bool))
    return Linker(build_tables(ground, towns, nothing, None), default_weights(), None)


def _learn_ranking(
    ground: Ground, towns: Array, labelled: Labelled, settings: SbmSettings
) -> tuple[Weights, Examples | None]:
    """On the latest labelled posts, against a model of the earlier ones: a post must not meet its own words."""
    related = np.flatnonzero(labelled.place >= 0)
    size = min(int(len(related) * _HELD_OUT_SHARE), _MOST_HELD_OUT)
    if size < _LEAST_HELD_OUT:
        return default_weights(), None
    held_out = related[-size:]
    earlier = labelled.withholding(held_out)
    sbm = fit_sbm(ground.catalogue, earlier.corpus(), ground.tips, settings)
    clients = fit_clients(labelled, ground.distance_m(labelled))
    linker = Linker(build_tables(ground, towns, earlier, sbm, clients), default_weights(), sbm)
    right = labelled.place[held_out, None].tolist()
    # One network serves all situations, so it must meet the widest shortlists.
    examples = examples_of(linker, labelled.posts.take(held_out), right, widest=True)
    if not examples.right.any():
        return linker.weights, None
    return fit_network(linker.weights, examples, settings.seed), examples


def _usable(validation: Validation, area: Area, catalogue: Catalogue) -> tuple[PostBatch, list[list[int]]]:
    """The latest posts that could be linked, in time order, and the rows that are right for each."""
    order = _time_order(validation.posts)
    rows = order[linkable(area, validation.posts)[0][order]][-_MOST_VALIDATION:]
    row_of = catalogue.row_of
    right = [sorted(row_of[place] for place in validation.place_ids[row] if place in row_of) for row in rows.tolist()]
    return validation.posts.take(rows), right


def _with_validation(labelled: Labelled, posts: PostBatch, right: list[list[int]]) -> Labelled:
    """Validation posts are often the newest, and so the best guide to who goes where now. The sBM never sees them."""
    place = np.array([rows[0] if rows else -1 for rows in right], np.int32)
    new = (place >= 0) & ~np.isin(hash_strings(posts.ids), hash_strings(labelled.posts.ids))
    joined = PostBatch.concat([labelled.posts, posts.where(new)])
    order = _time_order(joined)
    joined = joined.take(order)
    places, given = np.r_[labelled.place, place[new]], np.r_[labelled.given, new[new]]
    return Labelled(joined, read_markers(joined.texts, joined.place_names), places[order], given[order])


def _arrays_of(**parts: Catalogue | Area | FrozenSbm | Linker) -> Arrays:
    return {name: array for key, part in parts.items() for name, array in with_prefix(key, part.to_arrays()).items()}
