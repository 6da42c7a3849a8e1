"""Training, baselines, evaluation and the city simulator."""
