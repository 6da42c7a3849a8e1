"""Every use of a private name of Faust or aiokafka. Both are pinned, and test_internals.py has a test for each."""
