"""Places: the catalogue and its formats."""
