"""The methods that the sBM paper compares, composed from shared classifiers and rankers."""
