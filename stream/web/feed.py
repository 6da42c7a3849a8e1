"""One client's share of the annotations: filtered, thinned to its rate, and dropped if it reads too slowly."""

import asyncio
from dataclasses import dataclass, field

import msgspec

from stream.web.boxes import Box

TICK_S = 0.25
MAX_RATE = 10_000  # annotations a second that the server reads for its clients
MAX_WAITING_BYTES = 4 * 2**20


class _Place(msgspec.Struct, gc=False):
    id: str


class Heading(msgspec.Struct, gc=False):
    """As much of an annotation as the filters need."""

    lat: float
    lon: float
    hashtags: list[str]
    poi: _Place | None


decode_heading = msgspec.json.Decoder(Heading).decode


@dataclass(frozen=True)
class Wanted:
    place: str | None = None
    tag: str | None = None
    box: Box | None = None
    linked: bool = False

    def __call__(self, post: Heading) -> bool:
        return (
            (post.poi is not None or not self.linked)
            and (self.place is None or (post.poi is not None and post.poi.id == self.place))
            and (self.tag is None or self.tag in post.hashtags)
            and (self.box is None or self.box.holds(post.lat, post.lon))
        )


@dataclass(eq=False)
class Subscription:
    wanted: Wanted
    rate: int
    _events: bytearray = field(default_factory=bytearray)
    _skipped: int = 0
    _allowance: float = 0.0
    _arrived: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def filters(self) -> bool:
        return self.wanted != Wanted()

    def offer(self, lines: list[bytes], skipped: int, elapsed_s: float) -> None:
        """Takes the newest of the lines that it wants, as many as its rate and its buffer allow."""
        self._allowance = min(self._allowance + self.rate * elapsed_s, self.rate * max(elapsed_s, 1))
        room = int(self._allowance) if len(self._events) < MAX_WAITING_BYTES else 0
        taken = lines[max(len(lines) - room, 0) :]
        self._allowance -= len(taken)
        self._skipped += skipped + len(lines) - len(taken)
        if taken:
            self._events += b"data: %b\n\n" % b"\n\ndata: ".join(taken)
        if taken or self._skipped:
            self._arrived.set()

    async def next_events(self) -> bytes:
        """Server-sent events: the annotations, after a `skipped` event if any were left out."""
        await self._arrived.wait()
        self._arrived.clear()
        notice = b'event: skipped\ndata: {"posts":%d}\n\n' % self._skipped if self._skipped else b""
        events, self._events, self._skipped = self._events, bytearray(), 0
        return notice + events
