"""Quix Streams, in two forms.

Its dataframe passes one record at a time, so `records` calls the scorer once a post. Only a sink is handed
batches, so `sink` does the work in one, at the price of emitting only at each checkpoint.
State is scoped by message key, so counts reach it through a second topic.
"""

import sys

import orjson
from quixstreams import Application, State
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.peers import job
from benchmarks.peers.wiring import BROKER, COMMIT_SECONDS, INPUT, NAME, OUTPUT, STATE, USES

app = Application(
    BROKER,
    consumer_group=NAME,
    auto_offset_reset="earliest",
    commit_interval=COMMIT_SECONDS,
    state_dir=STATE,
    producer_extra_config={"linger.ms": 20, "queue.buffering.max.messages": 1_000_000},
    loglevel="WARNING",
)
posts = app.dataframe(app.topic(INPUT, value_deserializer="bytes"))
uses = app.topic(USES)


class Annotate(BatchingSink):
    def setup(self) -> None:
        self._producer = app.get_producer()

    def write(self, batch: SinkBatch) -> None:
        for chunk in batch.iter_chunks(20_000):
            items = list(chunk)
            result = job.run([item.value for item in items])
            for origin, line in zip(result.origins, result.lines, strict=True):
                item = items[origin]
                self._producer.produce(OUTPUT, line, item.key, partition=batch.partition, timestamp=item.timestamp)
            self._producer.produce(USES, orjson.dumps(result.uses), b"uses")

    def flush(self) -> None:
        super().flush()
        self._producer.flush()


def count(new_uses: dict[str, job.TagCounts], state: State) -> None:
    for key, new in new_uses.items():
        state.set(key, job.add_uses(key, state.get(key), new))


if __name__ == "__main__":
    if sys.argv[1] == "sink":
        posts.sink(Annotate())
    else:
        results = posts.apply(lambda value: job.run([value]))
        results.apply(lambda result: result.lines, expand=True).to_topic(app.topic(OUTPUT, value_serializer="bytes"))
        results.apply(lambda result: result.uses).filter(bool).to_topic(uses, key=lambda _: b"uses")
    app.dataframe(uses).update(count, stateful=True)
    app.run()
