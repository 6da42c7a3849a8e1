"""The account of what became of every row that a command read."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stream.errors import GeochirpError

_ROWS_NAMED = 5

_CAUSES = {
    "no_location": "they have no coordinates (for unusual column names, use --column lat=NAME --column lon=NAME)",
    "imprecise": "they name only a city or another large place, and have no exact point",
    "repost": "they are reposts, which have no location of their own",
    "notice": "they are notices from the API (deletions, limits, errors or empty pages), not posts",
    "counts": "this is a file of tweet counts, not of tweets",
    "outside_period": "they fall outside --since and --until",
    "no_time": "they have no time, which --since and --until need",
    "outside_area": "they lie outside the area",
    "unnamed": "they have no name",
    "no_position": "they have no position (end an Overpass query with `out center;`)",
    "not_a_venue": "they are roads, routes or boundaries",
    "closed": "they are marked as closed",
    "empty": "they are empty",
    "unknown_place": "their poi_id is not in the catalogue",
}


class Dropped(NamedTuple):
    """A row that was not used. With a `detail` it was rejected as faulty; without, it was sound but filtered out."""

    origin: int
    reason: str
    detail: str = ""
    id: str | None = None


@dataclass
class _Rejections:
    detail: str  # of the first
    count: int = 0
    rows: list[tuple[str, int]] = field(default_factory=list)

    def __str__(self) -> str:
        named = [
            str(row) if index and file == self.rows[index - 1][0] else f"{file} row {row}"
            for index, (file, row) in enumerate(self.rows)
        ]
        return f"{', '.join(named)}{', ...' if self.count > len(named) else ''}: {self.detail}"


class Tally:
    """Counts of rows read, filtered and rejected. A row counts as used until some stage drops it."""

    def __init__(self, noun: str = "posts") -> None:
        self.noun = noun
        self.read = 0
        self.files: list[str] = []
        self.filtered: Counter[str] = Counter()
        self.notes: list[str] = []
        self.positions: list[tuple[float, float]] = []  # a few, to explain why none was in the area
        self._rejections: dict[str, _Rejections] = {}
        self._others: dict[str, Tally] = {}

    def of(self, noun: str) -> "Tally":
        """The tally of another kind of row, which this one's summary includes."""
        return self._others.setdefault(noun, Tally(noun))

    @property
    def rejected(self) -> Counter[str]:
        return Counter({reason: rejections.count for reason, rejections in self._rejections.items()})

    @property
    def used(self) -> int:
        return self.read - self.filtered.total() - self.rejected.total()

    def add(self, file: str, kept: int, dropped: Iterable[Dropped] = ()) -> None:
        """Count rows newly read from `file`."""
        if file not in self.files[-1:]:
            self.files.append(file)
        self.read += kept
        for row in dropped:
            self.read += 1
            if row.detail:
                self.reject(row.reason, file, row.origin, row.detail)
            else:
                self.filtered[row.reason] += 1

    def filter(self, reason: str, count: int = 1) -> None:
        """Note that rows already counted as read turned out not to be for us."""
        if count:
            self.filtered[reason] += count

    def reject(self, reason: str, file: str, row: int, detail: str) -> None:
        """Note that a row already counted as read is faulty."""
        rejections = self._rejections.setdefault(reason, _Rejections(detail))
        rejections.count += 1
        if len(rejections.rows) < _ROWS_NAMED:
            rejections.rows.append((file, row))

    def summary(self) -> str:
        lines = [other.summary() for other in self._others.values()]
        if self.files or self.read or not lines:
            lines.append(
                f"{self.noun}: read {self.read:,}, used {self.used:,}, "
                f"filtered {self.filtered.total():,}, rejected {self.rejected.total():,}"
            )
            lines += [f"  filtered {reason}: {count:,}" for reason, count in self.filtered.most_common()]
            lines += [
                f"  rejected {reason}: {n:,} ({self._rejections[reason]})" for reason, n in self.rejected.most_common()
            ]
            lines += [f"  note: {note}" for note in self.notes]
        return "\n".join(lines)

    def require_usable(self, area: Any = None) -> None:
        """Raise with the likeliest cause if files were read and no row was used. `area` is the one that filtered."""
        if self.used > 0 or not (self.files or self.read):
            return
        files = ", ".join(self.files[:3]) + (", ..." if len(self.files) > 3 else "")
        raise GeochirpError(f"no usable {self.noun} in {files or 'the input'}: {self._likeliest_cause(area)}")

    def _likeliest_cause(self, area: Any) -> str:
        if not self.read:
            return "there are no rows"
        # Most of a sound archive has no location and most map nodes have no name, so what befell the rest says more.
        counts = self.filtered + self.rejected
        commonplace = ("no_location", "repost", "notice", "unnamed")
        telling = Counter({r: n for r, n in counts.items() if r not in commonplace and n * 200 >= self.read})
        reason, count = (telling or counts).most_common(1)[0]
        if reason in self._rejections:
            return f"{count:,} of {self.read:,} rejected as {reason} ({self._rejections[reason]})"
        cause = _CAUSES.get(reason, "see the summary")
        if reason == "outside_area" and self.positions:
            cause = self._why_outside(area)
        return f"{count:,} of {self.read:,} filtered as {reason}: {cause}"

    def _why_outside(self, area: Any) -> str:
        import numpy as np  # the command line imports this module, and must start quickly

        lat, lon = np.array(self.positions).T
        where = f"they lie around latitude {np.median(lat):.2f}, longitude {np.median(lon):.2f}"
        if area is None:
            return f"{where}; are latitude and longitude swapped, or is the catalogue or --area for another city?"
        if area.contains(lon.clip(-90, 90), lat).any():
            return (
                "latitude and longitude look swapped, in the posts or else in the catalogue or --area "
                "(for posts, use --column posts.lat=lon --column posts.lon=lat, with the file's own column names)"
            )
        west, south, east, north = area.bounds
        return (
            f"{where}, but the area spans latitude {south:.2f} to {north:.2f}, longitude {west:.2f} to {east:.2f}; "
            "is the catalogue or --area for another city?"
        )
