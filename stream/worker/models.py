"""The model in use, and the switch to a newly published one."""

import asyncio
import logging

from stream.errors import GeochirpError
from stream.geo.area import Area
from stream.link.annotator import Annotator
from stream.link.model import load_model
from stream.link.store import current_version
from stream.web import metrics
from stream.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_POLL_S = 1


class Models:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._area = Area.from_geojson(settings.area_path) if settings.area_path else None
        self._use(self._load(current_version(settings.model_dir)))

    async def watch(self) -> None:
        """Checks and warms a new version in a thread. A batch takes `annotator` once, so it never mixes two."""
        tried = await asyncio.to_thread(self._pointer)
        if tried and tried[0] != self.annotator.model.version:
            tried = None
        while True:
            await asyncio.sleep(_POLL_S)
            if (pointer := await asyncio.to_thread(self._pointer)) != tried:
                tried = pointer
                await self._switch()

    async def _switch(self) -> None:
        try:
            version = await asyncio.to_thread(current_version, self._settings.model_dir)
            if version != self.annotator.model.version:
                self._use(await asyncio.to_thread(self._load, version))
        except Exception as error:
            metrics.MODEL_RELOAD_FAILURES.inc()
            reason = error if isinstance(error, GeochirpError) else f"{type(error).__name__}: {error}"
            log.error("the new model is refused, and %s stays in use: %s", self.annotator.model.version, reason)

    def _pointer(self) -> tuple[str, frozenset[tuple[str, int, int]]] | None:
        """Changes with the current version and with its files, so that one that is mended gets another try."""
        try:
            version = current_version(self._settings.model_dir)
            files = {file.name: file.stat() for file in (self._settings.model_dir / "versions" / version).glob("*")}
        except (GeochirpError, OSError, ValueError):
            return None
        return version, frozenset((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items())

    def _load(self, version: str) -> Annotator:
        model = load_model(self._settings.model_dir, version)
        model.warm(self._settings.link)
        return Annotator(model, self._settings.link, self._area, self._settings.resolution)

    def _use(self, annotator: Annotator) -> None:
        self.annotator = annotator
        metrics.set_model(annotator.model.version)
        log.info("using model %s", annotator.model.version)
