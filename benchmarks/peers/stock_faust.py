"""Faust as shipped: `take` for batches, and a second agent for the table, which can only be written inside an event."""

from typing import Any

import faust
import orjson

from benchmarks.peers import job
from benchmarks.peers.wiring import BATCH, BROKER, COMMIT_SECONDS, INPUT, NAME, OUTPUT, STATE, USES

app = faust.App(
    NAME,
    broker=f"kafka://{BROKER}",
    datadir=STATE,
    web_enabled=False,
    web_bind="127.0.0.1",
    broker_commit_interval=COMMIT_SECONDS,
    stream_buffer_maxsize=4 * BATCH,
    producer_linger=0.02,
    producer_max_batch_size=900_000,
)
posts, annotated, uses = (
    app.topic(name, key_serializer="raw", value_serializer="raw") for name in (INPUT, OUTPUT, USES)
)
counts = app.Table("counts", partitions=1)


@app.agent(posts)
async def annotate(stream: Any) -> None:
    async for events in stream.take_events(BATCH, within=0.1):
        result = job.run([event.value for event in events])
        for origin, line in zip(result.origins, result.lines, strict=True):
            message = events[origin].message
            await annotated.send(key=message.key, value=line, partition=message.partition, timestamp=message.timestamp)
        await uses.send(key=b"uses", value=orjson.dumps(result.uses))


@app.agent(uses)
async def count(stream: Any) -> None:
    async for value in stream:
        for key, new in orjson.loads(value).items():
            counts[key] = job.add_uses(key, counts.get(key), new)


if __name__ == "__main__":
    faust.Worker(app, loglevel="warning", quiet=True).execute_from_commandline()
