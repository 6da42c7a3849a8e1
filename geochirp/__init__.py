"""Link geo-tagged posts to places and map their hashtags."""

from typing import TYPE_CHECKING, Any

from stream.errors import GeochirpError

if TYPE_CHECKING:
    from geochirp.api import Model, estimate_tags, load_model

__all__ = ["GeochirpError", "Model", "estimate_tags", "load_model"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line starts without numba."""
    if name in __all__:
        from geochirp import api

        return getattr(api, name)
    raise AttributeError(f"module 'geochirp' has no attribute {name!r}")
