"""Talking to a Kafka cluster outside Faust: connections, topics, feeding and reading."""
