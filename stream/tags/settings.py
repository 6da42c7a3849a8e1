"""What a user can choose about the estimates. Light, so that the command line can import it."""

from dataclasses import dataclass

from stream.errors import GeochirpError

PAPER_METHODS = ("community", "neighbour", "radius", "hybrid-fixed", "hybrid")
BASELINES = ("own", "overall")
METHODS = ("default", *PAPER_METHODS, *BASELINES)
DISTANCES = ("cosine", "jaccard", "temporal")
RANKS = ("likely", "distinctive", "rising")
MAX_COMMUNITIES = 1000
MAX_TOP = 1000


@dataclass(frozen=True, slots=True)
class TagSettings:
    method: str = "default"
    distance: str = "cosine"
    geography: bool = True  # multiply the distance by alpha ** kilometres
    communities: int | None = None  # k; None chooses it on held-out time
    alpha: float | None = None  # per kilometre; None scales the paper's value with the cell
    beta: float = 0.5  # the community's weight in hybrid-fixed
    radius_km: float | None = None  # None is six cells
    rank: str = "likely"
    top: int = 10

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("distance", DISTANCES), ("rank", RANKS)):
            if getattr(self, name) not in choices:
                raise GeochirpError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        for name, low, high in (
            ("communities", 1, MAX_COMMUNITIES),
            ("alpha", 1, 1e300),
            ("beta", 0, 1),
            ("radius_km", 0, 20_100),
            ("top", 1, MAX_TOP),
        ):
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise GeochirpError(f"{name} must be from {low} to {high}, not {value}")
