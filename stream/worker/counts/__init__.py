"""Exact counts: each partition's posts are logged by source offset, and every worker folds each offset in once."""
