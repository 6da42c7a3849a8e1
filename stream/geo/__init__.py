"""Distances, cells and R-trees."""
