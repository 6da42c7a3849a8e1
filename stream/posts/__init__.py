"""Posts: the batch record, formats, tokens and hashtags."""
