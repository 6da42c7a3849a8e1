"""What can be chosen about an sBM."""

from dataclasses import dataclass

from stream.errors import GeochirpError
from stream.sbm.regions import MAX_REGIONS


@dataclass(frozen=True)
class SbmSettings:
    regions: int = 30
    max_dummies: int = 10_000
    dummy_posts: int = 20  # the fewest that make a quadtree leaf a dummy place
    seed: int = 0

    max_sweeps: int = 60
    tolerance: float = 0.02  # the gain in log likelihood, per post and sweep, under which EM has converged
    tip_sweeps: int = 8
    samples: int = 4  # further sweeps, averaged into the language models

    interest_prior: float = 0.5  # α
    popularity_prior: float = 1.0  # the mean of γ_l
    place_word_prior: float = 100.0  # Σ_v β_v, shared among words by their frequency
    background_prior: float = 0.5  # β_0
    switch_prior: tuple[float, float] = (12.0, 6.0)  # ρ, for the background and for the place
    name_weight: float = 3.0  # uses that each word of a place's name counts for

    def __post_init__(self) -> None:
        if not 1 <= self.regions <= MAX_REGIONS:
            raise GeochirpError(f"the number of regions must be from 1 to {MAX_REGIONS}, not {self.regions}")
        if self.max_dummies < 1:
            raise GeochirpError(f"the number of dummy places must be at least 1, not {self.max_dummies}")
