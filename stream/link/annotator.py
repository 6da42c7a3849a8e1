"""Geo-filter, link, describe: the one path by which the worker, the commands and both APIs annotate."""

from dataclasses import dataclass

from stream.arrays import Array
from stream.geo.area import Area
from stream.link.annotation import annotation_lines
from stream.link.links import MAX_VENUE_EXTENT_M, LinkOptions, Links
from stream.link.model import Model
from stream.posts.batch import PostBatch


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
        return annotation_lines(self.posts, self.links, self.model.catalogue, self.model.version, self.resolution)


def linkable(area: Area, posts: PostBatch) -> tuple[Array, list[str]]:
    """Which posts can be linked, and the reason for each of the others."""
    inside = area.contains(posts.lat, posts.lon)
    kept = inside & (posts.extent_m <= MAX_VENUE_EXTENT_M)
    return kept, ["imprecise" if is_inside else "outside_area" for is_inside in inside[~kept].tolist()]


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
        kept, reasons = linkable(self.area, batch)
        filtered = list(zip(batch.origins[~kept].tolist(), reasons, strict=True))
        posts = batch.where(kept)
        return Annotated(posts, self.model.link(posts, self.options), filtered, kept, self.model, self.resolution)
