"""All that runs on a live feed."""
