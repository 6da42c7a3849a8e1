"""Compare ways of linking posts to places, on labels that no fit or tuning saw."""
