"""Measuring the wall on the end-diastolic frames: tracing it, placing the ROI, and turning curves into numbers."""
