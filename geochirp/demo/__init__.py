"""The whole pipeline on an embedded broker."""
