"""Records written as JSON Lines, CSV, Parquet or GeoJSON."""

from geochirp.output.destination import FORMATS, open_writer
from geochirp.output.schema import POST_SCHEMA, Schema
from geochirp.output.writers import Writer

__all__ = ["FORMATS", "POST_SCHEMA", "Schema", "Writer", "open_writer"]
