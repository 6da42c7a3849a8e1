"""A trained model: a catalogue, the ground it covers, and the methods that link posts to it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stream.arrays import Array, Arrays, under_prefix
from stream.errors import GeochirpError
from stream.geo.area import Area
from stream.geo.distance import haversine_m
from stream.geo.nearby import nearest_places
from stream.link import features as f
from stream.link.annotation import annotation_lines
from stream.link.explain import explain
from stream.link.linker import Linker, slices_of
from stream.link.links import MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED, LinkOptions, Links
from stream.link.markers import NO_MARKER
from stream.link.reading import Reading, read_batch
from stream.link.store import open_version
from stream.places.catalogue import Catalogue
from stream.posts.batch import PostBatch
from stream.sbm.frozen import FrozenSbm
from stream.sbm.predict import predict

SBM_CANDIDATES = 300  # the nearest 300 hold the right place for 99% of noisy check-ins in a dense city
NEAREST_REACH_M = 25.0


class _Ranked(NamedTuple):
    """What a method makes of some posts."""

    reading: Reading
    candidates: Array  # int32[posts, at least 1]
    confidence: Array
    accepted: Array  # bool: the method's own verdict on the best candidate
    about_some_place: Array  # bool: whether or not that is accepted
    explanations: list[dict[str, Any]] | None = None


class Model:
    """Safe to share between threads. A post's result does not depend on the others in its batch."""

    def __init__(self, arrays: Arrays, version: str = "") -> None:
        self.version = version
        self.catalogue = Catalogue.from_arrays(under_prefix("catalogue", arrays))
        self.area = Area.from_arrays(under_prefix("area", arrays))
        self.sbm = FrozenSbm.from_arrays(under_prefix("sbm", arrays))
        self.linker = Linker.from_arrays(under_prefix("linker", arrays), self.sbm)

    def warm(self, options: LinkOptions | None = None) -> None:
        """Load or compile the kernels now, so that the first post does not wait for them."""
        posts = PostBatch.of(["#warm"], self.catalogue.lat[:1].copy(), self.catalogue.lon[:1].copy())
        annotation_lines(posts, self.link(posts, options), self.catalogue, self.version, 0)

    def link(self, posts: PostBatch, options: LinkOptions | None = None) -> Links:
        options = options or LinkOptions()
        method = {"default": self._by_default, "sbm": self._by_sbm, "nearest": self._by_distance}[options.method]
        return Links.concat(
            [self._links(method(posts, rows, options), posts, rows, options) for rows in slices_of(posts)]
        )

    def _links(self, ranked: _Ranked, posts: PostBatch, rows: slice, options: LinkOptions) -> Links:
        best, confidence, reading = ranked.candidates[:, 0], ranked.confidence[:, 0], ranked.reading
        accepted = ranked.accepted if options.min_confidence is None else confidence >= options.min_confidence
        linked = accepted & (best >= 0)
        distance_m = haversine_m(posts.lat[rows], posts.lon[rows], self.catalogue.lat[best], self.catalogue.lon[best])
        return Links(
            place=np.where(linked, best, -1),
            confidence=confidence * linked,
            distance_m=distance_m * linked,
            related=linked | ranked.accepted | ranked.about_some_place,
            candidates=ranked.candidates[:, : options.top],
            candidate_confidence=ranked.confidence[:, : options.top],
            words=reading.words,
            unknown_words=reading.words - reading.known_words,
            unknown_user=self.sbm.user_rows(reading.user_hash) < 0,
            explanations=ranked.explanations,
        )

    def _by_default(self, posts: PostBatch, rows: slice, options: LinkOptions) -> _Ranked:
        case = self.linker.examine(posts, rows)
        decision, reading = self.linker.decide(case, max(options.top, 2)), case.reading
        names_a_venue = (reading.situation == f.CHECKED_IN) | (
            (reading.situation == f.TAGGED) & reading.marked.has_link
        )
        misleading = (reading.features[:, f.AREA_TAG] + reading.features[:, f.ADVERT]) > 0
        return _Ranked(
            reading,
            case.lists.rows_at(decision.candidates),
            decision.confidence,
            decision.confidence[:, 0]
            >= np.where(reading.marked.style == NO_MARKER, MIN_CONFIDENCE_UNTAGGED, MIN_CONFIDENCE_TAGGED),
            names_a_venue & ~misleading,
            explain(self.linker.weights, case, decision, self.catalogue.ids) if options.explain else None,
        )

    def _by_sbm(self, posts: PostBatch, rows: slice, options: LinkOptions) -> _Ranked:
        """The paper's prediction, over all of a post's words."""
        reading, lat, lon = read_batch(self.linker.tables, posts, rows), posts.lat[rows], posts.lon[rows]
        starts, nearest, _ = nearest_places(self.linker.tables.tiles, lat, lon, SBM_CANDIDATES)
        text = reading.marked.tokens.starts, reading.word, self.sbm.user_rows(reading.user_hash)
        found = predict(self.sbm, *text, lat, lon, starts, nearest, max(options.top, 1))
        return _Ranked(reading, found.candidates, found.confidence, found.related, found.related)

    def _by_distance(self, posts: PostBatch, rows: slice, options: LinkOptions) -> _Ranked:
        """A baseline. Its confidence only falls with distance, and is no probability."""
        reading, top = read_batch(self.linker.tables, posts, rows), max(options.top, 1)
        starts, nearest, distance_m = nearest_places(self.linker.tables.tiles, posts.lat[rows], posts.lon[rows], top)
        present = np.arange(top) < np.diff(starts)[:, None]
        candidates, confidence = np.full(present.shape, -1, np.int32), np.zeros(present.shape)
        candidates[present], confidence[present] = nearest, NEAREST_REACH_M / (NEAREST_REACH_M + distance_m)
        close = confidence[:, 0] >= 0.5
        return _Ranked(reading, candidates, confidence, close, close)


def load_model(directory: Path, version: str | None = None) -> Model:
    stored = open_version(directory, version)
    try:
        return Model(stored.arrays, stored.version)
    except (KeyError, TypeError) as error:
        raise GeochirpError(f"{directory}: version {stored.version} lacks arrays that a model needs") from error
