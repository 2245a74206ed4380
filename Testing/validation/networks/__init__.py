"""Scores of the ROI and interface networks alone, without the pipeline's choice of an ROI or its status."""
