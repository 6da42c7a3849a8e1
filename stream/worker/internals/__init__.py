"""Every use of a private name of Faust or aiokafka. Both are pinned, and tests/worker/test_internals.py holds each."""
