"""The routes, a subject a module."""
