"""Re-keying annotations for `--output-key`."""

from collections.abc import Sequence

import numpy as np
from confluent_kafka import murmur2

from stream.arrays import Array
from stream.geo.cells import cell_name
from stream.link.annotator import Annotated


def rekey(annotated: Annotated, field: str, partitions: int, sources: Array) -> tuple[list[bytes | None], Array]:
    """Each post's key, and the partition where Kafka's Java producer would put it. With no key, its source's."""
    keys = [None if name is None else name.encode() for name in _names(annotated, field)]
    chosen = [
        source if key is None else murmur2(key, partitions) for key, source in zip(keys, sources.tolist(), strict=True)
    ]
    return keys, np.array(chosen, np.int64)


def _names(annotated: Annotated, field: str) -> Sequence[str | None]:
    match field:
        case "id":
            return annotated.posts.ids
        case "user_id":
            return annotated.posts.user_ids
        case "cell":
            return list(map(cell_name, annotated.posts.cells(annotated.resolution).tolist()))
        case _:
            places = annotated.links.place
            ids = iter(annotated.model.catalogue.ids.take(places[places >= 0]))
            return [next(ids) if linked else None for linked in (places >= 0).tolist()]
