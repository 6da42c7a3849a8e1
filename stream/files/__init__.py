"""Files as people save them, read a chunk at a time: what the readers of posts and of places share."""
