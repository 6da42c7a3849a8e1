"""Bytewax: `flat_map_batch` for the scorer, keyed state for the counts, and recovery snapshots."""

from datetime import timedelta
from typing import Any

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

from benchmarks.peers import job
from benchmarks.peers.wiring import BATCH, BROKER, COMMIT_SECONDS, INPUT, OUTPUT, STATE


def annotate(messages: list[Any]) -> list[tuple[list[KafkaSinkMessage], list[Any]]]:
    result = job.run([message.value for message in messages])
    annotated = [
        KafkaSinkMessage(messages[origin].key, line, timestamp=messages[origin].timestamp[1])
        for origin, line in zip(result.origins, result.lines, strict=True)
    ]
    return [(annotated, [(key, (key, new)) for key, new in result.uses.items()])]


def count(stored: job.TagCounts | None, item: tuple[str, job.TagCounts]) -> tuple[job.TagCounts, list[None]]:
    return job.add_uses(item[0], stored, item[1]), []


flow = Dataflow("job")
results = op.flat_map_batch(
    "annotate", op.input("in", flow, KafkaSource([BROKER], [INPUT], batch_size=BATCH)), annotate
)
op.output("out", op.flat_map("lines", results, lambda result: result[0]), KafkaSink([BROKER], OUTPUT))
op.stateful_flat_map("count", op.flat_map("uses", results, lambda result: result[1]), count)

if __name__ == "__main__":
    init_db_dir(STATE, 1)
    recovery = RecoveryConfig(STATE, backup_interval=timedelta(0))
    cli_main(flow, epoch_interval=timedelta(seconds=COMMIT_SECONDS), recovery_config=recovery)
