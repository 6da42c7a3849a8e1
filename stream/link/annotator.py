"""Geo-filter, link, describe: the one path by which the worker, the commands and both APIs annotate."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from stream.arrays import Array
from stream.geo.area import Area
from stream.link.annotation import Annotation, annotations_of
from stream.link.links import MAX_VENUE_EXTENT_M, LinkOptions, Links
from stream.link.model import Model
from stream.posts.batch import PostBatch

_ENCODER = msgspec.json.Encoder()


@dataclass(frozen=True)
class Annotated:
    posts: PostBatch  # those that passed the filters
    links: Links
    filtered: list[tuple[int, str]]  # the origin of each of the others, and the reason
    kept: Array  # bool, for each post of the batch that came in
    model: Model
    resolution: int

    def json_lines(self) -> list[bytes]:
        """One record for each of `posts`, without the newline."""
        return list(map(_ENCODER.encode, self._annotations()))

    def records(self) -> list[dict[str, Any]]:
        return msgspec.json.decode(_ENCODER.encode(self._annotations()))

    def _annotations(self) -> list[Annotation]:
        return annotations_of(self.posts, self.links, self.model.catalogue, self.model.version, self.resolution)


class Annotator:
    """Safe to share between threads; scoring runs outside the GIL."""

    def __init__(
        self, model: Model, options: LinkOptions | None = None, area: Area | None = None, resolution: int = 8
    ) -> None:
        self.model = model
        self.options = options or LinkOptions()
        self.area = area or model.area
        self.resolution = resolution

    def annotate(self, batch: PostBatch) -> Annotated:
        inside = self.area.contains(batch.lat, batch.lon)
        kept = inside & (batch.extent_m <= MAX_VENUE_EXTENT_M)
        reasons = np.where(inside[~kept], "imprecise", "outside_area")
        filtered = list(zip(batch.origins[~kept].tolist(), reasons.tolist(), strict=True))
        posts = batch.where(kept)
        return Annotated(posts, self.model.link(posts, self.options), filtered, kept, self.model, self.resolution)
