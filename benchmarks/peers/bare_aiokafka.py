"""The floor: consume, parse, serialise and produce, with no work between."""

import asyncio

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from benchmarks.peers.wiring import BROKER, INPUT, NAME, OUTPUT


async def main() -> None:
    async with (
        AIOKafkaConsumer(INPUT, bootstrap_servers=BROKER, group_id=NAME, auto_offset_reset="earliest") as consumer,
        AIOKafkaProducer(bootstrap_servers=BROKER, max_batch_size=900_000, enable_idempotence=True) as producer,
    ):
        while True:
            deliveries = []
            for source, records in (await consumer.getmany(timeout_ms=1000)).items():
                batch = producer.create_batch()
                for record in records:
                    value = orjson.dumps(orjson.loads(record.value))
                    while batch.append(key=record.key, value=value, timestamp=record.timestamp) is None:
                        deliveries.append(await producer.send_batch(batch, OUTPUT, partition=source.partition))
                        batch = producer.create_batch()
                deliveries.append(await producer.send_batch(batch, OUTPUT, partition=source.partition))
            await asyncio.gather(*deliveries)


if __name__ == "__main__":
    asyncio.run(main())
