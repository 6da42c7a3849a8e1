"""What a caller asks of the linker, and what comes back."""

from dataclasses import dataclass, fields
from itertools import chain
from typing import TYPE_CHECKING, Any

from stream.errors import GeochirpError

if TYPE_CHECKING:
    from stream.arrays import Array

METHODS = ("default", "sbm", "nearest")
MAX_TOP = 24  # the length of the default method's shortlist
# F1 is greatest at a threshold of half of itself: near 1 for posts with a place tag, and near 0.6 for those without.
MIN_CONFIDENCE_TAGGED, MIN_CONFIDENCE_UNTAGGED = 0.5, 0.3
MAX_VENUE_EXTENT_M = 500.0  # a post that is located only by a larger box is too imprecise to link


@dataclass(frozen=True)
class LinkOptions:
    method: str = "default"
    top: int = 3  # candidates to list
    min_confidence: float | None = None  # None: the method's own rule
    explain: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise GeochirpError(f"there is no method {self.method!r}: choose from {', '.join(METHODS)}")
        if not 0 <= self.top <= MAX_TOP:
            raise GeochirpError(f"top must be between 0 and {MAX_TOP}, not {self.top}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise GeochirpError(f"min_confidence must be between 0 and 1, not {self.min_confidence}")
        if self.explain and self.method != "default":
            raise GeochirpError(f"only the default method can explain its links, not {self.method}")


@dataclass(frozen=True)
class Links:
    """One row a post. Places are rows of the model's catalogue, and -1 is none."""

    place: "Array"  # int32
    confidence: "Array"  # float64: the probability that `place` is right, or 0
    distance_m: "Array"  # float64: to `place`, or 0
    related: "Array"  # bool: about some place, which the catalogue may lack
    candidates: "Array"  # int32 [posts, top], best first
    candidate_confidence: "Array"  # float64 [posts, top]
    words: "Array"  # int32
    unknown_words: "Array"  # int32: those that training never saw
    unknown_user: "Array"  # bool
    explanations: list[dict[str, Any]] | None = None

    @classmethod
    def concat(cls, parts: list["Links"]) -> "Links":
        import numpy as np  # this module is loaded for `--help`

        if len(parts) == 1:
            return parts[0]
        columns: list[Any] = [np.concatenate([getattr(part, c.name) for part in parts]) for c in fields(cls)[:-1]]
        columns.append(list(chain(*(part.explanations or () for part in parts))) or None)
        return cls(*columns)
