"""Window counts, communities and hashtag estimates."""
