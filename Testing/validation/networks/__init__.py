"""Scores of a model set's ROI and interface networks, on pictures that they never saw."""
