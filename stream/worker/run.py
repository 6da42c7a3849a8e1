"""A worker as a process: signals, the web server, and one line for any failure."""

import asyncio
import logging
import signal
from dataclasses import replace

from aiokafka.errors import KafkaError

from stream.errors import GeochirpError
from stream.link.store import current_version
from stream.memory import tune_for_batches
from stream.web.server import serve
from stream.worker.health import Health
from stream.worker.kafka.diagnosis import explain_failure
from stream.worker.models import Models
from stream.worker.settings import WorkerSettings
from stream.worker.source import Source
from stream.worker.web_backend import KafkaBackend
from stream.worker.worker import Worker

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def run_worker(settings: WorkerSettings) -> None:
    """Blocks the main thread until SIGTERM or SIGINT. Raises GeochirpError if the worker cannot go on."""
    tune_for_batches()
    health = Health(settings.stall_timeout_ms / 1000)
    current_version(settings.model_dir)  # the quick checks come before the model is warmed
    source = Source(settings, health)
    models = Models(settings)
    # Not asyncio.run, which would wait for ever on tasks that are waiting for an absent broker.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        loop.run_until_complete(_run(settings, models, source, health))
    except KafkaError as error:
        raise GeochirpError(explain_failure(error, settings.connection)) from error
    finally:
        loop.set_exception_handler(lambda *_: None)  # those tasks would each be reported as they are collected
    log.info("stopped")


async def _run(settings: WorkerSettings, models: Models, source: Source, health: Health) -> None:
    stop = asyncio.Event()
    for number in _SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    worker = Worker(settings, models, source, health)
    backend = KafkaBackend(worker, settings.connection, settings.topics, settings.topics.app_id)
    with serve(backend, settings.web) as port:
        log.info("the map, the API and the metrics are at %s", replace(settings.web, port=port).url)
        await worker.run(stop)
