"""The HTTP API and the live map."""
