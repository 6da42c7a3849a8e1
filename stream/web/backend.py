"""What the server needs from the worker around it. All of it is called from the server's own thread."""

from typing import NamedTuple, Protocol

from stream.link.annotator import Annotator
from stream.web.activity import PlaceActivity

Change = tuple[bytes, bytes | None]  # a key of a compacted topic and its value, or None for a tombstone


class Progress(NamedTuple):
    annotated: int  # records ever written to the annotated topic
    lag: int  # input records that the group has not committed
    revision: int  # changes when the estimates do


class EstimateChanges(NamedTuple):
    cells: list[Change]
    communities: list[Change]
    caught_up: bool


class Worker(Protocol):
    @property
    def annotator(self) -> Annotator: ...

    @property
    def activity(self) -> PlaceActivity: ...

    def health_problem(self) -> str | None:
        """Why the worker should be restarted, if it should."""

    def readiness_problem(self) -> str | None:
        """Why the worker cannot yet answer for the cluster, if it cannot."""


class Backend(Protocol):
    """The whole cluster's output. It connects when first asked, takes one call at a time, and raises GeochirpError."""

    @property
    def worker(self) -> Worker: ...

    async def progress(self) -> Progress: ...

    async def estimate_changes(self, afresh: bool) -> EstimateChanges:
        """The next of the published estimates, or the first."""

    async def skip_annotations(self) -> None:
        """Passes over every annotation written so far."""

    async def new_annotations(self, most: int) -> tuple[list[bytes], int]:
        """The annotations since the last call, or about `most` of the newest; and how many were passed over."""

    async def close(self) -> None:
        """Disconnects. The next call starts again from nothing."""
