"""A batch of posts in, annotations out."""
