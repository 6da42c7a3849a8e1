"""Link geo-tagged posts to places and map their hashtags."""
