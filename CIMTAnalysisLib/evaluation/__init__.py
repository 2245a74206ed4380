"""Evaluation: each case with a known answer is scored, and the scores are summed up as statistics and plots."""
